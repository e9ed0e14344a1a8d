"""The bodies and joints of a compiled MuJoCo model. A joint's position is its qpos minus its `ref`."""

from typing import Any

import mujoco
import numpy as np

from simwright.geometry import IDENTITY_QUATERNION, Pose, multiply_quaternions
from simwright.interchange.mjcf_context import MjcfContext, get_range
from simwright.model.tables import ROT_X, ROT_Y, ROT_Z, TRANS_X

# A model's masses are positive. These stand for none.
_MIN_MASS_KG = 1e-9
_MIN_INERTIA_KG_M2 = 1e-15
_VIRTUAL_LINK_MASS_KG = 1e-5
_VIRTUAL_LINK_INERTIA_KG_M2 = 1e-9
_X_TO_Z_ROTATION = (np.sqrt(0.5), 0.0, -np.sqrt(0.5), 0.0)
_FREE, _BALL, _SLIDE, _HINGE = (
    int(mujoco.mjtJoint.__members__[f"mjJNT_{n}"]) for n in ("FREE", "BALL", "SLIDE", "HINGE")
)
_JOINT_TYPES = {_BALL: "spherical", _SLIDE: "prismatic", _HINGE: "revolute"}


def read_tree(context: MjcfContext) -> None:
    """Add the bodies, their masses, the joints between them, and an articulation for each tree."""
    compiled = context.compiled
    is_moving_root = np.zeros(compiled.nbody, bool)
    is_moving_root[compiled.body_rootid[compiled.jnt_bodyid]] = True
    is_moving_root[compiled.body_mocapid >= 0] = True
    for body_id in range(1, compiled.nbody):
        is_mocap, is_moving = (
            compiled.body_mocapid[body_id] >= 0,
            is_moving_root[compiled.body_rootid[body_id]],
        )
        _add_body(context, body_id, "kinematic" if is_mocap else "dynamic" if is_moving else "static")
    for body_id in range(1, compiled.nbody):
        if context.rows["bodies"][body_id - 1]["motion"] == "dynamic":
            _attach_body(context, body_id)


def _add_body(context: MjcfContext, body_id: int, motion: str) -> None:
    compiled, pose = context.compiled, context.get_body_pose(body_id)
    path = context.create_path("", compiled.body(body_id).name, f"unnamed_body_{body_id}")
    mass_row = context.add_row(
        "authored_masses",
        path,
        mass=max(compiled.body_mass[body_id], _MIN_MASS_KG),
        center=compiled.body_ipos[body_id],
        inertia=np.maximum(compiled.body_inertia[body_id], _MIN_INERTIA_KG_M2),
        axes=compiled.body_iquat[body_id],
    )
    compensation = compiled.body_gravcomp[body_id]
    if compensation not in (0, 1):
        context.omit(path, f"its gravcomp of {compensation:g} is not compared")
    columns = {"motion": motion, "authored_mass": mass_row, "gravity": compensation != 1}
    context.add_row("bodies", path, position=pose.position, orientation=pose.orientation, **columns)


def _attach_body(context: MjcfContext, body_id: int) -> None:
    """Join a dynamic body to its parent. Stacked joints become a chain with virtual links."""
    compiled, bodies = context.compiled, context.rows["bodies"]
    body, parent = body_id - 1, int(compiled.body_parentid[body_id]) - 1
    joint_ids = range(start := compiled.body_jntadr[body_id], start + compiled.body_jntnum[body_id])
    is_free = bool(joint_ids) and compiled.jnt_type[start] == _FREE
    if is_free and (compiled.dof_armature + compiled.dof_damping)[compiled.dof_bodyid == body_id].any():
        context.omit(bodies[body]["path"], "the armature and damping of its free joint are not compared")
    if is_free and not (compiled.body_parentid == body_id).any():
        return
    articulation = bodies[parent].get("articulation", -1) if parent >= 0 else -1
    is_root = articulation < 0
    if is_root:
        articulation = context.add_row("articulations", bodies[body]["path"], root=body)
    bodies[body]["articulation"] = articulation
    if is_free:
        return
    pose_in_parent = Pose(compiled.body_pos[body_id], compiled.body_quat[body_id])
    for joint_id in joint_ids or [-1]:
        name = compiled.joint(joint_id).name if joint_id >= 0 else "weld"
        path = context.create_path(bodies[body]["path"], name, f"unnamed_joint_{joint_id}")
        child = body if joint_id < 0 or joint_id == joint_ids[-1] else _add_virtual_link(context, path, body)
        frame = _get_joint_frame(compiled, joint_id)
        parent_frame = pose_in_parent @ frame
        joint = context.add_row(
            "joints",
            path,
            type=_JOINT_TYPES[compiled.jnt_type[joint_id]] if joint_id >= 0 else "fixed",
            body0=parent,
            position0=parent_frame.position,
            orientation0=parent_frame.orientation,
            body1=child,
            position1=frame.position,
            orientation1=frame.orientation,
            articulation=articulation,
            collision=bool(compiled.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT),
        )
        if joint_id >= 0:
            _add_axes(context, joint_id, joint, path)
        if is_root:
            context.rows["articulations"][articulation] |= {"root": child, "base_joint": joint}
        parent, pose_in_parent, is_root = child, _get_joint_frame(compiled, -1), False


