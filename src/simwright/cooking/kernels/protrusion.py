"""The maximum distance by which triangles protrude from a solid, found by branch and bound.

The distance to one triangle of the solid is convex, so its values at a triangle's corners bound it over that
triangle. Triangles are split, the most promising first, while their bound exceeds the known maximum.
"""

import math
from typing import NamedTuple

import numpy as np

from simwright.arrays import Array, Floats, Ints
from simwright.cooking.kernels import bvh
from simwright.cooking.kernels.bvh import (
    SolidArrays,
    compute_solid_winding_number,
    compute_squared_triangle_distance,
    find_closest_triangle,
)
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_int64
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    cross,
    dot,
    load_triangle,
    load_vector,
    max_scalar,
    min_scalar,
    normalize_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)

ZERO_DISTANCE_DIAGONALS = 1e-6  # smaller distances count as 0
SIGN_PROBE_HEIGHT_DIAGONALS = 4 * ZERO_DISTANCE_DIAGONALS  # puts a cap over an open mesh outside that mesh
_MIN_GROWTH_FACTOR = 1.001  # a triangle that cannot raise the maximum by this is pruned
_MIN_RADIUS_FRACTION = 0.04  # of the tolerance: a smaller triangle is not split

# A row of `nodes` holds a triangle's three corners, and then these values.
_VALUES_ROW = 3  # upper bound, index of the nearest triangle of the solid


class Protrusion(NamedTuple):
    """The farthest point found outside a solid."""

    distance: float
    point: Floats


def find_max_protrusion(
    vertices: Floats,
    triangles: Ints,
    solid: SolidArrays,
    max_splits: int,
    known_distance: float = 0.0,
    tolerance: float = 0.0,
    refinement_count: int = 0,
    min_winding: float = 0.5,
) -> Protrusion:
    """Return the largest protrusion of `triangles` from `solid`, or `known_distance` if that is larger.

    Args:
        vertices: The (n, 3) points, in the solid's normalized space, as are all lengths.
        triangles: The (m, 3) point indices. Three equal indices test one point.
        solid: The solid.
        max_splits: The limit on the work, after every triangle has been evaluated once.
        known_distance: A lower bound on the result.
        tolerance: If positive, only determine whether the protrusion exceeds it. A smaller result is a lower
            bound.
        refinement_count: The evaluations that improve the result once it exceeds `tolerance`.
        min_winding: The winding number above which a point is inside the solid.
    """
    capacity = len(triangles) + 2 * max_splits
    workspace = np.empty((capacity, 4, 3)), np.empty((capacity, 2)), np.empty(bvh.TRAVERSAL_STACK_SIZE, int)
    distance, point = _search(
        vertices, triangles, solid, known_distance, tolerance, refinement_count, min_winding, *workspace
    )
    return Protrusion(distance, np.array(point))


