"""Candidates on the faces of a concave shape: the points of the other shape that are nearest to them."""

import math

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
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
from simwright.engines.mujoco.concave.candidates import (
    add_candidate,
    add_swept_candidate,
    compute_displacement,
    compute_reach,
    is_node_near,
    transform_point,
)
from simwright.engines.mujoco.concave.distances import bound_distance, compute_distance
from simwright.engines.mujoco.concave.edge_contacts import is_vertex_exposed
from simwright.engines.mujoco.concave.records import CAPSULE, EDGE, FIELD, NODE, POLYTOPE, TRIANGLE, VERTEX
from simwright.engines.mujoco.kernel_math import (
    Record,
    compute_length,
    conjugate_quaternion,
    read_quaternion,
    read_vector,
    rotate_vector,
)
from simwright.engines.mujoco.native import view_array

_MAX_SUPPORT_ITERATION_COUNT = 12
_CONVERGED_COSINE = 1 - 1e-8
_MIN_SUPPORT_COSINE = 0.98
_INSET_METERS = 1e-4  # a point that is flush with a face's edge counts as being where its own shape is
_MAX_INSET_FRACTION = 0.01
_MAX_FAR_SIDE_COSINE = 0.3  # between a face's normal and that of the target's surface nearest to it
_FACE_EXTENSION_METERS = 3e-4  # beyond a flat or concave edge

type Triangle = tuple[Vector, Vector, Vector]


@kernel_helper
def _count_round_ends(shape: Record) -> int:
    """Return the number of spherical caps or circular rims of a convex shape."""
    return 0 if shape.kind == POLYTOPE else 2 if shape.half_length > 0 else 1


@kernel_helper
def _compute_round_support(shape: Record, end: int, direction: Vector) -> Vector:
    """Return the farthest point of one cap or rim in a unit `direction`."""
    if shape.kind != CAPSULE:
        direction = normalize_vector((direction[0] + 1e-12, direction[1], 0.0))
    return add_scaled_vector((0.0, 0.0, (2 * end - 1) * shape.half_length), direction, shape.radius)


