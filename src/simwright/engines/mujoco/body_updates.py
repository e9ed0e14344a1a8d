"""The callback's work on each body: forces, speed limits, collision margins, kinematic motion and sleep."""

import math

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    cross,
    dot,
    scale_vector,
    subtract_vectors,
)
from simwright.engines.mujoco.cone_limits import update_cone
from simwright.engines.mujoco.kernel_math import (
    ZERO,
    Record,
    add_vectors,
    compose_rotations,
    compute_length,
    compute_prim_pose,
    compute_slot_twist,
    conjugate_quaternion,
    get_slot_pose,
    read_quaternion,
    read_vector,
    rotate_vector,
    write_quaternion,
    write_vector,
)
from simwright.engines.mujoco.native import view_array
from simwright.engines.mujoco.records import CONE, FORCE, GEOM, SLOT, TREE
from simwright.engines.mujoco.sampling import write_due_sample

BASE_MARGIN_METERS = 3e-4
CARRIER_ARMATURE = 1e9  # kg and kg m², of a kinematic body that carries joints
READY_TO_SLEEP = -1  # the value of `mjData.tree_asleep` at the end of MuJoCo's countdown
_RUNAWAY_SPEED_SI = 5e4
_SLEEP_DELAY_SECONDS = 0.5
_SLEEP_ANGULAR_SPEED_RATIO = 10.0  # rad/s for each m/s
_FULLY_AWAKE = -11  # the value of `mjData.tree_asleep` that restarts MuJoCo's countdown
_UNIFORM_ACCELERATION_TOLERANCE = 3e-4  # relative
_BRAKING_TOLERANCE = 0.2  # in level motion, where the correction does no work against gravity
_MAX_CORRECTED_ACCELERATION_SI = 30.0  # a greater one is an impact, which two steps may share equally
_MAX_LEVEL_SLOPE = 0.01
_MIDPOINT_ITERATION_COUNT = 3
_MIN_BRAKING_COSINE = 0.9


@kernel_helper
def update_bodies(model: Record, data: Record, world: Record, is_new_step: bool) -> None:
    """Apply the forces on each awake body and, in a new step, advance its state."""
    slots, sleep_states = view_array(world.slots, SLOT), view_array(data.tree_asleep, np.int32)
    if is_new_step:
        write_due_sample(model, data, world)
        for index in range(world.cone_count):
            update_cone(data, world, view_array(world.cones, CONE)[index])
    for index in range(world.slot_count):
        slot = slots[index]
        is_awake = slot.mocap >= 0 or (slot.tree >= 0 and sleep_states[slot.tree] < 0)
        if not (slot.is_active and is_awake):
            slot.is_awake &= not is_new_step
            continue
        velocity, angular_velocity = compute_slot_twist(model, data, slot)
        speed, angular_speed = compute_length(velocity), compute_length(angular_velocity)
        if slot.is_dynamic:
            _apply_forces(data, world, slot, velocity)
            if slot.is_single:
                _apply_gyroscopic_torque(data, world, slot)
            _apply_damping(model, data, world, slot, velocity, angular_velocity)
        elif slot.free_dof >= 0:
            _drive_carrier(data, world, slot)
        if not is_new_step:
            continue
        update_margin(model, world, slot, velocity, angular_speed)
        slot.is_awake = slot.is_dynamic or speed + angular_speed > 0
        slot.has_moved |= slot.is_awake
        if slot.is_dynamic and sleep_states[slot.tree] == READY_TO_SLEEP and speed < slot.sleep_speed:
            slot.is_awake = False
        if speed + angular_speed > _RUNAWAY_SPEED_SI and world.divergence_time < 0:
            world.divergence_time, world.divergence_slot = data.time, index
        if slot.mocap >= 0:
            _advance_mocap(data, world, slot, angular_speed)
        elif speed >= slot.sleep_speed or angular_speed >= _SLEEP_ANGULAR_SPEED_RATIO * slot.sleep_speed:
            view_array(world.trees, TREE)[slot.tree].rest_seconds = 0.0
        if slot.is_single:
            _correct_uniform_acceleration(data, world, slot, velocity)


