"""Joint drives, which stop at maxJointVelocity and at joint limits (B131, B134)."""

from math import isnan

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.engines.protocol import DriveGains
from simwright.engines.rapier.bindings import RIGID_MOTOR_GAIN
from simwright.engines.rapier.joints import JointRegistry
from simwright.engines.rapier.motors import JointMotor
from simwright.engines.rapier.multibody_damping import EffortLimitedDampers
from simwright.model.tables import DISTANCE
from simwright.model.unlimited import UNLIMITED_EFFORT, is_speed_limited


class JointDrives:
    """Implements a drive as a Rapier motor or, if it is too stiff for one, as multibody damping."""

    def __init__(self, joints: JointRegistry) -> None:
        self.joints = joints
        self.axes = axes = joints.world.model.axes
        self._driven_mask = axes.driven & (axes.axis != DISTANCE)
        self._stiffness, self._damping = axes.stiffness.copy(), axes.damping.copy()
        self._target_position, self._target_velocity = (
            axes.target_position.copy(),
            axes.target_velocity.copy(),
        )
        self._max_effort, self._acceleration_mask = axes.max_effort.copy(), axes.acceleration_drive.copy()
        scale = joints.units.coordinate
        speed_limit_mask = joints.multibody_axis_mask & is_speed_limited(axes.max_velocity, scale)
        self._speed_limit_rows = np.flatnonzero(speed_limit_mask)
        self._governed_rows = np.flatnonzero(
            speed_limit_mask | np.isfinite(axes.lower) | np.isfinite(axes.upper)
        )
        self._dampers = EffortLimitedDampers(joints)
        self._effort_scale = np.ones(len(axes))  # converts the output of a stiff drive to an effort
        self._stiff_mask = np.zeros(len(axes), bool)
        self._limited_stiff_mask = np.zeros(len(axes), bool)  # stiff, and with a finite maxForce
        self._overridden_mask = np.zeros(len(axes), bool)  # the motor tracks a speed limit, not the targets
        self._motors: dict[int, JointMotor] = {}
        for row in np.flatnonzero(self._driven_mask).tolist():
            self._update_drive(row)

    def set_targets(self, row: int, position: float, velocity: float) -> None:
        """Set a drive's targets, in SI units. NaN is unchanged."""
        scale = self.joints.units.coordinate[row]
        if not isnan(position):
            self._target_position[row] = position * scale
        if not isnan(velocity):
            self._target_velocity[row] = velocity * scale
        self._update_drive(row)

    def set_gains(self, row: int, gains: DriveGains) -> None:
        """Set a drive's parameters, in SI units."""
        units = self.joints.units
        previous_scale = 1.0 if self._acceleration_mask[row] else units.gain[row]
        if gains.acceleration is not None:
            self._acceleration_mask[row] = gains.acceleration
        scale = 1.0 if self._acceleration_mask[row] else units.gain[row]
        for column, gain in ((self._stiffness, gains.stiffness), (self._damping, gains.damping)):
            column[row] = column[row] * scale / previous_scale if gain is None else gain * scale
        if gains.max_effort is not None:
            self._max_effort[row] = gains.max_effort * units.effort[row]
        self._update_drive(row)

    def compute_efforts(self) -> Floats:
        """Compute the effort of every drive at the current joint states."""
        inertia = np.minimum(self.joints.inertia, self.joints.min_effective_inertia)
        efforts = self._compute_outputs(np.arange(len(self.axes))) * np.where(
            self._acceleration_mask, inertia, 1
        )
        return np.asarray(efforts.clip(-self._max_effort, self._max_effort) * self._driven_mask)

    def prepare_collision_step(self) -> None:
        """Limit each drive that would exceed maxForce, maxJointVelocity or a joint limit."""
        if len(rows := self._limited_stiff_mask.nonzero()[0]):
            gains = np.maximum(self._stiffness[rows], self._damping[rows])
            max_outputs = self._max_effort[rows] / self._effort_scale[rows]
            for row in self._dampers.update_gain_scales(
                rows, self._compute_outputs(rows), gains, max_outputs
            ).tolist():
                self._update_motor(row)
        if len(self._governed_rows):
            self._apply_speed_limits(self._governed_rows[self._driven_mask[self._governed_rows]])

    def finish_collision_step(self) -> None:
        """Detect saturated drives, and slow each axis that an external load took past maxJointVelocity."""
        if len(rows := self._limited_stiff_mask.nonzero()[0]):
            max_outputs = self._max_effort[rows] / self._effort_scale[rows]
            self._dampers.detect_saturation(rows, self._compute_outputs(rows), max_outputs)
        if len(rows := self._speed_limit_rows):
            speeds, max_speeds = np.abs(self.joints.get_states()[1]), self.axes.max_velocity
            for row in rows[speeds[rows] > 1.001 * max_speeds[rows]].tolist():
                multibody, dof = self.joints.dof_by_axis[row]
                multibody.scale_dof_velocities([dof], max_speeds[row] / speeds[row])
                self.joints.invalidate_states()

    def _update_drive(self, row: int) -> None:
        """Select the implementation for a drive's current parameters, and pass them to Rapier."""
        if not self.joints.is_axis_active(row):
            return
        self._driven_mask[row] = True
        if row not in self._motors:
            self._motors[row] = self.joints.create_drive_motor(row)
        if self._stiffness[row] or self._damping[row]:
            self.joints.disable_axis_sleep(row)
        min_inertia = self.joints.min_effective_inertia[row]
        self._effort_scale[row] = min_inertia if self._acceleration_mask[row] and min_inertia < np.inf else 1
        damping = self._effort_scale[row] * self._damping[row]
        self._stiff_mask[row] = self._dampers.is_stiff(row, damping)
        self._limited_stiff_mask[row] = self._stiff_mask[row] and self._max_effort[row] < UNLIMITED_EFFORT
        if not self._limited_stiff_mask[row]:
            self._dampers.gain_scale[row] = 1
        self._update_motor(row)

    def _update_motor(self, row: int) -> None:
        stiffness, damping = float(self._stiffness[row]), float(self._damping[row])
        position, velocity = float(self._target_position[row]), float(self._target_velocity[row])
        motor = self._motors[row]
        if self._stiff_mask[row] and self._dampers.gain_scale[row]:
            scale = self._effort_scale[row]
            self._dampers.apply_damping(row, motor, scale * damping, scale * stiffness, position, velocity)
        else:
            self._dampers.clear_damping(row)
            motor.set_parameters(
                position, velocity, stiffness, damping, self._max_effort[row], self._acceleration_mask[row]
            )

    def _apply_speed_limits(self, rows: Ints) -> None:
        """Override the motors that would exceed maxJointVelocity, or pass a joint limit that they aim beyond.

        A stiff motor overpowers Rapier's limit. The override tracks the highest permitted velocity instead,
        with at most the drive's effort, so a greater load still moves the axis off its limit.
        """
        if not len(rows):
            return
        axes, dt = self.axes, self.joints.world.step_config.collision_dt
        position, velocity = (values[rows] for values in self.joints.get_states())
        stiffness, damping, inertia = self._stiffness[rows], self._damping[rows], self.joints.inertia[rows]
        scale = np.where(self._acceleration_mask[rows], inertia, 1)
        effort, max_effort = scale * self._compute_outputs(rows), self._max_effort[rows]
        impulse = dt * (effort - scale * stiffness * velocity * dt)
        velocity_change = impulse / (inertia + scale * dt * (damping + stiffness * dt))
        max_velocity_change = max_effort * dt / inertia
        next_velocity = velocity + np.clip(velocity_change, -max_velocity_change, max_velocity_change)

        direction = np.sign(next_velocity)
        limit = np.where(direction > 0, axes.upper[rows], axes.lower[rows])
        is_limited = np.isfinite(limit)
        limit = np.where(is_limited, limit, position)
        effort_at_limit = scale * (
            stiffness * (self._target_position[rows] - limit) + damping * self._target_velocity[rows]
        )
        aims_past_limit = is_limited & (direction * effort_at_limit > 0)
        arrival_speed = np.where(aims_past_limit, direction * (limit - position) / dt, np.inf)
        max_speed = np.where(self.joints.multibody_axis_mask[rows], axes.max_velocity[rows], np.inf)
        max_speed = np.where(effort * direction > 0, max_speed, np.inf)
        effort = np.where(
            arrival_speed < max_speed, np.maximum(np.abs(effort), np.abs(effort_at_limit)), effort
        )
        max_speed = np.minimum(max_speed, arrival_speed)
        needs_override = np.abs(next_velocity) > max_speed
        for index in np.flatnonzero(needs_override | self._overridden_mask[rows]).tolist():
            row = int(rows[index])
            self._overridden_mask[row] = needs_override[index]
            if not self.joints.is_axis_active(row):
                continue
            if needs_override[index]:
                self._dampers.clear_damping(row)
                self._motors[row].set_parameters(
                    velocity=direction[index] * max_speed[index],
                    damping=RIGID_MOTOR_GAIN,
                    max_effort=min(abs(effort[index]), max_effort[index]),
                )
            else:
                self._update_motor(row)

    def _compute_outputs(self, rows: Ints) -> Floats:
        """Compute the unclamped effort, or acceleration, of drives at the current joint states."""
        position, velocity = self.joints.get_states()
        position_error = self._target_position[rows] - position[rows]
        velocity_error = self._target_velocity[rows] - velocity[rows]
        return self._stiffness[rows] * position_error + self._damping[rows] * velocity_error
