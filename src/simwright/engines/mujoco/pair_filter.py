"""Rejecting pairs of geoms before the narrow phase: filtered pairs, and those that cannot meet in the step.

A margin is a sphere, so bodies that fall side by side would have contacts. Those would join their islands,
and the cost of the solver grows faster than the size of an island.
"""

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import Vector, dot, max_scalar
from simwright.engines.mujoco.kernel_math import ZERO, Record, compute_length, read_vector
from simwright.engines.mujoco.native import view_array
from simwright.engines.mujoco.records import GEOM, SLOT


@kernel_helper
def is_mask_filtered(model: Record, first: int, second: int) -> bool:
    """Return MuJoCo's own verdict on two geoms, which a filter callback replaces."""
    types, affinities = view_array(model.geom_contype, np.int32), view_array(model.geom_conaffinity, np.int32)
    return not (types[first] & affinities[second] or types[second] & affinities[first])


@kernel_helper
def is_pair_rejected(model: Record, data: Record, world: Record, first: int, second: int) -> bool:
    """Return whether two geoms are filtered, or their AABBs stay apart even if either geom stops."""
    a, b = view_array(world.geoms, GEOM)[first], view_array(world.geoms, GEOM)[second]
    if not view_array(world.class_matrix, np.uint8)[a.filter_class * world.class_count + b.filter_class]:
        return True
    if a.has_filtered_pairs and b.has_filtered_pairs and _is_listed_pair(world, a.collider, b.collider):
        return True
    first_travel, second_travel = _get_travel(world, a), _get_travel(world, b)
    margins = view_array(model.geom_margin, np.float64)
    padding = margins[first] + margins[second] - compute_length(first_travel) - compute_length(second_travel)
    for axis in range(3):
        first_min, first_max = _compute_swept_range(model, data, first, axis, first_travel[axis])
        second_min, second_max = _compute_swept_range(model, data, second, axis, second_travel[axis])
        if max_scalar(first_min - second_max, second_min - first_max) > padding:
            return True
    return False


@kernel_helper
def _get_travel(world: Record, geom: Record) -> Vector:
    return read_vector(view_array(world.slots, SLOT)[geom.slot].travel, 0) if geom.slot >= 0 else ZERO


@kernel_helper
def _compute_swept_range(
    model: Record, data: Record, geom: int, axis: int, travel: float
) -> tuple[float, float]:
    """Return the range of a geom's box on a world axis, along which it moves by `travel`."""
    row, boxes = (
        read_vector(view_array(data.geom_xmat, np.float64), 9 * geom + 3 * axis),
        view_array(model.geom_aabb, np.float64),
    )
    center = view_array(data.geom_xpos, np.float64)[3 * geom + axis] + dot(row, read_vector(boxes, 6 * geom))
    extent = dot((abs(row[0]), abs(row[1]), abs(row[2])), read_vector(boxes, 6 * geom + 3))
    return center - extent - max_scalar(-travel, 0.0), center + extent + max_scalar(travel, 0.0)


@kernel_helper
def _is_listed_pair(world: Record, first: int, second: int) -> bool:
    """Return whether physics:filteredPairs separates two colliders."""
    keys, key = view_array(world.filtered_pairs, np.int64), np.int64(first) << 32 | second
    start, stop = np.int64(0), world.filtered_pair_count
    while start < stop:
        middle = (start + stop) // 2
        if keys[middle] == key:
            return True
        start, stop = (middle + 1, stop) if keys[middle] < key else (start, middle)
    return False