@kernel_helper
def update_sleep_timers(model: Record, data: Record, world: Record) -> None:
    """Keep each tree awake until it has rested for a while. MuJoCo has only one global threshold."""
    trees, sleep_states = view_array(world.trees, TREE), view_array(data.tree_asleep, np.int32)
    for index in range(model.ntree):
        if sleep_states[index] < 0:
            trees[index].rest_seconds += world.timestep
            if trees[index].rest_seconds < _SLEEP_DELAY_SECONDS:
                sleep_states[index] = _FULLY_AWAKE


@kernel_helper
def update_margin(model: Record, world: Record, slot: Record, velocity: Vector, angular_speed: float) -> None:
    """Make the next step detect a slot's contacts as far ahead as it can travel, so that it cannot tunnel."""
    fall_speed = 2 * compute_length(read_vector(slot.gravity, 0)) * world.timestep
    write_vector(slot.travel, 0, scale_vector(velocity, world.timestep))
    travel = (compute_length(velocity) + angular_speed * slot.radius + fall_speed) * world.timestep
    margins, geoms = view_array(model.geom_margin, np.float64), view_array(world.geoms, GEOM)
    start, body_margin = view_array(model.body_geomadr, np.int32)[slot.mj_body], 0.0
    for geom in range(start, start + view_array(model.body_geomnum, np.int32)[slot.mj_body]):
        margins[geom] = BASE_MARGIN_METERS + travel + max(geoms[geom].rest_offset, 0.0)
        body_margin = max(body_margin, margins[geom])
    view_array(model.body_margin, np.float64)[slot.mj_body] = body_margin


