"""The `Fact` record, and the formatting of its values."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from simwright.formatting import format_number, format_value, round_significant

_DIGIT_COUNT = 5
_DECIMAL_PATTERN = re.compile(r"\d+\.\d+(e[-+]\d+)?")


class Fact(NamedTuple):
    """One line of an explanation. Every field is display text.

    Attributes:
        section: The heading, such as "Mass" or a schema's name.
        name: The attribute or the derived quantity.
        authored: The authored value in stage units; empty if nothing is authored.
        effective: The simulated value in SI units.
        why: Where the value comes from.
        read_by: Which of PhysX, MuJoCo and Newton read an authored value.
    """

    section: str
    name: str
    authored: str
    effective: str
    why: str
    read_by: str = ""

    @property
    def change(self) -> str:
        """`authored → effective`, or only `effective` if both would display the same digits."""
        rounded = _DECIMAL_PATTERN.sub(lambda match: f"{float(match[0]):.{_DIGIT_COUNT}g}", self.authored)
        is_repetition = f"{self.effective.replace(',', '')} ".startswith(f"{rounded.replace(',', '')} ")
        return self.effective if is_repetition or not self.authored else f"{self.authored} → {self.effective}"


class UnconvertedFact(Fact):
    """A fact on a value that is used as authored, such as an array or a relationship."""

    __slots__ = ()

    @property
    def change(self) -> str:
        return self.authored


def create_derived_fact(section: str, name: str, effective: str, why: str = "") -> Fact:
    """Return a fact on a quantity that is computed, and so has no authored value."""
    return Fact(section, name, "", effective, why)


def is_unit_scale(scale: Iterable[float]) -> bool:
    """Return whether every component of `scale` is 1, to the displayed precision."""
    return all(round_significant(component, _DIGIT_COUNT) == 1 for component in scale)


def format_vector(values: Iterable[float], unit: str = "") -> str:
    """Format a vector. A component below 1e-7 of the largest is rounding error, and is shown as 0."""
    return _format_components(tuple(map(float, values)), unit)


@lru_cache(1024)  # most prims of a large asset repeat a few values
def _format_components(values: tuple[float, ...], unit: str) -> str:
    epsilon = 1e-7 * max(map(abs, values))
    texts = [
        f"{value:.{_DIGIT_COUNT}g}" if abs(value) > epsilon or math.isinf(value) else "0" for value in values
    ]
    return f"({', '.join(texts)}) {unit}".rstrip()


def format_angle(radians: float, unit_suffix: str = "") -> str:
    """Format an angle in radians and in degrees. A `unit_suffix` of "/s" makes it an angular velocity."""
    return f"{format_number(radians)} rad{unit_suffix} = {format_number(math.degrees(radians))}°{unit_suffix}"


def format_column_value(value: object, unit: str = "") -> str:
    """Format a scalar, vector or token. An infinite scalar is "no limit"."""
    if isinstance(value, float):
        return "no limit" if math.isinf(value) else format_number(value, unit)
    return format_vector(value, unit) if isinstance(value, list) else format_value(value)
