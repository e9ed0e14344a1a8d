"""Select the fixes that resolve an asset's findings without causing new ones, and write them as a layer."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from simwright.diagnostics.note_type import SEVERITIES
from simwright.diagnostics.notes import Note
from simwright.errors import OutputError
from simwright.files import AnyPath
from simwright.pipeline import Pipeline
from simwright.readers.populate import populate_store
from simwright.readers.prim_edits import PrimEdit
from simwright.readers.stage import open_source
from simwright.readers.stage_source import StageSource
from simwright.rules.catalog import RuleSelection, select_rules
from simwright.rules.findings import Findings
from simwright.rules.fixers.fix import Fix
from simwright.rules.fixers.registry import FIXERS, FOLLOW_UP_CODES
from simwright.rules.prims import resolve_prototype_path
from simwright.rules.runner import check_asset, run_rules
from simwright.settings import Settings
from simwright.writers.authoring import check_overlay
from simwright.writers.fixes import PrimEdits, preview_fixes, write_fix_layer
from simwright.writers.validation import find_new_errors
from simwright.writers.variant_scope import iter_alternatives

type FindingKey = tuple[str, str, str]
"""A finding's code, path and attribute."""


class Change(NamedTuple):
    """The fix for one finding, described in `change`."""

    code: str
    name: str
    path: str
    change: str


@dataclass(frozen=True)
class Fixed:
    """The result of `fix`."""

    layer: str  # the path of the written layer
    changes: tuple[Change, ...]
    withheld: tuple[Change, ...]  # fixes that would have caused another finding, which `change` names
    left: Findings  # the findings that remain in the written layer

    def to_json(self) -> dict[str, Any]:
        """Return the value of the `fix` key of the asset's entry in the JSON report."""
        changes = [change._asdict() for change in self.changes]
        withheld = [change._asdict() for change in self.withheld]
        return {"layer": self.layer, "changes": changes, "withheld": withheld}


def fix_asset(
    asset: Pipeline,
    layer: AnyPath,
    *,
    force: bool = False,
    profile: str | None = None,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    settings: Settings | None = None,
) -> Fixed:
    """Write `layer` over `asset` with each unambiguous fix. The other arguments are those of `check_asset`.

    A fix that would cause a new error or warning is withheld. Raises `OutputError` if `layer` cannot be
    written, would replace an input or, without `force`, any file but an unedited fix of this asset.
    """
    source, settings = asset.source, settings or Settings()
    if not isinstance(source, StageSource):
        raise OutputError(f"cannot write {layer}: a store has no stage to write a layer over")
    check_overlay(source, layer, "fix", force=force)
    selection = select_rules(profile, select, ignore, settings)
    planner = _FixPlanner(asset, source, selection, settings)
    fixes = planner.select_fixes()
    if variant_dependent := _find_variant_dependent_fixes(fixes, source, selection, settings):
        planner.withheld |= variant_dependent
        fixes = planner.select_fixes()
    write_fix_layer(source, _iter_edits(fixes), layer, force=force)

    fixed_source = open_source(layer, {})
    fixed_source.name = asset.name  # so that the asset's per-path ignores still apply
    fixed_asset = _create_pipeline(fixed_source)
    findings = check_asset(fixed_asset, profile=profile, select=select, ignore=ignore, settings=settings)
    unique_changes = {_create_change(fix.note, fix.description) for fix in fixes}
    changes = sorted(unique_changes, key=attrgetter("path", "code", "change"))
    withheld = [change for key, change in sorted(planner.withheld.items()) if key in planner.initial_ranks]
    return Fixed(os.fspath(layer), tuple(changes), tuple(withheld), findings)


