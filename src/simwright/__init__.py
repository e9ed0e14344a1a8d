"""Check, explain, cook and simulate USD physics assets on any CPU."""

import sys

# `python -m` puts the current directory first in sys.path, where its files would shadow modules.
if sys.argv[:1] == ["-m"] and "simwright" in sys.orig_argv[-len(sys.argv) :][:1] and not sys.flags.safe_path:
    del sys.path[0]

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simwright.errors import InputError, LimitError, OutputError, SimulationError, SimwrightError
from simwright.version import __version__

if TYPE_CHECKING:
    from simwright.asset import Asset, load
    from simwright.asset_diff import diff
    from simwright.comparison.results import ComparedEngine, Comparison, Disagreement
    from simwright.diagnostics.notes import Note
    from simwright.diffing.results import Diff, Difference, StepResponse
    from simwright.explain.facts import Fact
    from simwright.geometry import Pose
    from simwright.model.model import Model
    from simwright.preparing.prop import prepare
    from simwright.preparing.results import PreparedBody, PreparedJoint, PreparedProp
    from simwright.rules.findings import Finding, Findings, UncheckedRule
    from simwright.rules.fixing import Change, Fixed
    from simwright.rules.rule import NotChecked, Report, rule
    from simwright.settings import Settings, load_settings
    from simwright.shapes.measure import MeasuredCollider
    from simwright.shapes.tables import Masses, Shape, Shapes
    from simwright.simulation.events import Contact, Event, Hit, JointState, Velocity
    from simwright.simulation.simulation import Simulation
    from simwright.simulation.trajectory import BodyStates, Trajectory
    from simwright.store.builders import PrimBatch
    from simwright.store.store import Store
    from simwright.trials.results import TrialResult, TrialResults
    from simwright.tuning.results import DriveResponse, DriveTuning, TunedJoint
    from simwright.writers.export.results import Exported, Loss

__all__ = [
    "Asset",
    "BodyStates",
    "Change",
    "ComparedEngine",
    "Comparison",
    "Contact",
    "Diff",
    "Difference",
    "Disagreement",
    "DriveResponse",
    "DriveTuning",
    "Event",
    "Exported",
    "Fact",
    "Finding",
    "Findings",
    "Fixed",
    "Hit",
    "InputError",
    "JointState",
    "LimitError",
    "Loss",
    "Masses",
    "MeasuredCollider",
    "Model",
    "NotChecked",
    "Note",
    "OutputError",
    "Pose",
    "PreparedBody",
    "PreparedJoint",
    "PreparedProp",
    "PrimBatch",
    "Report",
    "Settings",
    "Shape",
    "Shapes",
    "Simulation",
    "SimulationError",
    "SimwrightError",
    "StepResponse",
    "Store",
    "Trajectory",
    "TrialResult",
    "TrialResults",
    "TunedJoint",
    "UncheckedRule",
    "Velocity",
    "__version__",
    "diff",
    "load",
    "load_settings",
    "prepare",
    "rule",
]

# Names are imported on first use, so that the command line starts without NumPy.
_NAMES_BY_MODULE = {
    "asset": ("Asset", "load"),
    "asset_diff": ("diff",),
    "comparison.results": ("ComparedEngine", "Comparison", "Disagreement"),
    "diagnostics.notes": ("Note",),
    "diffing.results": ("Diff", "Difference", "StepResponse"),
    "explain.facts": ("Fact",),
    "geometry": ("Pose",),
    "model.model": ("Model",),
    "preparing.prop": ("prepare",),
    "preparing.results": ("PreparedBody", "PreparedJoint", "PreparedProp"),
    "rules.findings": ("Finding", "Findings", "UncheckedRule"),
    "rules.fixing": ("Change", "Fixed"),
    "rules.rule": ("NotChecked", "Report", "rule"),
    "settings": ("Settings", "load_settings"),
    "shapes.measure": ("MeasuredCollider",),
    "shapes.tables": ("Masses", "Shape", "Shapes"),
    "simulation.events": ("Contact", "Event", "Hit", "JointState", "Velocity"),
    "simulation.simulation": ("Simulation",),
    "simulation.trajectory": ("BodyStates", "Trajectory"),
    "store.builders": ("PrimBatch",),
    "store.store": ("Store",),
    "trials.results": ("TrialResult", "TrialResults"),
    "tuning.results": ("DriveResponse", "DriveTuning", "TunedJoint"),
    "writers.export.results": ("Exported", "Loss"),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"simwright.{module}"), name)
    raise AttributeError(f"module 'simwright' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
