"""The overlapping pairs of two sets of AABBs, from a bounding volume hierarchy traversed level by level."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.rules.rule import NotChecked

_MORTON_BITS_PER_AXIS = 16
_MAX_PAIRS_PER_AABB = 32
_MIN_PAIR_LIMIT = 500_000


def find_overlapping_pairs(
    query_min: Floats, query_max: Floats, leaf_min: Floats, leaf_max: Floats
) -> tuple[Ints, Ints]:
    """Return the indices of each query and each leaf that overlap or touch. An AABB with NaN overlaps none.

    Raises:
        NotChecked: If the pair count is not linear in the AABB count.
    """
    if not len(query_min) or not len(leaf_min):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    order = _compute_morton_codes(leaf_min + leaf_max).argsort()
    # With the maximum negated, the union of two AABBs is their minimum, and overlap is one comparison.
    bounds = np.full((6, 1 << (len(order) - 1).bit_length()), np.nan)
    bounds[:, : len(order)] = np.hstack([leaf_min, -leaf_max])[order].T
    levels = [bounds]
    while bounds.shape[1] > 1:
        levels.append(bounds := np.fmin(bounds[:, ::2], bounds[:, 1::2]))
    limits = np.hstack([query_max, -query_min]).T.copy()
    max_pair_count = _MIN_PAIR_LIMIT + _MAX_PAIRS_PER_AABB * (len(query_min) + len(order))
    queries, nodes = np.arange(len(query_min)), np.zeros(len(query_min), np.int64)
    for depth, bounds in enumerate(reversed(levels)):
        if depth:
            queries, nodes = np.tile(queries, 2), np.concatenate([2 * nodes, 2 * nodes + 1])
        overlap_mask = np.ones(len(queries), bool)
        for bound, limit in zip(bounds, limits, strict=True):
            overlap_mask &= bound[nodes] <= limit[queries]
        queries, nodes = queries[overlap_mask], nodes[overlap_mask]
        if len(queries) > max_pair_count:
            raise NotChecked(f"more than {max_pair_count:,} pairs of bounding boxes overlap")
    return queries, order[nodes]


def _compute_morton_codes(points: Floats) -> Ints:
    """Interleave the bits of each coordinate's rank, which unlike its value is insensitive to outliers."""
    codes = np.zeros(len(points), np.int64)
    for axis, coordinates in enumerate(points.T):
        ranks = np.unique(coordinates, return_inverse=True)[1]
        cells = (ranks << _MORTON_BITS_PER_AXIS) // (ranks.max() + 1)
        for bit in range(_MORTON_BITS_PER_AXIS):
            codes |= (cells >> bit & 1) << (3 * bit + axis)
    return codes
