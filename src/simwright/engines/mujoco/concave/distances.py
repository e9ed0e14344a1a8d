"""The signed distance function of each kind of target shape."""

import math
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    dot,
    max_scalar,
    min_scalar,
    normalize_vector,
    scale_vector,
    subtract_vectors,
)
from simwright.cooking.sdf_field import INSIDE_BRICK
from simwright.engines.mujoco.concave import records
from simwright.engines.mujoco.concave.records import CAPSULE, CYLINDER, FIELD, MAX_FIELD_VALUE, POLYTOPE
from simwright.engines.mujoco.kernel_math import Record, compute_length
from simwright.engines.mujoco.native import view_array

KERNEL_CONSTANT_FILES = (records.__file__,)

_SEED_SPACING_CELLS = 4.0  # a field has a surface seed in each brick that its surface crosses
_WAYPOINT_CELLS = 1.0  # from a seed
_EXACT_BAND_MARGIN_CELLS = 0.3  # nearer to the band's edge, clamped samples distort the gradient
_FAR_DISTANCE_FACTOR = 0.7  # outside the grid, a distance is overestimated by up to the square root of 2


@kernel_helper
def compute_distance(shape: Record, point: Vector) -> tuple[float, Vector]:
    """Return the signed distance of `point` from `shape`, and its unit gradient.

    Beyond an edge of a polytope or a cylinder, it is the distance from the plane of the farthest face.
    """
    if shape.kind == FIELD:
        return _compute_field_distance(shape, point)
    x, y, z = point
    if shape.kind == POLYTOPE:
        planes, distance, start = view_array(shape.planes, np.float64), -1e30, 0
        for index in range(0, 4 * shape.plane_count, 4):
            height = planes[index] * x + planes[index + 1] * y + planes[index + 2] * z - planes[index + 3]
            if height > distance:
                distance, start = height, index
        return distance, (planes[start], planes[start + 1], planes[start + 2])
    if shape.kind == CAPSULE:
        offset = x + 1e-30, y, z - min_scalar(max_scalar(z, -shape.half_length), shape.half_length)
        return compute_length(offset) - shape.radius, normalize_vector(offset)
    if shape.kind == CYLINDER:
        radial_distance = math.sqrt(x * x + y * y) - shape.radius
        if radial_distance > abs(z) - shape.half_length:
            return radial_distance, normalize_vector((x + 1e-30, y, 0.0))
        return abs(z) - shape.half_length, (0.0, 0.0, 1.0 if z > 0 else -1.0)
    return z, (0.0, 0.0, 1.0)


@kernel_helper
def bound_distance(shape: Record, distance: float) -> float:
    """Return a lower bound on the true distance, given a result of `compute_distance`."""
    if shape.kind != FIELD or distance < 0:
        return distance
    in_band = min_scalar(distance, (shape.band_cells - _EXACT_BAND_MARGIN_CELLS) * shape.cell_size)
    return float(shape.cell_aspect) * max_scalar(in_band, _FAR_DISTANCE_FACTOR * distance - shape.cell_size)


def _type_prefetch(_: Any, address: Any) -> tuple[Any, Callable[..., Any]]:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return numba.void(numba.int64), generate_code


_prefetch = cast(
    Callable[[int], None], intrinsic(_type_prefetch)
)  # data at an address, into every cache level


@kernel_helper
def prefetch_field(shape: Record, point: Vector) -> None:
    """Prefetch the samples around `point`. A query otherwise spends half its time on a cache miss."""
    x, y, z = _clamp_to_grid(shape, _transform_to_grid(shape, point))
    address = _locate_cell(shape, int(x), int(y), int(z))
    if address >= 0:
        _prefetch(address)
        _prefetch(address + 62)


@kernel_helper
def _transform_to_grid(shape: Record, point: Vector) -> Vector:
    scale, offset = shape.grid_scale, shape.grid_offset
    return point[0] * scale[0] + offset[0], point[1] * scale[1] + offset[1], point[2] * scale[2] + offset[2]


@kernel_helper
def _clamp_to_grid(shape: Record, point: Vector) -> Vector:
    counts = shape.brick_counts
    return (
        min_scalar(max_scalar(point[0], 0.0), 4 * counts[0] - 1.001),
        min_scalar(max_scalar(point[1], 0.0), 4 * counts[1] - 1.001),
        min_scalar(max_scalar(point[2], 0.0), 4 * counts[2] - 1.001),
    )


