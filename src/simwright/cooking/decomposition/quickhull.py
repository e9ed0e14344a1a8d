"""Quickhull for the thousands of small point sets that one decomposition evaluates.

Points are snapped to a grid of 2^17 steps, on which every point-plane test is exact in double precision. So
no degenerate input can corrupt the face topology.
"""

import math

import numpy as np

from simwright.arrays import Array
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_int64, to_uint64
from simwright.cooking.kernels.vectors import (
    add_scaled_vector,
    cross,
    dot,
    load_triangle,
    load_vector,
    max_scalar,
    min_scalar,
    scale_vector,
    store_vector,
    subtract_vectors,
)

MAX_VERTEX_COUNT = 256
MAX_FACE_COUNT = 2 * MAX_VERTEX_COUNT
_HALF_GRID_STEPS = 2.0**16
_ON_HULL_STEPS = 2.0  # a point no farther outside than this is on the hull
_COPLANAR_STEPS = 24.0  # points within this distance of a plane have no hull

# Columns of `faces`, after its three points; the last two list the horizon's edges instead.
_HEAD_COLUMN = 3  # the head of the face's list of outside points
_APEX_COLUMN = 4  # the farthest of those points
_EDGE_START = 5
_EDGE_END = 6
# Rows of `planes`, after the normal and the offset.
_INVERSE_NORM_ROW = 4
_HEIGHT_ROW = 5


def allocate_workspace(point_count: int) -> tuple[Array, Array, Array]:
    """Allocate `next_points`, `faces` and `planes` for a hull of up to `point_count` points."""
    faces = np.empty((3 * MAX_FACE_COUNT, 7), np.int64)
    return (np.empty(point_count, np.int64), faces, np.empty((6, MAX_FACE_COUNT)))


@kernel
def run_quickhull(
    points: Array, point_count: int, max_vertices: int, next_points: Array, faces: Array, planes: Array
) -> tuple[int, float, float]:
    """Compute the hull of the first `point_count` points, adding the largest volume gain first.

    Snaps `points` to the grid in place, and stops at `max_vertices`. Writes triangles to the first columns of
    `faces`, and their unit normals and offsets to the first rows of `planes`. Returns the face count (0 for
    coplanar points), the volume with an allowance for omitted points, and their maximum distance.
    """
    aabb_min = aabb_max = load_vector(points, to_int64(0))
    for i in range(point_count):
        p = load_vector(points, i)
        aabb_min = min_scalar(aabb_min[0], p[0]), min_scalar(aabb_min[1], p[1]), min_scalar(aabb_min[2], p[2])
        aabb_max = max_scalar(aabb_max[0], p[0]), max_scalar(aabb_max[1], p[1]), max_scalar(aabb_max[2], p[2])
    half_extents = scale_vector(subtract_vectors(aabb_max, aabb_min), 0.5)
    center = add_scaled_vector(aabb_min, half_extents, 1.0)
    max_xy = max_scalar(half_extents[0], half_extents[1])
    step = max_scalar(max_xy, max_scalar(half_extents[2], 1e-12)) / _HALF_GRID_STEPS
    for i in range(point_count):
        p = scale_vector(subtract_vectors(load_vector(points, i), center), 1 / step)
        store_vector(points, i, (np.rint(p[0]), np.rint(p[1]), np.rint(p[2])))
        next_points[i] = i - 1
    apex = _initialize_simplex(points, point_count, faces)
    face_count, first_new, first_orphan, edge_count = int(apex >= 0), to_int64(0), point_count - 1, 3
    while apex >= 0:
        for edge in range(edge_count):
            faces[face_count, 0] = faces[edge, _EDGE_START]
            faces[face_count, 1] = faces[edge, _EDGE_END]
            faces[face_count, 2] = apex
            face_count += 1
        for face in range(first_new, face_count):
            a, b, c = load_triangle(points, faces, face)
            n = cross(subtract_vectors(b, a), subtract_vectors(c, a))
            planes[0, face], planes[1, face], planes[2, face], planes[3, face] = n[0], n[1], n[2], dot(n, a)
            planes[_INVERSE_NORM_ROW, face], planes[_HEIGHT_ROW, face] = 1 / math.sqrt(dot(n, n)), 0.0
            faces[face, _HEAD_COLUMN] = -1
        _assign_orphans(points, first_orphan, first_new, face_count, next_points, faces, planes)
        apex, gain = to_int64(-1), 0.0
        for face in range(face_count):
            if planes[_HEIGHT_ROW, face] > gain * planes[_INVERSE_NORM_ROW, face]:
                apex = faces[face, _APEX_COLUMN]
                gain = planes[_HEIGHT_ROW, face] / planes[_INVERSE_NORM_ROW, face]
        if apex < 0 or face_count // 2 + 2 >= max_vertices:
            break
        face_count, edge_count, first_orphan = _remove_visible_faces(
            points, apex, face_count, next_points, faces, planes
        )
        first_new = face_count
    volume = max_omitted_distance = 0.0
    for face in range(face_count):
        volume += planes[3, face] + planes[_HEIGHT_ROW, face] / planes[_INVERSE_NORM_ROW, face]
        max_omitted_distance = max_scalar(max_omitted_distance, planes[_HEIGHT_ROW, face])
        inverse = planes[_INVERSE_NORM_ROW, face]
        n = planes[0, face] * inverse, planes[1, face] * inverse, planes[2, face] * inverse
        planes[0, face], planes[1, face], planes[2, face] = n
        planes[3, face] = planes[3, face] * inverse * step + dot(n, center)
    for i in range(point_count):
        store_vector(points, i, add_scaled_vector(center, load_vector(points, i), step))
    return face_count, volume * step * step * step / 6, max_omitted_distance * step


