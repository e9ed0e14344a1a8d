"""Authored belts, joints and mimics that are not simulated. Trials report on them."""

import numpy as np

from simwright.arrays import Bools, Floats, Ints, to_object_array
from simwright.geometry import decompose_transforms
from simwright.model.joints import JOINT_TYPE_BY_SCHEMA, MOVABLE_JOINT_SCHEMAS
from simwright.model.row_maps import map_rows_to_owners
from simwright.model.tables import Axes, Couplings, DroppedJoints, IgnoredBelts, Joints
from simwright.store.store import Store

_LINEAR_VELOCITY = "physxSurfaceVelocity:surfaceVelocity"
_ANGULAR_VELOCITY = "physxSurfaceVelocity:surfaceAngularVelocity"
_SPLINE_SPEED = "physxSplinesSurfaceVelocity:surfaceVelocityMagnitude"


def parse_ignored_belts(store: Store, belt_rows: Ints, collider_rows: Ints) -> tuple[IgnoredBelts, Ints]:
    """Return the prims whose surface velocity is ignored, and each collider's index into them, or -1.

    Args:
        store: The parsed store.
        belt_rows: The store rows of the bodies whose surface velocity is simulated.
        collider_rows: The store row of each collider.
    """
    names = {_LINEAR_VELOCITY, _ANGULAR_VELOCITY, _SPLINE_SPEED}
    is_ignored = store.match_signatures(lambda signature: not names.isdisjoint(signature.properties))
    is_ignored[belt_rows] = False
    if not is_ignored.any():
        return IgnoredBelts(), np.array(-1)
    is_ignored &= store.find_ancestor(store.is_type("PointInstancer")) < 0  # not a prototype or an instance
    rows = store.list_rows_by_path(is_ignored)

    is_enabled = _read_flag(store, f"{_LINEAR_VELOCITY}Enabled", rows)[:, None]
    linear = _read_finite_values(store, _LINEAR_VELOCITY, rows, 3) * is_enabled
    angular = _read_finite_values(store, _ANGULAR_VELOCITY, rows, 3) * is_enabled
    is_spline_enabled = _read_flag(store, "physxSplinesSurfaceVelocity:surfaceVelocityEnabled", rows)
    spline_speed = np.abs(_read_finite_values(store, _SPLINE_SPEED, rows, 1)[:, 0]) * is_spline_enabled
    is_local = _read_flag(store, f"{_LINEAR_VELOCITY}LocalSpace", rows)
    frames = decompose_transforms(np.nan_to_num(store.world_transforms[rows]))
    meters_per_unit = store.units.meters_per_unit
    belts = IgnoredBelts(
        path=store.path[rows],
        position=frames.position * meters_per_unit,
        orientation=frames.orientation,
        local_space=is_local,
        linear=linear * meters_per_unit * np.where(is_local[:, None], np.sign(frames.scale), 1),
        angular=np.radians(angular),
        spline_speed=spline_speed * meters_per_unit,
    )
    return belts, map_rows_to_owners(store, rows)[collider_rows]


def parse_dropped_joints(store: Store, joints: Joints, axes: Axes, couplings: Couplings) -> DroppedJoints:
    """Return the enabled movable joints that are not in `joints`, and the mimics not in `couplings`."""
    is_dropped = store.is_type(*MOVABLE_JOINT_SCHEMAS)
    is_dropped[joints.row] = False
    joint_rows = np.flatnonzero(is_dropped)
    joint_rows = joint_rows[_read_flag(store, "physics:jointEnabled", joint_rows)]

    is_mimic = store.match_signatures(
        lambda signature: any(name.startswith("PhysxMimicJointAPI:") for name in signature.schemas)
    )
    newton_rows = np.flatnonzero(store.has_schema("NewtonMimicAPI"))
    is_mimic[newton_rows] |= _read_flag(store, "newton:mimicEnabled", newton_rows)
    is_mimic[joints.row[axes.joint[couplings.follower]]] = False
    mimic_rows = np.flatnonzero(is_mimic)
    if not len(joint_rows) + len(mimic_rows):
        return DroppedJoints()

    types = [JOINT_TYPE_BY_SCHEMA[name] for name in store.get_type_names(joint_rows)]
    paths = store.path[np.concatenate([joint_rows, mimic_rows])]
    table = DroppedJoints(path=paths, type=to_object_array(types + ["mimic"] * len(mimic_rows)))
    return table.take_rows(np.argsort(paths, kind="stable"))


def _read_flag(store: Store, name: str, rows: Ints) -> Bools:
    """Return a boolean attribute that defaults to true, whether or not its schema is applied."""
    is_authored, values = store.read_column(name, rows)
    flags = np.ones(len(rows), bool)
    flags[is_authored] = values
    return flags


def _read_finite_values(store: Store, name: str, rows: Ints, width: int) -> Floats:
    """Return a (len(rows), width) attribute in stage units: zeros where it is unauthored or not finite."""
    is_authored, authored_values = store.read_column(name, rows)
    values = np.zeros((len(rows), width))
    values[is_authored] = authored_values.reshape(-1, width)
    return np.where(np.isfinite(values).all(axis=1, keepdims=True), values, 0.0)
