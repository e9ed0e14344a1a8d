"""Ray casts against SDF and triangle mesh colliders."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.kernels.jit import kernel, kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    cross,
    dot,
    max_scalar,
    min_scalar,
    normalize_vector,
    scale_vector,
    subtract_vectors,
)
from simwright.engines.mujoco.concave.distances import bound_distance, compute_distance
from simwright.engines.mujoco.concave.records import FIELD, NODE, SHAPE, TRIANGLE, VERTEX
from simwright.engines.mujoco.kernel_math import ZERO, Record, read_vector, write_vector
from simwright.engines.mujoco.native import view_array

MISS_DISTANCE = 1e30
_MIN_STEP_CELLS = 0.25
_BISECTION_COUNT = 20
_BARYCENTRIC_TOLERANCE = 1e-9


@kernel
def cast_shape_rays(addresses: Ints, origins: Floats, directions: Floats, hits: Floats) -> None:
    """Cast a ray at each SHAPE of `addresses`, in its frame. Write the distance and the normal to `hits`."""
    for row in range(len(addresses)):
        shape = view_array(addresses[row], SHAPE)[0]
        origin, direction = read_vector(origins[row], 0), read_vector(directions[row], 0)
        if shape.kind == FIELD:
            hits[row, 0], normal = _cast_field_ray(shape, origin, direction)
        else:
            hits[row, 0], normal = _cast_mesh_ray(shape, origin, direction)
        write_vector(hits[row], 1, normal)


@kernel_helper
def _clip_ray(center: Vector, half_extents: Vector, origin: Vector, direction: Vector) -> tuple[float, float]:
    """Return the distances at which a ray enters and leaves an AABB."""
    entry_distance, exit_distance = 0.0, MISS_DISTANCE
    for axis in range(3):
        inverse = 1 / (direction[axis] + 1e-20)
        middle, half_width = (
            (center[axis] - origin[axis]) * inverse,
            (half_extents[axis] + 1e-9) * abs(inverse),
        )
        entry_distance = max_scalar(entry_distance, middle - half_width)
        exit_distance = min_scalar(exit_distance, middle + half_width)
    return entry_distance, exit_distance


@kernel_helper
def _cast_field_ray(shape: Record, origin: Vector, direction: Vector) -> tuple[float, Vector]:
    half_extents = add_scaled_vector(read_vector(shape.half_extents, 0), (1.0, 1.0, 1.0), shape.cell_size)
    outside, exit_distance = _clip_ray(read_vector(shape.center, 0), half_extents, origin, direction)
    inside = outside
    while inside <= exit_distance:
        distance, normal = compute_distance(shape, add_scaled_vector(origin, direction, inside))
        if distance < 0:
            for _ in range(_BISECTION_COUNT):
                middle = (inside + outside) / 2
                distance, normal = compute_distance(shape, add_scaled_vector(origin, direction, middle))
                inside, outside = (middle, outside) if distance < 0 else (inside, middle)
            return inside, normal
        min_step = _MIN_STEP_CELLS * shape.cell_size * shape.cell_aspect
        outside, inside = inside, inside + max_scalar(bound_distance(shape, distance), min_step)
    return MISS_DISTANCE, ZERO


@kernel_helper
def _cast_mesh_ray(shape: Record, origin: Vector, direction: Vector) -> tuple[float, Vector]:
    """Return the first hit on either side of a triangle. The normal faces the ray."""
    nodes, vertices = view_array(shape.triangle_nodes, NODE), view_array(shape.vertices, VERTEX)
    hit_distance, hit_normal, index = MISS_DISTANCE, ZERO, np.int64(0)
    while index < shape.triangle_node_count:
        node = nodes[index]
        entry_distance, exit_distance = _clip_ray(
            read_vector(node.center, 0), read_vector(node.half_extents, 0), origin, direction
        )
        if entry_distance > min_scalar(exit_distance, hit_distance):
            index = node.next
            continue
        index += 1
        for row in range(node.start, node.stop if node.next == index else 0):
            corners = view_array(shape.triangles, TRIANGLE)[row].vertices
            a = read_vector(vertices[corners[0]].position, 0)
            ab = subtract_vectors(read_vector(vertices[corners[1]].position, 0), a)
            ac = subtract_vectors(read_vector(vertices[corners[2]].position, 0), a)
            offset, normal = subtract_vectors(a, origin), cross(ab, ac)
            determinant, moment = dot(normal, direction), cross(offset, direction)
            if abs(determinant) > 1e-30:
                u, v = dot(ac, moment) / determinant, -dot(ab, moment) / determinant
                distance = dot(normal, offset) / determinant
                is_inside = min_scalar(min_scalar(u, v), 1 - u - v) > -_BARYCENTRIC_TOLERANCE
                if is_inside and 0 <= distance < hit_distance:
                    hit_distance, hit_normal = distance, normalize_vector(scale_vector(normal, -determinant))
    return hit_distance, hit_normal
