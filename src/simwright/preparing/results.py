"""What `prepare` wrote, and what it assumed."""

from dataclasses import dataclass
from typing import NamedTuple

from simwright.rules.findings import Findings


class PreparedBody(NamedTuple):
    """A body of a prop. Lengths are in metres."""

    path: str
    mass: float  # in kilograms
    shapes: tuple[str, ...]  # as `cook` names them
    pieces: int
    error: float
    tolerance: float


class PreparedJoint(NamedTuple):
    """A joint of a prop, in the prop's frame."""

    path: str
    type: str  # revolute or prismatic
    parent: str
    child: str
    axis: tuple[float, ...]
    pivot: tuple[float, ...]  # in metres
    limits: tuple[float, float] | None  # in radians or metres


@dataclass(frozen=True)
class PreparedProp:
    """The result of `prepare`.

    Attributes:
        input: The model's path.
        output: The prop's path.
        size: The edge lengths of its AABB along X, Y and Z, in metres.
        static: Whether its base is static.
        bodies: The base, and then each moving part.
        joints: The joint of each moving part.
        grasp_lines: Their prim paths.
        assumptions: A sentence for each value that no option gave.
        warnings: A sentence for each thing that is implausible, or that the prop omits.
        findings: The result of `check` on the prop, with the profile "prop".
    """

    input: str
    output: str
    size: tuple[float, ...]
    static: bool
    bodies: tuple[PreparedBody, ...]
    joints: tuple[PreparedJoint, ...]
    grasp_lines: tuple[str, ...]
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    findings: Findings

    @property
    def mass(self) -> float:
        """The mass of all bodies, in kilograms."""
        return sum(body.mass for body in self.bodies)
