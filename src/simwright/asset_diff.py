"""`diff`, the entry point for comparing two assets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simwright.diffing.results import Diff

DEFAULT_TOLERANCE = 1e-4


def diff(a: Any, b: Any, *, tolerance: float = DEFAULT_TOLERANCE, step_response: bool = True) -> Diff:
    """Compare two assets physically, looking through units, up axis, instancing, fused links and names.

    Args:
        a: The path of a USD, MJCF or URDF file, an `Asset`, or anything else that `load` takes.
        b: The asset to compare it with, in any of those forms.
        tolerance: The largest deviation that is no difference: this fraction of a value, this many
            radians, and this fraction of 0.1 m.
        step_response: Whether also to simulate both assets' response to a step of their drives' targets.

    Raises:
        InputError: A file cannot be read, or neither asset has any physics.
    """
    from simwright.asset import Asset, load
    from simwright.diffing.compare import compare_descriptions
    from simwright.diffing.inputs import describe_input, is_xml_path

    first, second = (describe_input(x if isinstance(x, Asset) or is_xml_path(x) else load(x)) for x in (a, b))
    return compare_descriptions(first, second, tolerance, step_response)
