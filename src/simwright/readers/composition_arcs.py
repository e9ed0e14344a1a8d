"""Queries on composition arcs for the rules: metersPerUnit mismatches and undefined overs."""

from collections.abc import Iterator
from pathlib import Path

from pxr import Pcp, Sdf, Usd

from simwright.store.source import UnitMismatch

_FILE_ARC_TYPES = (Pcp.ArcTypeReference, Pcp.ArcTypePayload)


def iter_unit_mismatches(stage: Usd.Stage, meters_per_unit: float) -> Iterator[UnitMismatch]:
    """Yield each reference or payload to a layer whose metersPerUnit differs from the including layer's."""
    if all(
        _get_meters_per_unit(layer, meters_per_unit) == meters_per_unit for layer in stage.GetUsedLayers()
    ):
        return
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.HasAuthoredReferences() or prim.HasAuthoredPayloads():
            for node, outer_unit, inner_unit in _iter_unit_changes(
                prim.ComputeExpandedPrimIndex(), meters_per_unit
            ):
                name = Path(node.layerStack.identifier.rootLayer.identifier).name
                path = prim.GetPath().pathString
                yield UnitMismatch(path, name, inner_unit / outer_unit, inner_unit / meters_per_unit)


def _get_meters_per_unit(layer: Sdf.Layer, default: float) -> float:
    authored = layer.pseudoRoot.HasInfo("metersPerUnit") and layer.pseudoRoot.GetInfo("metersPerUnit")
    return float(authored) if authored > 0 else default


def _iter_unit_changes(
    index: Pcp.PrimIndex, meters_per_unit: float
) -> Iterator[tuple[Pcp.NodeRef, float, float]]:
    """Yield the direct arcs of `index` across which metersPerUnit changes, with the value on each side."""
    pending = [(index.rootNode, meters_per_unit)]
    for parent, outer_unit in pending:
        for node in parent.children:
            inner_unit = _get_meters_per_unit(node.layerStack.identifier.rootLayer, outer_unit)
            pending.append((node, inner_unit))
            if inner_unit != outer_unit and node.arcType in _FILE_ARC_TYPES and not node.IsDueToAncestor():
                yield node, outer_unit, inner_unit


def find_undefined_overs(stage: Usd.Stage) -> list[str]:
    """Return the paths of the topmost overs that have no defining spec and are no prim's source.

    Overs at or below a composition error are omitted, since the missing layer may define them.
    """
    predicate = Usd.PrimIsActive & Usd.PrimIsLoaded & ~Usd.PrimIsAbstract
    prims, over_paths = iter(stage.Traverse(predicate)), []
    error_paths = {error.rootSite.path.GetPrimPath() for error in stage.GetCompositionErrors()}
    for prim in prims:
        if not prim.IsDefined() or prim.GetPath() in error_paths:
            prims.PruneChildren()
            if prim.GetPath() not in error_paths:
                over_paths.append(prim.GetPath())
    source_paths = _collect_source_paths(stage) if over_paths else set()
    return [path.pathString for path in over_paths if path not in source_paths]


def _collect_source_paths(stage: Usd.Stage) -> set[Sdf.Path]:
    """Return every path that another prim composes or uses as a prototype, with its ancestors."""
    paths: set[Sdf.Path] = set()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.HasAuthoredReferences() or prim.HasAuthoredInherits() or prim.HasAuthoredSpecializes():
            paths.update(spec.path for spec in prim.GetPrimStack() if spec.path != prim.GetPath())
        if prim.GetTypeName() == "PointInstancer":
            paths.update(prim.GetRelationship("prototypes").GetTargets())
    return {prefix for path in paths for prefix in path.GetPrefixes()}


def list_variant_specs(spec: Sdf.PrimSpec) -> list[Sdf.PrimSpec]:
    """List the prim spec of each variant in each variant set of `spec`."""
    return [variant.primSpec for variant_set in spec.variantSets for variant in variant_set.variants]
