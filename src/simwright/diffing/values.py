"""Tolerances, and the comparison of plain values within them."""

from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Array, Bools
from simwright.diffing.results import Difference
from simwright.formatting import format_value

ZERO_THRESHOLD_SI = 1e-12  # a value below this is rounding error


class Tolerance(NamedTuple):
    """The largest deviations that are not differences."""

    relative: float  # of a mass, an inertia, a gain and so on; also an angle, in radians
    length: float  # in metres

    def get_position_tolerance(self, is_angular: bool) -> float:
        """Return the tolerance of a joint position, in radians or metres."""
        return self.relative if is_angular else self.length


class PathPair(NamedTuple):
    """The paths of something in A and in B."""

    a: str
    b: str

    def create_difference(
        self, quantity: str, a: Any, b: Any, message: str, attribute: str = ""
    ) -> Difference:
        """Create a difference at these paths, with `a` and `b` as plain Python values."""
        a, b = (value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in (a, b))
        return Difference(self.a or self.b, quantity, a, b, message, attribute, self.b)

    def describe_values(self, quantity: str, attribute: str, a: Any, b: Any, unit: str = "") -> Difference:
        """Create the difference between two values of `attribute`, in `unit`."""
        first, second = (f"{format_value(value)} {unit}".rstrip() for value in (a, b))
        message = f"{attribute.replace('_', ' ')}: {first} in A, {second} in B"
        return self.create_difference(quantity, a, b, message, attribute)

    def compare_values(
        self,
        quantity: str,
        attribute: str,
        a: Any,
        b: Any,
        relative: float,
        absolute: float = 0.0,
        unit: str = "",
    ) -> list[Difference]:
        """Return the difference between `a` and `b`, if it exceeds both tolerances."""
        if (isinstance(a, float) and a == b) or not find_unequal_rows(
            np.array([a]), np.array([b]), relative, absolute
        )[0]:
            return []
        return [self.describe_values(quantity, attribute, a, b, unit)]

    def describe_missing(self, noun: str, detail: str = "") -> Difference:
        """Create the difference of a `noun` that has only one of these paths."""
        message = f"this {noun} is only in {'A' if self.a else 'B'}{detail}"
        return self.create_difference(
            "missing", self.a or None, self.b or None, message, noun.replace(" ", "_")
        )


def find_unequal_rows(a: Array, b: Array, relative: float, absolute: float = 0.0) -> Bools:
    """Return which rows of `a` and `b` differ. `relative` is a fraction of a row's largest finite value."""
    a, b = (np.reshape(values, (len(values), values.size // max(len(values), 1))) for values in (a, b))
    if a.dtype.kind != "f" and b.dtype.kind != "f":
        return np.asarray((a != b).any(axis=1))
    magnitudes = np.abs(np.hstack([a, b]))
    scale = np.where(np.isfinite(magnitudes), magnitudes, 0).max(axis=1, keepdims=True, initial=0)
    with np.errstate(invalid="ignore"):
        is_close = np.abs(a - b) <= np.maximum(relative * scale, max(absolute, ZERO_THRESHOLD_SI))
    return np.asarray(~(is_close | (a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1))


def round_noise(values: Array) -> Array:
    """Return lengths or unit vectors without their rounding error, for a message."""
    return np.asarray(np.round(values, 7) + 0.0)