@kernel
def _search(
    vertices: Array,
    triangles: Array,
    solid: SolidArrays,
    max_distance: float,
    tolerance: float,
    refinement_count: int,
    min_winding: float,
    nodes: Array,
    heap: Array,
    stack: Array,
) -> tuple[float, Vector]:
    """Evaluate `triangles`, then both halves of each best queued node, in at most `len(nodes)` steps."""
    heap_size = node_count = nearest = parent = to_int64(0)
    farthest_point = (0.0, 0.0, 0.0)
    for step in range(len(nodes)):
        threshold = max_scalar(
            max_scalar(max_distance * _MIN_GROWTH_FACTOR, tolerance), ZERO_DISTANCE_DIAGONALS
        )
        if 0 < tolerance < max_distance:
            refinement_count -= 1
            if refinement_count < 0:
                break
        if step < len(triangles):
            a, b, c = load_triangle(vertices, triangles, step)
        else:
            is_second_half = (step - len(triangles)) & 1
            if not is_second_half:
                parent = to_int64(-1)
                while heap_size and (parent < 0 or nodes[parent, _VALUES_ROW, 0] <= threshold):
                    heap_size -= 1
                    parent = _pop_heap(heap, heap_size)
                if parent < 0:
                    break
            a, b, c = _bisect_triangle(nodes[parent], is_second_half)
            nearest = to_int64(nodes[parent, _VALUES_ROW, 1])
        if _bound_distance(solid, nearest, a, b, c) <= threshold:
            continue
        center = scale_vector(add_scaled_vector(add_scaled_vector(a, b, 1.0), c, 1.0), 1 / 3)
        nearest, distance = find_closest_triangle(solid[0], center, nearest, stack)
        bound = _bound_distance(solid, nearest, a, b, c)
        if bound <= threshold:
            continue
        u, v, w = subtract_vectors(a, center), subtract_vectors(b, center), subtract_vectors(c, center)
        radius = math.sqrt(max_scalar(max_scalar(dot(u, u), dot(v, v)), dot(w, w)))
        if distance > ZERO_DISTANCE_DIAGONALS and (distance > max_distance or radius - distance <= threshold):
            probe = add_scaled_vector(center, normalize_vector(cross(u, v)), SIGN_PROBE_HEIGHT_DIAGONALS)
            if abs(compute_solid_winding_number(solid, probe)) > min_winding:
                distance, bound = -distance, min_scalar(bound, radius - distance)
            elif distance > max_distance:
                max_distance, farthest_point = distance, center
        if bound > threshold and radius > _MIN_RADIUS_FRACTION * tolerance:
            node = nodes[node_count]
            store_vector(node, to_int64(0), a)
            store_vector(node, to_int64(1), b)
            store_vector(node, to_int64(2), c)
            node[_VALUES_ROW, 0], node[_VALUES_ROW, 1] = bound, nearest
            _push_heap(heap, heap_size, bound + distance, node_count)
            heap_size, node_count = heap_size + 1, node_count + 1
    return max_distance, farthest_point


@kernel_helper
def _bound_distance(solid: SolidArrays, triangle: int, a: Vector, b: Vector, c: Vector) -> float:
    """Return the largest distance from `a`, `b` and `c` to one triangle of the solid."""
    p, q, r = load_triangle(solid[0][0], solid[0][1], triangle)
    max_squared_distance = 0.0
    for corner in (a, b, c):
        max_squared_distance = max_scalar(
            max_squared_distance, compute_squared_triangle_distance(corner, p, q, r)
        )
    return math.sqrt(max_squared_distance)


@kernel_helper
def _bisect_triangle(corners: Array, is_second_half: int) -> tuple[Vector, Vector, Vector]:
    """Return one half of a triangle that is split at the midpoint of its longest edge."""
    a, b = load_vector(corners, to_int64(0)), load_vector(corners, to_int64(1))
    c = load_vector(corners, to_int64(2))
    for _ in range(2):
        ab, bc, ca = subtract_vectors(b, a), subtract_vectors(c, b), subtract_vectors(a, c)
        if dot(ab, ab) < max_scalar(dot(bc, bc), dot(ca, ca)):
            a, b, c = b, c, a
    midpoint = add_scaled_vector(a, subtract_vectors(b, a), 0.5)
    return (midpoint, b, c) if is_second_half else (a, midpoint, c)


@kernel_helper
def _push_heap(heap: Array, index: int, priority: float, node: int) -> None:
    """Add a row of priority and node to a maximum heap of `index` rows."""
    while index and heap[(index - 1) >> 1, 0] < priority:
        parent = (index - 1) >> 1
        heap[index, 0], heap[index, 1], index = heap[parent, 0], heap[parent, 1], parent
    heap[index, 0], heap[index, 1] = priority, node


@kernel_helper
def _pop_heap(heap: Array, last: int) -> int:
    """Remove and return the first node of a maximum heap whose last row is `last`."""
    node, index = to_int64(heap[0, 1]), to_int64(0)
    while 2 * index + 1 < last:
        child = 2 * index + 1
        child += child + 1 < last and heap[child + 1, 0] > heap[child, 0]
        if heap[child, 0] <= heap[last, 0]:
            break
        heap[index, 0], heap[index, 1], index = heap[child, 0], heap[child, 1], child
    heap[index, 0], heap[index, 1] = heap[last, 0], heap[last, 1]
    return node
