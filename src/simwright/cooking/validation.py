"""Validation of the cookers' numeric options."""

import math

from simwright.errors import InputError


def validate_range(name: str, value: float, minimum: float, maximum: float = math.inf) -> float:
    """Return `value` if it is finite and from `minimum` to `maximum`. Raise `InputError` otherwise."""
    if not (minimum <= value <= maximum and math.isfinite(value)):
        allowed = (
            f"from {minimum:,} to {maximum:,}" if maximum < math.inf else f"finite and at least {minimum:,}"
        )
        raise InputError(f"{name} must be {allowed}, not {value}")
    return value