@kernel_helper
def _locate_cell(shape: Record, i: int, j: int, k: int) -> int:
    """Return the address of a cell's first sample, or INSIDE_BRICK or OUTSIDE_BRICK if it is not stored."""
    index = ((i >> 2) * shape.brick_counts[1] + (j >> 2)) * shape.brick_counts[2] + (k >> 2)
    brick = int(view_array(shape.brick_table, np.int32)[np.uint64(index)])
    offset = 2 * (125 * brick + 25 * (i & 3) + 5 * (j & 3) + (k & 3))
    return brick if brick < 0 else int(shape.brick_values) + offset


@kernel_helper
def _compute_field_distance(shape: Record, point: Vector) -> tuple[float, Vector]:
    scale, (x, y, z) = shape.grid_scale, _transform_to_grid(shape, point)
    clamped = _clamp_to_grid(shape, (x, y, z))
    distance, gradient, is_exact = _interpolate_field(shape, clamped)
    if not (is_exact and clamped[0] == x and clamped[1] == y and clamped[2] == z):
        distance, gradient = _estimate_far_distance(shape, (x, y, z), clamped, 1.0 if distance > 0 else -1.0)
    scaled = gradient[0] * scale[0], gradient[1] * scale[1], gradient[2] * scale[2]
    inverse_length = 1 / compute_length(scaled)
    return distance * compute_length(gradient) * inverse_length, scale_vector(scaled, inverse_length)


@kernel_helper
def _interpolate_field(shape: Record, point: Vector) -> tuple[float, Vector, bool]:
    """Return the distance in cells at a grid point, its gradient, and whether it is in the band."""
    i, j, k = int(point[0]), int(point[1]), int(point[2])
    address = _locate_cell(shape, i, j, k)
    if address < 0:
        return -shape.band_cells if address == INSIDE_BRICK else shape.band_cells, (1.0, 0.0, 0.0), False
    values = view_array(address, np.int16)
    u, v, w = point[0] - i, point[1] - j, point[2] - k
    # Interpolate along Z on the cell's four edges, then along Y, then along X.
    z00, z01, z10, z11 = (
        values[1] - values[0],
        values[6] - values[5],
        values[26] - values[25],
        values[31] - values[30],
    )
    v00, v01, v10, v11 = values[0] + w * z00, values[5] + w * z01, values[25] + w * z10, values[30] + w * z11
    y0, y1, z0, z1 = v01 - v00, v11 - v10, z00 + v * (z01 - z00), z10 + v * (z11 - z10)
    v0, v1 = v00 + v * y0, v10 + v * y1
    unit = shape.band_cells / MAX_FIELD_VALUE
    distance, gradient = (v0 + u * (v1 - v0)) * unit, (v1 - v0 + 1e-6, y0 + u * (y1 - y0), z0 + u * (z1 - z0))
    return distance, gradient, abs(distance) < shape.band_cells - _EXACT_BAND_MARGIN_CELLS


@kernel_helper
def _estimate_far_distance(
    shape: Record, point: Vector, clamped: Vector, sign: float
) -> tuple[float, Vector]:
    """Return the distance in cells and the gradient outside the band, from the nearest seed."""
    seeds, counts, spacing = view_array(shape.seeds, np.float32), shape.seed_counts, shape.seed_spacing
    i, j, k = int(clamped[0] / spacing), int(clamped[1] / spacing), int(clamped[2] / spacing)
    seed, min_squared_distance = point, 1e30
    for corner in range(8):
        node = ((i + (corner >> 2)) * counts[1] + j + (corner >> 1 & 1)) * counts[2] + k + (corner & 1)
        row = np.uint64(3 * node)
        other = np.float64(seeds[row]), np.float64(seeds[3 * node + 1]), np.float64(seeds[3 * node + 2])
        offset = subtract_vectors(point, other)
        if dot(offset, offset) < min_squared_distance:
            seed, min_squared_distance = other, dot(offset, offset)
    waypoint = add_scaled_vector(seed, normalize_vector(subtract_vectors(point, seed)), _WAYPOINT_CELLS)
    waypoint = _clamp_to_grid(shape, waypoint)
    distance, gradient, _ = _interpolate_field(shape, waypoint)
    gradient = normalize_vector(gradient)
    offset = subtract_vectors(point, add_scaled_vector(waypoint, gradient, -distance))
    height, length = dot(offset, gradient), compute_length(offset) + 1e-9
    if sign * height > 0.5 * length and length * length - height * height < _SEED_SPACING_CELLS**2:
        return height, gradient
    return sign * length, scale_vector((offset[0] + 1e-9, offset[1], offset[2]), sign / length)
