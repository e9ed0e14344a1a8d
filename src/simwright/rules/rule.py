"""The `Rule` type, the rule registry, and the decorators that register rule functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import cleandoc
from typing import Any

import numpy as np

from simwright.arrays import Array
from simwright.diagnostics.catalog import NOTE_TYPES_BY_HEADING
from simwright.diagnostics.note_type import PIPELINE_LEVELS, SEVERITIES, NoteType, PipelineLevel, Severity
from simwright.diagnostics.notes import NoteCollection
from simwright.errors import InputError, create_unknown_name_error
from simwright.pipeline import Pipeline


class NotChecked(Exception):
    """Raised by a rule that cannot evaluate an asset. Its message is the reported reason."""


class Report:
    """The callback through which a rule function records its findings."""

    def __init__(self, asset: Pipeline, note_type: NoteType, profile: str) -> None:
        self.profile = profile
        self.notes = NoteCollection()
        self._asset, self._note_type = asset, note_type

    def __call__(
        self,
        prims: str | Sequence[str] | Array,
        message: str,
        *,
        severity: Severity | None = None,
        help: str = "",
        **fields: Any,
    ) -> None:
        """Record a finding on each of `prims`.

        Args:
            prims: One prim path, several paths, row indices of the store, or a mask of its rows.
            message: The text of the finding. With `fields` it is a `str.format` template.
            severity: Overrides the rule's severity.
            help: Overrides the rule's remedy.
            **fields: The template's values. A NumPy array gives one value per prim, and any other value is
                shared. The field `attribute` also determines the layer to edit.
        """
        if isinstance(prims, np.ndarray) and prims.dtype.kind in "biu":
            prims = self._asset.store.path[prims]
        if not fields:  # `message` is not a template, so its braces are literal
            message, fields = "{text}", {"text": message}
        declared = self._note_type
        note_type = declared._replace(severity=severity or declared.severity, help=help or declared.help)
        self.notes.add(note_type, prims, message, **fields)


type RuleFunction = Callable[[Pipeline, Report], None]
type RuleDecorator = Callable[[RuleFunction], RuleFunction]


@dataclass(frozen=True)
class Rule:
    """A note type that the pipeline records or, if it has a `function`, that this function reports."""

    note_type: NoteType
    heading: str  # in the manual
    is_default: bool = True  # in the default profile
    alias: str = ""  # a second code that selects it
    function: RuleFunction | None = None

    @property
    def code(self) -> str:
        return self.note_type.code

    @property
    def name(self) -> str:
        return self.note_type.name

    @property
    def needs(self) -> PipelineLevel:
        return self.note_type.needs

    @property
    def summary(self) -> str:
        """The first line of the manual page."""
        return self.note_type.page.strip().partition("\n")[0]

    @property
    def manual_markdown(self) -> str:
        """The manual page as Markdown."""
        return cleandoc(self.note_type.page)


RULE_REGISTRY: dict[str, Rule] = {
    note_type.code: Rule(note_type, heading, note_type.needs not in ("cooked", "simulation"))
    for heading, note_types in NOTE_TYPES_BY_HEADING.items()
    for note_type in note_types
}
RULE_MODULE_HEADINGS = {
    "simwright.rules.mistakes.spelling": "Misspelt names",
    "simwright.rules.mistakes.scale_and_mass": "Implausible sizes and masses",
    "simwright.rules.mistakes.joints": "Implausible joints",
    "simwright.rules.mistakes.colliders": "Colliders that do not match the visual geometry",
    "simwright.rules.mistakes.stale_colliders": "Colliders that do not match the visual geometry",
    "simwright.rules.mistakes.belts": "Ineffective conveyors",
    "simwright.rules.mistakes.overlaps": "Initial overlaps",
    "simwright.rules.physx_solver.checks": "Failures of the PhysX solver",
    "simwright.rules.robots.physx_losses": "What PhysX loses of a converted robot",
    "simwright.rules.robots.mounting": "A robot's base and initial pose",
    "simwright.rules.requirements.mass": "SimReady: mass",
    "simwright.rules.requirements.bodies": "SimReady: rigid bodies",
    "simwright.rules.requirements.colliders": "SimReady: colliders and materials",
    "simwright.rules.requirements.joints": "SimReady: joints and articulations",
    "simwright.rules.requirements.articulations": "SimReady: joints and articulations",
    "simwright.rules.requirements.drives": "SimReady: driven joints",
    "simwright.rules.requirements.isaac": "SimReady: Isaac schemas, grasp lines and gripper sites",
    "simwright.rules.requirements.newton": "SimReady: Newton",
    "simwright.rules.requirements.units": "SimReady: units and hierarchy",
    "simwright.rules.requirements.hierarchy": "SimReady: units and hierarchy",
}
"""The modules that define rule functions, each with its heading in the manual."""


def rule(
    code: str,
    severity: Severity,
    help: str,
    *,
    needs: PipelineLevel = "stage",
    default: bool = True,
    alias: str = "",
    name: str = "",
) -> RuleDecorator:
    """Register a function `(asset, report)` as a rule of `check`. Its docstring is its manual page.

    Args:
        code: A unique code, such as "ACME001".
        severity: "error", "warning" or "info".
        help: The remedy that is shown with each finding.
        needs: "hulls" or "cooked" if the rule reads `asset.shapes` or `asset.masses`.
        default: Whether the rule is in every profile. Otherwise it runs only when it is selected.
        alias: A second code that selects the rule.
        name: The rule's name. By default it is the function's name, with hyphens for underscores.

    Raises:
        InputError: If `severity` or `needs` is unknown, or a rule of another name has `code`.
    """
    return declare_rule(code, name, severity, help, needs=needs, default=default, alias=alias)


def declare_rule(
    code: str,
    name: str,
    severity: Severity,
    help: str,
    *,
    needs: PipelineLevel = "stage",
    default: bool = True,
    alias: str = "",
) -> RuleDecorator:
    """Register a rule function as `rule` does, with the arguments in the order of `NoteType`'s fields."""
    if severity not in SEVERITIES:
        raise create_unknown_name_error("severity", severity, SEVERITIES)
    if needs not in PIPELINE_LEVELS:
        raise create_unknown_name_error("need", needs, PIPELINE_LEVELS)

    def register_rule(function: RuleFunction) -> RuleFunction:
        rule_name = name or function.__name__.strip("_").replace("_", "-")
        # A rule of the same code and name is replaced, so that a notebook cell can run again.
        if (registered := RULE_REGISTRY.get(code)) and registered.name != rule_name:
            raise InputError(f"the code {code} of {rule_name} is taken by {registered.name}")
        note_type = NoteType(code, rule_name, severity, help, function.__doc__ or help, needs)
        heading = RULE_MODULE_HEADINGS.get(function.__module__, "Your own")
        RULE_REGISTRY[code] = Rule(note_type, heading, default, alias, function)
        return function

    return register_rule


declare_requirement = partial(declare_rule, default=False)
"""Register a rule of an external standard, which runs only in a profile or when it is selected."""


def get_note_type(function: RuleFunction) -> NoteType:
    """Return the declaration (code, name, severity, help and manual page) of a rule function."""
    return next(entry.note_type for entry in RULE_REGISTRY.values() if entry.function is function)