@kernel
def index_vertices(faces: Array, index_map: Array, point_indices: Array, triangles: Array) -> None:
    """Write the points that the first `len(triangles)` faces use, and those faces as indices into them."""
    for i in range(len(index_map)):
        index_map[i] = -1
    vertex_count = 0
    for face in range(len(triangles)):
        for corner in range(3):
            point = faces[face, corner]
            if index_map[point] < 0:
                index_map[point], point_indices[vertex_count] = vertex_count, point
                vertex_count += 1
            triangles[face, corner] = index_map[point]


@kernel_helper
def _initialize_simplex(points: Array, point_count: int, faces: Array) -> int:
    """Make a large triangle the first face and its edges the horizon. Return a point behind it, or -1."""
    i = j = k = apex = to_int64(0)
    origin = axis = normal = (0.0, 0.0, 0.0)
    best_distance = 0.0
    for stage in range(4):  # farthest from the centre, from that point, from their line, from the plane
        best_distance, best_index = -1.0, to_int64(0)
        for index in range(point_count):
            p = load_vector(points, index)
            offset = subtract_vectors(p, origin)
            if stage == 2:
                offset = cross(offset, axis)
            distance = abs(dot(offset, normal)) if stage == 3 else math.sqrt(dot(offset, offset))
            if distance + _compute_corner_bias(p) > best_distance:
                best_distance, best_index = distance + _compute_corner_bias(p), index
        i, j, k, apex = j, k, apex, best_index
        offset = subtract_vectors(load_vector(points, best_index), origin)
        if stage == 0:
            origin = offset
        elif stage == 1:
            axis = scale_vector(offset, 1 / max_scalar(math.sqrt(dot(offset, offset)), 1.0))
        elif stage == 2:
            normal = cross(subtract_vectors(load_vector(points, k), origin), offset)
            normal = scale_vector(normal, 1 / max_scalar(math.sqrt(dot(normal, normal)), 1.0))
    height = dot(subtract_vectors(load_vector(points, apex), origin), normal)
    if abs(height) < _COPLANAR_STEPS:
        return -1
    if height > 0:
        j, k = k, j
    faces[0, 0], faces[0, 1], faces[0, 2] = i, j, k
    faces[0, _EDGE_START], faces[1, _EDGE_START], faces[2, _EDGE_START] = j, k, i
    faces[0, _EDGE_END], faces[1, _EDGE_END], faces[2, _EDGE_END] = i, j, k
    return apex


@kernel_helper
def _compute_corner_bias(p: tuple[float, float, float]) -> float:
    """Return a bias of a few grid steps, so that a corner wins a tie with the middle of a side."""
    return dot(p, p) * (8 / _HALF_GRID_STEPS / _HALF_GRID_STEPS)


@kernel_helper
def _assign_orphans(
    points: Array, orphan: int, start: int, stop: int, next_points: Array, faces: Array, planes: Array
) -> None:
    """Link each orphaned point to the new face that it is farthest above, if any."""
    while orphan >= 0:
        p, next_orphan = load_vector(points, orphan), next_points[orphan]
        max_height, best_face = _ON_HULL_STEPS, -1
        face = start
        while face < stop:
            f = to_uint64(face)
            height = planes[0, f] * p[0] + planes[1, f] * p[1] + planes[2, f] * p[2] - planes[3, f]
            height *= planes[_INVERSE_NORM_ROW, f]
            best_face = face if height > max_height else best_face
            max_height = max_scalar(height, max_height)
            face += 1
        if best_face >= 0:
            next_points[orphan], faces[best_face, _HEAD_COLUMN] = faces[best_face, _HEAD_COLUMN], orphan
            max_height += _compute_corner_bias(p)
            is_farthest = max_height > planes[_HEIGHT_ROW, best_face]
            faces[best_face, _APEX_COLUMN] = orphan if is_farthest else faces[best_face, _APEX_COLUMN]
            planes[_HEIGHT_ROW, best_face] = max_scalar(max_height, planes[_HEIGHT_ROW, best_face])
        orphan = next_orphan


@kernel_helper
def _remove_visible_faces(
    points: Array, apex: int, face_count: int, next_points: Array, faces: Array, planes: Array
) -> tuple[int, int, int]:
    """Remove the faces visible from `apex`. Return the face count, horizon edge count and first orphan."""
    p = load_vector(points, apex)
    edge_count, first_orphan, face = 0, -1, face_count
    while face > 0:
        face -= 1
        f = to_uint64(face)
        if planes[0, f] * p[0] + planes[1, f] * p[1] + planes[2, f] * p[2] <= planes[3, f]:
            continue
        end = faces[f, 2]
        for corner in range(3):
            start, end = end, faces[f, corner]
            twin = 0
            while twin < edge_count and (faces[twin, _EDGE_START] != end or faces[twin, _EDGE_END] != start):
                twin += 1
            if twin < edge_count:
                edge_count -= 1
                faces[twin, _EDGE_START] = faces[edge_count, _EDGE_START]
                faces[twin, _EDGE_END] = faces[edge_count, _EDGE_END]
            else:
                faces[edge_count, _EDGE_START], faces[edge_count, _EDGE_END] = start, end
                edge_count += 1
        point = faces[f, _HEAD_COLUMN]
        while point >= 0:
            next_points[point], first_orphan, point = first_orphan, point, next_points[point]
        face_count -= 1
        for column in range(5):
            faces[f, column] = faces[face_count, column]
        for column in range(6):
            planes[column, f] = planes[column, face_count]
    return face_count, edge_count, first_orphan