class _FixPlanner:
    """Applies fixes in memory, and evaluates them with the selected rules and the default profile's."""

    def __init__(
        self, asset: Pipeline, source: StageSource, selection: RuleSelection, settings: Settings
    ) -> None:
        self._asset, self._source, self._settings = asset, source, settings
        self._codes_to_fix = selection.codes - FOLLOW_UP_CODES
        default_codes = select_rules("default", (), (), settings).codes
        self._selection = selection._replace(codes=selection.codes | default_codes)
        self._initial_notes = self._collect_notes(asset)
        most_severe_last = sorted(self._initial_notes, key=_get_severity_rank, reverse=True)
        self.initial_ranks = {_get_finding_key(note): _get_severity_rank(note) for note in most_severe_last}
        self.withheld: dict[FindingKey, Change] = {}

    def select_fixes(self) -> list[Fix]:
        """Return every available fix, except those that fail or cause a regression, which are withheld."""
        while True:
            fixes, reasons = self._apply_all_fixes()
            if not reasons:
                return list(fixes.values())
            self.withheld |= {key: _create_change(fixes[key].note, reason) for key, reason in reasons.items()}

    def _collect_notes(self, asset: Pipeline) -> list[Note]:
        return run_rules(asset, self._selection, self._settings)[0]

    def _is_new(self, note: Note) -> bool:
        """Return whether the initial asset lacks `note`, or has it at a lower severity."""
        return _get_severity_rank(note) < self.initial_ranks.get(_get_finding_key(note), len(SEVERITIES))

    def _apply_all_fixes(self) -> tuple[dict[FindingKey, Fix], dict[FindingKey, str]]:
        """Apply fixes in batches, since one fix can resolve another finding or require a follow-up fix.

        Returns the fixes, and the reason to withhold each one that is harmful or ineffective.
        """
        fixes: dict[FindingKey, Fix] = {}
        causes: dict[FindingKey, list[FindingKey]] = {}  # the fixes that caused each regression
        asset, notes, regressions = self._asset, self._initial_notes, dict[FindingKey, Note]()
        while batch := self._create_batch(asset, notes, {*fixes, *self.withheld}):
            fixes |= batch
            preview = preview_fixes(self._source, _iter_edits(fixes.values()))
            if rejections := _find_validator_rejections(batch, self._source, preview):
                return fixes, rejections
            asset = _create_pipeline(preview)
            notes = self._collect_notes(asset)
            new_notes = (note for note in notes if note.severity != "info" and self._is_new(note))
            regressions = {_get_finding_key(note): note for note in new_notes}
            causes |= _find_causing_fixes(asset, batch, [key for key in regressions if key not in causes])
        reasons = {key: "its fix does not resolve it" for key in map(_get_finding_key, notes) if key in fixes}
        for key, note in regressions.items():
            reason = f"its fix would bring up {note.code} {note.name} on {note.path}"
            reasons |= dict.fromkeys(causes[key], reason)
        return fixes, reasons

    def _create_batch(
        self, asset: Pipeline, all_notes: list[Note], attempted_keys: set[FindingKey]
    ) -> dict[FindingKey, Fix]:
        """Return the fixes of the first fixer that has any that are not in `attempted_keys`.

        A prim gets at most one edit per batch, so a regression can be attributed to that edit.
        """
        for code, fixer in FIXERS.items():
            notes = [
                note
                for note in all_notes
                if note.code == code
                and note.path in asset.model.store.index
                and _get_finding_key(note) not in attempted_keys
                and (code in self._codes_to_fix or self._is_new(note))
            ]
            batch, edit_by_path = {}, dict[str, PrimEdit]()
            for candidate in fixer.function(asset, notes, all_notes) if notes else ():
                fix = _redirect_to_prototypes(asset, candidate)
                if all(edit_by_path.setdefault(path, edit) == edit for path, edit in fix.edits.items()):
                    batch[_get_finding_key(fix.note)] = fix
            if batch:
                return batch
        return {}


def _find_validator_rejections(
    fixes: dict[FindingKey, Fix], source: StageSource, preview: StageSource
) -> dict[FindingKey, str]:
    """Return the `fixes` whose prims pass OpenUSD's validators in `source` but not in `preview`, and why."""
    errors = find_new_errors(source.stage, preview.stage, {path for path, _ in _iter_edits(fixes.values())})
    return {
        key: f"its fix would bring up the OpenUSD validation error {errors[path]} on {path}"
        for key, fix in fixes.items()
        for path in fix.edits
        if path in errors
    }


def _find_variant_dependent_fixes(
    fixes: list[Fix], source: StageSource, selection: RuleSelection, settings: Settings
) -> dict[FindingKey, Change]:
    """Return the `fixes` that would also apply under another variant, where they are wrong, and why."""
    withheld = {}
    for alternative in iter_alternatives(source) if fixes else ():
        if unscoped_fixes := [fix for fix in fixes if not all(map(alternative.is_scoped, fix.edits))]:
            variant_asset = _create_pipeline(alternative.source)
            planner = _FixPlanner(variant_asset, alternative.source, selection, settings)
            expected_edits = {_get_finding_key(fix.note): fix.edits for fix in planner.select_fixes()}
            reason = f"its fix depends on {alternative.describe()}, which cannot scope an edit of this prim"
            for fix in unscoped_fixes:
                if expected_edits.get(_get_finding_key(fix.note)) != fix.edits:
                    withheld[_get_finding_key(fix.note)] = _create_change(fix.note, reason)
    return withheld


def _redirect_to_prototypes(asset: Pipeline, fix: Fix) -> Fix:
    """Move the edits of point instances, which have no prim of their own, to their prototypes."""
    edits = {resolve_prototype_path(asset.store, path): edit for path, edit in fix.edits.items()}
    return fix._replace(edits=edits)


def _find_causing_fixes(
    asset: Pipeline, fixes: dict[FindingKey, Fix], regression_keys: list[FindingKey]
) -> dict[FindingKey, list[FindingKey]]:
    """Return for each regression the `fixes` that share the deepest common ancestor with its prim."""
    fixes_by_prefix: dict[str, list[FindingKey]] = {}
    for key, fix in fixes.items() if regression_keys else ():
        for prefix in {prefix for path in fix.edits for prefix in _list_path_prefixes(path)}:
            fixes_by_prefix.setdefault(prefix, []).append(key)
    causes = {}
    for code, path, attribute in regression_keys:
        prefixes = _list_path_prefixes(resolve_prototype_path(asset.store, path))
        causes[code, path, attribute] = next(filter(None, map(fixes_by_prefix.get, prefixes)))
    return causes


def _list_path_prefixes(path: str) -> list[str]:
    """Return `path` and its ancestors, longest first, ending with the empty string."""
    names = path.split("/")
    return ["/".join(names[:end]) for end in range(len(names), 0, -1)]


def _iter_edits(fixes: Iterable[Fix]) -> PrimEdits:
    return (edit for fix in fixes for edit in fix.edits.items())


def _create_pipeline(source: StageSource) -> Pipeline:
    return Pipeline(populate_store(source), source)


def _get_finding_key(note: Note) -> FindingKey:
    return note.code, note.path, note.attribute


def _get_severity_rank(note: Note) -> int:
    return SEVERITIES.index(note.severity)


def _create_change(note: Note, text: str) -> Change:
    return Change(note.code, note.name, note.path, text)
