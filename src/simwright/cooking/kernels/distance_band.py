"""Kernels that compute exact distances in a narrow band around a mesh. Points are in cells; see `bricks`.

Points are in grid cells. Samples lie on whole coordinates, in bricks of 4 x 4 x 4, with z fastest.
"""

import math

import numpy as np

from simwright.arrays import Array
from simwright.cooking.kernels.bricks import SAMPLE_X, SAMPLE_Y, SAMPLE_Z
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_float32, to_int64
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

_ZERO = to_float32(0)


@kernel
def compute_normal_cones(points: Array, triangles: Array, normals: Array, cosines: Array) -> None:
    """Write each point's mean normal, and lower its cosine to that of its most divergent triangle."""
    for stage in range(2):
        for t in range(len(triangles)):
            a, b, c = load_triangle(points, triangles, t)
            n = normalize_vector(cross(subtract_vectors(b, a), subtract_vectors(c, a)))
            for corner in range(3):
                i = triangles[t, corner]
                if stage == 0:
                    store_vector(normals, i, add_scaled_vector(load_vector(normals, i), n, 1.0))
                else:
                    cosines[i] = min_scalar(cosines[i], dot(normalize_vector(load_vector(normals, i)), n))


@kernel
def compute_squared_distances(
    points: Array,
    triangles: Array,
    margins: Array,
    band: float,
    first_layer: int,
    table: Array,
    squared_distances: Array,
) -> int:
    """Write squared distances for the bricks of one slab, and return the number of bricks near the mesh.

    The slab starts at `first_layer` along X. `table` must be -1, and receives each brick's row of
    `squared_distances`. A triangle can be the closest only in its own prism, widened by the `margins` of its
    points.
    """
    brick_count = to_int64(0)
    for t in range(len(triangles)):
        a, b, c = load_triangle(points, triangles, t)
        margin = max_scalar(
            max_scalar(margins[triangles[t, 0]], margins[triangles[t, 1]]), margins[triangles[t, 2]]
        )
        ab, bc, ca = subtract_vectors(b, a), subtract_vectors(c, b), subtract_vectors(a, c)
        n = normalize_vector(cross(ab, bc))
        x_extent = min_scalar(band * abs(n[0]) + margin, band)
        x0, x1 = _compute_brick_range(a[0], b[0], c[0], x_extent, first_layer, first_layer + len(table))
        y_extent = min_scalar(band * abs(n[1]) + margin, band)
        y0, y1 = _compute_brick_range(a[1], b[1], c[1], y_extent, to_int64(0), table.shape[1])
        z_extent = min_scalar(band * abs(n[2]) + margin, band)
        z0, z1 = _compute_brick_range(a[2], b[2], c[2], z_extent, to_int64(0), table.shape[2])
        u = normalize_vector(cross(ab, n))
        v = normalize_vector(cross(bc, n))
        w = normalize_vector(cross(ca, n))
        last_side = _create_half_space(w, c, margin)
        sides = (_create_half_space(u, a, margin), _create_half_space(v, b, margin), last_side)
        top, bottom = _create_half_space(n, a, band), _create_half_space(scale_vector(n, -1.0), a, band)
        edges = _create_edge(ab, u), _create_edge(bc, v), _create_edge(ca, w)
        for x in range(x0, x1):
            for y in range(y0, y1):
                z_range = _clip_range(top, x, y, _clip_range(bottom, x, y, (z0 + 0.0, z1 - 1.0)))
                z_range = _clip_range(
                    sides[0], x, y, _clip_range(sides[1], x, y, _clip_range(sides[2], x, y, z_range))
                )
                z_start = math.ceil(min_scalar(z_range[0], 1e9))
                for z in range(z_start, math.floor(max_scalar(z_range[1], -1e9)) + 1):
                    brick = table[x - first_layer, y, z]
                    if brick < 0:
                        brick = table[x - first_layer, y, z] = brick_count
                        brick_count += 1
                        for i in range(64):
                            squared_distances[brick, i] = band * band
                    origin = 4.0 * x, 4.0 * y, 4.0 * z
                    p = _to_vector32(subtract_vectors(origin, a))
                    q = _to_vector32(subtract_vectors(origin, b))
                    r = _to_vector32(subtract_vectors(origin, c))
                    _update_brick(squared_distances, brick, p, q, r, _to_vector32(n), edges)
    return brick_count


