"""The forces of drives, joint limits, speed limits and joint friction (B127 to B136)."""

import math

import mujoco
import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import max_scalar, min_scalar
from simwright.engines.mujoco.kernel_math import Record
from simwright.engines.mujoco.native import view_array
from simwright.engines.mujoco.records import AXIS, CONE, UNBOUNDED
from simwright.engines.mujoco.rows import (
    EQUALITY_ERROR_REDUCTION_FRACTION,
    INACTIVE_REFERENCE,
    compute_min_separation_velocity,
    compute_rebound_velocity,
    compute_spring_row,
    write_force_bound,
    write_row,
)

_EQUALITY_ROW = int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)
_DRIVE_ROW = int(mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF)
_TENDON_ROW = int(mujoco.mjtConstraint.mjCNSTR_FRICTION_TENDON)
_JOINT_LIMIT_ROW = int(mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT)
_DISTANCE_LIMIT_ROW = int(mujoco.mjtConstraint.mjCNSTR_LIMIT_TENDON)
_RIGID_COMPLIANCE_FRACTION = 1e-6  # of the inverse inertia
_MAX_LIMIT_RECOVERY_VELOCITY_SI = 2.0
_MAX_EQUALITY_RECOVERY_VELOCITY_SI = 2.0
_STATIC_FRICTION_SPEED_SI = 1e-3
_MIN_BOUNCE_SPEED_SI = 0.05


@kernel_helper
def apply_joint_forces(data: Record, world: Record) -> None:
    """Apply the explicit part of each drive and damper, and write the rows of all joint constraints."""
    axes, velocities = view_array(world.axes, AXIS), view_array(data.qvel, np.float64)
    positions, passive_efforts = view_array(data.qpos, np.float64), view_array(data.qfrc_passive, np.float64)
    for index in range(world.axis_count):
        axis = axes[index]
        if axis.dof >= 0:
            position, velocity = positions[axis.qpos], velocities[axis.dof]
            spring_effort = axis.spring_stiffness * (axis.spring_position - position)
            passive_efforts[axis.dof] += spring_effort - axis.passive_damping * velocity
            if not axis.has_drive_row:
                passive_efforts[axis.dof] += _compute_drive_effort(axis, position, velocity)

    row_types, row_ids = view_array(data.efc_type, np.int32), view_array(data.efc_id, np.int32)
    for row in range(data.nefc):
        row_type, row_id = row_types[row], row_ids[row]
        if row_type > _DISTANCE_LIMIT_ROW:
            break
        if row_type == _EQUALITY_ROW:
            _limit_equality_recovery(data, world, row)
        elif row_type == _DRIVE_ROW:
            axis = axes[view_array(world.dof_axes, np.int32)[row_id]]
            _write_drive_row(data, world, row, axis, positions[axis.qpos])
        elif row_type == _TENDON_ROW:
            axis = axes[view_array(world.tendon_axes, np.int32)[row_id]]
            if axis.dof < 0 and axis.has_drive_row:
                _write_drive_row(data, world, row, axis, view_array(data.ten_length, np.float64)[row_id])
            else:
                _write_friction_row(data, world, row, axis)
        elif row_type >= _JOINT_LIMIT_ROW:
            if row_type == _JOINT_LIMIT_ROW:
                axis = axes[view_array(world.joint_axes, np.int32)[row_id]]
                position = positions[axis.qpos]
            else:
                axis = axes[view_array(world.tendon_axes, np.int32)[row_id]]
                position = view_array(data.ten_length, np.float64)[row_id]
            # An unbounded margin keeps both rows of a limit in the solver, the lower one first.
            is_upper = row > 0 and row_types[row - 1] == row_type and row_ids[row - 1] == row_id
            gap = axis.upper - position if is_upper else position - axis.lower
            if axis.cone >= 0:
                gap = view_array(world.cones, CONE)[axis.cone].gap if is_upper else UNBOUNDED
            _write_limit_row(data, world, row, axis, gap)


