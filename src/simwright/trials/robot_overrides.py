"""Apply the keyframe, pose and gains of the settings file to a model."""

import re
from dataclasses import replace

import numpy as np

from simwright.arrays import Bools
from simwright.contract.simulators import ALL_SIMULATORS
from simwright.errors import InputError
from simwright.model.editing import replace_columns
from simwright.model.keyframes import apply_keyframe
from simwright.model.model import Model
from simwright.model.tables import AXIS_NAMES, DISTANCE
from simwright.pipeline import Pipeline
from simwright.robot_settings import RobotSettings
from simwright.trials.axis_masks import compute_loop_joint_mask

_LIMIT_TOLERANCE_SI = 1e-3  # rad or m; settings hold rounded values


def match_joint_pattern(asset: Pipeline, pattern: str) -> Bools:
    """Mark the rows of `asset.model.axes` whose joint matches the regular expression `pattern`.

    It must match the whole name, display name or path, alone or followed by the axis, as in "hip:rotX".
    """
    model, is_match = asset.model, re.compile(pattern).fullmatch
    matches = []
    for path, axis in zip(model.axes.path, model.axes.axis, strict=True):
        names = filter(None, (path.rpartition("/")[2], path, asset.source.get_display_name(path)))
        matches.append(any(is_match(name) or is_match(f"{name}:{AXIS_NAMES[axis]}") for name in names))
    is_drivable = (model.axes.axis != DISTANCE) & ~compute_loop_joint_mask(model)[model.axes.joint]
    return np.asarray(np.array(matches, bool) & is_drivable)


def list_unmatched_patterns(asset: Pipeline, settings: RobotSettings) -> list[str]:
    """Return the patterns of `settings` that match no joint of `asset`."""
    patterns = dict.fromkeys([entry[0] for entry in settings.pose] + [entry[0] for entry in settings.gains])
    return [pattern for pattern in patterns if not match_joint_pattern(asset, pattern).any()]


def apply_robot_settings(asset: Pipeline, settings: RobotSettings) -> Model:
    """Return the asset's model with the joint states, drive targets and gains of `settings`. No body moves.

    Raises:
        InputError: It has joints but not the keyframe, or a position is outside its joint's limits.
    """
    model = asset.model
    if settings.keyframe and len(model.axes):
        try:
            posed_model = apply_keyframe(model, settings.keyframe)
        except InputError as error:
            raise InputError(f"{asset.name}: {error}") from None
        model = replace(model, axes=posed_model.axes, tendons=posed_model.tendons)
    is_posed = np.zeros(len(model.axes), bool)
    for pattern, position in settings.pose:
        is_posed |= (mask := match_joint_pattern(asset, pattern))
        model = replace_columns(model, "axes", mask, position=position, target_position=position)
    _validate_pose(model, is_posed, asset.name)
    has_gains = np.zeros(len(model.axes), bool)
    for pattern, column, value in settings.gains:
        mask = match_joint_pattern(asset, pattern)
        model = replace_columns(model, "axes", mask, **{column: value})
        has_gains |= mask & (column in ("stiffness", "damping"))
    if has_gains.any():
        drive = {"driven": True, "acceleration_drive": False, "direct_effort": False}
        model = replace_columns(model, "axes", has_gains, drive_readers=ALL_SIMULATORS, **drive)
        is_replaced = np.array([has_gains[rows].all() for rows in model.tendons.axes], bool)
        model = replace_columns(model, "tendons", is_replaced, driven=False, stiffness=0, damping=0)
    return model


def _validate_pose(model: Model, is_posed: Bools, asset_name: str) -> None:
    axes = model.axes
    is_outside = np.maximum(axes.lower - axes.position, axes.position - axes.upper) > _LIMIT_TOLERANCE_SI
    for row in np.flatnonzero(is_posed & is_outside):
        unit = "rad" if axes.angular[row] else "m"
        raise InputError(
            f"{asset_name}: {axes.path[row]}: robot.pose gives {axes.position[row]:g} {unit}, outside its "
            f"limits of {axes.lower[row]:.4g} to {axes.upper[row]:.4g} {unit}"
        )
