"""The sentence that describes a disagreement."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simwright.arrays import Floats
from simwright.formatting import format_millimeters, format_quantity

_MIN_VERTICAL_FRACTION = 0.9  # of an offset's length, above which it is described as a height


def format_distance(value: float, is_angular: bool) -> str:
    """Format an angle in radians, or a length in metres."""
    if is_angular:
        return format_quantity(value, "rad")
    return format_millimeters(value) if abs(value) < 1 else format_quantity(value, "m")


def describe_difference(
    quantity: str, values: Mapping[str, Any], distance: float, is_angular: bool, up: Floats
) -> str:
    """Describe the `values` of two engines, which are `distance` metres or radians apart.

    Args:
        quantity: A key of `DISTANCE_FUNCTIONS`.
        values: The values of exactly two engines, by name.
        distance: The distance between the values.
        is_angular: Whether `distance` is an angle.
        up: The stage's up axis, as a unit vector.
    """
    (first, first_value), (second, second_value) = values.items()
    amount = format_distance(distance, is_angular)
    if quantity == "position":
        height = np.subtract(second_value, first_value) @ up
        if abs(height) > _MIN_VERTICAL_FRACTION * distance:
            return f"It ends {amount} {'higher' if height > 0 else 'lower'} in {second} than in {first}."
        return f"Its final positions in {first} and {second} are {amount} apart."
    if quantity == "orientation":
        return f"Its final orientations in {first} and {second} are {amount} apart."
    first_text, second_text = (
        " to ".join(format_distance(bound, is_angular) for bound in np.atleast_1d(value))
        for value in values.values()
    )
    verb = "ends at" if quantity == "joint_position" else "moves through"
    return f"It {verb} {first_text} in {first}, and {second_text} in {second}."
