"""Format numbers, quantities and counts for messages and reports. Importing this module loads no NumPy."""

import math
from collections.abc import Iterable
from typing import Any


def round_significant(value: float, digit_count: int) -> float:
    """Round `value` to `digit_count` significant digits."""
    return float(f"{value:.{digit_count}g}")


def format_value(value: Any) -> str:
    """Format a boolean, number or sequence as in a .usda file, with 6 significant digits."""
    if hasattr(value, "tolist"):  # a NumPy array or scalar
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"  # adding 0.0 turns -0.0 into 0.0
    if isinstance(value, list | tuple):
        return f"({', '.join(map(format_value, value))})"
    return str(value)


def format_number(value: float, unit: str = "") -> str:
    """Format `value` with 5 significant digits, or from 10,000 up as a grouped integer, then `unit`."""
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value + 0.0:.5g}"
    return f"{text} {unit}" if unit else text


def format_quantity(value: float, unit: str) -> str:
    """Format a simulated quantity with 3 significant digits and no exponent. Radians become degrees."""
    is_angular = unit.startswith("rad")
    rounded = round(math.degrees(value), 2) if is_angular else round(value, 5)  # finer is solver noise
    number = f"{round_significant(rounded, 3) + 0.0:f}".rstrip("0").rstrip(".")
    return number + unit.replace("rad", "°") if is_angular else f"{number} {unit}".rstrip()


def format_millimeters(meters: float) -> str:
    """Format a length in mm with at least 3 significant digits, or as a dash if it is not finite."""
    if not math.isfinite(meters):
        return "-"
    millimeters = meters * 1000
    return f"{millimeters:,.0f} mm" if millimeters >= 100 else f"{round(millimeters, 4):.3g} mm"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format `count` and its noun, as in `1 body` or `2,000 bodies`. `plural` defaults to `noun` + "s"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_name_list(names: Iterable[str], max_count: int = 4) -> str:
    """Join the first `max_count` names and count the rest, as in `a, b and 3 more`."""
    names = list(names)
    omitted_count = len(names) - max_count
    return ", ".join(names[:max_count]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
