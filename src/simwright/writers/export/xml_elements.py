"""Building and serializing the XML of MJCF and URDF."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from simwright.interchange.mjcf_context import UNBOUNDED_THRESHOLD_SI

_MIN_RANGE_WIDTH_SI = 1e-7  # MuJoCo refuses an empty range
_MIN_EFFORT_SI = 1e-13  # and reads an effort limit of 0 as none


def add_element(parent: Element, tag: str, /, **attributes: Any) -> Element:
    """Append an element. Attributes that are None are left out, and arrays are separated by spaces."""
    texts = {name: _format_attribute(value) for name, value in attributes.items() if value is not None}
    return ElementTree.SubElement(parent, tag, texts)


def _format_attribute(value: Any) -> str:
    if isinstance(value, str):
        return value
    numbers = np.ravel(value).tolist()
    noise = 1e-15 * max(map(abs, numbers)) if len(numbers) > 2 else 0
    return " ".join(f"{number + 0 if abs(number) > noise else 0:.12g}" for number in numbers)


def serialize_document(root: Element) -> bytes:
    """Return the indented UTF-8 document of `root`."""
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode").encode()


def to_finite_range(lower: float, upper: float) -> tuple[float, float] | None:
    """Return a range with finite and distinct bounds, or None if it has no bound."""
    if np.isinf(lower) and np.isinf(upper):
        return None
    lower = max(lower, -UNBOUNDED_THRESHOLD_SI)
    return lower, min(max(upper, lower + _MIN_RANGE_WIDTH_SI), UNBOUNDED_THRESHOLD_SI)


def to_effort_limit(max_effort: float) -> float | None:
    """Return a positive effort limit, or None if there is none."""
    return max(max_effort, _MIN_EFFORT_SI) if max_effort < UNBOUNDED_THRESHOLD_SI else None
