"""The `[robot]` section of the settings file: a pose and gains that are kept outside the asset."""

import math
import re
from dataclasses import dataclass
from typing import Any

from simwright.errors import InputError, create_unknown_name_error

_AXIS_COLUMN_BY_GAIN_KEY = {
    "stiffness": "stiffness",
    "damping": "damping",
    "max-effort": "max_effort",
    "max-velocity": "max_velocity",
    "armature": "armature",
}
_SECTION_KEYS = ("keyframe", "pose", "gains")


@dataclass(frozen=True)
class RobotSettings:
    """Values in SI units, by regular expression on joint names. A later entry overrides an earlier one.

    Attributes:
        keyframe: The name of the MjcKeyframe to start from, or "".
        pose: Each pattern with a position, in radians or metres.
        gains: Each pattern with a column of `model.axes` and its value.
    """

    keyframe: str = ""
    pose: tuple[tuple[str, float], ...] = ()
    gains: tuple[tuple[str, str, float], ...] = ()


def parse_robot_settings(table: Any) -> RobotSettings:
    """Validate the TOML table of the `[robot]` section. Raise `InputError` for a bad key or value."""
    for key in _require_section(table, "robot"):
        if key not in _SECTION_KEYS:
            raise create_unknown_name_error("[robot] setting", key, _SECTION_KEYS)
    if not isinstance(keyframe := table.get("keyframe", ""), str):
        raise InputError('robot.keyframe must be a name in quotes, such as "home"')
    pose = [
        (validate_joint_pattern(pattern), _require_number(value, f'robot.pose."{pattern}"', -math.inf))
        for pattern, value in _require_section(table.get("pose", {}), "robot.pose").items()
    ]
    gains = []
    for pattern, values in _require_section(table.get("gains", {}), "robot.gains").items():
        section = f'robot.gains."{validate_joint_pattern(pattern)}"'
        for key, value in _require_section(values, section).items():
            if key not in _AXIS_COLUMN_BY_GAIN_KEY:
                raise create_unknown_name_error(f"[{section}] setting", key, _AXIS_COLUMN_BY_GAIN_KEY)
            gains.append(
                (pattern, _AXIS_COLUMN_BY_GAIN_KEY[key], _require_number(value, f"{section}.{key}", 0))
            )
    return RobotSettings(keyframe, tuple(pose), tuple(gains))


def validate_joint_pattern(pattern: str) -> str:
    """Return `pattern`. Raise `InputError` if it is not a regular expression."""
    try:
        re.compile(pattern)
    except re.PatternError as error:
        raise InputError(f'the joint pattern "{pattern}" is not a regular expression: {error}') from None
    return pattern


def _require_section(table: Any, name: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a section")
    return table


def _require_number(value: Any, name: str, min_value: float) -> float:
    if type(value) not in (int, float) or not (abs(value) < 1e30 and value >= min_value):
        raise InputError(
            f"{name} must be a finite number{'' if min_value else ', at least 0'}, not {value!r}"
        )
    return float(value)
