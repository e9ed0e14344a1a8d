"""Joints stacked between one pair of bodies, which MuJoCo reads as serial axes, rewritten as a chain.

The parser applies the rewrite to a copy of the store, and `check --fix` writes the same one as a layer.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Ints, to_object_array
from simwright.contract.actuation import MJC_JOINT_API
from simwright.contract.lookup import get_declarations_by_name
from simwright.contract.table import ARTICULATION_ROOT_API, JOINT_SCHEMA, MASS_API, RIGID_BODY_API, SCHEMAS
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.robots import STACKED_JOINTS
from simwright.formatting import format_name_list
from simwright.geometry import IDENTITY_QUATERNION
from simwright.model.joint_order import sort_by_traversal
from simwright.model.joints import MOVABLE_JOINT_SCHEMAS
from simwright.store.store import PrimSignature, Store

FRAME_MASS_KILOGRAMS = 1e-5  # of a body that stands for a massless frame
FRAME_INERTIA_KILOGRAM_SQUARE_METERS = 1e-9
_MOBILITY_ATTRIBUTE = "newton:jointsAddMobility"
_FILTERED_PAIRS = "physics:filteredPairs"


class PrimChange(NamedTuple):
    """Opinions on one prim, in stage units. A relationship's value is a tuple of paths."""

    path: str
    values: dict[str, Any]
    schemas: tuple[str, ...] = ()
    new_type: str = ""  # set if the prim is new


class JointStack(NamedTuple):
    """The joints between one pair of bodies, parent first, and the changes that make them a chain."""

    joint_paths: list[str]
    changes: list[PrimChange]


def get_frame_mass_values(store: Store) -> dict[str, Any]:
    """Return the PhysicsMassAPI values, in stage units, of a body that stands for a massless frame."""
    kilograms, meters = store.units.kilograms_per_unit, store.units.meters_per_unit
    return {
        "physics:mass": FRAME_MASS_KILOGRAMS / kilograms,
        "physics:diagonalInertia": (FRAME_INERTIA_KILOGRAM_SQUARE_METERS / (kilograms * meters**2),) * 3,
        "physics:principalAxes": IDENTITY_QUATERNION,
    }


def find_joint_stacks(store: Store) -> list[JointStack]:
    """Return the stacks of joints that have MjcJointAPI, or are below `newton:jointsAddMobility`."""
    adds_mobility = store.has_schema(MJC_JOINT_API)
    if _MOBILITY_ATTRIBUTE in store.columns:
        rows, flags = store.columns[_MOBILITY_ATTRIBUTE]
        adds_mobility = adds_mobility | (store.find_self_or_ancestor(store.create_row_mask(rows[flags])) >= 0)
    elif not adds_mobility.any():
        return []
    rows = np.flatnonzero(store.is_type(*MOVABLE_JOINT_SCHEMAS))
    is_enabled, is_excluded, parents, children = (
        _read_joint_values(store, key, rows)
        for key in ("jointEnabled", "excludeFromArticulation", "body0", "body1")
    )
    rows_by_pair: dict[tuple[tuple[str, ...], str], list[int]] = defaultdict(list)
    for index, row in enumerate(rows.tolist()):
        if is_enabled[index] and not is_excluded[index] and children[index]:
            rows_by_pair[(parents[index] or ())[:1], children[index][0]].append(row)
    is_body, stacks = store.has_schema(RIGID_BODY_API), []
    candidates = {
        pair: rows for pair, rows in rows_by_pair.items() if len(rows) > 1 and pair[1] in store.index
    }
    if not candidates:
        return []
    body_rows = store.find_self_or_ancestor(is_body)
    has_root = store.find_self_or_ancestor(store.has_schema(ARTICULATION_ROOT_API)) >= 0
    for (parent_paths, child_path), joint_rows in candidates.items():
        child = store.index[child_path]
        if is_body[child] and adds_mobility[[child, *joint_rows]].any():
            parent = body_rows[store.index[parent_paths[0]]] if {*parent_paths} & store.index.keys() else -1
            ordered_rows = np.array(sort_by_traversal(store, joint_rows))
            needs_root = not has_root[[child, *joint_rows]].any()
            stacks += [_plan_chain(store, ordered_rows, parent, child, needs_root)] if parent != child else []
    return stacks