type BrickHalfSpace = tuple[float, float, float, bool]
type TriangleEdge = tuple[Vector, Vector, Vector]


@kernel_helper
def _compute_brick_range(
    a: float, b: float, c: float, distance: float, start: int, stop: int
) -> tuple[int, int]:
    """Return the range of bricks along one axis that have a sample within `distance` of a triangle."""
    first_brick = max_scalar(np.ceil((min_scalar(min_scalar(a, b), c) - distance - 3) / 4), start + 0.0)
    last_brick = np.floor((max_scalar(max_scalar(a, b), c) + distance) / 4)
    return int(first_brick), int(min_scalar(last_brick + 1, stop + 0.0))


@kernel_helper
def _create_half_space(n: Vector, point: Vector, distance: float) -> BrickHalfSpace:
    """Return the bricks with a sample at most `distance` above a plane, as a Z bound linear in X and Y."""
    lowest_corner = min_scalar(n[0], 0.0) + min_scalar(n[1], 0.0) + min_scalar(n[2], 0.0)
    offset = dot(n, point) + distance + 1e-3 - 3 * lowest_corner
    slope = n[2] if abs(n[2]) > 1e-9 else 1e-9
    return offset / (4 * slope), -n[0] / slope, -n[1] / slope, slope > 0


@kernel_helper
def _clip_range(
    half_space: BrickHalfSpace, x: int, y: int, z_range: tuple[float, float]
) -> tuple[float, float]:
    bound = half_space[0] + half_space[1] * x + half_space[2] * y
    start, stop = z_range
    return (start, min_scalar(stop, bound)) if half_space[3] else (max_scalar(start, bound), stop)


@kernel_helper
def _to_vector32(v: Vector) -> Vector:
    return to_float32(v[0]), to_float32(v[1]), to_float32(v[2])


@kernel_helper
def _create_edge(edge: Vector, outward_normal: Vector) -> TriangleEdge:
    length = math.sqrt(dot(edge, edge))
    return (
        _to_vector32(normalize_vector(edge)),
        _to_vector32(outward_normal),
        _to_vector32((length, 0.0, 0.0)),
    )


@kernel_helper
def _measure_edge_distance(offset: Vector, start: Vector, edge: TriangleEdge) -> tuple[float, float]:
    """Return a sample's squared in-plane distance to an edge, and its signed distance outside the edge."""
    outward = dot(offset, edge[1]) + dot(start, edge[1])
    overshoot = dot(offset, edge[0]) + dot(start, edge[0])
    overshoot = max_scalar(max_scalar(-overshoot, overshoot - edge[2][0]), _ZERO)
    return outward * outward + overshoot * overshoot, outward


@kernel_helper
def _update_brick(
    squared_distances: Array,
    brick: int,
    p: Vector,
    q: Vector,
    r: Vector,
    n: Vector,
    edges: tuple[TriangleEdge, ...],
) -> None:
    """Lower a brick's values to their squared distances from a triangle, in a loop that vectorizes."""
    for i in range(64):
        offset = SAMPLE_X[i], SAMPLE_Y[i], SAMPLE_Z[i]
        d0, u = _measure_edge_distance(offset, p, edges[0])
        d1, v = _measure_edge_distance(offset, q, edges[1])
        d2, w = _measure_edge_distance(offset, r, edges[2])
        height = dot(offset, n) + dot(p, n)
        is_outside = max_scalar(max_scalar(u, v), w) >= _ZERO
        in_plane = min_scalar(min_scalar(d0, d1), d2) if is_outside else _ZERO
        squared_distances[brick, i] = min_scalar(squared_distances[brick, i], height * height + in_plane)
