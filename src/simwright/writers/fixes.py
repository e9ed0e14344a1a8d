"""Fixes as edits of a stage: previewed in memory, then written as a layer over the asset."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pxr import Gf, Sdf, Usd

from simwright.files import AnyPath
from simwright.readers.prim_edits import PrimEdit
from simwright.readers.stage_source import StageSource
from simwright.store.source import Source
from simwright.writers.authoring import LayerKind, write_overlay
from simwright.writers.opinions import Opinions, PropertyOpinion
from simwright.writers.variant_scope import author_in_variants, compose_preview

type PrimEdits = Iterable[tuple[str, PrimEdit]]
"""Prim paths, each with an edit, in the order of authoring."""

_TYPE_FAMILIES = (re.compile(r"half|float|double"), re.compile(r"(?!int|matrix)[a-zA-Z]+3[hfd]?"))


IDENTITY_AXES = PropertyOpinion("physics:principalAxes", "quatf", Gf.Quatf(1))
"""The principalAxes implied by a lone diagonalInertia. OpenUSD's validators require both or neither."""


def clear_instanceable(prim: Sdf.PrimSpec) -> None:
    """De-instance `prim`, so that its descendants can take opinions."""
    prim.instanceable = False


def create_rename_edit(source: Source, path: str, old: str, new: str) -> Opinions:
    """Create the edit that moves the value of the property `old` to `new`, and blocks `old`."""
    assert isinstance(source, StageSource)
    authored = Opinions.from_prim(source.get_prim(path), re.escape(old))
    renamed = tuple(opinion._replace(name=new) for opinion in authored.properties)
    return authored.to_blocking_opinions() + Opinions(properties=renamed)


def preview_fixes(source: StageSource, edits: PrimEdits) -> StageSource:
    """Return `source` with `edits` applied in a session layer. Nothing is written."""
    return compose_preview(source, _group_edits_by_prim(source, edits))


def write_fix_layer(
    source: StageSource, edits: PrimEdits, path: AnyPath, *, force: bool = False, kind: LayerKind = "fix"
) -> None:
    """Write the edits as a layer over the asset, for its selected variants only."""
    with write_overlay(source, path, kind, force=force) as layer:
        author_in_variants(source.stage, layer, _group_edits_by_prim(source, edits), path)


@dataclass(frozen=True)
class _EditSequence:
    edits: tuple[PrimEdit, ...]

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        for edit in self.edits:
            edit(prim)


def _match_declared_types(prim: Usd.Prim | None, edit: PrimEdit) -> PrimEdit:
    """Return `edit` with the types that `prim` declares, such as float3 for vector3f, where convertible."""
    if not prim or not isinstance(edit, Opinions):
        return edit
    opinions = []
    for opinion in edit.properties:
        name = opinion.name
        type_name = str(prim.GetAttribute(name).GetTypeName()) if prim.HasAttribute(name) else ""
        families = (family for family in _TYPE_FAMILIES if family.fullmatch(type_name))
        is_convertible = any(family.fullmatch(opinion.type_name) for family in families)
        opinions.append(opinion._replace(type_name=type_name) if is_convertible else opinion)
    return replace(edit, properties=tuple(opinions))


def _group_edits_by_prim(source: StageSource, edits: PrimEdits) -> dict[str, PrimEdit]:
    edits_by_path: dict[str, dict[PrimEdit, None]] = {}
    for path, edit in edits:
        edits_by_path.setdefault(path, {})[_match_declared_types(source.get_prim(path), edit)] = None
    return {path: _EditSequence(tuple(prim_edits)) for path, prim_edits in edits_by_path.items()}
