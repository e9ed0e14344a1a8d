"""The velocities that a contact sees beyond MuJoCo's DOFs: of kinematic bodies and of belts (B100, B107)."""

import math

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    cross,
    dot,
    max_scalar,
    min_scalar,
    scale_vector,
    subtract_vectors,
)
from simwright.engines.mujoco.kernel_math import (
    ZERO,
    Record,
    add_vectors,
    compute_prim_pose,
    conjugate_quaternion,
    get_slot_pose,
    read_vector,
    rotate_vector,
)
from simwright.engines.mujoco.native import view_array
from simwright.engines.mujoco.records import SEGMENT, SLOT, UNBOUNDED
from simwright.model.surface_velocity_field import MIN_CURVATURE_RADIUS_METERS

MIN_END_CONTACT_SECONDS = 0.2  # cargo that tips off the end of a belt touches it for less
_MIN_END_COSINE = 0.9


@kernel_helper
def compute_kinematic_velocity(data: Record, world: Record, slot: Record, point: Vector) -> Vector:
    """Return the mean velocity over a step of a mocap slot at a world point, or zero for another slot."""
    if slot.mocap < 0:
        return ZERO
    arm = subtract_vectors(point, get_slot_pose(data, slot)[0])
    angular = read_vector(slot.kinematic_angular_velocity, 0)
    midpoint_arm = add_scaled_vector(arm, cross(angular, arm), world.timestep / 2)
    return add_vectors(read_vector(slot.kinematic_velocity, 0), cross(angular, midpoint_arm))


@kernel_helper
def compute_surface_velocity(
    data: Record, world: Record, slot: Record, point: Vector, normal: Vector
) -> Vector:
    """Return a belt's surface velocity at a world point of a contact with `normal`."""
    position, orientation = compute_prim_pose(data, slot)
    if slot.segment_stop > slot.segment_start:
        to_local = conjugate_quaternion(orientation)
        local_point = rotate_vector(to_local, subtract_vectors(point, position))
        direction = _compute_curve_velocity(world, slot, local_point, rotate_vector(to_local, normal))
        return rotate_vector(orientation, scale_vector(direction, slot.surface_speed))
    linear, angular = read_vector(slot.surface_linear, 0), read_vector(slot.surface_angular, 0)
    if slot.is_surface_local:
        linear, angular = rotate_vector(orientation, linear), rotate_vector(orientation, angular)
    return add_vectors(linear, cross(angular, subtract_vectors(point, read_vector(slot.surface_pivot, 0))))


@kernel_helper
def _compute_curve_velocity(world: Record, slot: Record, point: Vector, normal: Vector) -> Vector:
    """Return the velocity at a point, for unit speed on the curve. All vectors are in the prim's frame."""
    segments = view_array(world.segments, SEGMENT)
    nearest_index, nearest_point, min_distance = slot.segment_start, point, UNBOUNDED
    for index in range(slot.segment_start, slot.segment_stop):
        start, tangent = read_vector(segments[index].start, 0), read_vector(segments[index].tangent, 0)
        projection = min_scalar(
            max_scalar(dot(subtract_vectors(point, start), tangent), 0.0), segments[index].length
        )
        curve_point = add_scaled_vector(start, tangent, projection)
        offset = subtract_vectors(point, curve_point)
        if dot(offset, offset) < min_distance:
            nearest_index, nearest_point, min_distance = index, curve_point, dot(offset, offset)
    segment = segments[nearest_index]
    center, tangent = read_vector(segment.center, 0), read_vector(segment.tangent, 0)
    curve_radius = _compute_radius(subtract_vectors(nearest_point, center), normal)
    if segment.is_curved and curve_radius > MIN_CURVATURE_RADIUS_METERS:
        return scale_vector(tangent, _compute_radius(subtract_vectors(point, center), normal) / curve_radius)
    return tangent


@kernel_helper
def _compute_radius(offset: Vector, axis: Vector) -> float:
    return math.sqrt(abs(dot(offset, offset) - dot(offset, axis) ** 2))


@kernel_helper
def flag_belt_contact(
    data: Record, world: Record, first: Record, second: Record, velocity: Vector, normal: Vector
) -> None:
    """Flag the belts of two touching GEOM records if PhysX differs on their relative surface `velocity`."""
    slots = view_array(world.slots, SLOT)
    is_first_running = first.slot >= 0 and slots[first.slot].has_surface_velocity
    is_second_running = second.slot >= 0 and slots[second.slot].has_surface_velocity
    if is_first_running and is_second_running:
        world.has_belt_notes |= not (
            slots[first.slot].touches_other_surface and slots[second.slot].touches_other_surface
        )
        slots[first.slot].touches_other_surface = slots[second.slot].touches_other_surface = True
    elif dot(velocity, normal) ** 2 > _MIN_END_COSINE**2 * dot(velocity, velocity):
        slot = slots[first.slot if is_first_running else second.slot]
        elapsed_seconds, slot.last_end_contact_time = data.time - slot.last_end_contact_time, data.time
        if slot.end_contact_seconds < MIN_END_CONTACT_SECONDS:
            is_continuous = elapsed_seconds < 1.5 * world.timestep
            slot.end_contact_seconds = slot.end_contact_seconds + elapsed_seconds if is_continuous else 0.0
            world.has_belt_notes |= slot.end_contact_seconds >= MIN_END_CONTACT_SECONDS
