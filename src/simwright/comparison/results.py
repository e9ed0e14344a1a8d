"""The results of comparing engines on one asset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from simwright.rules.findings import Finding
    from simwright.simulation.trajectory import Trajectory

MIN_ENGINE_COUNT = 2


class ComparedEngine(NamedTuple):
    """An engine that was asked to run the asset."""

    name: str
    version: str = ""  # of its binding; empty if it is not installed
    skipped: str = ""  # why it did not run, or empty


class Disagreement(NamedTuple):
    """A quantity of one body or joint axis that differs between engines by more than its tolerance."""

    path: str  # a body's prim path, or a name in `Trajectory.axis_names`
    quantity: str  # position, orientation, joint_position, joint_range or divergence
    values: Mapping[str, Any]  # by engine, in metres or radians; an orientation is (w, x, y, z)
    message: str
    scenario: str  # "authored" or "drive_step"
    engines: tuple[str, str]  # the two that differ most
    difference: float  # between those two, in metres or radians
    tolerance: float  # the difference that they were allowed
    finding: Finding | None = None  # the finding that probably explains it


@dataclass(frozen=True, eq=False)
class Comparison:
    """Where engines disagree on an asset.

    Attributes:
        asset: The asset's name.
        seconds: The simulated duration of each run.
        engines: Each requested engine, with the reason if it was skipped.
        disagreements: Sorted by scenario, then by difference relative to tolerance, largest first.
        chaotic_paths: The bodies and joint axes that differ, but no more than perturbed runs of one engine.
        trajectories: The unperturbed runs, by scenario and then by engine. They share their frame times,
            except that a run which diverged ends early.
    """

    asset: str
    seconds: float
    engines: tuple[ComparedEngine, ...]
    disagreements: tuple[Disagreement, ...]
    chaotic_paths: tuple[str, ...]
    trajectories: Mapping[str, Mapping[str, Trajectory]]

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.compared_names)}: {len(self.disagreements)} disagreements>"

    @property
    def compared_names(self) -> list[str]:
        """The names of the engines that ran the asset."""
        return [engine.name for engine in self.engines if not engine.skipped]

    @property
    def passed(self) -> bool:
        """Whether at least two engines ran the asset, and they agree."""
        return len(self.compared_names) >= MIN_ENGINE_COUNT and not self.disagreements
