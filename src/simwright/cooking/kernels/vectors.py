"""3D vector math for kernels. Vectors are tuples, which stay in registers."""

import math

from simwright.arrays import Array
from simwright.cooking.kernels.jit import kernel_helper

type Vector = tuple[float, float, float]


@kernel_helper
def load_vector(array: Array, index: int) -> Vector:
    """Return the first three columns of a row."""
    return array[index, 0], array[index, 1], array[index, 2]


@kernel_helper
def store_vector(array: Array, index: int, v: Vector) -> None:
    """Set the first three columns of a row."""
    array[index, 0], array[index, 1], array[index, 2] = v


@kernel_helper
def load_triangle(points: Array, triangles: Array, index: int) -> tuple[Vector, Vector, Vector]:
    """Return the three points of a triangle."""
    i, j, k = triangles[index, 0], triangles[index, 1], triangles[index, 2]
    return load_vector(points, i), load_vector(points, j), load_vector(points, k)


@kernel_helper
def subtract_vectors(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel_helper
def scale_vector(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel_helper
def add_scaled_vector(start: Vector, direction: Vector, length: float) -> Vector:
    """Return `start + direction * length`."""
    return (
        start[0] + direction[0] * length,
        start[1] + direction[1] * length,
        start[2] + direction[2] * length,
    )


@kernel_helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel_helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel_helper
def min_scalar(a: float, b: float) -> float:
    """Return the minimum. The built-in `min` is slower to compile."""
    return a if a < b else b


@kernel_helper
def max_scalar(a: float, b: float) -> float:
    """Return the maximum. The built-in `max` is slower to compile."""
    return a if a > b else b


@kernel_helper
def normalize_vector(v: Vector) -> Vector:
    """Return the vector scaled to a length of 1, or zero."""
    return scale_vector(v, 1 / math.sqrt(max_scalar(dot(v, v), 1e-300)))
