"""Maps from the rows of a store to the indices of a model table."""

import numpy as np

from simwright.arrays import Ints, take_or_default
from simwright.store.store import Store


def map_rows_to_indices(store: Store, rows: Ints) -> Ints:
    """Return, for each row of `store`, its index in `rows`, or -1."""
    indices = np.full(len(store), -1)
    indices[rows] = np.arange(len(rows))
    return indices


def map_rows_to_owners(store: Store, owner_rows: Ints) -> Ints:
    """Return, for each row of `store`, the index in `owner_rows` of itself or its nearest ancestor, or -1."""
    indices = map_rows_to_indices(store, owner_rows)
    return take_or_default(indices, store.find_self_or_ancestor(indices >= 0), -1)
