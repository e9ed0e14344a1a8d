"""Fixers that write, for PhysX, the equivalent of what only MuJoCo or Newton reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from simwright.arrays import take_or_default
from simwright.contract.actuation import MJC_ACTUATOR, MJC_JOINT_API
from simwright.contract.lookup import get_declarations_by_name
from simwright.contract.table import MASS_API
from simwright.diagnostics.notes import Note
from simwright.model.model import Model
from simwright.model.schema_reader import SchemaReader
from simwright.model.stacked_joints import find_joint_stacks, get_frame_mass_values
from simwright.model.tendons import distribute_tendon_drive
from simwright.pipeline import Pipeline
from simwright.readers.prim_edits import PrimEdit
from simwright.readers.stage_source import StageSource
from simwright.rules import prims
from simwright.rules.fixers.fix import Fix
from simwright.writers.contract_opinions import PrimDefinition, create_opinions
from simwright.writers.opinions import Opinions

_DRIVE_KEY_BY_COLUMN = {
    "stiffness": "stiffness",
    "damping": "damping",
    "max_effort": "maxForce",
    "target_position": "targetPosition",
    "target_velocity": "targetVelocity",
}
_REPLACEMENT_BY_DEPRECATED_NAME = {
    "mjc:armature": ("newton:armature", "armature"),
    "mjc:damping": ("newton:damping", "spring_damping"),
    "mjc:frictionloss": ("newton:friction", "dynamic_friction"),
}
_ARTICULATION_NAMES_PATTERN = (
    r"(Physics|Newton)ArticulationRootAPI|PhysxArticulationAPI|physxArticulation:.*"
    r"|newton:(selfCollisionEnabled|jointsAddMobility)"
)


def _to_authored_value(model: Model, axis: int, name: str, si_value: float) -> float:
    """Convert `si_value` to the unit of the attribute `name` on the joint of the row `axis`."""
    unit = get_declarations_by_name()[name][-1].column.get_unit(bool(model.axes.angular[axis]))
    return float(si_value / unit.compute_si_factor(model.store.units))


def _create_drive_opinions(model: Model, axis: int, columns: Mapping[str, float]) -> Opinions:
    """Return a PhysicsDriveAPI with the SI values `columns`. A default is authored only over a value."""
    instance, path = "angular" if model.axes.angular[axis] else "linear", model.axes.path[axis]
    authored_names = model.store.signatures[model.store.signature[model.store.index[path]]].properties
    values: dict[str, Any] = {f"drive:{instance}:physics:type": "force"}
    for column, key in _DRIVE_KEY_BY_COLUMN.items():
        name, default = f"drive:{instance}:physics:{key}", np.inf if column == "max_effort" else 0.0
        if (value := columns.get(column, default)) != default or name in authored_names:
            values[name] = _to_authored_value(model, axis, name, value)
    return create_opinions(path, values, f"PhysicsDriveAPI:{instance}")


def _list_actuated_axes(model: Model) -> list[int]:
    """Return the axes that have a drive, an actuator or a driven tendon, once for each of those."""
    tendon_axes = model.tendons.axes[model.tendons.driven]
    return [int(axis) for rows in (np.flatnonzero(model.axes.driven), *tendon_axes) for axis in rows]


def write_actuator_drives(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Authors a PhysicsDriveAPI with the actuator's gains, target and effort limit, in degrees. A tendon's
    actuator is divided among its joints, unless one of them has another drive. The actuator stays for MuJoCo.
    """
    model, axes = asset.model, asset.model.axes
    drive_counts = np.bincount(_list_actuated_axes(model), minlength=len(axes))
    for note in notes:
        if (axis := axes.index.get(note.path)) is not None:
            columns = {name: getattr(axes, name)[axis] for name in _DRIVE_KEY_BY_COLUMN}
            subject = "effort limit" if axes.direct_effort[axis] else "gains"
            edit = _create_drive_opinions(model, axis, columns)
            yield Fix(note, f"authored a drive with the actuator's {subject}", {note.path: edit})
            continue
        tendon = model.tendons.index[note.path]
        rows, drives = model.tendons.axes[tendon], distribute_tendon_drive(model, tendon)
        if (drive_counts[rows] == 1).all():
            edits: dict[str, PrimEdit] = {
                axes.path[axis]: _create_drive_opinions(
                    model, axis, {k: v[i] for k, v in drives.columns.items()}
                )
                for i, axis in enumerate(rows.tolist())
            }
            caveat = "" if drives.is_exact else ", which PhysX holds separately"
            yield Fix(note, f"divided the actuator among drives on its joints{caveat}", edits)


