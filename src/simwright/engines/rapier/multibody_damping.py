"""Emulate effort-limited joint damping in a Rapier multibody, for stiff drives and joint friction.

Rapier solves a multibody's motors sequentially, so a chain of stiff ones sags under its own weight. It solves
joint damping exactly, but without an effort limit. A stiff damper is therefore added to that damping, with
its gains scaled before each collision step so that its effort stays at or below the limit.
"""

from math import copysign

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.engines.rapier.bindings import RIGID_MOTOR_GAIN
from simwright.engines.rapier.joints import JointRegistry
from simwright.engines.rapier.motors import JointMotor

_MIN_ERROR_SI = 1e-5  # m, rad, m/s or rad/s: gains are scaled so that the maximum effort needs this error
_SATURATION_RATIO = 1.02  # of the effort to its limit
_RETRY_PERIOD_COLLISION_STEPS = 4  # a saturated damper is enabled once in this many, to test whether it holds
_UNREACHABLE_SPEED_ENGINE_UNITS = 1e12  # a motor with this target always exerts its maximum effort


class EffortLimitedDampers:
    """One damper, with an optional spring, for each row of `model.axes`."""

    def __init__(self, joints: JointRegistry) -> None:
        self.joints = joints
        axis_count = len(joints.inertia)
        self.gain_scale = np.ones(axis_count)  # 0 while the damper is saturated and its motor replaces it
        self._start_scale = np.ones(axis_count)  # the highest scale at the start of the collision step
        self._start_effort = np.zeros(axis_count)  # the unscaled effort at that time
        self._effort_change = np.zeros(axis_count)  # over the last collision step
        self._saturated_mask = np.zeros(axis_count, bool)
        self._applied_damping = np.zeros(axis_count)
        self._update_count = 0

    def is_stiff(self, row: int, damping: float) -> bool:
        """Return whether `damping` is too high for a motor to converge."""
        config = self.joints.world.step_config
        substep_damping = damping * config.collision_dt / config.substep_count
        return bool(substep_damping > 0.1 * self.joints.min_effective_inertia[row])

    def update_gain_scales(self, rows: Ints, effort: Floats, gain: Floats, max_effort: Floats) -> Ints:
        """Set `gain_scale` for a collision step from the unscaled `effort`. Return the rows that changed."""
        self._update_count += 1
        min_effort = _MIN_ERROR_SI * self.joints.units.coordinate[rows] * gain
        change = self._effort_change[rows] * (np.abs(self._effort_change[rows]) > 10 * min_effort)
        min_effort = np.maximum(min_effort, np.abs(change))  # an effort that crosses 0 grows again
        magnitude = np.maximum(np.abs(effort), min_effort)
        self._start_effort[rows], self._start_scale[rows] = effort, np.minimum(max_effort / magnitude, 1)
        midpoint_magnitude = magnitude + np.clip(change * np.sign(effort) / 2, -magnitude / 2, magnitude / 2)
        scale = np.minimum(max_effort / np.maximum(midpoint_magnitude, min_effort), 1)
        if self._update_count % _RETRY_PERIOD_COLLISION_STEPS:
            scale *= ~self._saturated_mask[rows]
        changed_rows: Ints = rows[scale != self.gain_scale[rows]]
        self.gain_scale[rows] = scale
        return changed_rows

    def detect_saturation(self, rows: Ints, effort: Floats, max_effort: Floats) -> None:
        """Mark the dampers whose scaled effort exceeded `max_effort` in the last collision step."""
        self._effort_change[rows] = effort - self._start_effort[rows]
        self._saturated_mask[rows] = self._start_scale[rows] * np.abs(effort) > _SATURATION_RATIO * max_effort

    def apply_damping(
        self,
        row: int,
        motor: JointMotor,
        damping: float,
        stiffness: float = 0,
        target_position: float = 0,
        target_velocity: float = 0,
    ) -> None:
        """Add a damper to its multibody. `motor` supplies the spring and the target velocity's effort."""
        scale = self.gain_scale[row]
        self._set_damping(row, scale * damping)
        if stiffness:
            motor.set_parameters(
                target_position + damping * target_velocity / stiffness, 0.0, scale * stiffness
            )
        else:
            velocity = copysign(_UNREACHABLE_SPEED_ENGINE_UNITS, target_velocity)
            motor.set_parameters(
                None, velocity, 0.0, RIGID_MOTOR_GAIN, scale * damping * abs(target_velocity)
            )

    def clear_damping(self, row: int) -> None:
        """Remove a damper from its multibody, if it was added."""
        self._set_damping(row, 0.0)

    def _set_damping(self, row: int, damping: float) -> None:
        if damping != self._applied_damping[row]:
            self._applied_damping[row] = damping
            multibody, dof = self.joints.dof_by_axis[row]
            multibody.set_dof_damping(dof, id(self), damping)
