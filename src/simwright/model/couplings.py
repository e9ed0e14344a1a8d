"""Joint couplings: mimic joints, gear joints and rack-and-pinion joints (B137 to B139)."""

import math
from dataclasses import replace

import numpy as np

from simwright.arrays import Array, Bools, Floats, Ints, Objects
from simwright.contract.actuation import MJC_JOINT_EQUALITY_API
from simwright.contract.simulators import ALL_SIMULATORS, MUJOCO, NEWTON
from simwright.contract.table import ROTATION_AXES
from simwright.diagnostics.joints import COUPLING_NOT_MADE
from simwright.diagnostics.robots import ROBOT_FEATURE_APPROXIMATED
from simwright.geometry import Pose, rotate_vectors
from simwright.model.context import ParseContext
from simwright.model.schema_reader import SchemaView
from simwright.model.tables import AXIS_NAMES, ROT_X, ROT_Y, ROT_Z, TRANS_X, Axes, Bodies, Couplings, Joints

GEAR_JOINT_SCHEMA = "PhysxPhysicsGearJoint"
RACK_JOINT_SCHEMA = "PhysxPhysicsRackAndPinionJoint"
_MIN_RACK_LEVER_ARM_METERS = 1e-3
_MIMIC_APIS = (("NewtonMimicAPI", ""), *(("PhysxMimicJointAPI", axis) for axis in ROTATION_AXES))


def resolve_gear_bodies(context: ParseContext, joints: Joints) -> Joints:
    """Give gears and racks the bodies of the joints that they couple, and drop those with invalid targets."""
    indices, joint_pairs = _find_geared_joints(context, joints)
    if not len(indices):
        return joints
    body_pairs, is_valid = np.stack([joints.body0, joints.body1]), np.ones(len(joints), bool)
    is_valid[indices] = (joint_pairs.min(axis=0) >= 0) & (joint_pairs[0] != joint_pairs[1])
    child_bodies, authored_bodies = (
        np.where(joints.body1 >= 0, joints.body1, joints.body0),
        body_pairs[:, indices],
    )
    body_pairs[:, indices] = np.where(authored_bodies >= 0, authored_bodies, child_bodies[joint_pairs])
    required = np.where(joints.type == "gear", "two revolute joints", "a revolute and a prismatic joint")
    message = "It is not made, because it must name {required}."
    context.add_note(COUPLING_NOT_MADE, joints.row, ~is_valid, message, required=required)
    return replace(joints, body0=body_pairs[0], body1=body_pairs[1]).take_rows(is_valid)


def parse_couplings(context: ParseContext, bodies: Bodies, joints: Joints, axes: Axes) -> Couplings:
    """Return the valid couplings, sorted by path."""
    if not len(axes):
        return Couplings()
    tables = [_parse_gears(context, bodies, joints, axes)]
    tables += [_parse_mimics(context, joints, axes, schema, instance) for schema, instance in _MIMIC_APIS]
    couplings = Couplings.concatenate_rows([table for table in tables if len(table)])
    return couplings.take_rows(np.argsort(couplings.path, kind="stable"))


def _find_geared_joints(context: ParseContext, joints: Joints) -> tuple[Ints, Ints]:
    """Return the gears and racks, and the (2, n) joints that they couple: -1 if missing or mistyped."""
    indices = np.flatnonzero((joints.type == "gear") | (joints.type == "rack"))
    if not len(indices):
        return indices, np.zeros((2, 0), np.int64)
    rows, is_gear = joints.row[indices], joints.type[indices] == "gear"
    gear, rack = context.get_view(GEAR_JOINT_SCHEMA, rows), context.get_view(RACK_JOINT_SCHEMA, rows)
    paths0 = np.where(is_gear, gear.get_first_targets("hinge0"), rack.get_first_targets("hinge"))
    paths1 = np.where(is_gear, gear.get_first_targets("hinge1"), rack.get_first_targets("prismatic"))
    joint_pairs = np.array([[joints.index.get(path, -1) for path in paths] for paths in (paths0, paths1)])
    expected_types = np.where([np.ones(len(indices), bool), is_gear], "revolute", "prismatic")
    return indices, np.where(joints.type[joint_pairs] == expected_types, joint_pairs, -1)