def _read_joint_values(store: Store, key: str, rows: Ints) -> list[Any]:
    """Return the PhysicsJoint attribute `key` of `rows` as authored, or else its fallback."""
    column = SCHEMAS[JOINT_SCHEMA].columns_by_key[key]
    is_authored, values = store.read_column(column.name, rows)
    authored = iter(values.tolist())
    return [next(authored) if flag else column.fallback for flag in is_authored.tolist()]


def _plan_chain(store: Store, rows: Ints, parent: int, child: int, needs_root: bool) -> JointStack:
    """Each new link is a child prim of the child body, so it has that body's frame and scale."""
    child_path, joint_paths = store.path[child], store.path[rows].tolist()
    positions, rotations = (_read_joint_values(store, key, rows) for key in ("localPos1", "localRot1"))
    changes: list[PrimChange] = []

    def create_path(joint_path: str, suffix: str) -> str:
        path = f"{child_path}/{joint_path.rpartition('/')[2]}_{suffix}"
        while path in store.index or any(change.path == path for change in changes):
            path += "_"
        return path

    def add_link(joint_path: str, suffix: str) -> str:
        path = create_path(joint_path, suffix)
        changes.append(PrimChange(path, get_frame_mass_values(store), (RIGID_BODY_API, MASS_API), "Xform"))
        return path

    previous_link = ""
    if parent < 0:  # PhysX welds an articulation's first joint, so the chain starts from a fixed link
        previous_link = add_link(joint_paths[0], "base")
        keys = "body0", "localPos0", "localRot0", "localPos1", "localRot1"
        values = {f"physics:{key}": _read_joint_values(store, key, rows[:1])[0] or () for key in keys}
        values["physics:body1"], schemas = (previous_link,), (ARTICULATION_ROOT_API,) * needs_root
        changes.append(PrimChange(create_path(joint_paths[0], "mount"), values, schemas, "PhysicsFixedJoint"))
    else:  # the two bodies no longer share a joint, which disabled their collision
        filtered_paths = store.read_column(_FILTERED_PAIRS, np.array([child]))[1].tolist() or [()]
        values = {_FILTERED_PAIRS: (*filtered_paths[0], store.path[parent])}
        changes.append(PrimChange(child_path, values, ("PhysicsFilteredPairsAPI",)))
    for path, position, rotation in zip(joint_paths, positions, rotations, strict=True):
        link = child_path if path == joint_paths[-1] else add_link(path, "link")
        values = {"physics:body1": (link,)}
        if previous_link:
            values["physics:body0"] = (previous_link,)
            values |= {"physics:localPos0": position, "physics:localRot0": rotation}
        changes.append(PrimChange(path, values))
        previous_link = link
    return JointStack(joint_paths, changes)


def split_joint_stacks(store: Store, notes: NoteCollection) -> Store:
    """Return `store`, or a copy in which each stack is a chain. New prims follow the existing rows."""
    stacks = find_joint_stacks(store)
    if not stacks:
        return store
    message = (
        "{count} joints ({names}) connect the same two bodies. MuJoCo and simwright chain their axes; in "
        "PhysX they lock each other."
    )
    names = [format_name_list([path.rpartition("/")[2] for path in stack.joint_paths]) for stack in stacks]
    counts = np.array([len(stack.joint_paths) for stack in stacks])
    paths = [stack.joint_paths[0] for stack in stacks]
    notes.add(STACKED_JOINTS, paths, message, count=counts, names=to_object_array(names))

    store, changes = store.copy(), [change for stack in stacks for change in stack.changes]
    store.add_prims((change.path for change in changes if change.new_type), PrimSignature())
    values_by_name: dict[str, dict[int, Any]] = defaultdict(dict)
    for path, values, schemas, new_type in changes:
        row = store.index[path]
        signature = store.signatures[store.signature[row]]
        signature = signature._replace(
            type=new_type or signature.type,
            xformable=signature.xformable or new_type == "Xform",
            schemas=tuple(dict.fromkeys((*signature.schemas, *schemas))),
            properties=tuple(sorted({*signature.properties, *values})),
        )
        store.set_signature(np.array([row]), signature)
        for name, value in values.items():
            values_by_name[name][row] = value
    for name, value_by_row in values_by_name.items():
        value_type, cells = get_declarations_by_name()[name][0].column.type, list(value_by_row.values())
        column = to_object_array(cells) if value_type.ragged else np.array(cells, value_type.dtype)
        store.write_column(name, np.array(list(value_by_row)), column)
    return store