@kernel_helper
def _multiply_components(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel_helper
def _compute_excess(vector: Vector, max_length: float) -> Vector:
    """Return the part of a vector beyond `max_length`."""
    length = compute_length(vector)
    return scale_vector(vector, 1 - max_length / length) if length > max_length else ZERO


@kernel_helper
def _apply_forces(data: Record, world: Record, slot: Record, velocity: Vector) -> None:
    """Apply a body's authored and external forces, and those that hold it to its speed limits (B43, B45)."""
    orientation, inertia = get_slot_pose(data, slot)[1], read_vector(slot.inertia, 0)
    to_local = conjugate_quaternion(orientation)
    force, torque = read_vector(slot.external_force, 0), read_vector(slot.external_torque, 0)
    for index in range(slot.force_start, slot.force_stop):
        record = view_array(world.forces, FORCE)[index]
        own_force, own_torque = read_vector(record.force, 0), read_vector(record.torque, 0)
        if not record.is_world_frame:
            prim_orientation = compute_prim_pose(data, slot)[1]
            own_force = rotate_vector(prim_orientation, own_force)
            own_torque = rotate_vector(prim_orientation, own_torque)
        if record.is_acceleration:
            own_force = scale_vector(own_force, slot.mass)
            own_torque = rotate_vector(
                orientation, _multiply_components(inertia, rotate_vector(to_local, own_torque))
            )
        moment = cross(rotate_vector(orientation, read_vector(record.arm, 0)), own_force)
        force, torque = add_vectors(force, own_force), add_vectors(torque, add_vectors(own_torque, moment))
    if not slot.is_single:
        write_vector(view_array(data.xfrc_applied, np.float64), 6 * slot.mj_body, force)
        write_vector(view_array(data.xfrc_applied, np.float64), 6 * slot.mj_body + 3, torque)
        return

    timestep, local_torque = world.timestep, rotate_vector(to_local, torque)
    acceleration = add_scaled_vector(read_vector(slot.gravity, 0), force, 1 / slot.mass)
    excess = _compute_excess(add_scaled_vector(velocity, acceleration, timestep), slot.max_speed)
    force = add_scaled_vector(force, excess, -slot.mass / timestep)
    angular_acceleration = _multiply_components(
        local_torque, (1 / inertia[0], 1 / inertia[1], 1 / inertia[2])
    )
    angular_velocity = read_vector(view_array(data.qvel, np.float64), slot.free_dof + 3)
    excess = _compute_excess(
        add_scaled_vector(angular_velocity, angular_acceleration, timestep), slot.max_angular_speed
    )
    local_torque = add_scaled_vector(local_torque, _multiply_components(inertia, excess), -1 / timestep)
    applied = view_array(data.qfrc_applied, np.float64)
    for index in range(3):  # MuJoCo lets a tree sleep only if its applied forces are exactly +0
        applied[slot.free_dof + index] = force[index] if abs(force[index]) > 1e-200 else 0.0
        applied[slot.free_dof + 3 + index] = local_torque[index] if abs(local_torque[index]) > 1e-200 else 0.0


@kernel_helper
def _apply_gyroscopic_torque(data: Record, world: Record, slot: Record) -> None:
    """Replace a single body's explicit gyroscopic torque, which gains energy, by rotating its momentum."""
    dof, inertia, timestep = slot.free_dof + 3, read_vector(slot.inertia, 0), world.timestep
    velocity, torque = (
        read_vector(view_array(data.qvel, np.float64), dof),
        read_vector(view_array(data.qfrc_bias, np.float64), dof),
    )
    if dot(torque, torque) == 0 or dot(velocity, velocity) < 1e-60:  # at rest, the bias is round-off
        return
    if slot.has_gyroscopic_torque:
        momentum, inverse_inertia = (
            _multiply_components(inertia, velocity),
            (1 / inertia[0], 1 / inertia[1], 1 / inertia[2]),
        )
        next_momentum = momentum
        for _ in range(_MIDPOINT_ITERATION_COUNT):
            x, y, z = scale_vector(
                _multiply_components(inverse_inertia, add_vectors(momentum, next_momentum)), -timestep / 4
            )
            norm = math.sqrt(1 + x * x + y * y + z * z)
            next_momentum = rotate_vector((1 / norm, x / norm, y / norm, z / norm), momentum)
        energy_ratio = dot(momentum, velocity) / dot(
            next_momentum, _multiply_components(inverse_inertia, next_momentum)
        )
        change = subtract_vectors(scale_vector(next_momentum, math.sqrt(min(energy_ratio, 1.0))), momentum)
        torque = add_scaled_vector(torque, change, 1 / timestep)
    passive = view_array(data.qfrc_passive, np.float64)
    write_vector(passive, dof, add_vectors(read_vector(passive, dof), torque))


@kernel_helper
def _apply_damping(
    model: Record, data: Record, world: Record, slot: Record, velocity: Vector, angular_velocity: Vector
) -> None:
    """Apply a body's damping to its own and its ancestors' DOFs. As in PhysX, it is relative to the world."""
    if slot.linear_damping + slot.angular_damping == 0:
        return
    position, orientation = get_slot_pose(data, slot)
    local_velocity = rotate_vector(conjugate_quaternion(orientation), angular_velocity)
    momentum = rotate_vector(orientation, _multiply_components(read_vector(slot.inertia, 0), local_velocity))
    force = scale_vector(velocity, -slot.mass * min(slot.linear_damping, 1 / world.timestep))
    torque = scale_vector(momentum, -min(slot.angular_damping, 1 / world.timestep))
    root = view_array(model.body_rootid, np.int32)[slot.mj_body]
    arm = subtract_vectors(position, read_vector(view_array(data.subtree_com, np.float64), 3 * root))
    torque = add_vectors(torque, cross(arm, force))
    body, motion_axes = (
        view_array(model.body_weldid, np.int32)[slot.mj_body],
        view_array(data.cdof, np.float64),
    )
    dof = view_array(model.body_dofadr, np.int32)[body] + view_array(model.body_dofnum, np.int32)[body] - 1
    while dof >= 0:
        effort = dot(read_vector(motion_axes, 6 * dof), torque) + dot(
            read_vector(motion_axes, 6 * dof + 3), force
        )
        view_array(data.qfrc_passive, np.float64)[dof] += effort
        dof = view_array(model.dof_parentid, np.int32)[dof]


@kernel_helper
def _drive_carrier(data: Record, world: Record, slot: Record) -> None:
    """Force a kinematic body that carries joints to its velocity. A mocap body has no acceleration."""
    velocities, applied = view_array(data.qvel, np.float64), view_array(data.qfrc_applied, np.float64)
    to_local = conjugate_quaternion(get_slot_pose(data, slot)[1])
    linear = read_vector(slot.kinematic_velocity, 0)
    angular = rotate_vector(to_local, read_vector(slot.kinematic_angular_velocity, 0))
    gain, dof = CARRIER_ARMATURE / world.timestep, slot.free_dof
    write_vector(applied, dof, scale_vector(subtract_vectors(linear, read_vector(velocities, dof)), gain))
    write_vector(
        applied, dof + 3, scale_vector(subtract_vectors(angular, read_vector(velocities, dof + 3)), gain)
    )


@kernel_helper
def _advance_mocap(data: Record, world: Record, slot: Record, angular_speed: float) -> None:
    positions, orientations = view_array(data.mocap_pos, np.float64), view_array(data.mocap_quat, np.float64)
    position, velocity = read_vector(positions, 3 * slot.mocap), read_vector(slot.kinematic_velocity, 0)
    write_vector(positions, 3 * slot.mocap, add_scaled_vector(position, velocity, world.timestep))
    if angular_speed > 0:
        half_angle = angular_speed * world.timestep / 2
        x, y, z = scale_vector(
            read_vector(slot.kinematic_angular_velocity, 0), math.sin(half_angle) / angular_speed
        )
        orientation = compose_rotations(
            (math.cos(half_angle), x, y, z), read_quaternion(orientations, 4 * slot.mocap)
        )
        write_quaternion(orientations, 4 * slot.mocap, orientation)


@kernel_helper
def _correct_uniform_acceleration(data: Record, world: Record, slot: Record, velocity: Vector) -> None:
    """Remove the last step's position error, `acceleration * timestep² / 2`, in flight or steady sliding.

    Where the acceleration varies, the error must stay: it is what keeps an oscillation's energy bounded.
    """
    timestep = world.timestep
    acceleration = scale_vector(
        subtract_vectors(velocity, read_vector(slot.previous_velocity, 0)), 1 / timestep
    )
    change = compute_length(subtract_vectors(acceleration, read_vector(slot.previous_acceleration, 0)))
    is_level = abs(dot(velocity, read_vector(world.up, 0))) < _MAX_LEVEL_SLOPE * compute_length(velocity)
    is_braking = is_level and dot(velocity, acceleration) < -_MIN_BRAKING_COSINE * compute_length(
        velocity
    ) * compute_length(acceleration)
    tolerance = _BRAKING_TOLERANCE if is_braking else _UNIFORM_ACCELERATION_TOLERANCE
    magnitude = compute_length(acceleration)
    max_magnitude = _MAX_CORRECTED_ACCELERATION_SI + compute_length(read_vector(slot.gravity, 0))
    if change < tolerance * magnitude and magnitude < max_magnitude:
        positions = view_array(data.qpos, np.float64)
        corrected = add_scaled_vector(
            read_vector(positions, slot.free_qpos), acceleration, -(timestep**2) / 2
        )
        write_vector(positions, slot.free_qpos, corrected)
    write_vector(slot.previous_velocity, 0, velocity)
    write_vector(slot.previous_acceleration, 0, acceleration)