def _parse_gears(context: ParseContext, bodies: Bodies, joints: Joints, axes: Axes) -> Couplings:
    indices, joint_pairs = _find_geared_joints(context, joints)
    if not len(indices):
        return Couplings()
    rows, is_gear = joints.row[indices], joints.type[indices] == "gear"
    axes0, axes1 = np.searchsorted(axes.joint, joint_pairs)
    gear_ratio = context.get_view(GEAR_JOINT_SCHEMA, rows)["gearRatio"]
    rack_ratio = context.get_view(RACK_JOINT_SCHEMA, rows)["ratio"]
    rack_ratio = rack_ratio * _compute_rack_signs(bodies, joints, indices, joint_pairs)
    return Couplings(
        path=joints.path[indices],
        type=joints.type[indices],
        follower=np.where(is_gear, axes1, axes0),
        leader=np.where(is_gear, axes0, axes1),
        gearing=np.where(is_gear, gear_ratio, -rack_ratio),  # meshing gears rotate in opposite directions
    )


def _compute_rack_signs(bodies: Bodies, joints: Joints, indices: Ints, joint_pairs: Ints) -> Floats:
    """Return 1 or -1 for each rack, by the side of its pinion that it is on (B137)."""
    frames = []
    for meshing_bodies, rows in zip((joints.body0, joints.body1), joint_pairs, strict=True):
        is_side0 = (joints.body0[rows] == meshing_bodies[indices])[:, None]
        position = np.where(is_side0, joints.position0[rows], joints.position1[rows])
        orientation = np.where(is_side0, joints.orientation0[rows], joints.orientation1[rows])
        frame_bodies = np.where(is_side0[:, 0], joints.body0[rows], joints.body1[rows])
        frames.append(bodies.get_poses(frame_bodies) @ Pose(position, orientation))
    pinion, rack = frames
    hinge_axis, slide_axis = (rotate_vectors(frame.orientation, (1, 0, 0)) for frame in frames)
    lever_arm = (np.cross(hinge_axis, rack.position - pinion.position) * slide_axis).sum(axis=1)
    return np.where(lever_arm < -_MIN_RACK_LEVER_ARM_METERS, -1.0, 1.0)


def _parse_mimics(context: ParseContext, joints: Joints, axes: Axes, schema: str, instance: str) -> Couplings:
    """Return the mimics of NewtonMimicAPI, or of the PhysxMimicJointAPI on the rotational axis `instance`."""
    indices = np.flatnonzero(context.get_view(schema, joints.row, instance).is_applied)
    if not len(indices):
        return Couplings()
    view = context.get_view(schema, joints.row[indices], instance)
    equality = context.get_view(MJC_JOINT_EQUALITY_API, view.rows)
    is_equality, is_deprecated = equality.is_applied & (not instance), np.zeros(len(indices), bool)
    if instance:
        is_enabled, targets = view.is_applied, view.get_ragged_values("referenceJoint")
        leader_axis_names = view["referenceJointAxis"]
        gearing, offset = view.get_raw_values("gearing"), view.get_raw_values("offset")
        frequency, damping_ratio = view["naturalFrequency"], view["dampingRatio"]
    else:
        is_enabled, leader_axis_names = view["mimicEnabled"], np.full(len(indices), "any")
        targets, gearing, offset, is_deprecated = _read_newton_mimics(
            context, joints, indices, view, equality
        )
        frequency = damping_ratio = np.zeros(len(indices))

    leader_joints = np.array([joints.index.get(t[0], -1) if t and len(t) == 1 else -1 for t in targets])
    followers, follower_errors = _find_mimic_axes(joints, axes, indices, np.full(len(indices), instance))
    leaders, leader_errors = _find_mimic_axes(joints, axes, leader_joints, leader_axis_names)
    errors = np.where(follower_errors == "", leader_errors, follower_errors)
    # MuJoCo couples any two revolute or prismatic joints.
    is_single_dof = np.isin(joints.type[[indices, leader_joints]], ("revolute", "prismatic")).all(axis=0)
    is_lost = is_deprecated | (errors != "")
    errors[is_equality & is_single_dof] = ""
    lacks_leader = (leader_joints < 0) | (leader_joints == indices) | (leader_axis_names == "")
    errors[lacks_leader] = "it must name exactly one other enabled joint, and its axis"
    is_valid, message = errors == "", "{attribute} is dropped, because {reason}."
    context.add_note(
        COUPLING_NOT_MADE, view.rows, is_enabled & ~is_valid, message, attribute=schema, reason=errors
    )

    # Each coordinate is authored in its own joint's unit.
    follower_unit, leader_unit = np.where(
        axes.angular[[followers, leaders]], math.radians(1), context.meters_per_unit
    )
    couplings = Couplings(
        path=joints.path[indices],
        follower=followers,
        leader=leaders,
        gearing=gearing * follower_unit / leader_unit,
        offset=offset * follower_unit,
        natural_frequency=frequency,
        damping_ratio=damping_ratio,
        readers=np.where(is_lost, MUJOCO | NEWTON, ALL_SIMULATORS),
    )
    return couplings.take_rows(is_enabled & is_valid)


