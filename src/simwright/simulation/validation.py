"""Validate the arguments of `Simulation`'s methods. `name` is the parameter that an error names."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.errors import InputError
from simwright.geometry import Pose

_MAX_MAGNITUDE = 1e15  # its square is still finite as float32


def validate_finite_array(name: str, value: ArrayLike, shape: tuple[int, ...] = (3,)) -> Floats:
    """Return `value` as a finite array of `shape`."""
    try:
        values = np.asarray(value, float)
        if values.shape == shape and (np.abs(values) <= _MAX_MAGNITUDE).all():
            return values
    except TypeError, ValueError:
        pass
    expected = f"{shape[0]} finite numbers" if shape else "a finite number"
    raise InputError(f"{name} must be {expected}, not {value!r}")


def validate_finite_number(name: str, value: float) -> float:
    """Return `value` as a finite float."""
    if isinstance(value, float) and abs(value) <= _MAX_MAGNITUDE:  # a controller passes these at every step
        return float(value)
    return float(validate_finite_array(name, value, ()))


def validate_optional_number(name: str, value: float | None) -> float:
    """Return `value` as a finite float, or NaN if it is None."""
    return math.nan if value is None else validate_finite_number(name, value)


def validate_optional_vector(name: str, value: ArrayLike | None) -> Floats | None:
    """Return `value` as 3 finite numbers, or None if it is None."""
    return None if value is None else validate_finite_array(name, value)


def validate_positive(name: str, value: float, allow_zero: bool = False) -> float:
    """Return `value` as a finite float above 0 or, with `allow_zero`, at least 0."""
    number = validate_finite_number(name, value)
    if number < 0 or (number == 0 and not allow_zero):
        raise InputError(f"{name} must be {'at least' if allow_zero else 'above'} 0, not {value!r}")
    return number


def validate_upper_bound(name: str, value: float) -> float:
    """Return `value` as a float of at least 0. Infinity is clamped to a finite value."""
    clamped = min(value, _MAX_MAGNITUDE) if isinstance(value, float | int) else value
    return validate_positive(name, clamped, allow_zero=True)


def validate_pose(
    position: ArrayLike | None, orientation: ArrayLike | None, get_default: Callable[[], Pose]
) -> Pose:
    """Return a pose with a unit quaternion. `get_default` supplies the parts that are None."""
    position = get_default().position if position is None else validate_finite_array("position", position)
    if orientation is None:
        orientation = get_default().orientation
    else:
        orientation = validate_finite_array("orientation", orientation, (4,))
    if not (norm := math.hypot(*orientation)):
        raise InputError("orientation must not be zero")
    return Pose(position, orientation / norm)


def validate_prim_path(value: object) -> str:
    """Return a prim path, given as a string or an `Sdf.Path`, as a string."""
    path = getattr(value, "pathString", value)
    if not isinstance(path, str):
        raise InputError(f"a path must be text, not {value!r}")
    return path


def validate_optional_array(name: str, value: ArrayLike | None, length: int) -> Floats:
    """Return `value` as `length` numbers, each finite or NaN. None gives NaN for all."""
    if value is None:
        return np.full(length, math.nan)
    with suppress(TypeError, ValueError):
        values = np.asarray(value, float)
        if values.shape == (length,) and not (np.abs(values) > _MAX_MAGNITUDE).any():
            return values
    raise InputError(f"{name} must be {length} numbers, each finite or NaN, not {value!r}")
