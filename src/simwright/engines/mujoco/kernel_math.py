"""Quaternion and spatial-vector math for kernels, on MuJoCo's flat arrays."""

import math
from typing import Any

import numpy as np

from simwright.arrays import Array
from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import Vector, add_scaled_vector, cross, dot, subtract_vectors
from simwright.engines.mujoco.native import view_array

type Quaternion = tuple[float, float, float, float]
type Record = Any  # one element of a structured array

ZERO = (0.0, 0.0, 0.0)


@kernel_helper
def read_vector(values: Array, offset: int) -> Vector:
    return values[offset], values[offset + 1], values[offset + 2]


@kernel_helper
def write_vector(values: Array, offset: int, vector: Vector) -> None:
    values[offset], values[offset + 1], values[offset + 2] = vector


@kernel_helper
def read_quaternion(values: Array, offset: int) -> Quaternion:
    return values[offset], values[offset + 1], values[offset + 2], values[offset + 3]


@kernel_helper
def write_quaternion(values: Array, offset: int, quaternion: Quaternion) -> None:
    values[offset], values[offset + 1], values[offset + 2], values[offset + 3] = quaternion


@kernel_helper
def add_vectors(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel_helper
def compute_length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@kernel_helper
def rotate_vector(q: Quaternion, vector: Vector) -> Vector:
    axis = q[1], q[2], q[3]
    product = cross(axis, vector)
    return add_scaled_vector(add_scaled_vector(vector, product, 2 * q[0]), cross(axis, product), 2.0)


@kernel_helper
def conjugate_quaternion(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@kernel_helper
def compose_rotations(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the rotation `b` followed by the rotation `a`."""
    u, v = (a[1], a[2], a[3]), (b[1], b[2], b[3])
    x, y, z = add_scaled_vector(add_scaled_vector(cross(u, v), v, a[0]), u, b[0])
    return a[0] * b[0] - dot(u, v), x, y, z


@kernel_helper
def get_slot_pose(data: Record, slot: Record) -> tuple[Vector, Quaternion]:
    """Return the world pose of a slot's own frame."""
    position = read_vector(view_array(data.xpos, np.float64), 3 * slot.mj_body)
    return position, read_quaternion(view_array(data.xquat, np.float64), 4 * slot.mj_body)


@kernel_helper
def compute_prim_pose(data: Record, slot: Record) -> tuple[Vector, Quaternion]:
    """Return the world pose of a slot's prim."""
    position, orientation = get_slot_pose(data, slot)
    offset = rotate_vector(orientation, read_vector(slot.prim_position, 0))
    prim_orientation = compose_rotations(orientation, read_quaternion(slot.prim_orientation, 0))
    return add_vectors(position, offset), prim_orientation


@kernel_helper
def compute_slot_twist(model: Record, data: Record, slot: Record) -> tuple[Vector, Vector]:
    """Return the world velocity of a slot's origin, and its angular velocity."""
    if slot.mocap >= 0:
        return read_vector(slot.kinematic_velocity, 0), read_vector(slot.kinematic_angular_velocity, 0)
    spatial_velocities = view_array(data.cvel, np.float64)
    angular = read_vector(spatial_velocities, 6 * slot.mj_body)
    root = view_array(model.body_rootid, np.int32)[slot.mj_body]
    reference_point = read_vector(view_array(data.subtree_com, np.float64), 3 * root)
    arm = subtract_vectors(get_slot_pose(data, slot)[0], reference_point)
    return add_vectors(read_vector(spatial_velocities, 6 * slot.mj_body + 3), cross(angular, arm)), angular
