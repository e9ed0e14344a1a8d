"""Sums over a forest that is given as each node's parent, or -1. They take one pass per bit of its depth."""

import numpy as np

from simwright.arrays import Array, Floats, Ints, take_or_default


def sum_subtrees(parents: Ints, values: Array) -> Floats:
    """Return for each node the sum of `values` over itself and its descendants."""
    sums = values.astype(float)
    while len(nodes := np.flatnonzero(parents >= 0)):
        np.add.at(sums, parents[nodes], sums[nodes])
        parents = take_or_default(parents, parents, -1)
    return sums


def sum_root_paths(parents: Ints, values: Array) -> Floats:
    """Return for each node the sum of `values` over itself and its ancestors."""
    sums = values.astype(float)
    while len(nodes := np.flatnonzero(parents >= 0)):
        sums[nodes] += sums[parents[nodes]]
        parents = take_or_default(parents, parents, -1)
    return sums


def find_roots(parents: Ints) -> Ints:
    """Return each node's root."""
    return sum_root_paths(parents, np.where(parents < 0, np.arange(len(parents)), 0)).astype(np.int64)


def compute_group_maxima(groups: Ints, values: Array, group_count: int) -> Array:
    """Return the maximum of the non-negative `values` in each group. NaN is ignored, and the default is 0."""
    maxima = np.zeros(group_count, values.dtype)
    np.fmax.at(maxima, groups, values)
    return maxima


def find_group_argmax(groups: Ints, values: Array) -> Ints:
    """Return the index of the largest of `values` in each group that occurs, in the order of the groups."""
    order = np.lexsort((-values, groups))
    return order[np.flatnonzero(np.diff(groups[order], prepend=-1))]
