"""Population: reading a USD stage into a Store, as the contract defines it.

The number of calls into USD dominates the cost. So only authored attributes are read, one column at a time,
and a prototype's prim is read once for all its instance proxies.
"""

import gc
import string
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import compress, repeat
from operator import eq
from typing import Any, NamedTuple

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from simwright import limits
from simwright.arrays import Array, Bools, Ints, Objects, to_object_array
from simwright.contract import lookup
from simwright.contract.schema import INT, REL, ValueType
from simwright.contract.table import COLLISION_API, RIGID_BODY_API
from simwright.diagnostics.stage import TIME_SAMPLES_IGNORED, WRONG_TYPE
from simwright.readers import values
from simwright.readers.layers import suppress_usd_diagnostics
from simwright.readers.stage_notes import record_stage_notes
from simwright.readers.stage_source import StageSource
from simwright.readers.traversal import StagePrims, traverse_stage
from simwright.readers.variants import note_unselected_variants
from simwright.store.store import PrimSignature, SparseColumn, Store
from simwright.store.subtree_index import SubtreeIndex

_STRENGTH_COLUMNS = {
    "material:binding": "material:binding:stronger",
    "material:binding:physics": "material:binding:physicsStronger",
}
_GEOMETRY_RELS = ("collection:collisionmeshes:includes", "physxSplinesSurfaceVelocity:surfaceVelocityCurve")
_LOCAL_VELOCITIES_KEY = "physics:localSpaceVelocities"
_VELOCITY_NAMES = frozenset({"physics:velocity", "physics:angularVelocity"})
_CHUNK_PRIM_COUNT = 512
_get_path_string = Sdf.Path.pathString.fget
_PROTOTYPE_PREFIX = "/__Prototype_"
_REL_TYPE = "a relationship"


class _ColumnProperty(NamedTuple):
    """An authored property that becomes a column."""

    is_geometry: bool  # it is read only on prims that a collider uses
    name: str
    type: ValueType
    needs_value: bool  # a declaration without a value, which resolves to the fallback, is ignored


@cache
def _create_column_property(name: str, declaration: lookup.ColumnDeclaration) -> _ColumnProperty:
    column, is_geometry = declaration.column, declaration.schema.name in (*lookup.GPRIM_TYPES, "GeomSubset")
    # Elsewhere USD's fallback means the same as no value, whatever the plugins.
    is_from_plugin = declaration.schema.name.startswith(("Physx", "Newton", "Mjc", "PhysicsJointState"))
    needs_value = is_from_plugin or (column.physx_default is not None and not is_geometry)
    return _ColumnProperty(is_geometry, name, column.type, needs_value)


def populate_store(source: StageSource) -> Store:
    """Return a store with a row for every prim of `source`, and the contract's attributes as columns."""
    with suppress_usd_diagnostics(), _pause_garbage_collector():
        return _StorePopulator(source, traverse_stage(source.stage, source.name)).read_stage()


