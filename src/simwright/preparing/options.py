"""The options of `prepare`, validated."""

import math
import re
from dataclasses import dataclass
from typing import Self

from simwright.errors import InputError, create_unknown_name_error
from simwright.meshes.length_units import METERS_PER_LENGTH_UNIT
from simwright.writers.mesh_stage import validate_mass
from simwright.writers.prop_physics import JointType, PhysicsMaterial

_JOINT_KEYS = ("axis", "pivot", "limits", "parent")
_PIVOT_SIDES = re.compile(r"([-+][xyz]){1,3}")
_MAX_LIMIT_DEGREES = 360.0


@dataclass(frozen=True)
class JointRequest:
    """A part that rotates or slides, as the user describes it. What is None is inferred."""

    type: JointType
    part_names: tuple[str, ...]  # of the parts that move as one body
    axis_index: int
    axis_sign: int | None
    pivot: str | tuple[float, ...] | None  # "origin", "center", sides of the AABB as in "+y-z", or metres
    limits: tuple[float, float] | None  # in radians or metres; infinite for no limits
    parent_name: str | None

    @classmethod
    def from_text(cls, joint_type: JointType, text: str) -> Self:
        """Parse `text`, such as "Lid+Handle,axis=-x,pivot=+y-z,limits=0:110". Raises `InputError`."""
        try:
            names, *pairs = (item.strip() for item in str(text).split(","))
            values = {
                key.strip().lower(): value.strip()
                for key, _, value in (pair.partition("=") for pair in pairs)
            }
            if unknown_keys := [key for key in values if key not in _JOINT_KEYS]:
                raise create_unknown_name_error("key", unknown_keys[0], _JOINT_KEYS)
            axis = re.fullmatch(r"([-+]?)([xyz])", values.get("axis", "").lower())
            if not names or not axis:
                raise InputError(
                    "it needs a part and an axis (x, y or z, with an optional sign), as in Lid,axis=x"
                )
            return cls(
                joint_type,
                tuple(name.strip() for name in names.split("+")),
                "xyz".index(axis[2]),
                int(f"{axis[1]}1") if axis[1] else None,
                _parse_pivot(values["pivot"].lower()) if "pivot" in values else None,
                _parse_limits(values["limits"].lower(), joint_type) if "limits" in values else None,
                values.get("parent"),
            )
        except InputError as error:
            raise InputError(f"cannot read the {joint_type} joint {text!r}: {error}") from None


@dataclass(frozen=True)
class PropOptions:
    """The arguments of `prepare`, parsed. Lengths are in metres."""

    material: PhysicsMaterial
    material_name: str | None = None
    mass: float | None = None
    units: str | None = None
    up: str | None = None
    is_static: bool = False
    tolerance: float | None = None
    max_pieces: int | None = None
    allow_sdf: bool = True
    joints: tuple[JointRequest, ...] = ()
    variants: tuple[tuple[str, str], ...] = ()
    force: bool = False

    def __post_init__(self) -> None:
        if self.mass is not None:
            validate_mass(self.mass)
        if self.units is not None and self.units not in METERS_PER_LENGTH_UNIT:
            raise create_unknown_name_error("unit", str(self.units), METERS_PER_LENGTH_UNIT)
        if self.up not in (None, "Y", "Z"):
            raise InputError(f"the up axis must be Y or Z, not {self.up!r}")


def _parse_numbers(text: str, suffixes: dict[str, float]) -> tuple[float, ...]:
    """Parse numbers between colons, each multiplied by the factor of its suffix. Empty if any is invalid."""
    matches = [re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(\D*)", item) for item in text.split(":")]
    numbers = tuple(
        float(match[1]) * suffixes[match[2]] for match in matches if match and match[2] in suffixes
    )
    return numbers if len(numbers) == len(matches) and all(map(math.isfinite, numbers)) else ()


def _parse_pivot(text: str) -> str | tuple[float, ...]:
    if text in ("origin", "center") or _PIVOT_SIDES.fullmatch(text):
        return text
    if len(point := _parse_numbers(text, {"": 1.0, **METERS_PER_LENGTH_UNIT})) != 3:
        raise InputError("pivot must be origin, center, sides of the part as in +y-z, or X:Y:Z in metres")
    return point


def _parse_limits(text: str, joint_type: JointType) -> tuple[float, float]:
    if text == "none":
        return -math.inf, math.inf
    is_angular = joint_type == "revolute"
    suffixes = (
        dict.fromkeys(("", "deg", "°"), math.radians(1))
        if is_angular
        else {"": 1.0, **METERS_PER_LENGTH_UNIT}
    )
    limits = _parse_numbers(text, suffixes)
    if len(limits) != 2 or not limits[0] <= 0 <= limits[1] or limits[0] == limits[1]:
        unit = "degrees" if is_angular else "metres"
        raise InputError(
            f"limits must be none, or LOWER:UPPER in {unit}, around the modelled position, which is 0"
        )
    if is_angular and max(map(abs, limits)) >= math.radians(_MAX_LIMIT_DEGREES):
        raise InputError(f"limits must be within {_MAX_LIMIT_DEGREES:g}°; write limits=none for full turns")
    return limits[0], limits[1]
