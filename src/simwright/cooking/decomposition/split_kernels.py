"""Kernels that probe a part's concavities, evaluate split planes and clip the part.

A probe is a ray from the surface along its normal, up to the part's support plane or the next surface. Only a
convex part has no probes. They measure a split's benefit where volume cannot: no single split of a cup
reduces the volume of its hulls, but every split through its axis shortens the probes.

A probe's columns are origin (3), direction (3), length, represented area and triangle index. A plane is a
unit normal and an offset. Side 0 is below it and side 1 above.
"""

import math

import numpy as np

from simwright.arrays import Array
from simwright.cooking.decomposition.quickhull import run_quickhull
from simwright.cooking.kernels.bvh import SolidArrays, cast_ray, compute_hole_correction
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_int64, to_uint64
from simwright.cooking.kernels.vectors import (
    Vector,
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

PROBE_LENGTH_COLUMN = 6
PROBE_AREA_COLUMN = 7
PROBE_TRIANGLE_COLUMN = 8
PLANE_TOLERANCE_DIAGONALS = 5e-5  # of the mesh's diagonal
PROBE_COST_WEIGHT = 0.5  # of a probe's area times length, relative to hull volume
_TRIAL_VERTEX_COUNT = 24
_CAST_PROBE_COUNT = 80
_STORED_PROBE_COUNT = 40
_BLOCKED_PROBE_WEIGHT = 0.5  # the surface that such a probe hits has probes through the same concavity
_CELL_INSET_DIAGONALS = 2 * PLANE_TOLERANCE_DIAGONALS
_PROBE_OFFSET_DIAGONALS = 1e-6  # from a probe's triangle to its origin


@kernel_helper
def _compute_support_distance(origin: Vector, direction: Vector, points: Array, count: int) -> float:
    """Return how far the first `count` points extend past `origin` along `direction`."""
    base = top = dot(origin, direction)
    for i in range(count):
        top = max_scalar(top, dot(load_vector(points, i), direction))
    return top - base


@kernel
def create_probe_rays(
    points: Array, triangles: Array, hull: Array, solid: SolidArrays, areas: Array, probes: Array
) -> int:
    """Write probes that start outside the solid and end at `hull` or at the solid, and return their count."""
    count = _sample_probe_rays(points, triangles, hull, areas, probes)
    outside_count = to_int64(0)
    for i in range(_resample_probes(probes, count, to_int64(_CAST_PROBE_COUNT))):
        origin, direction = load_vector(probes, i), (probes[i, 3], probes[i, 4], probes[i, 5])
        hit_distance, crossings = cast_ray(solid[0], origin, direction)
        if hit_distance < probes[i, PROBE_LENGTH_COLUMN]:
            probes[i, PROBE_AREA_COLUMN] *= _BLOCKED_PROBE_WEIGHT
            probes[i, PROBE_LENGTH_COLUMN] = hit_distance
        length = probes[i, PROBE_LENGTH_COLUMN]
        test_point = add_scaled_vector(origin, direction, length / 8)
        winding = crossings + compute_hole_correction(solid, test_point, direction)
        if abs(winding) < 0.5 and length > PLANE_TOLERANCE_DIAGONALS:
            _copy_probe(probes, i, outside_count)
            outside_count += 1
    return _resample_probes(probes, outside_count, to_int64(_STORED_PROBE_COUNT))


@kernel_helper
def _copy_probe(probes: Array, source: int, target: int) -> None:
    for column in range(probes.shape[1]):
        probes[target, column] = probes[source, column]


@kernel_helper
def _resample_probes(probes: Array, count: int, max_count: int) -> int:
    """Keep at most `max_count` of the first `count` probes, reweighted. Return how many remain."""
    if count <= max_count:
        return count
    total_weight = 0.0
    for i in range(count):
        total_weight += probes[i, PROBE_AREA_COLUMN] * math.sqrt(probes[i, PROBE_LENGTH_COLUMN])
    kept_count, cumulative = to_int64(0), 0.5
    for i in range(count):
        weight = probes[i, PROBE_AREA_COLUMN] * math.sqrt(probes[i, PROBE_LENGTH_COLUMN])
        probability = weight * max_count / total_weight
        cumulative += probability
        if np.floor(cumulative) > cumulative - probability:
            probes[i, PROBE_AREA_COLUMN] /= min_scalar(probability, 1.0)
            _copy_probe(probes, i, kept_count)
            kept_count += 1
    return kept_count


@kernel_helper
def _sample_probe_rays(points: Array, triangles: Array, hull: Array, areas: Array, probes: Array) -> int:
    """Sample probes on the triangles, and return the number that have a length inside `hull`.

    The weight is partly by area and partly by triangle, so that the thin edge of a plate is sampled. A
    triangle's fourth column is 1 if either of its sides may be the outer one.
    """
    total_area = 0.0
    for t in range(len(triangles)):
        a, b, c = load_triangle(points, triangles, t)
        n = cross(subtract_vectors(b, a), subtract_vectors(c, a))
        areas[t] = math.sqrt(dot(n, n)) / 2
        total_area += areas[t]
    area_bias, spacing = total_area / len(triangles) / 2, 1.5 * total_area / (len(probes) // 2 - 1)
    probe_count, sample_count, cumulative = to_int64(0), 0, 0.0
    for t in range(len(triangles)):
        cumulative += areas[t] + area_bias
        while (
            (sample_count + 0.5) * spacing < cumulative and probe_count + 1 < len(probes) and areas[t] > 1e-14
        ):
            sample_count += 1
            u, v = sample_count * 0.7548776662, sample_count * 0.5698402910  # the R2 sequence
            u, v = u - np.floor(u), v - np.floor(v)
            if u + v > 1:
                u, v = 1 - u, 1 - v
            a, b, c = load_triangle(points, triangles, t)
            ab, ac = subtract_vectors(b, a), subtract_vectors(c, a)
            n = scale_vector(cross(ab, ac), 0.5 / areas[t])
            for _ in range(1 + triangles[t, 3]):
                surface_point = add_scaled_vector(add_scaled_vector(a, ab, u), ac, v)
                origin = add_scaled_vector(surface_point, n, _PROBE_OFFSET_DIAGONALS)
                length = _compute_support_distance(origin, n, hull, len(hull))
                if length > 2 * PLANE_TOLERANCE_DIAGONALS:
                    store_vector(probes, probe_count, origin)
                    probes[probe_count, 3], probes[probe_count, 4], probes[probe_count, 5] = n
                    probes[probe_count, PROBE_LENGTH_COLUMN] = length
                    probes[probe_count, PROBE_TRIANGLE_COLUMN] = t
                    probes[probe_count, PROBE_AREA_COLUMN] = spacing * areas[t] / (areas[t] + area_bias)
                    probe_count += 1
                n = scale_vector(n, -1.0)
    return probe_count


@kernel_helper
def _interpolate_points(points: Array, i: int, j: int, fraction: float) -> Vector:
    start = load_vector(points, i)
    return add_scaled_vector(start, subtract_vectors(load_vector(points, j), start), fraction)


@kernel_helper
def _compute_heights(points: Array, split_planes: Array, plane: int, heights: Array) -> None:
    """Write each point's height above a plane, snapped to 0 within `PLANE_TOLERANCE_DIAGONALS`."""
    normal, offset = load_vector(split_planes, plane), split_planes[plane, 3]
    for i in range(len(points)):
        height = dot(load_vector(points, i), normal) - offset
        heights[i] = height if abs(height) > PLANE_TOLERANCE_DIAGONALS else 0.0


@kernel
def compute_split_costs(
    points: Array,
    triangles: Array,
    key_points: Array,
    probes: Array,
    split_planes: Array,
    cell_corners: Array,
    heights: Array,
    halves: Array,
    next_points: Array,
    faces: Array,
    face_planes: Array,
    costs: Array,
) -> None:
    """Write each plane's cost: the volume of both halves' hulls plus their probes, or infinity if it misses.

    A half is approximated by the `key_points` on its side, the cross-section's outline, and the rows of
    `cell_corners` whose fourth column is the plane's index.
    """
    for plane in range(len(split_planes)):
        normal, offset = load_vector(split_planes, plane), split_planes[plane, 3]
        _compute_heights(points, split_planes, plane, heights)
        below, above = halves[0], halves[1]
        below_count = above_count = to_int64(0)
        for i in range(len(key_points)):
            p = load_vector(key_points, i)
            height = dot(p, normal) - offset
            store_vector(below, below_count, p)
            store_vector(above, above_count, p)
            below_count += height < -PLANE_TOLERANCE_DIAGONALS
            above_count += height > PLANE_TOLERANCE_DIAGONALS
        costs[plane] = np.inf
        if below_count == 0 or above_count == 0:
            continue
        for t in range(len(triangles)):
            u, v = heights[to_uint64(triangles[t, 0])], heights[to_uint64(triangles[t, 1])]
            w = heights[to_uint64(triangles[t, 2])]
            min_height, max_height = min_scalar(min_scalar(u, v), w), max_scalar(max_scalar(u, v), w)
            if min_height * max_height > 0:
                continue
            j = triangles[t, 2]
            for corner in range(3):
                i, j = j, triangles[t, corner]
                u, v = heights[i], heights[j]
                # The adjacent triangle adds the opposite crossing.
                if u == 0 or (u * v < 0 and (u < 0 or triangles[t, 3])):
                    p = _interpolate_points(points, i, j, u / (u - v + 1e-300))
                    store_vector(below, below_count, p)
                    store_vector(above, above_count, p)
                    below_count, above_count = below_count + (min_height < 0), above_count + (max_height > 0)
        for i in range(len(cell_corners)):
            store_vector(below, below_count, load_vector(cell_corners, i))
            store_vector(above, above_count, load_vector(cell_corners, i))
            below_count = below_count + (cell_corners[i, 3] == plane)
            above_count = above_count + (cell_corners[i, 3] == plane)
        costs[plane] = 0.0
        for side in range(2):
            half, count = halves[side], above_count if side else below_count
            _, volume, _ = run_quickhull(
                half, count, to_int64(_TRIAL_VERTEX_COUNT), next_points, faces, face_planes
            )
            costs[plane] += volume
            for i in range(len(probes)):
                origin, direction = load_vector(probes, i), (probes[i, 3], probes[i, 4], probes[i, 5])
                height = dot(origin, normal) - offset
                is_off_plane = abs(height) > PLANE_TOLERANCE_DIAGONALS
                is_above = height > 0 if is_off_plane else dot(direction, normal) < 0
                if is_above == side:
                    support_distance = _compute_support_distance(origin, direction, half, count)
                    length = min_scalar(probes[i, PROBE_LENGTH_COLUMN], support_distance)
                    costs[plane] += PROBE_COST_WEIGHT * probes[i, PROBE_AREA_COLUMN] * length


@kernel
def clip_triangles(
    points: Array,
    triangles: Array,
    plane: Array,
    heights: Array,
    index_map: Array,
    out_points: Array,
    out_triangles: Array,
) -> tuple[int, int]:
    """Write the points and triangles below the single row of `plane`, and return their counts.

    A coplanar triangle is kept if it faces up, since the solid is then below it.
    """
    _compute_heights(points, plane, to_int64(0), heights)
    point_count = triangle_count = to_int64(0)
    for t in range(len(triangles)):
        u, v, w = heights[triangles[t, 0]], heights[triangles[t, 1]], heights[triangles[t, 2]]
        if min_scalar(min_scalar(u, v), w) >= 0:
            if u + v + w > 0:
                continue
            a, b, c = load_triangle(points, triangles, t)
            normal = cross(subtract_vectors(b, a), subtract_vectors(c, a))
            if dot(normal, load_vector(plane, to_int64(0))) <= 0:
                continue
        first = previous = -1
        for step in range(6):  # each corner, then the edge that leaves it
            i, j = triangles[t, step >> 1], triangles[t, step + 2 >> 1 if step < 4 else 0]
            u, v = heights[i], heights[j]
            if u * v >= 0 if step & 1 else u > 0:
                continue
            point = -1 if step & 1 else index_map[i]
            if point < 0:
                point, point_count = point_count, point_count + 1
                fraction = u / (u - v) if step & 1 else 0.0
                store_vector(out_points, point, _interpolate_points(points, i, j, fraction))
                if not step & 1:
                    index_map[i] = point
            if first < 0:
                first = point
                continue
            if previous >= 0:
                out_triangles[triangle_count, 0] = first
                out_triangles[triangle_count, 1] = previous
                out_triangles[triangle_count, 2] = point
                out_triangles[triangle_count, 3] = triangles[t, 3]
                triangle_count += 1
            previous = point
    return point_count, triangle_count


@kernel
def compute_cell_edges(planes: Array, bounding_count: int, out: Array) -> int:
    """Write the endpoints of each edge of the cell below `planes`, slightly inset, and return their count.

    The first `bounding_count` planes only bound the cell: edges on them are omitted.
    """
    count = to_int64(0)
    for i in range(bounding_count, len(planes)):
        for j in range(bounding_count, i):
            m, n = load_vector(planes, i), load_vector(planes, j)
            line = cross(m, n)
            squared_norm = dot(line, line)
            if squared_norm < 1e-8:
                continue
            scaled_n = scale_vector(n, planes[i, 3] - _CELL_INSET_DIAGONALS)
            offset = subtract_vectors(scaled_n, scale_vector(m, planes[j, 3] - _CELL_INSET_DIAGONALS))
            start = scale_vector(cross(offset, line), 1 / squared_norm)
            t_min, t_max = -1e9, 1e9
            for k in range(len(planes)):
                if k != i and k != j:
                    slope = dot(load_vector(planes, k), line) + 1e-30
                    t = (planes[k, 3] - _CELL_INSET_DIAGONALS - dot(load_vector(planes, k), start)) / slope
                    if slope > 0:
                        t_max = min_scalar(t_max, t)
                    else:
                        t_min = max_scalar(t_min, t)
            if t_min < t_max and count < len(out):
                store_vector(out, count, add_scaled_vector(start, line, t_min))
                store_vector(out, count + 1, add_scaled_vector(start, line, t_max))
                count += 2
    return count


@kernel
def sample_hull_interior(vertices: Array, triangles: Array, weights: Array, out: Array) -> None:
    """Sample a hull's interior uniformly. A row of `weights` is barycentric within a tetrahedron."""
    apex, total_volume = load_vector(vertices, to_int64(0)), 0.0
    for pass_index in range(2):
        cumulative, sample_count = 0.0, to_int64(0)
        for t in range(len(triangles)):
            a, b, c = load_triangle(vertices, triangles, t)
            a, b, c = subtract_vectors(a, apex), subtract_vectors(b, apex), subtract_vectors(c, apex)
            cumulative += abs(dot(a, cross(b, c)))
            while (
                pass_index
                and sample_count < len(out)
                and (sample_count + 0.5) * total_volume <= cumulative * len(out)
            ):
                u, v, w = load_vector(weights, sample_count)
                point = add_scaled_vector(add_scaled_vector(add_scaled_vector(apex, a, u), b, v), c, w)
                store_vector(out, sample_count, point)
                sample_count += 1
        total_volume = cumulative