@contextmanager
def _pause_garbage_collector() -> Iterator[None]:
    """Disable `gc`, which would double the load time: reading allocates many objects, but no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _StorePopulator:
    """Reads prims, indexed as in `StagePrims.prims`, and writes their values to the rows that they back."""

    def __init__(self, source: StageSource, stage_prims: StagePrims) -> None:
        self.source, self.stage_prims, self.prims = source, stage_prims, stage_prims.prims
        signatures = stage_prims.signatures
        row_signatures = stage_prims.signature_index[stage_prims.backing_index]
        self.store = Store(source.units, stage_prims.path, row_signatures, signatures, resolved=True)
        self.store.parent = stage_prims.parent
        # Reading at the default time is faster.
        self.time = source.start_time_code if source.has_time_samples else Usd.TimeCode.Default()

    def read_stage(self) -> Store:
        store = self.store
        limits.MAX_NESTING_LEVELS.validate_count(len(store.rows_by_depth), self.source.name)
        record_stage_notes(self.source, store.notes)
        note_unselected_variants(store, self.stage_prims)
        self.read_transforms()
        signature_masks = self.find_authored_properties()
        for column in sorted(signature_masks, key=lambda column: column.is_geometry):
            prim_mask = signature_masks[column][self.stage_prims.signature_index]
            if column.is_geometry or column.name == "material:binding":
                prim_mask &= self.geometry_mask if column.is_geometry else self.binding_mask
            prim_indices = np.flatnonzero(prim_mask)
            if column.type is REL:
                self.read_relationship(column.name, prim_indices)
            else:
                self.read_attribute(column, prim_indices)
        self.read_metadata()
        self.resolve_collection_bindings()
        return store

    def find_authored_properties(self) -> dict[_ColumnProperty, Bools]:
        """Return the properties to read, each with a mask of the signatures that author it."""
        signatures = self.store.signatures
        signature_masks: dict[_ColumnProperty, Bools] = defaultdict(lambda: np.zeros(len(signatures), bool))
        for index, signature in enumerate(signatures):
            declarations = lookup.get_prim_declarations(signature.type, signature.schemas)
            for name in signature.properties:
                # An attribute without its API schema is read too, so that the parser can report it.
                if declaration := declarations.get(name) or (
                    ":" in name and lookup.get_declarations_by_name().get(name, [None])[0]
                ):
                    signature_masks[_create_column_property(name, declaration)][index] = True
        return signature_masks

    @cached_property
    def collider_row_mask(self) -> Bools:
        """For each row, whether it or an ancestor has PhysicsCollisionAPI."""
        return self.store.find_self_or_ancestor(self.store.has_schema(COLLISION_API)) >= 0

    @cached_property
    def geometry_mask(self) -> Bools:
        """For each prim, whether physics uses its geometry. Visual-only geometry is never read (B5)."""
        store = self.store
        row_mask = self.collider_row_mask.copy()
        for name in store.columns.keys() & _GEOMETRY_RELS:
            rows = store.list_rows_by_path(store.is_type("Mesh", "BasisCurves"))
            targets = {path.partition(".")[0] for paths in store.columns[name].values for path in paths}
            row_mask[rows[SubtreeIndex(store.path[rows]).find_in_subtrees(targets)]] = True
        return self.to_prim_mask(row_mask)

    @cached_property
    def binding_mask(self) -> Bools:
        """For each prim, whether its all-purpose material binding can apply to a shape (B89, B90)."""
        store = self.store
        row_mask = self.collider_row_mask | store.is_type("PhysicsScene")
        for rows in store.rows_by_depth[:0:-1]:
            row_mask[store.parent[rows[row_mask[rows]]]] = True
        return self.to_prim_mask(row_mask)

    def to_prim_mask(self, row_mask: Bools) -> Bools:
        """Return a mask of the prims that back any row in `row_mask`."""
        return np.bincount(self.stage_prims.backing_index[row_mask], minlength=len(self.prims)) > 0

    def find_prims(self, predicate: Callable[[PrimSignature], object]) -> Ints:
        """Return the indices of the prims whose signature satisfies `predicate`."""
        signature_mask = np.array([bool(predicate(signature)) for signature in self.store.signatures], bool)
        return np.flatnonzero(signature_mask[self.stage_prims.signature_index])

    def broadcast_to_rows(self, prim_indices: Ints, prim_values: Array) -> SparseColumn:
        """Return a column with each of `prim_values` on all the rows that its prim backs."""
        value_indices = np.full(len(self.prims), -1)
        value_indices[prim_indices] = np.arange(len(prim_indices))
        value_indices = value_indices[self.stage_prims.backing_index]
        rows = np.flatnonzero(value_indices >= 0)
        return SparseColumn(rows, prim_values[value_indices[rows]])

    def iter_chunks(self, prim_indices: Ints) -> Iterator[tuple[Ints, list[Usd.Prim]]]:
        """Yield chunks of indices and their prims, to bound the memory of USD's value objects."""
        for start in range(0, len(prim_indices), _CHUNK_PRIM_COUNT):
            chunk = prim_indices[start : start + _CHUNK_PRIM_COUNT]
            yield chunk, self.prims[chunk].tolist()

    def read_transforms(self) -> None:
        local_matrices = np.tile(np.eye(4), (len(self.prims), 1, 1))
        reset_mask = np.zeros(len(self.prims), bool)
        # An xformOp of the wrong type gives a matrix that is not finite, which the parser reports.
        fallback = Gf.Matrix4d(np.nan), False
        for chunk, prims in self.iter_chunks(self.find_prims(_has_xform_ops)):
            xform_cache = UsdGeom.XformCache(self.source.start_time_code)
            transforms = values.map_with_fallback(xform_cache.GetLocalTransformation, prims, fallback)
            matrices, reset_mask[chunk] = zip(*transforms, strict=True)
            local_matrices[chunk] = values.to_matrix_array(matrices)
        self.store.local = local_matrices.take(self.stage_prims.backing_index, axis=0)
        self.store.resets = reset_mask[self.stage_prims.backing_index]

    def read_attribute(self, column: _ColumnProperty, prim_indices: Ints) -> None:
        reader, parts = values.ColumnReader(column.type), []
        for chunk, prims in self.iter_chunks(prim_indices):
            prim_values = self.read_chunk_values(column, reader, chunk, prims)
            for python_type, group_indices, group_values in _group_by_python_type(chunk, prim_values):
                if reader.is_accepted_type(python_type):
                    parts.append((group_indices, reader.convert_values(group_values)))
                elif group_values[0] is not None:
                    self.note_wrong_type(column.name, column.type.usd_name, group_indices)
        if parts:
            valid_indices, valid_values = map(np.concatenate, zip(*parts, strict=True))
            self.store.write_column(column.name, *self.broadcast_to_rows(valid_indices, valid_values))

    def read_chunk_values(
        self, column: _ColumnProperty, reader: values.ColumnReader, chunk: Ints, prims: list[Usd.Prim]
    ) -> list[Any]:
        """Return the value of `column` on each prim at the start time, unconverted, or None."""
        attributes = list(map(Usd.Prim.GetAttribute, prims, repeat(column.name)))
        prim_values = reader.read_values(attributes, self.time)
        candidates = self.iter_fallback_matches(column.name, chunk, prim_values)
        has_value = Usd.Attribute.HasAuthoredValue
        if unauthored := [i for i in candidates if not has_value(attributes[i])]:
            mistyped = [i for i in unauthored if _get_declared_type(prims[i], column.name) == _REL_TYPE]
            self.note_wrong_type(column.name, column.type.usd_name, chunk[mistyped])
            for i in unauthored if column.needs_value else mistyped:
                prim_values[i] = None
        if column.type is INT:  # only a float with an integral value is accepted
            prim_values = [str(value) if _is_fractional(value) else value for value in prim_values]
        varying_flags = map(Usd.Attribute.ValueMightBeTimeVarying, attributes)
        if self.source.has_time_samples and len(varying_indices := chunk[np.fromiter(varying_flags, bool)]):
            paths = self.store.path[self.broadcast_to_rows(varying_indices, varying_indices).rows]
            message = "{attribute} has time samples, but only its value at the start is used."
            self.store.notes.add(TIME_SAMPLES_IGNORED, paths, message, attribute=column.name)
        return prim_values

    @cached_property
    def definitions(self) -> list[Usd.PrimDefinition]:
        """The prim definition of each signature."""
        prim_indices = np.unique(self.stage_prims.signature_index, return_index=True)[1]
        return list(map(Usd.Prim.GetPrimDefinition, self.prims[prim_indices]))

    def iter_fallback_matches(self, name: str, chunk: Ints, prim_values: list[Any]) -> Iterator[int]:
        """Yield the indices of the values that are None or the fallback: only those need HasAuthoredValue."""
        signatures = self.stage_prims.signature_index[chunk].tolist()
        fallbacks = {i: self.definitions[i].GetAttributeFallbackValue(name) for i in set(signatures)}
        if all(value is None for value in fallbacks.values()):
            return (i for i, value in enumerate(prim_values) if value is None)
        equal_flags = map(eq, prim_values, map(fallbacks.__getitem__, signatures), strict=True)
        return (i for i, is_equal in enumerate(equal_flags) if is_equal or prim_values[i] is None)

    def note_wrong_type(self, name: str, expected: str, prim_indices: Ints) -> None:
        if not len(prim_indices):
            return
        prim_types = to_object_array(_get_declared_type(prim, name) for prim in self.prims[prim_indices])
        rows, authored = self.broadcast_to_rows(prim_indices, prim_types)
        message = "{attribute} is declared as {authored} where {expected} is needed, so it is ignored."
        paths = self.store.path[rows]
        self.store.notes.add(WRONG_TYPE, paths, message, attribute=name, authored=authored, expected=expected)

    def read_relationship(self, name: str, prim_indices: Ints) -> None:
        prims = self.prims[prim_indices].tolist()
        relationships = list(map(Usd.Prim.GetRelationship, prims, repeat(name)))
        targets = values.map_with_fallback(Usd.Relationship.GetTargets, relationships, ())
        target_paths = to_object_array([tuple(map(_get_path_string, paths)) for paths in targets])
        authored_mask = np.ones(len(prim_indices), bool)
        if empty_indices := [i for i, paths in enumerate(targets) if not paths]:
            mistyped = [i for i in empty_indices if _get_declared_type(prims[i], name) != _REL_TYPE]
            self.note_wrong_type(name, _REL_TYPE, prim_indices[mistyped])
            authored_mask[mistyped] = False
            for i in empty_indices:
                authored_mask[i] = authored_mask[i] and relationships[i].HasAuthoredTargets()
        authored_indices = np.flatnonzero(authored_mask)
        rows, value_indices = self.broadcast_to_rows(prim_indices[authored_indices], authored_indices)
        self.store.write_column(name, rows, self.remap_prototype_targets(rows, target_paths, value_indices))
        if name in _STRENGTH_COLUMNS:
            strengths = map(Usd.Relationship.GetMetadata, relationships, repeat("bindMaterialAs"))
            is_stronger = (to_object_array(strengths) == "strongerThanDescendants")[value_indices]
            self.store.write_column(_STRENGTH_COLUMNS[name], rows[is_stronger], is_stronger[is_stronger])

    @cached_property
    def instance_roots(self) -> Ints:
        """For each row, the root of the innermost instance that it is in, or -1."""
        return self.store.find_ancestor(self.store.match_signatures(lambda signature: signature.instance))

    def remap_prototype_targets(self, rows: Ints, target_paths: Objects, value_indices: Ints) -> Objects:
        """Return each row's targets, with those in its prototype mapped into its own instance (B152)."""
        row_targets, root_rows = target_paths[value_indices], self.instance_roots[rows]
        proxy_mask = root_rows >= 0
        proxy_indices = value_indices[proxy_mask].tolist()
        split_targets = {i: list(map(_split_prototype_path, target_paths[i])) for i in set(proxy_indices)}
        root_paths = self.store.path[root_rows[proxy_mask]].tolist()
        row_targets[proxy_mask] = to_object_array(
            tuple([root + path if is_in_prototype else path for is_in_prototype, path in split_targets[i]])
            for root, i in zip(root_paths, proxy_indices, strict=True)
        )
        return row_targets

    def read_metadata(self) -> None:
        if len(indices := self.find_prims(_has_initial_velocity)):
            flags = (prim.GetCustomDataByKey(_LOCAL_VELOCITIES_KEY) for prim in self.prims[indices])
            local_mask = np.fromiter(map(bool, flags), bool)
            column = self.broadcast_to_rows(indices[local_mask], local_mask[local_mask])
            self.store.write_column(f"customData:{_LOCAL_VELOCITIES_KEY}", *column)
        if len(indices := self.find_prims(lambda signature: signature.type == "PointInstancer")):
            list_ops = [prim.GetMetadata("inactiveIds") for prim in self.prims[indices]]
            ids = to_object_array(np.array(op.GetAppliedItems() if op else [], np.int64) for op in list_ops)
            self.store.write_column("metadata:inactiveIds", *self.broadcast_to_rows(indices, ids))

    def resolve_collection_bindings(self) -> None:
        """Resolve collection-based material bindings with UsdShade. The parser does direct ones (B89)."""
        store = self.store
        material_mask = store.has_schema("PhysicsMaterialAPI")
        if not material_mask.any():
            return
        binding_mask = store.match_signatures(
            lambda signature: any("material:binding:collection:" in name for name in signature.properties)
        )
        rows = np.flatnonzero((store.find_self_or_ancestor(binding_mask) >= 0) & self.collider_row_mask)
        if not len(rows):
            return

        from pxr import UsdShade

        prims = [self.source.stage.GetPrimAtPath(path) for path in store.path[rows]]
        bound_materials, _ = UsdShade.MaterialBindingAPI.ComputeBoundMaterials(prims, "physics")
        material_rows = store.find_rows(material.GetPath().pathString for material in bound_materials)
        physics_mask = (material_rows >= 0) & material_mask[material_rows]
        targets = to_object_array((path,) for path in store.path[material_rows[physics_mask]])
        store.write_column("material:binding:physics", rows[physics_mask], targets)


