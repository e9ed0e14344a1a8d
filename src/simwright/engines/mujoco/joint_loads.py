"""The loads that break joints (B124)."""

import math

import mujoco
import numpy as np

from simwright.engines.mujoco.scene import CompiledScene
from simwright.engines.protocol import BrokenJoint


def find_broken_joints(scene: CompiledScene, breakable_joints: list[int]) -> list[BrokenJoint]:
    """Return the `breakable_joints` whose load in the last substep exceeded breakForce or breakTorque."""
    model, data, compiler, source = scene.model, scene.data, scene.compiler, scene.description.model
    joints, broken_joints = source.joints, []
    mujoco.mj_rnePostConstraint(model, data)
    for joint in breakable_joints:
        force, torque = 0.0, 0.0
        if joint in compiler.joint_bodies:
            mj_body, slot = compiler.joint_bodies[joint]
            local_anchor = compiler.joint_frames.position[int(joints.body1[joint] == slot), joint]
            anchor = data.xpos[mj_body.id] + data.xmat[mj_body.id].reshape(3, 3) @ local_anchor
            moment, linear = data.cfrc_int[mj_body.id].reshape(2, 3)
            arm = data.subtree_com[model.body_rootid[mj_body.id]] - anchor
            force, torque = math.hypot(*linear), math.hypot(*(moment + np.cross(arm, linear)))
        elif joints.type[joint] == "distance":
            rows = np.flatnonzero(source.axes.joint == joint).tolist()
            tendon_ids = [compiler.tendons[row].id for row in rows if row in compiler.tendons]
            is_tendon_row = data.efc_type == mujoco.mjtConstraint.mjCNSTR_LIMIT_TENDON.value
            force = float(data.efc_force[is_tendon_row & np.isin(data.efc_id, tendon_ids)].sum())
        if force > joints.break_force[joint] or torque > joints.break_torque[joint]:
            broken_joints.append(BrokenJoint(joint, force if force > joints.break_force[joint] else torque))
    return broken_joints
