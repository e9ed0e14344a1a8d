"""The equality constraints of a compiled MuJoCo model, as couplings and as joints that close loops."""

import mujoco
import numpy as np

from simwright.geometry import IDENTITY_QUATERNION, Pose, normalize_vectors
from simwright.interchange.mjcf_context import MjcfContext
from simwright.model.tables import ROT_X, ROT_Y, ROT_Z

type Attachment = tuple[int, Pose]
"""One of MuJoCo's bodies, and a frame in it."""


def read_constraints(context: MjcfContext) -> None:
    """Add a joint for each active `connect` and `weld`, and a coupling for each linear `joint` equality."""
    compiled = context.compiled
    for index in np.flatnonzero(compiled.eq_active0).tolist():
        kind = mujoco.mjtEq(compiled.eq_type[index]).name.removeprefix("mjEQ_").lower()
        path = context.create_path("/equality", compiled.equality(index).name, f"{kind}_{index}")
        values = compiled.eq_data[index]
        context.record_settings(path, index, "eq_solref", "eq_solimp")
        follower, leader = (
            context.axis_by_joint.get(ids[index]) for ids in (compiled.eq_obj1id, compiled.eq_obj2id)
        )
        if kind in ("connect", "weld"):
            joint_type = "spherical" if kind == "connect" else "fixed"
            joint = add_loop_joint(context, path, joint_type, *_get_attachments(compiled, index, kind))
            for axis in (ROT_X, ROT_Y, ROT_Z) if kind == "connect" else ():
                context.add_row("axes", path, joint=joint, axis=axis)
        elif kind == "joint" and leader is not None and not values[2:5].any():
            context.add_row(
                "couplings", path, follower=follower, leader=leader, gearing=-values[1], offset=-values[0]
            )
        else:
            context.omit(path, f"this {kind} equality is not compared: it is not linear in two joints")


def get_site_attachment(compiled: mujoco.MjModel, site_id: int) -> Attachment:
    """Return a site's body, and its frame in that body."""
    return int(compiled.site_bodyid[site_id]), Pose(compiled.site_pos[site_id], compiled.site_quat[site_id])


def add_loop_joint(context: MjcfContext, path: str, joint_type: str, *sides: Attachment) -> int:
    """Add a joint outside the articulations between two `sides`, and return its row."""
    columns: dict[str, object] = {}
    for side, (body_id, frame) in enumerate(sides):
        columns |= {
            f"body{side}": body_id - 1,
            f"position{side}": frame.position,
            f"orientation{side}": frame.orientation,
        }
    return context.add_row("joints", path, type=joint_type, excluded=True, **columns)


def _get_attachments(compiled: mujoco.MjModel, index: int, kind: str) -> tuple[Attachment, Attachment]:
    first, second = int(compiled.eq_obj1id[index]), int(compiled.eq_obj2id[index])
    if compiled.eq_objtype[index] == int(mujoco.mjtObj.mjOBJ_SITE):
        return get_site_attachment(compiled, first), get_site_attachment(compiled, second)
    values, identity = compiled.eq_data[index], np.array(IDENTITY_QUATERNION)
    if kind == "connect":
        return (first, Pose(values[:3], identity)), (second, Pose(values[3:6], identity))
    return (first, Pose(values[3:6], normalize_vectors(values[6:10], identity))), (
        second,
        Pose(values[:3], identity),
    )
