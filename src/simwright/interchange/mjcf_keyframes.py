"""The keyframes of a compiled MuJoCo model."""

import mujoco
import numpy as np

from simwright.interchange.mjcf_context import MjcfContext
from simwright.interchange.mjcf_drives import compute_targets


def read_keyframes(context: MjcfContext) -> None:
    """Add a row for each hinge, slide, driven tendon and free body of each keyframe."""
    compiled = context.compiled
    for index in range(compiled.nkey):
        path = context.create_path("/keyframe", compiled.key(index).name, f"key_{index}")
        positions = compiled.key_qpos[index]
        targets = {
            (table_name, row): compute_targets(
                compiled, indices, context.rows[table_name][row], compiled.key_ctrl[index]
            )
            for (table_name, row), indices in context.actuators.items()
        }
        for joint_id, row in context.axis_by_joint.items():
            position = positions[compiled.jnt_qposadr[joint_id]] - context.rows["axes"][row]["reference"]
            velocity = compiled.key_qvel[index, compiled.jnt_dofadr[joint_id]]
            context.add_row(
                "keyframes",
                path,
                axis=row,
                position=position,
                velocity=velocity,
                **targets.get(("axes", row), {}),
            )
        for row in context.tendon_rows.values():
            context.add_row("keyframes", path, tendon=row, **targets.get(("tendons", row), {}))
        for joint_id in np.flatnonzero(compiled.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)).tolist():
            pose = positions[compiled.jnt_qposadr[joint_id] :][:7]
            body = compiled.jnt_bodyid[joint_id] - 1
            context.add_row("keyframes", path, body=body, root_position=pose[:3], root_orientation=pose[3:])