def _add_virtual_link(context: MjcfContext, joint_path: str, body: int) -> int:
    path = f"{joint_path}/link"
    columns = {"mass": _VIRTUAL_LINK_MASS_KG, "inertia": np.full(3, _VIRTUAL_LINK_INERTIA_KG_M2)}
    mass_row = context.add_row(
        "authored_masses", path, center=np.zeros(3), axes=IDENTITY_QUATERNION, **columns
    )
    row: dict[str, Any] = context.rows["bodies"][body] | {
        "path": path,
        "authored_mass": mass_row,
        "virtual": True,
    }
    return context.add_row("bodies", **row)


def _get_joint_frame(compiled: mujoco.MjModel, joint_id: int) -> Pose:
    """Return the frame, in the joint's body, whose X axis is the joint's; for -1, the body's own frame."""
    orientation = np.array(IDENTITY_QUATERNION)
    if joint_id < 0:
        return Pose(np.zeros(3), orientation)
    if compiled.jnt_type[joint_id] != _BALL:
        mujoco.mju_quatZ2Vec(orientation, compiled.jnt_axis[joint_id])
        orientation = multiply_quaternions(orientation, _X_TO_Z_ROTATION)
    return Pose(compiled.jnt_pos[joint_id], orientation)


def _add_axes(context: MjcfContext, joint_id: int, joint: int, path: str) -> None:
    compiled = context.compiled
    dof, address = compiled.jnt_dofadr[joint_id], compiled.jnt_qposadr[joint_id]
    lower, upper = get_range(compiled.jnt_limited[joint_id], compiled.jnt_range[joint_id])
    context.record_settings(path, joint_id, "jnt_solref", "jnt_solimp", "jnt_margin")
    columns: dict[str, Any] = {
        "joint": joint,
        "armature": compiled.dof_armature[dof],
        "viscous_friction": compiled.dof_damping[dof],
        "static_friction": compiled.dof_frictionloss[dof],
        "dynamic_friction": compiled.dof_frictionloss[dof],
        "spring_stiffness": compiled.jnt_stiffness[joint_id],
    }
    if compiled.jnt_type[joint_id] == _BALL:
        for axis, max_angle in ((ROT_X, np.inf), (ROT_Y, upper), (ROT_Z, upper)):
            context.add_row("axes", path, axis=axis, lower=-max_angle, upper=max_angle, **columns)
        if np.isfinite(upper):
            context.omit(path, "its range is compared as a limit of the swing only, not of the twist")
        return
    reference = compiled.qpos0[address]
    effort_range = get_range(compiled.jnt_actfrclimited[joint_id], compiled.jnt_actfrcrange[joint_id])
    context.axis_by_joint[joint_id] = context.add_row(
        "axes",
        path,
        axis=ROT_X if compiled.jnt_type[joint_id] == _HINGE else TRANS_X,
        lower=lower - reference,
        upper=upper - reference,
        reference=reference,
        spring_position=compiled.qpos_spring[address] - reference,
        max_effort=max(map(abs, effort_range)),
        **columns,
    )
