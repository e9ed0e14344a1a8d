"""Expand point instancers and joint instancers into ordinary store rows before parsing (B153 to B155)."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simwright import limits
from simwright.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    group_indices_by_key,
    take_or_default,
    to_object_array,
)
from simwright.contract.lookup import get_declarations_by_name
from simwright.contract.schema import REL
from simwright.contract.table import COLLISION_API, JOINT_SCHEMA, RIGID_BODY_API, ZERO_VECTOR
from simwright.diagnostics.bodies import INCONSISTENT_INSTANCER, JOINT_INSIDE_PROTOTYPE, PROTOTYPE_IS_NO_BODY
from simwright.diagnostics.notes import NoteCollection
from simwright.geometry import (
    IDENTITY_QUATERNION,
    Pose,
    compose_transforms,
    multiply_quaternions,
    normalize_vectors,
    rotate_vectors,
)
from simwright.model.context import ParseContext
from simwright.model.schema_reader import MAX_VALUE_MAGNITUDE, SchemaView
from simwright.model.tables import UNIT_SCALE
from simwright.store.store import Store
from simwright.store.subtree_index import SubtreeIndex

POINT_INSTANCER_SCHEMA = "PointInstancer"
JOINT_INSTANCER_SCHEMA = "PhysxPhysicsJointInstancer"


class _InstanceBatch(NamedTuple):
    """The new rows for one instancer's instances of one prototype."""

    template_rows: Ints  # for each new row, the row that it is copied from
    paths: list[str]
    root_offsets: Ints  # for each instance, the index of its root among the new rows
    local_transforms: Floats  # for each instance
    columns: dict[str, Array]  # for each instance, the values that override its prototype's


@dataclass
class _InstancerReader:
    """Reads one instancer's per-instance arrays."""

    context: ParseContext
    view: SchemaView
    prototype_rows: Ints  # for each instance
    is_valid: Bools  # for each instance; `read_array` clears it where a value is not finite

    def read_array(self, key: str, default: ArrayLike, is_required: bool = False) -> Array:
        """Return the attribute `key` if it has one entry per instance, or else `default` for each."""
        values, instance_count = self.view.get_ragged_values(key)[0], len(self.is_valid)
        value_count = 0 if values is None else len(values)
        if value_count != instance_count:
            problem = (
                f"has {value_count} entries for {instance_count} instances" if value_count else "is missing"
            )
            self.note_problem(bool(value_count) or is_required, key, f"{problem}, so it is ignored")
            return np.broadcast_to(default, (instance_count, *np.shape(default)))
        if values.dtype.kind != "f":
            return np.asarray(values)
        is_finite = (np.abs(values) < MAX_VALUE_MAGNITUDE).all(axis=1, keepdims=True)
        self.note_problem(not is_finite.all(), key, "holds unusable numbers, so those instances are left out")
        self.is_valid &= is_finite[:, 0]
        return np.where(is_finite, values, default)

    def read_rotations(self, key: str) -> Floats:
        return normalize_vectors(self.read_array(key, IDENTITY_QUATERNION), IDENTITY_QUATERNION)

    def note_problem(self, condition: bool, key: str, text: str) -> None:
        fields = {"attribute": self.view.get_attribute_name(key), "text": text}
        self.context.add_note(
            INCONSISTENT_INSTANCER, self.view.rows, condition, "{attribute} {text}.", **fields
        )


