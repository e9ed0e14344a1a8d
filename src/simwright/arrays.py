"""Type aliases for NumPy arrays, and index arithmetic on arrays."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]


def to_object_array(items: Iterable[object]) -> Objects:
    """Return a one-dimensional object array of `items`, even if they are sequences themselves."""
    return np.fromiter(items, dtype=object)


def concatenate_ranges(starts: Ints, counts: Ints) -> Ints:
    """Return the concatenation of `range(start, start + count)` over `starts` and `counts`."""
    output_starts = np.cumsum(counts) - counts
    return np.asarray(np.arange(counts.sum()) + np.repeat(starts - output_starts, counts))


def group_indices_by_key(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Yield each distinct value of `keys` in ascending order, with the indices at which it occurs."""
    order = np.argsort(keys, kind="stable")
    unique_keys, group_starts = np.unique(keys[order], return_index=True)
    bounds = pairwise([*group_starts.tolist(), len(keys)])
    return zip(unique_keys.tolist(), (order[start:stop] for start, stop in bounds), strict=True)


def take_or_default(values: Array, indices: Ints, default: Any) -> Array:
    """Return `values[indices]`, with `default` wherever an index is -1."""
    result = np.empty((len(indices), *values.shape[1:]), values.dtype)
    result[:] = default
    valid_mask = indices >= 0
    result[valid_mask] = values[indices[valid_mask]]
    return result


def compute_norms(vectors: Floats) -> Floats:
    """Return the Euclidean norms along the last axis, several times as fast as `np.linalg.norm`."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))
