"""Variant sets that have no selection, and so leave their prim empty."""

from collections.abc import Iterator

import numpy as np
from pxr import Sdf, Usd

from simwright.contract.lookup import GPRIM_TYPES
from simwright.diagnostics.stage import VARIANT_NOT_SELECTED
from simwright.readers.composition_arcs import list_variant_specs
from simwright.readers.traversal import StagePrims
from simwright.store.store import Store

_CONTAINER_TYPES = ("", "Xform", "Scope")
_ARC_KEYS = frozenset({"references", "payload", "inheritPaths", "specializes"})
_MAX_LISTED_VARIANTS = 8


def note_unselected_variants(store: Store, prims: StagePrims) -> None:
    """Record in `store` each of its `prims` that has no geometry because a variant set is not selected."""
    geometry_mask = store.match_signatures(
        lambda signature: signature.gprim or signature.type == "PointInstancer"
    )
    for rows in store.rows_by_depth[:0:-1]:
        geometry_mask[store.parent[rows[geometry_mask[rows]]]] = True
    empty_rows = np.flatnonzero(~geometry_mask & store.is_type(*_CONTAINER_TYPES))
    prim_indices = np.unique(prims.backing_index[empty_rows])
    variant_mask = np.fromiter(map(Usd.Prim.HasVariantSets, prims.prims[prim_indices]), bool)
    indices = prim_indices[variant_mask]
    messages = {index: list(_describe_unselected_sets(prims.prims[index])) for index in indices.tolist()}
    for row in empty_rows[np.isin(prims.backing_index[empty_rows], indices)]:
        for message in messages[prims.backing_index[row]]:
            store.notes.add(VARIANT_NOT_SELECTED, store.path[row], "{message}", message=message)


def _describe_unselected_sets(prim: Usd.Prim) -> Iterator[str]:
    for set_name in prim.GetVariantSets().GetNames():
        variant_set = prim.GetVariantSet(set_name)
        names, selection = variant_set.GetVariantNames(), variant_set.GetVariantSelection()
        if selection not in names and any(map(_has_content, _iter_variant_specs(prim, set_name))):
            problem = f"selects `{selection}`, which it does not have" if selection else "has no selection"
            ellipsis = ", …" if len(names) > _MAX_LISTED_VARIANTS else ""
            listed_names = ", ".join(names[:_MAX_LISTED_VARIANTS]) + ellipsis
            yield (
                f"The variant set `{set_name}` {problem}, so this prim has no geometry and none of the "
                f"variants ({listed_names}) is checked or simulated."
            )


def _iter_variant_specs(prim: Usd.Prim, set_name: str) -> Iterator[Sdf.PrimSpec]:
    for spec in prim.GetPrimStack():
        if set_name in spec.variantSets:
            yield from (variant.primSpec for variant in spec.variantSets[set_name].variantList)


def _has_content(variant_spec: Sdf.PrimSpec) -> bool:
    """Return whether a variant defines geometry or a physics prim, or has an arc that may add some."""
    pending = [variant_spec]
    for spec in pending:
        if spec.typeName in ("Material", "Shader") or spec.typeName.endswith("Light"):
            continue
        has_arc = not _ARC_KEYS.isdisjoint(spec.ListInfoKeys())
        if has_arc or spec.typeName in GPRIM_TYPES or spec.typeName.startswith("Phys"):
            return True
        pending += [*spec.nameChildren, *list_variant_specs(spec)]
    return False