def expand_instancers(store: Store, notes: NoteCollection) -> ParseContext:
    """Return a context whose store has rows for every instance, and in which no prototype is simulated."""
    all_rows = np.arange(len(store))
    context = ParseContext(store, notes, np.ones(len(store), bool), all_rows)
    rows = store.list_rows_by_path(store.is_type(POINT_INSTANCER_SCHEMA, JOINT_INSTANCER_SCHEMA))
    if not len(rows):
        return context

    context.notes = NoteCollection()  # discard validation notes: the expanded store's reader repeats them
    views = [context.get_view(schema, rows[i : i + 1]) for i, schema in enumerate(store.get_type_names(rows))]
    context.notes = notes
    targets = to_object_array(view.get_ragged_values("prototypes")[0] or () for view in views)
    context.note_missing_targets(rows, "prototypes", targets)
    prototype_lists = [store.find_rows(paths) for paths in targets]
    prototype_by_row = store.find_self_or_ancestor(store.create_row_mask(np.concatenate(prototype_lists)))
    is_simulated, member_rows = prototype_by_row < 0, store.list_rows_by_path(prototype_by_row >= 0)
    _note_prototypes(context, prototype_by_row)

    batches: list[_InstanceBatch] = []
    members, instance_count, prim_count = SubtreeIndex(store.path[member_rows]), 0, len(store)
    for row, view, prototype_rows in zip(rows, views, prototype_lists, strict=True):
        path = store.path[row]
        if not (reader := _create_reader(context, view, prototype_rows, is_simulated[row])):
            continue
        instance_count += len(reader.is_valid)
        limits.MAX_POINT_INSTANCES.validate_count(instance_count, path)
        is_point_instancer = view.schema.name == POINT_INSTANCER_SCHEMA
        transforms, columns = (_read_point_instances if is_point_instancer else _read_joint_instances)(reader)
        valid_instances = np.flatnonzero(reader.is_valid)
        for prototype, indices in group_indices_by_key(reader.prototype_rows[valid_instances]):
            instances, prototype_path = valid_instances[indices], store.path[prototype]
            subtree_rows = member_rows[members.find_in_subtrees([prototype_path])]
            prim_count += len(instances) * len(subtree_rows)
            limits.MAX_PRIMS.validate_count(prim_count, path)
            suffixes = [member.removeprefix(prototype_path) for member in store.path[subtree_rows]]
            batch = _InstanceBatch(
                template_rows=np.tile(subtree_rows, len(instances)),
                paths=[f"{path}[{index}]{suffix}" for index in instances.tolist() for suffix in suffixes],
                root_offsets=np.arange(len(instances)) * len(subtree_rows),
                local_transforms=transforms[instances],
                columns={name: values[instances] for name, values in columns.items()},
            )
            batches.append(batch)

    # A point instance can be jointed only by a joint instancer, whose prototype is the joint itself.
    template_rows = np.concatenate([all_rows, *(batch.template_rows for batch in batches)])
    is_nested_joint = context.has_schema(JOINT_SCHEMA) & (prototype_by_row != all_rows)
    is_simulated = np.concatenate([is_simulated, ~is_nested_joint[template_rows[len(store) :]]])
    return ParseContext(_append_instances(store, batches), notes, is_simulated, template_rows)


def _note_prototypes(context: ParseContext, prototype_by_row: Ints) -> None:
    is_body = context.has_schema(RIGID_BODY_API)
    rows = np.unique(
        prototype_by_row[(is_body | context.has_schema(COLLISION_API)) & (prototype_by_row >= 0)]
    )
    message = "This prototype is not a rigid body, so its instances neither move nor collide."
    context.add_note(PROTOTYPE_IS_NO_BODY, rows, ~is_body[rows], message)
    rows = np.flatnonzero(
        context.has_schema(JOINT_SCHEMA) & take_or_default(is_body, prototype_by_row, False)
    )
    message = "A joint inside a point instancer's prototype is not made."
    context.add_note(JOINT_INSIDE_PROTOTYPE, rows, True, message)


def _create_reader(
    context: ParseContext, view: SchemaView, prototype_rows: Ints, is_simulated: bool
) -> _InstancerReader | None:
    """Return a reader for the instancer in `view`, or None if it creates no body or joint."""
    schema = RIGID_BODY_API if view.schema.name == POINT_INSTANCER_SCHEMA else JOINT_SCHEMA
    has_schema = take_or_default(context.has_schema(schema), prototype_rows, False)
    message = "An instancer inside a prototype makes no bodies or joints."
    context.add_note(PROTOTYPE_IS_NO_BODY, view.rows, has_schema.any() and not is_simulated, message)
    if not has_schema.any() or not is_simulated:
        return None
    authored_indices = view.get_ragged_values("protoIndices")[0]
    indices = np.zeros(0, np.int64) if authored_indices is None else authored_indices
    is_in_range = (indices >= 0) & (indices < len(prototype_rows))
    is_valid = take_or_default(has_schema, np.where(is_in_range, indices, -1), False)
    rows = take_or_default(prototype_rows, np.where(is_valid, indices, -1), prototype_rows[has_schema][0])
    reader = _InstancerReader(context, view, rows, is_valid)
    reader.note_problem(authored_indices is None, "protoIndices", "is missing, so it makes no instances")
    text = "names unlisted prototypes, so those instances are left out"
    reader.note_problem(not is_in_range.all(), "protoIndices", text)
    return reader if len(indices) else None