@kernel_helper
def _limit_equality_recovery(data: Record, world: Record, row: int) -> None:
    """Bound the speed at which a loop or a rigid coupling corrects an authored error."""
    is_spring = view_array(data.efc_R, np.float64)[row] > view_array(data.efc_diagA, np.float64)[row]
    velocity = EQUALITY_ERROR_REDUCTION_FRACTION * view_array(data.efc_pos, np.float64)[row] / world.timestep
    if not is_spring and abs(velocity) > _MAX_EQUALITY_RECOVERY_VELOCITY_SI:
        excess = velocity - math.copysign(_MAX_EQUALITY_RECOVERY_VELOCITY_SI, velocity)
        reference = view_array(data.efc_aref, np.float64)[row] + excess / world.timestep
        # Joint limits may keep the error from closing, and a rigid row would then exert an unbounded force.
        compliance = view_array(data.efc_R, np.float64)[row] + view_array(data.efc_diagA, np.float64)[
            row
        ] * abs(excess / velocity)
        write_row(data, row, reference, compliance)


@kernel_helper
def _compute_drive_effort(axis: Record, position: float, velocity: float) -> float:
    """Return a drive's unclamped effort at zero acceleration."""
    error = axis.target_position - position
    error -= min_scalar(max_scalar(error, -axis.dead_band), axis.dead_band)
    spring_effort = axis.position_gain * error - axis.lead_gain * velocity
    return spring_effort + axis.velocity_gain * (axis.target_velocity - velocity)  # type: ignore[no-any-return]


@kernel_helper
def _write_drive_row(data: Record, world: Record, row: int, axis: Record, position: float) -> None:
    """Write a drive whose effort is bounded, by maxForce or by its performance envelope (B136)."""
    velocity = view_array(data.efc_vel, np.float64)[row]
    max_effort = max_scalar(axis.max_effort - axis.actuator_resistance * abs(velocity), 0.0)
    effort, drive_inertia = _compute_drive_effort(axis, position, velocity), axis.drive_inertia
    if axis.actuator_velocity < UNBOUNDED:
        # The envelope is a damper towards the actuator's free speed. It replaces a drive that exerts more.
        direction = 1.0 if effort > 0 else -1.0
        gradient = max_scalar(
            axis.actuator_gradient, _RIGID_COMPLIANCE_FRACTION * world.timestep / axis.inertia
        )
        envelope_effort = (axis.actuator_velocity - direction * velocity) / gradient
        envelope_inertia = world.timestep / gradient
        if envelope_effort / (axis.inertia + envelope_inertia) < abs(effort) / (axis.inertia + drive_inertia):
            effort, drive_inertia = direction * envelope_effort, envelope_inertia
    write_row(data, row, effort / drive_inertia, 1 / drive_inertia)
    write_force_bound(data, row, max_effort)


@kernel_helper
def _write_friction_row(data: Record, world: Record, row: int, axis: Record) -> None:
    velocity = view_array(data.efc_vel, np.float64)[row]
    is_static = abs(velocity) < _STATIC_FRICTION_SPEED_SI
    write_row(data, row, -velocity / world.timestep, _RIGID_COMPLIANCE_FRACTION / axis.locked_inertia)
    write_force_bound(data, row, axis.static_friction if is_static else axis.dynamic_friction)


@kernel_helper
def _write_limit_row(data: Record, world: Record, row: int, axis: Record, gap: float) -> None:
    """Write the row that bounds the velocity by one limit, which is `gap` away, and by maxJointVelocity."""
    timestep, velocity = world.timestep, view_array(data.efc_vel, np.float64)[row]
    compliance = _RIGID_COMPLIANCE_FRACTION / (axis.locked_inertia + axis.drive_inertia)
    min_velocity = -axis.max_velocity
    if axis.limit_stiffness > 0 or axis.limit_damping > 0:
        reference, spring_compliance = compute_spring_row(
            gap, velocity, axis.limit_stiffness, axis.limit_damping, timestep
        )
        if reference > INACTIVE_REFERENCE:
            write_row(data, row, reference, max_scalar(spring_compliance, compliance))
            return
    else:
        limit_velocity = compute_min_separation_velocity(gap, timestep, _MAX_LIMIT_RECOVERY_VELOCITY_SI)
        min_velocity = max_scalar(min_velocity, limit_velocity)
        bounce_velocity = -max_scalar(axis.limit_bounce_threshold, _MIN_BOUNCE_SPEED_SI)
        if axis.limit_restitution > 0 and velocity < min_scalar(limit_velocity, bounce_velocity):
            min_velocity = compute_rebound_velocity(gap, velocity, 0.0, axis.limit_restitution)
    write_row(data, row, max_scalar((min_velocity - velocity) / timestep, INACTIVE_REFERENCE), compliance)
