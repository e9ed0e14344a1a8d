"""Kernels that complete a narrow band into an SDF: signs, moments and the far field. See `bricks`.

Grids and bricks are those of `band`. A table holds each brick's row, or -1.
"""

import math

from simwright.arrays import Array
from simwright.cooking.kernels.bricks import SAMPLE_X, SAMPLE_Y, SAMPLE_Z
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_float32, to_uint64
from simwright.cooking.kernels.vectors import (
    dot,
    load_triangle,
    load_vector,
    max_scalar,
    min_scalar,
    subtract_vectors,
)

_ZERO = to_float32(0)
_HALF = to_float32(0.5)
_ONE = to_float32(1)


@kernel
def record_scanline_crossings(
    points: Array, triangles: Array, table: Array, strides: Array, steps: Array, totals: Array
) -> None:
    """Record where the grid's lines along z enter (+1) and leave (-1) the mesh.

    Each crossing goes into `steps` at the next sample, and into its line's `totals`. For another axis,
    pass the points and the table with their axes rolled, and a brick's `strides` to match.
    """
    for t in range(len(triangles)):
        a, b, c = load_triangle(points, triangles, t)
        min_x = min_scalar(min_scalar(a[0], b[0]), c[0])
        max_x = max_scalar(max_scalar(a[0], b[0]), c[0])
        for x in range(math.ceil(min_x), math.floor(max_x) + 1):
            y0, z0, y1, z1, crossing_count = 0.0, 0.0, 0.0, 0.0, 0
            end = c
            for corner in range(3):
                start, end = end, load_vector(points, triangles[t, corner])
                if (start[0] < x) == (end[0] < x):
                    continue
                p, q = (start, end) if start[0] < x else (end, start)  # identical rounding in both triangles
                fraction = (x - p[0]) / (q[0] - p[0])
                y, z = p[1] + fraction * (q[1] - p[1]), p[2] + fraction * (q[2] - p[2])
                y0, z0, y1, z1 = (y0, z0, y, z) if start[0] < x else (y, z, y1, z1)
                crossing_count += 1
            step = 1 if y1 > y0 else -1
            first_line = math.ceil(min_scalar(y0, y1))
            for line in range(first_line, math.ceil(max_scalar(y0, y1)) if crossing_count else 0):
                sample = math.ceil(z0 + (z1 - z0) * min_scalar(max_scalar((line - y0) / (y1 - y0), 0.0), 1.0))
                brick = table[x >> 2, line >> 2, sample >> 2]
                if brick >= 0:
                    index = (x & 3) * strides[0] + (line & 3) * strides[1] + (sample & 3) * strides[2]
                    steps[brick, index] += step
                    totals[x, line] += step


@kernel
def accumulate_winding_votes(
    table: Array, strides: Array, steps: Array, totals: Array, votes: Array, empty_votes: Array
) -> None:
    """Add to each sample the winding numbers seen from both ends of its line, and clear `steps`.

    A brick away from the mesh gets its vote in `empty_votes`, which is shaped like the table.
    """
    for x in range(table.shape[0]):
        for y in range(table.shape[1]):
            for i in range(4 * x, 4 * x + 4):
                for j in range(4 * y, 4 * y + 4):
                    totals[i, j] = -totals[i, j]
            for z in range(table.shape[2]):
                brick = table[x, y, z]
                if brick < 0:
                    empty_votes[x, y, z] += totals[4 * x + 1, 4 * y + 1]
                    continue
                for line in range(16):
                    i, j = to_uint64(4 * x + (line >> 2)), to_uint64(4 * y + (line & 3))
                    start, winding = (line >> 2) * strides[0] + (line & 3) * strides[1], totals[i, j]
                    for k in range(4):
                        sample = to_uint64(start + k * strides[2])
                        winding += 2 * steps[brick, sample]
                        steps[brick, sample] = 0
                        votes[brick, sample] += winding
                    totals[i, j] = winding


@kernel
def apply_distance_signs(
    values: Array, votes: Array, majority: int, step: float, moments: Array, closest_keys: Array
) -> None:
    """Negate the distances that are inside. Write each brick's moments, and its sample closest to the mesh.

    `step` is one unit of `values` in cells. The moments are of 1, x, y, z, xx, yy, zz, xy, yz and zx.
    """
    scale = to_float32(step)
    for brick in range(len(values)):
        min_key = 1 << 30
        m = x = y = z = xx = yy = zz = xy = yz = zx = _ZERO
        for i in range(64):
            value = values[brick, i]
            key = int(to_float32(value) * scale * to_float32(64)) << 6 | i
            min_key = key if key < min_key else min_key
            is_inside = (votes[brick, i] > majority) | (votes[brick, i] < -majority)
            values[brick, i] = -value if is_inside else value
            occupancy = min_scalar(max_scalar(_HALF - to_float32(values[brick, i]) * scale, _ZERO), _ONE)
            u, v, w = occupancy * SAMPLE_X[i], occupancy * SAMPLE_Y[i], occupancy * SAMPLE_Z[i]
            m, x, y, z = m + occupancy, x + u, y + v, z + w
            xx, yy, zz = xx + u * SAMPLE_X[i], yy + v * SAMPLE_Y[i], zz + w * SAMPLE_Z[i]
            xy, yz, zx = xy + u * SAMPLE_Y[i], yz + v * SAMPLE_Z[i], zx + w * SAMPLE_X[i]
        closest_keys[brick] = min_key
        out = moments[brick]
        out[0], out[1], out[2], out[3], out[4] = m, x, y, z, xx
        out[5], out[6], out[7], out[8], out[9] = yy, zz, xy, yz, zx


@kernel
def propagate_nearest_seeds(seeds: Array, spacing: int, nearest: Array) -> None:
    """Write to `nearest`, initially 0, the index of an approximately nearest seed for each coarse node."""
    for seed in range(len(seeds)):
        x, y, z = load_vector(seeds, seed)
        for corner in range(8):
            i = int(x / spacing) + (corner >> 2)
            j = int(y / spacing) + (corner >> 1 & 1)
            k = int(z / spacing) + (corner & 1)
            _update_nearest_seed(seeds, spacing, nearest, i, j, k, seed)
    size = nearest.shape
    for sweep in range(4):  # from four corners of the grid
        di, dj, dk = 1 - 2 * (sweep & 1), 1 - (sweep & 2), 1 - (sweep + 1 & 2)
        for a in range(size[0]):
            i = a if di > 0 else size[0] - 1 - a
            for b in range(size[1]):
                j = b if dj > 0 else size[1] - 1 - b
                for c in range(size[2]):
                    k = c if dk > 0 else size[2] - 1 - c
                    _update_nearest_seed(seeds, spacing, nearest, i, j, k, nearest[i - di * (a > 0), j, k])
                    _update_nearest_seed(seeds, spacing, nearest, i, j, k, nearest[i, j - dj * (b > 0), k])
                    _update_nearest_seed(seeds, spacing, nearest, i, j, k, nearest[i, j, k - dk * (c > 0)])


@kernel_helper
def _update_nearest_seed(
    seeds: Array, spacing: int, nearest: Array, i: int, j: int, k: int, seed: int
) -> None:
    node, current_seed = (i * spacing + 0.0, j * spacing + 0.0, k * spacing + 0.0), nearest[i, j, k]
    current_offset = subtract_vectors(load_vector(seeds, current_seed), node)
    new_offset = subtract_vectors(load_vector(seeds, seed), node)
    is_closer = dot(new_offset, new_offset) < dot(current_offset, current_offset)
    nearest[i, j, k] = seed if is_closer else current_seed
