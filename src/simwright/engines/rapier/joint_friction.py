"""Emulate Coulomb joint friction (B134) as a rigid damper with a maximum effort."""

import numpy as np

from simwright.engines.rapier.bindings import RIGID_MOTOR_GAIN
from simwright.engines.rapier.joints import JointRegistry
from simwright.engines.rapier.multibody_damping import EffortLimitedDampers

_MAX_STATIC_SPEED_SI = 1e-3  # m/s or rad/s; a slower axis has its static friction


class JointFriction:
    """The axes that have a static or dynamic friction effort."""

    def __init__(self, joints: JointRegistry) -> None:
        self.joints, self.axes, self._dampers = joints, joints.world.model.axes, EffortLimitedDampers(joints)
        self._rows = np.flatnonzero((self.axes.static_friction > 0) | (self.axes.dynamic_friction > 0))
        self._motors = {row: joints.create_auxiliary_motor(row) for row in self._rows.tolist()}
        self._max_effort = np.zeros(len(self.axes))

    def prepare_collision_step(self) -> None:
        """Give each axis its static or dynamic friction, according to its speed."""
        rows, axes, dampers = self._rows, self.axes, self._dampers
        if not len(rows):
            return
        velocity = self.joints.get_states()[1][rows]
        effort, gain = RIGID_MOTOR_GAIN * velocity, np.full(len(rows), RIGID_MOTOR_GAIN)
        dampers.detect_saturation(rows, effort, self._max_effort[rows])
        is_static = np.abs(velocity) < _MAX_STATIC_SPEED_SI * self.joints.units.coordinate[rows]
        dynamic_friction = axes.dynamic_friction[rows]
        static_friction = np.maximum(axes.static_friction[rows], dynamic_friction)
        self._max_effort[rows] = max_effort = np.where(is_static, static_friction, dynamic_friction)
        for row in dampers.update_gain_scales(rows, effort, gain, max_effort).tolist():
            if dampers.gain_scale[row] and dampers.is_stiff(row, dampers.gain_scale[row] * RIGID_MOTOR_GAIN):
                dampers.apply_damping(row, self._motors[row], RIGID_MOTOR_GAIN)
            elif self.joints.is_axis_active(row):
                dampers.clear_damping(row)
                self._motors[row].set_parameters(damping=RIGID_MOTOR_GAIN, max_effort=self._max_effort[row])