def write_spring_drives(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Authors a PhysicsDriveAPI with the spring's stiffness and rest position, in degrees, on a revolute or
    prismatic joint that nothing else drives.
    """
    model, axes = asset.model, asset.model.axes
    actuated_axes = set(_list_actuated_axes(model))
    for note in notes:
        axis = axes.index[note.path]
        if axis not in actuated_axes and model.joints.type[axes.joint[axis]] in ("revolute", "prismatic"):
            columns = {
                "stiffness": axes.spring_stiffness[axis],
                "damping": axes.spring_damping[axis],
                "target_position": axes.spring_position[axis],
            }
            edit = _create_drive_opinions(model, axis, columns)
            yield Fix(note, "authored the spring as a drive", {note.path: edit})


def shift_limits_by_ref(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Sets `mjc:ref` to 0, and subtracts it from the limits, the spring's rest position, the actuators' bias
    and the keyframes, so that MuJoCo moves the joint as before. A joint is skipped if a tendon or
    `mjc:inheritRange` depends on its coordinate.
    """
    model, axes, store = asset.model, asset.model.axes, asset.model.store
    reader, tendon_axes = SchemaReader(store), {axis for rows in model.tendons.axes for axis in rows.tolist()}
    view = reader.get_view(MJC_ACTUATOR, np.flatnonzero(store.is_type(MJC_ACTUATOR)))
    gears, biases = view.get_ragged_values("gear"), view.get_ragged_values("biasPrm")
    actuators_by_target = defaultdict(list)
    for index, target in enumerate(view.get_first_targets("target").tolist()):
        actuators_by_target[target].append(index)
    notes = [
        note
        for note in notes
        if axes.index[note.path] not in tendon_axes
        and not view["inheritRange"][actuators_by_target[note.path]].any()
    ]
    offsets = np.zeros(len(axes))  # in the unit of MuJoCo's qpos
    rows = [axes.index[note.path] for note in notes]
    offsets[rows] = axes.reference[rows] / np.where(axes.angular[rows], 1, store.units.meters_per_unit)

    for note, axis in zip(notes, rows, strict=True):
        joint = reader.get_view(MJC_JOINT_API, store.find_rows([note.path]))
        values = {"mjc:ref": 0.0}
        if axes.spring_stiffness[axis]:
            values["mjc:springref"] = joint.get_raw_values("springref")[0] - joint.get_raw_values("ref")[0]
        for name, bound in (
            ("physics:lowerLimit", axes.lower[axis]),
            ("physics:upperLimit", axes.upper[axis]),
        ):
            values[name] = np.degrees(bound) if axes.angular[axis] else bound / store.units.meters_per_unit
        edits: dict[str, PrimEdit] = {note.path: create_opinions(note.path, values)}
        for index in actuators_by_target[note.path]:
            if biases[index] is not None and len(biases[index]) > 1 and biases[index][1]:
                gear = gears[index][0] if prims.get_array_length(gears[index]) else 1.0
                bias, path = biases[index].copy(), store.path[view.rows[index]]
                bias[0] += bias[1] * gear * offsets[axis]
                edits[path] = create_opinions(path, {"mjc:biasPrm": bias})
        for path in model.keyframes.path[(model.keyframes.axis == axis) & (model.keyframes.qpos_index >= 0)]:
            keyframe = model.keyframes.take_rows(
                (model.keyframes.path == path) & (model.keyframes.qpos_index >= 0)
            )
            qpos = store.read_column("mjc:qpos", store.find_rows([path]))[1][0].copy()
            qpos[keyframe.qpos_index] -= offsets[keyframe.axis]
            edits[path] = create_opinions(path, {"mjc:qpos": qpos})
        yield Fix(note, f"shifted the limits to {note.effective}, and set mjc:ref to 0", edits)


def write_newton_joint_values(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Authors the Newton attribute that replaces a deprecated MuJoCo one, on a joint of an articulation."""
    model, axes = asset.model, asset.model.axes
    for note in notes:
        axis = axes.index[note.path]
        if (
            note.attribute in _REPLACEMENT_BY_DEPRECATED_NAME
            and model.joints.articulation[axes.joint[axis]] >= 0
        ):
            name, column = _REPLACEMENT_BY_DEPRECATED_NAME[note.attribute]
            values = {name: _to_authored_value(model, axis, name, getattr(axes, column)[axis])}
            edit = create_opinions(note.path, values, "NewtonJointAPI")
            yield Fix(note, f"authored {note.attribute} as {name}", {note.path: edit})


def write_newton_mimics(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Authors the leader and the coefficients with NewtonMimicAPI."""
    model, couplings = asset.model, asset.model.couplings
    for note in notes:
        row = couplings.index[note.path]
        follower_scale, leader_scale = (
            _to_authored_value(model, axis, "newton:mimicCoef0", 1.0)
            for axis in (couplings.follower[row], couplings.leader[row])
        )
        values = {
            "newton:mimicJoint": (model.axes.path[couplings.leader[row]],),
            "newton:mimicCoef0": 0.0 - couplings.offset[row] * follower_scale,
            "newton:mimicCoef1": -couplings.gearing[row] * follower_scale / leader_scale,
        }
        edit = create_opinions(note.path, values, "NewtonMimicAPI")
        yield Fix(note, "authored the equality with NewtonMimicAPI", {note.path: edit})


def chain_stacked_joints(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Defines a link of 0.01 g between each two joints. A chain that starts at the world also gets a fixed
    base link, and an articulation root if it has none.
    """
    stack_by_path = {stack.joint_paths[0]: stack for stack in find_joint_stacks(asset.store)}
    for note in notes:
        edits: dict[str, PrimEdit] = {}
        for path, values, schemas, new_type in stack_by_path[note.path].changes:
            opinions = create_opinions(path, values, *schemas)
            edits[path] = PrimDefinition(new_type, opinions) if new_type else opinions
        yield Fix(note, "chained the joints through new links", edits)


def move_articulation_root(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Moves the articulation root, with its PhysX and Newton settings, from the link to the fixed joint."""
    model, joints = asset.model, asset.model.joints
    assert isinstance(asset.source, StageSource)
    for note in notes:
        joint = joints.index[note.path]
        body = max(joints.body0[joint], joints.body1[joint])
        root_path = model.articulations.path[model.bodies.articulation[body]]
        if (root := asset.source.get_prim(root_path)) and asset.source.get_prim(note.path):
            opinions = Opinions.from_prim(root, _ARTICULATION_NAMES_PATTERN)
            edits: dict[str, PrimEdit] = {root_path: opinions.to_blocking_opinions(), note.path: opinions}
            yield Fix(note, f"moved the articulation root here from {root_path}", edits)


def iter_frame_mass_fixes(asset: Pipeline, notes: list[Note]) -> Iterator[Fix]:
    """Yield a negligible mass for each noted body that is only a frame of a robot.

    A frame is a link with no collider that is welded to another link or has no geometry, in an articulation
    in which some link authors a mass.
    """
    model, store, bodies, joints = asset.model, asset.model.store, asset.model.bodies, asset.model.joints
    has_mass = take_or_default(model.authored_masses.mass > 0, bodies.authored_mass, False)
    has_mass[model.colliders.body[(model.colliders.authored_mass >= 0) & (model.colliders.body >= 0)]] = True
    indices, is_weld = (
        np.arange(len(bodies)),
        (joints.type == "fixed") & (np.minimum(joints.body0, joints.body1) >= 0),
    )
    is_welded = np.isin(indices, [joints.body0[is_weld], joints.body1[is_weld]])
    has_geometry = np.isin(indices, model.map_rows_to_bodies()[prims.compute_gprim_mask(store)])
    is_frame = (bodies.articulation >= 0) & np.isin(bodies.articulation, bodies.articulation[has_mass])
    is_frame &= ~np.isin(indices, model.colliders.body) & (is_welded | ~has_geometry)
    is_frame &= prims.read_dense_column(store, "physics:mass", 0.0)[bodies.row] == 0
    has_inertia = take_or_default(~np.isnan(model.authored_masses.inertia[:, 0]), bodies.authored_mass, False)
    for note in notes:
        if (body := bodies.index.get(note.path)) is not None and is_frame[body]:
            values = get_frame_mass_values(store)
            values = {"physics:mass": values["physics:mass"]} if has_inertia[body] else values
            edit = create_opinions(note.path, values, MASS_API)
            yield Fix(note, "gave this massless frame 0.01 g instead of the default mass", {note.path: edit})