@kernel_helper
def collide_convex_with_field(query: Record, source: Record, target: Record) -> None:
    """Add candidates for the vertices of a convex source, and for each local minimum on its round ends."""
    center = transform_point(query, read_vector(source.center, 0))
    reach = compute_reach(query, center, compute_length(read_vector(source.half_extents, 0)))
    if bound_distance(target, compute_distance(target, center)[0]) > reach:
        return
    to_source = conjugate_quaternion(read_quaternion(query.orientation, 0))
    point_count = source.point_count + source.face_point_count
    for index in range(point_count + 14 * _count_round_ends(source)):
        round_index = index - point_count
        direction = _get_initial_direction(round_index % 14)
        point, distance, gradient, cosine = center, 0.0, direction, 1.0
        for _ in range(1 if round_index < 0 else _MAX_SUPPORT_ITERATION_COUNT):
            if round_index < 0:
                point = read_vector(view_array(source.points, np.float64), 3 * index)
            else:
                point = _compute_round_support(source, round_index // 14, direction)
            point = transform_point(query, point)
            distance, gradient = compute_distance(target, point)
            next_direction = rotate_vector(to_source, scale_vector(gradient, -1.0))
            cosine, direction = dot(direction, next_direction), next_direction
            if cosine > _CONVERGED_COSINE:
                break
        if round_index < 0 or cosine > _MIN_SUPPORT_COSINE:
            add_swept_candidate(query, target, point, distance, gradient, compute_displacement(query, point))


@kernel_helper
def _get_initial_direction(index: int) -> Vector:
    """Return the direction of one of a cube's 8 corners or 6 faces."""
    if index < 8:
        return normalize_vector(((index & 1) - 0.5, (index >> 1 & 1) - 0.5, (index >> 2) - 0.5))
    axis, sign = (index - 8) >> 1, 2.0 * (index & 1) - 1
    return sign * (axis == 0), sign * (axis == 1), sign * (axis == 2)


@kernel_helper
def collide_triangles(query: Record, source: Record, target: Record) -> None:
    """Add a candidate for each point of `target` that is near a face of the triangle mesh `source`."""
    nodes, vertices, index = (
        view_array(source.triangle_nodes, NODE),
        view_array(source.vertices, VERTEX),
        np.int64(0),
    )
    while index < source.triangle_node_count:
        node = nodes[index]
        if not is_node_near(query, target, node):
            index = node.next
            continue
        index += 1
        for row in range(node.start, node.stop if node.next == index else 0):
            triangle = view_array(source.triangles, TRIANGLE)[row]
            a = transform_point(query, read_vector(vertices[triangle.vertices[0]].position, 0))
            b = transform_point(query, read_vector(vertices[triangle.vertices[1]].position, 0))
            c = transform_point(query, read_vector(vertices[triangle.vertices[2]].position, 0))
            normal = normalize_vector(cross(subtract_vectors(b, a), subtract_vectors(c, a)))
            is_behind = dot(subtract_vectors(read_vector(target.center, 0), a), normal) < 0
            for side in range(2 if source.is_double_sided else 1):
                sign = 1.0 - 2 * side
                if target.kind == FIELD:
                    _collide_field_vertices(query, target, triangle, (a, b, c), normal, sign)
                elif is_behind == (side == 1):
                    for point_index in range(target.point_count + _count_round_ends(target)):
                        end = point_index - target.point_count
                        if end < 0:
                            point = read_vector(view_array(target.points, np.float64), 3 * point_index)
                        else:
                            point = _compute_round_support(target, end, scale_vector(normal, -sign))
                        _collide_point(query, target, triangle, (a, b, c), normal, sign, point)


@kernel_helper
def _collide_field_vertices(
    query: Record, target: Record, triangle: Record, corners: Triangle, normal: Vector, sign: float
) -> None:
    nodes, edges = view_array(target.edge_nodes, NODE), view_array(target.edges, EDGE)
    direction, index = scale_vector(normal, -sign), np.int64(0)
    query.id += 1
    while index < target.edge_node_count:
        node = nodes[index]
        center, half_extents = read_vector(node.center, 0), read_vector(node.half_extents, 0)
        radius, height = (
            compute_length(half_extents),
            sign * dot(subtract_vectors(center, corners[0]), normal),
        )
        reach = compute_reach(query, center, radius)
        extent = dot(half_extents, (abs(normal[0]), abs(normal[1]), abs(normal[2])))
        if (
            height - extent > reach - radius
            or _compute_overhang(triangle, corners, normal, center, 0.0) > reach
        ):
            index = node.next
            continue
        index += 1
        for end in range(2 * node.start, 2 * node.stop if node.next == index else 0):
            vertex = view_array(target.vertices, VERTEX)[edges[end >> 1].vertices[end & 1]]
            if vertex.query_id != query.id and is_vertex_exposed(target, vertex, direction):
                _collide_point(
                    query, target, triangle, corners, normal, sign, read_vector(vertex.position, 0)
                )
            vertex.query_id = query.id


@kernel_helper
def _compute_overhang(
    triangle: Record, corners: Triangle, normal: Vector, point: Vector, extension: float
) -> float:
    """Return how far `point` projects outside a triangle, with `extension` beyond its non-convex edges."""
    overhang = -1e30
    for index in range(3):
        start, end = corners[index], corners[(index + 1) % 3]
        outward = normalize_vector(cross(subtract_vectors(end, start), normal))
        distance = dot(subtract_vectors(point, start), outward)
        overhang = max_scalar(overhang, distance - (0.0 if triangle.is_convex_edge[index] else extension))
    return overhang


@kernel_helper
def _compute_inset(offset: float) -> float:
    return math.copysign(min_scalar(_INSET_METERS, _MAX_INSET_FRACTION * abs(offset)), offset)


@kernel_helper
def _collide_point(
    query: Record,
    target: Record,
    triangle: Record,
    corners: Triangle,
    normal: Vector,
    sign: float,
    point: Vector,
) -> None:
    """Add a candidate if `point` of the target is over the side `sign` of a triangle, or will hit it."""
    height = sign * dot(subtract_vectors(point, corners[0]), normal)
    displacement, gap = compute_displacement(query, point), height - query.rest_offset
    approach = sign * dot(displacement, normal)
    if gap - max_scalar(approach, 0.0) > query.margin:
        return
    x, y, z = subtract_vectors(read_vector(target.center, 0), point)
    probe = point[0] + _compute_inset(x), point[1] + _compute_inset(y), point[2] + _compute_inset(z)
    if 0 < gap < approach:
        probe = add_scaled_vector(probe, displacement, -gap / approach)
    depth = max_scalar(-height, 0.0)
    if _compute_overhang(triangle, corners, normal, probe, _FACE_EXTENSION_METERS) > 0:
        return
    projection = add_scaled_vector(point, normal, -sign * height)
    if target.kind == FIELD and depth > min(read_vector(target.half_extents, 0)):
        return
    if depth > _INSET_METERS:  # the target may reach around the face, or lie wholly behind it
        distance, gradient = compute_distance(target, projection)
        if distance > depth / 2 + target.cell_size or sign * dot(gradient, normal) > _MAX_FAR_SIDE_COSINE:
            return
    add_candidate(query, projection, scale_vector(normal, -sign), gap)
