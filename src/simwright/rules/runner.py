"""Run the selected rules on an asset, and convert their notes to findings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from sys import intern
from typing import TYPE_CHECKING

import numpy as np

from simwright.diagnostics.note_type import PIPELINE_LEVELS, Severity
from simwright.diagnostics.notes import Note, NoteCollection
from simwright.diagnostics.shapes import DEFAULT_MASS
from simwright.errors import InputError, SimwrightError
from simwright.pipeline import Pipeline
from simwright.rules.catalog import (
    WHILE_RUNNING_REASON,
    RuleSelection,
    load_rules,
    resolve_rule_codes,
    select_rules,
)
from simwright.rules.findings import Finding, Findings, UncheckedRule
from simwright.rules.prims import resolve_prototype_path
from simwright.rules.profiles import UNIMPLEMENTED_REASONS
from simwright.rules.requirements.mass import check_nested_rigid_body_mass
from simwright.rules.rule import NotChecked, Report, Rule, get_note_type
from simwright.settings import Settings
from simwright.store.source import LayerSite

if TYPE_CHECKING:
    from simwright.model.model import Model
    from simwright.shapes.tables import Shapes


class HullOnlyPipeline(Pipeline):
    """A view of an asset that cooks only convex hulls, and skips decompositions and SDFs."""

    def __init__(self, asset: Pipeline) -> None:
        super().__init__(asset.store, asset.source)
        self._asset = asset

    @cached_property
    def model(self) -> Model:
        return self._asset.model

    @cached_property
    def shapes(self) -> Shapes:
        from simwright.shapes.cook import cook_shapes

        return cook_shapes(self.model, quick=True)


def check_asset(
    asset: Pipeline,
    *,
    profile: str | None = None,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    settings: Settings | None = None,
) -> Findings:
    """Run rules on an asset and return their findings. A part that failed to load is always reported.

    Args:
        asset: The asset to check.
        profile: "default", "prop", "robot" or "gripper".
        select: Codes, names or prefixes of the rules to run instead of the profile's.
        ignore: Codes, names or prefixes of the rules to skip.
        settings: The settings to apply. No settings file is read implicitly.

    Raises:
        InputError: If none of the selected rules can run.
    """
    settings = settings or Settings()
    selection = select_rules(profile, select, ignore, settings)
    findings = collect_findings(asset, selection, settings)
    if reason := describe_empty_run(findings, selection):
        raise InputError(f"{asset.name}: {reason}")
    return findings


def describe_empty_run(findings: Findings, selection: RuleSelection) -> str:
    """Return why no rule of `selection` ran, or "" if one did or `findings` already has an error."""
    reasons = {code: reason for code, reason in findings.not_checked if code in selection.codes}
    if not findings.passed or selection.codes - reasons.keys():
        return ""
    code = min(reasons)
    return f"none of the selected rules could run ({code}: {reasons[code]})"


def collect_findings(asset: Pipeline, selection: RuleSelection, settings: Settings) -> Findings:
    """Run `selection` as `check_asset` does, but do not raise if none of its rules can run."""
    notes, unchecked_rules = run_rules(asset, selection, settings)
    if settings.strict:
        notes = [_replace_severity(note, "error") if note.severity == "warning" else note for note in notes]
    return Findings(
        asset.name,
        convert_notes_to_findings(asset, _drop_duplicate_default_mass_notes(notes)),
        tuple(unchecked_rules),
    )


def run_rules(
    asset: Pipeline, selection: RuleSelection, settings: Settings
) -> tuple[list[Note], list[UncheckedRule]]:
    """Return the notes of the selected rules, sorted by path, and the rules that could not run."""
    rules = selection.list_rules()
    unimplemented_codes = selection.codes & UNIMPLEMENTED_REASONS.keys()
    unchecked_rules = [UncheckedRule(code, UNIMPLEMENTED_REASONS[code]) for code in unimplemented_codes]
    runtime_codes = [rule.code for rule in rules if rule.needs == "simulation"]
    unchecked_rules += [UncheckedRule(code, WHILE_RUNNING_REASON) for code in runtime_codes]
    pipeline = asset if any(rule.needs == "cooked" for rule in rules) else HullOnlyPipeline(asset)
    notes = list(_iter_recorded_notes(pipeline, rules))
    for rule in rules:
        try:
            notes += _run_rule_function(pipeline, rule, selection)
        except NotChecked as reason:
            unchecked_rules.append(UncheckedRule(rule.code, str(reason)))
        except SimwrightError, MemoryError:
            raise
        except Exception as error:  # the other rules still run, but the asset cannot pass
            failure = f"the rule failed with {type(error).__name__}: {error}"
            unchecked_rules.append(UncheckedRule(rule.code, failure))
            help_text = "fix the rule, or leave it out with --ignore"
            note_type = rule.note_type._replace(severity="error", help=help_text)
            notes.append(Note(note_type, "/", f"The asset was not examined: {failure}"))
    notes = _apply_path_ignores(notes, asset, settings)
    return sorted(notes, key=attrgetter("path", "kind.code")), sorted(unchecked_rules)


def convert_notes_to_findings(asset: Pipeline, notes: Iterable[Note]) -> tuple[Finding, ...]:
    """Convert `notes` to findings, adding the layer and the prim spec to edit."""
    findings = []
    for note in notes:
        code, name, severity, help_text, *_ = note.kind
        prim_path = resolve_prototype_path(asset.store, note.path)
        site = asset.source.find_authoring_site(prim_path, note.attribute)
        layer, source = site or LayerSite("", prim_path)
        finding = Finding(code, name, severity, note.path, note.message, help_text, source, intern(layer))
        findings.append(finding)
    return tuple(findings)


def filter_ignored_notes(asset: Pipeline, notes: Iterable[Note], settings: Settings) -> list[Note]:
    """Return the `notes` that `settings` does not ignore. It is for notes recorded outside `check`."""
    ignored_codes = resolve_rule_codes(settings.ignore)
    return _apply_path_ignores([note for note in notes if note.code not in ignored_codes], asset, settings)


def _drop_duplicate_default_mass_notes(notes: list[Note]) -> list[Note]:
    """Drop each default-mass note on a body whose missing-mass finding states that mass as `effective`."""
    missing_mass_code = get_note_type(check_nested_rigid_body_mass).code
    paths = {note.path for note in notes if note.code == missing_mass_code and note.effective is not None}
    return [note for note in notes if not (note.code == DEFAULT_MASS.code and note.path in paths)]


def _iter_recorded_notes(asset: Pipeline, rules: list[Rule]) -> Iterator[Note]:
    """Yield the notes of `rules` that the pipeline records, running only the stages that they need."""
    levels = {rule.code: rule.needs for rule in rules if not rule.function and rule.needs != "simulation"}
    depth = max(map(PIPELINE_LEVELS.index, levels.values()), default=0)
    notes: NoteCollection = asset.notes if depth > 1 else asset.model.notes if depth else asset.store.notes
    skipped_codes = load_rules().keys() - levels.keys()
    note_types = (note_type for note_type in notes.count_by_type() if note_type.code not in skipped_codes)
    return notes.iter_by_type(*note_types)


def _run_rule_function(asset: Pipeline, rule: Rule, selection: RuleSelection) -> list[Note]:
    if not rule.function:
        return []
    report = Report(asset, rule.note_type, selection.profile)
    with np.errstate(all="ignore"):  # authored values may be 0, infinite or NaN
        rule.function(asset, report)
    notes = list(report.notes)
    if rule.code not in selection.optional_codes:
        return notes
    return [_replace_severity(note, "info") for note in notes]


def _replace_severity(note: Note, severity: Severity) -> Note:
    return replace(note, kind=note.kind._replace(severity=severity))


def _apply_path_ignores(notes: list[Note], asset: Pipeline, settings: Settings) -> list[Note]:
    """Return the `notes` that no entry of `settings.per_path_ignores` covers."""
    always_reported_codes = {rule.code for rule in load_rules().values() if rule.note_type.always_reported}
    for entry in settings.list_path_ignores(asset.name):
        codes = resolve_rule_codes(entry.rules) - always_reported_codes
        notes = [note for note in notes if not (note.code in codes and entry.is_prim_matched(note.path))]
    return notes