def _read_point_instances(reader: _InstancerReader) -> tuple[Floats, dict[str, Array]]:
    """Return each instance's matrix relative to its instancer, and its overriding columns."""
    context, view = reader.context, reader.view
    float_orientations = view.get_ragged_values("orientationsf")[0]
    has_float_orientations = float_orientations is not None and len(float_orientations)
    rotations = reader.read_rotations("orientationsf" if has_float_orientations else "orientations")
    positions = reader.read_array("positions", ZERO_VECTOR, is_required=True)
    transforms = compose_transforms(positions, rotations, reader.read_array("scales", UNIT_SCALE))

    ids, inactive_ids = reader.read_array("ids", -1), view.get_ragged_values("inactiveIds")[0]
    if inactive_ids is not None:
        has_ids = ids.strides[0] != 0  # the default is a broadcast value
        reader.is_valid &= ~np.isin(ids if has_ids else np.arange(len(ids)), inactive_ids)
    columns: dict[str, Array] = {}
    for key, name in (("velocities", "physics:velocity"), ("angularVelocities", "physics:angularVelocity")):
        if view.is_authored(key)[0] and context.valid_transform_mask[view.rows[0]]:
            orientation = context.decompose_world_transforms(view.rows).orientation
            columns[name] = rotate_vectors(orientation, reader.read_array(key, ZERO_VECTOR)).astype(
                np.float32
            )
    if columns:  # the velocities are now in world axes, even if the prototype's are local
        columns["customData:physics:localSpaceVelocities"] = np.zeros(len(ids), bool)
    with np.errstate(all="ignore"):
        return context.store.local[reader.prototype_rows] @ transforms, columns


def _read_joint_instances(reader: _InstancerReader) -> tuple[Floats, dict[str, Array]]:
    """Return the same as `_read_point_instances`, for a joint instancer."""
    context, instance_count = reader.context, len(reader.is_valid)
    prototypes = context.get_view(JOINT_SCHEMA, reader.prototype_rows)
    columns: dict[str, Array] = {"physics:excludeFromArticulation": np.ones(instance_count, bool)}
    for side in "01":
        targets = reader.view.get_ragged_values(f"body{side}s")[0] or ()
        targets = targets if len(targets) == instance_count else targets[:1] * instance_count
        target_rows = context.store.find_rows(targets)
        instancer_mask = take_or_default(
            context.has_schema(POINT_INSTANCER_SCHEMA), target_rows, False
        ).tolist()
        indices = reader.read_array(f"body{side}Indices", -1, is_required=any(instancer_mask)).tolist()
        body_targets: list[tuple[str, ...]] = [
            (f"{path}[{index}]" if is_instancer else path,)
            for path, is_instancer, index in zip(targets, instancer_mask, indices, strict=False)
        ]
        columns[f"physics:body{side}"] = to_object_array(body_targets or [()] * instance_count)
        rotations = reader.read_rotations(f"localRot{side}s")
        frames = Pose(reader.read_array(f"localPos{side}s", ZERO_VECTOR), rotations)
        position, rotation = (prototypes.get_raw_values(f"local{key}{side}") for key in ("Pos", "Rot"))
        columns[f"physics:localPos{side}"] = frames.transform_points(position)
        columns[f"physics:localRot{side}"] = multiply_quaternions(rotations, rotation)
    return context.store.local[reader.prototype_rows], columns


def _append_instances(store: Store, batches: list[_InstanceBatch]) -> Store:
    """Return a copy of `store` with the rows of `batches` appended."""
    if not batches:
        return store
    template_rows = np.concatenate([batch.template_rows for batch in batches])
    source_rows = np.concatenate([np.arange(len(store)), template_rows])
    new_rows = np.arange(len(store), len(source_rows))
    expanded = replace(
        store,
        path=np.concatenate([store.path, *(to_object_array(batch.paths) for batch in batches)]),
        columns=dict(store.columns),
        signature=store.signature[source_rows],
        local=store.local[source_rows],
        resets=store.resets[source_rows],
    )
    for name, cells in store.columns.items():
        is_authored, values = cells.get_values(template_rows)
        declarations = get_declarations_by_name().get(name)
        is_relationship = declarations and declarations[0].column.type is REL
        if is_relationship and not name.startswith("material:"):  # instances share their materials
            template_paths, new_paths = (
                store.path[template_rows[is_authored]],
                expanded.path[new_rows[is_authored]],
            )
            values = to_object_array(map(_remap_targets, values, template_paths, new_paths, strict=True))
        expanded.write_column(name, new_rows[is_authored], values)

    first_row, overrides = len(store), defaultdict(list)
    for batch in batches:
        root_rows = first_row + batch.root_offsets
        expanded.local[root_rows], expanded.resets[root_rows] = batch.local_transforms, False
        for name, values in batch.columns.items():
            overrides[name].append((root_rows, values))
        first_row += len(batch.template_rows)
    for name, parts in overrides.items():
        expanded.write_column(name, *map(np.concatenate, zip(*parts, strict=True)))
    return expanded


def _remap_targets(targets: tuple[str, ...], template_path: str, new_path: str) -> tuple[str, ...]:
    """Map those `targets` that are inside the prototype of `template_path` to the instance of `new_path`."""
    instance, _, suffix = new_path.partition("]")
    prototype = template_path.removesuffix(suffix)
    return tuple(
        f"{instance}]{target.removeprefix(prototype)}" if f"{target}/".startswith(f"{prototype}/") else target
        for target in targets
    )