def _is_fractional(value: Any) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _has_xform_ops(signature: PrimSignature) -> bool:
    return signature.xformable and "xformOpOrder" in signature.properties


def _has_initial_velocity(signature: PrimSignature) -> bool:
    return RIGID_BODY_API in signature.schemas and not _VELOCITY_NAMES.isdisjoint(signature.properties)


def _group_by_python_type(indices: Ints, items: list[Any]) -> list[tuple[type, Ints, list[Any]]]:
    """Split `indices` and `items` by the Python type of the items."""
    item_types = dict.fromkeys(map(type, items))
    if len(item_types) == 1:
        return [(type(items[0]), indices, items)]
    masks = ((item_type, [type(item) is item_type for item in items]) for item_type in item_types)
    return [(item_type, indices[mask], list(compress(items, mask))) for item_type, mask in masks]


def _get_declared_type(prim: Usd.Prim, name: str) -> str:
    """Return the type name in the strongest spec of the property `name`, ignoring its schema."""
    spec = prim.GetProperty(name).GetPropertyStack()[0]
    return str(spec.typeName) if isinstance(spec, Sdf.AttributeSpec) else _REL_TYPE


def _split_prototype_path(target: str) -> tuple[bool, str]:
    """Return whether `target` is in a prototype, and the path without the prototype's root."""
    return target.startswith(_PROTOTYPE_PREFIX), target.removeprefix(_PROTOTYPE_PREFIX).lstrip(string.digits)
