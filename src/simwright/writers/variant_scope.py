"""Authoring edits so that they apply only under the variant selections for which they were computed.

Each edit goes inside the selected variant of every set on its prim and that prim's ancestors. A variant is
weaker than the asset's local opinions but stronger than a reference, so if an edit would be overridden, the
layer references the asset's root prims instead of sublayering it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

from pxr import Sdf, Usd

from simwright.contract.table import RIGID_BODY_API
from simwright.errors import OutputError
from simwright.files import AnyPath
from simwright.readers.layers import suppress_usd_diagnostics
from simwright.readers.prim_edits import PrimEdit, Selections, SelectVariants, author_edits, create_prim_spec
from simwright.readers.stage_source import StageSource

UNSELECTED_VARIANT = "simwright_unselected"
"""The variant that stands for a set with no selection. The asset has no opinions in it."""


def get_selections(prim: Usd.Prim) -> Selections:
    """Return the selection of each variant set of `prim` that has another variant to select."""
    if not prim or not prim.HasVariantSets():
        return ()
    variant_sets = [prim.GetVariantSet(name) for name in prim.GetVariantSets().GetNames()]
    return tuple(
        (variant_set.GetName(), variant_set.GetVariantSelection() or UNSELECTED_VARIANT)
        for variant_set in variant_sets
        if set(variant_set.GetVariantNames()) - {variant_set.GetVariantSelection()}
    )


def author_in_variants(
    stage: Usd.Stage, layer: Sdf.Layer, edits: Mapping[str, PrimEdit], path: AnyPath
) -> None:
    """Author `edits` for the selected variants only, in a `layer` that has the asset as its sublayer.

    Raises `OutputError`, naming `path`, if no layer can express that.
    """
    get_path_selections = cache(lambda prim_path: get_selections(stage.GetPrimAtPath(prim_path)))
    prefixes = {prefix.pathString for prim_path in edits for prefix in Sdf.Path(prim_path).GetPrefixes()}
    sites = {prefix: selections for prefix in sorted(prefixes) if (selections := get_path_selections(prefix))}
    if not sites:
        author_edits(stage, layer, edits)
        return
    unscoped_layer = Sdf.Layer.CreateAnonymous(".usdc")
    unscoped_layer.TransferContent(layer)
    author_edits(stage, unscoped_layer, edits)
    placeholder_edits = {
        site: SelectVariants(placeholders)
        for site, selections in sites.items()
        if (
            placeholders := tuple(selection for selection in selections if selection[1] == UNSELECTED_VARIANT)
        )
    }
    author_edits(stage, layer, placeholder_edits)
    author_edits(stage, layer, edits, get_path_selections)
    with suppress_usd_diagnostics():
        open_stage = partial(Usd.Stage.Open, pathResolverContext=stage.GetPathResolverContext())
        expected = open_stage(unscoped_layer)
        if not _find_difference(expected, open_stage(layer), [*sites, *edits]):
            return
        _reference_root_prims(stage, layer)
        prim_paths = [prim.GetPath() for prim in expected.Traverse(Usd.TraverseInstanceProxies())]
        difference = _find_difference(expected, open_stage(layer), prim_paths)
    if difference:
        site, ((set_name, variant), *_) = next(iter(sites.items()))
        raise OutputError(
            f"cannot write {path}: no layer can change only the variant {set_name}={variant} of {site} and "
            f"keep {difference} as it is. Move the asset's root prims below one root prim"
        )


def _reference_root_prims(stage: Usd.Stage, layer: Sdf.Layer) -> None:
    """Replace the sublayer of `layer` by a reference to each root prim of the asset."""
    asset_layers = stage.GetLayerStack(includeSessionLayers=False)
    layer.subLayerPaths = []
    root_paths = {spec.path for asset_layer in asset_layers for spec in asset_layer.rootPrims}
    # A class stays behind the references. In this layer it would be stronger than the prims that inherit it.
    children = stage.GetPseudoRoot().GetAllChildren()
    roots = [prim for prim in children if prim.GetPath() in root_paths and not prim.IsAbstract()]
    for prim in roots:
        spec = Sdf.CreatePrimInLayer(layer, prim.GetPath())
        spec.specifier = prim.GetSpecifier()
        spec.referenceList.Append(Sdf.Reference(stage.GetRootLayer().identifier, prim.GetPath()))
    layer.rootPrimOrder = [prim.GetName() for prim in roots]
    # A reference drops targets outside its own root prim, so those properties are authored again.
    pairs = product(asset_layers, roots)
    specs = [spec for source, prim in pairs for spec in _list_targeting_specs(source, prim.GetPath())]
    external_paths = {spec.path.StripAllVariantSelections() for spec in specs if _has_external_target(spec)}
    for spec in specs:
        if spec.path.StripAllVariantSelections() in external_paths and not layer.GetPropertyAtPath(spec.path):
            create_prim_spec(layer, spec.path.GetParentPath())
            Sdf.CopySpec(spec.layer, spec.path, layer, spec.path)


def _list_targeting_specs(layer: Sdf.Layer, root: Sdf.Path) -> list[Sdf.PropertySpec]:
    """List the relationships and connected attributes at or below `root`, in all variants."""
    paths: list[Sdf.Path] = []
    if layer.GetPrimAtPath(root):
        layer.Traverse(root, paths.append)
    specs = (layer.GetPropertyAtPath(path) for path in paths if path.IsPropertyPath())
    return [
        spec for spec in specs if isinstance(spec, Sdf.RelationshipSpec) or spec.HasInfo("connectionPaths")
    ]


def _has_external_target(spec: Sdf.PropertySpec) -> bool:
    targets = spec.targetPathList if isinstance(spec, Sdf.RelationshipSpec) else spec.connectionPathList
    return not all(target.HasPrefix(spec.path.GetPrefixes()[0]) for target in targets.GetAppliedItems())


def _find_difference(expected: Usd.Stage, actual: Usd.Stage, paths: Iterable[str | Sdf.Path]) -> str | None:
    """Return the first of the prim `paths` that composes differently on the two stages."""
    for path in paths:
        if _snapshot_prim(expected.GetPrimAtPath(path)) != _snapshot_prim(actual.GetPrimAtPath(path)):
            return str(path)
    return None


def _snapshot_prim(prim: Usd.Prim) -> list[Any]:
    if not prim:
        return []
    schemas = sorted(prim.GetPrimTypeInfo().GetAppliedAPISchemas())
    state = [prim.GetTypeName(), prim.IsActive(), prim.IsInstance(), schemas, sorted(get_selections(prim))]
    for usd_property in prim.GetAuthoredProperties():
        if isinstance(usd_property, Usd.Relationship):
            state.append((usd_property.GetName(), usd_property.GetTargets()))
        else:
            value = usd_property.Get(prim.GetStage().GetStartTimeCode())
            comparable_value = repr(value) if value != value else value  # NaN is unequal to itself
            state.append((usd_property.GetName(), comparable_value, usd_property.GetConnections()))
    return state


@dataclass(frozen=True)
class Alternative:
    """The asset with another variant selected in a set that may affect prims outside its own subtree."""

    source: StageSource
    set_name: str
    sites: frozenset[str]  # the paths of the prims whose selection differs

    def is_scoped(self, path: str) -> bool:
        """Return whether an edit of the prim at `path` is inactive under this selection."""
        return any(prefix.pathString in self.sites for prefix in Sdf.Path(path).GetPrefixes())

    def describe(self) -> str:
        """Name the variant set and its prim, for a message."""
        return f"the variant set {self.set_name} of {min(self.sites)}"


def iter_alternatives(source: StageSource) -> Iterator[Alternative]:
    """Yield the asset under each other variant of the sets that are inside a body or have none below.

    A body's mass may depend on such a set, but USD can scope an opinion only by sets on or above its prim.
    """
    stage = source.stage
    variant_prims = [prim for prim in stage.Traverse(Usd.TraverseInstanceProxies()) if prim.HasVariantSets()]
    sites_by_selection: dict[tuple[str, str], list[str]] = defaultdict(list)
    for prim in variant_prims:
        ancestors = map(stage.GetPrimAtPath, prim.GetPath().GetPrefixes()[:-1])
        descendants = Usd.PrimRange(prim, Usd.TraverseInstanceProxies())
        if any(map(_is_body, ancestors)) or not any(map(_is_body, descendants)):
            for set_name, selected in get_selections(prim):
                for variant in set(prim.GetVariantSet(set_name).GetVariantNames()) - {selected}:
                    sites_by_selection[set_name, variant].append(prim.GetPath().pathString)
    for selection, sites in sorted(sites_by_selection.items()):
        edits = dict.fromkeys(sites, SelectVariants((selection,)))
        yield Alternative(compose_preview(source, edits), selection[0], frozenset(sites))


def _is_body(prim: Usd.Prim) -> bool:
    return RIGID_BODY_API in prim.GetAppliedSchemas()


def compose_preview(source: StageSource, edits: Mapping[str, PrimEdit]) -> StageSource:
    """Return `source` with `edits` applied in a copy of its session layer. Nothing is written."""
    session, stage = Sdf.Layer.CreateAnonymous(), source.stage
    session.TransferContent(stage.GetSessionLayer() or session)
    author_edits(stage, session, edits)
    with suppress_usd_diagnostics():
        preview = Usd.Stage.Open(stage.GetRootLayer(), session, stage.GetPathResolverContext())
    return StageSource(source.name, preview, source.units)