def _read_newton_mimics(
    context: ParseContext, joints: Joints, indices: Ints, view: SchemaView, equality: SchemaView
) -> tuple[Objects, Floats, Floats, Bools]:
    """Return the leaders, gearings and offsets as authored, and which use MuJoCo's deprecated attributes.

    Those are in radians, and are converted to the degrees of NewtonMimicAPI.
    """
    uses_target, uses_offset, uses_gearing = (
        equality.is_authored(old_key) & ~view.is_authored(key)
        for old_key, key in (("target", "mimicJoint"), ("coef0", "mimicCoef0"), ("coef1", "mimicCoef1"))
    )
    targets = np.where(
        uses_target, equality.get_ragged_values("target"), view.get_ragged_values("mimicJoint")
    )
    leaders = [joints.index.get(paths[0], -1) if paths else -1 for paths in targets]
    follower_scale, leader_scale = np.where(
        joints.type[np.stack([indices, leaders])] == "revolute", math.degrees(1), 1
    )
    uses_ratio = uses_gearing | (uses_target & ~view.is_authored("mimicCoef1"))
    ratio = equality["coef1"] * follower_scale / leader_scale
    gearing = np.where(uses_ratio, ratio, view.get_raw_values("mimicCoef1"))
    offset = np.where(uses_offset, equality["coef0"] * follower_scale, view.get_raw_values("mimicCoef0"))
    is_nonlinear = np.any([equality[f"coef{power}"] != 0 for power in (2, 3, 4)], axis=0)
    message = "simwright couples the joints linearly, without mjc:coef2, mjc:coef3 and mjc:coef4."
    context.add_note(ROBOT_FEATURE_APPROXIMATED, view.rows, is_nonlinear, message)
    return targets, -gearing, -offset, uses_target | uses_offset | uses_gearing


def _find_mimic_axes(joints: Joints, axes: Axes, indices: Ints, axis_names: Array) -> tuple[Ints, Objects]:
    """Return the row in `axes` that a mimic uses on each joint, and the reason why it cannot, or ""."""
    types, paths = joints.type[indices], joints.path[indices]
    d6_axis = np.select([axis_names == name for name in ROTATION_AXES], [ROT_X, ROT_Y, ROT_Z], -1)
    axis = np.select(
        [types == "revolute", types == "prismatic", types == "d6"], [ROT_X, TRANS_X, d6_axis], -1
    )
    keys, search_keys = axes.joint * len(AXIS_NAMES) + axes.axis, indices * len(AXIS_NAMES) + axis
    rows = np.searchsorted(keys, search_keys).clip(max=len(keys) - 1)
    lacks_axis = (axis < 0) | (keys[rows] != search_keys)
    lacks_limit = (types == "revolute") & np.isinf(axes.upper[rows] - axes.lower[rows])
    mask_by_error = {
        " is not in an articulation": joints.articulation[indices] < 0,
        " is not a revolute or prismatic joint, or a D6 joint that rotates about that axis": lacks_axis,
        " is a revolute joint that lacks a limit": lacks_limit,
    }
    return rows, np.select(list(mask_by_error.values()), [paths + error for error in mask_by_error], "")
