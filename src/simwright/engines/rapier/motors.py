"""Rapier's joint motor, an implicit spring and damper, which implements drives and joint friction."""

from dataclasses import dataclass

import rapier3d as rp

from simwright.engines.rapier.bindings import RAPIER_JOINT_AXES, clamp_to_finite
from simwright.model.tables import ROT_X
from simwright.model.unlimited import MAX_FINITE_VALUE


@dataclass(frozen=True)
class JointMotor:
    """The motor on one axis of a Rapier joint."""

    joint: rp.GenericJoint  # a live view
    axis: int
    sign: float = 1.0  # -1 if Rapier's coordinate is the negative of the model's
    # The motor of an impulse joint on a multibody link uses sin(angle / 2) as the angle. Such a motor has its
    # own joint, and this frame on its parent is rotated by the target, so that Rapier's target is always 0.
    parent_frame: rp.Isometry3 | None = None

    def set_parameters(
        self,
        position: float | None = None,
        velocity: float = 0.0,
        stiffness: float = 0.0,
        damping: float = 0.0,
        max_effort: float = MAX_FINITE_VALUE,
        acceleration: bool = False,
    ) -> None:
        """Set the targets and gains. Zero gains disable the motor; in Rapier they would lock the axis."""
        joint, axis = self.joint, RAPIER_JOINT_AXES[self.axis]
        target = clamp_to_finite(self.sign * (position or 0.0))
        if self.parent_frame:
            stiffness *= 2
            if position is not None:
                rotation_vector = [target * (self.axis == ROT_X + index) for index in range(3)]
                joint.local_frame1 = self.parent_frame * rp.Isometry3.from_rotation(rotation_vector)
                target = 0.0
        target_velocity = clamp_to_finite(self.sign * velocity)
        joint.set_motor(axis, target, target_velocity, clamp_to_finite(stiffness), clamp_to_finite(damping))
        joint.set_motor_max_force(axis, clamp_to_finite(max_effort) if stiffness or damping else 0.0)
        motor_model = rp.MotorModel.ACCELERATION_BASED if acceleration else rp.MotorModel.FORCE_BASED
        joint.set_motor_model(axis, motor_model)
