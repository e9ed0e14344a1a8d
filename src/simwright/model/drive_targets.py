"""Angular drive targets that PhysX reduces to one turn (B131)."""

import math
from dataclasses import replace

import numpy as np

from simwright.diagnostics.joints import DRIVE_TARGET_WRAPPED
from simwright.model.context import ParseContext
from simwright.model.forward_kinematics import compute_authored_joint_positions
from simwright.model.joint_coordinates import unwrap_angles
from simwright.model.model import Model

_TOLERANCE_RADIANS = 1e-5  # a target of exactly half a turn, in single precision, is kept


def wrap_drive_targets(context: ParseContext, model: Model) -> Model:
    """Return `model` with the position target that each revolute joint's PhysicsDriveAPI really reaches."""
    axes, joints = model.axes, model.joints
    if not axes.stiffness.any():
        return model
    target, rows = axes.target_position, joints.row[axes.joint]
    is_servo = (axes.stiffness > 0) & (joints.type == "revolute")[axes.joint]
    is_articulated = joints.articulation[axes.joint] >= 0
    is_wrapped = is_servo & is_articulated & np.isinf(axes.lower) & np.isinf(axes.upper)
    is_wrapped &= np.abs(target) > math.tau + _TOLERANCE_RADIANS
    effective = np.where(is_wrapped, np.fmod(target, math.tau), target)
    is_shortened = is_servo & ~is_articulated & (target != 0)
    if is_shortened.any():
        start = compute_authored_joint_positions(model)
        is_shortened &= np.abs(target - start) > math.pi + _TOLERANCE_RADIANS
        effective = np.where(is_shortened, unwrap_angles(target, start), effective)
    for mask, reason in (
        (is_wrapped, "the target of an unlimited joint in an articulation is wrapped into one turn"),
        (is_shortened, "a joint outside an articulation takes the short way to its target"),
    ):
        message = "{attribute} is {authored}°, but {reason}, so it turns towards {effective}°."
        fields = {"authored": np.degrees(target), "effective": np.degrees(effective), "reason": reason}
        attribute = "drive:angular:physics:targetPosition"
        context.add_note(DRIVE_TARGET_WRAPPED, rows, mask, message, attribute=attribute, **fields)
    return replace(model, axes=replace(axes, target_position=effective))
