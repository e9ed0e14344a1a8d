"""Put a model in the state of one of its keyframes."""

from dataclasses import replace

import numpy as np

from simwright.errors import create_unknown_name_error
from simwright.geometry import Pose
from simwright.model.editing import replace_columns
from simwright.model.forward_kinematics import compute_initial_body_poses
from simwright.model.model import Model


def list_keyframes(model: Model) -> list[str]:
    """Return the prim paths of the keyframes of `model`."""
    return list(dict.fromkeys(model.keyframes.path.tolist()))


def apply_keyframe(model: Model, name: str) -> Model:
    """Return `model` with the joint states, drive targets and link poses of a keyframe.

    Args:
        model: The model to pose.
        name: The keyframe's prim path, or its prim name.

    Raises:
        InputError: `model` has no such keyframe.
    """
    paths = list_keyframes(model)
    path_by_name = {path.rpartition("/")[2]: path for path in reversed(paths)} | {p: p for p in paths}
    if name not in path_by_name:
        raise create_unknown_name_error("keyframe", name, path_by_name)
    keyframe = model.keyframes.take_rows(model.keyframes.path == path_by_name[name])
    for table_name, rows, columns in (
        ("axes", keyframe.axis, ("position", "velocity", "target_position", "target_velocity")),
        ("tendons", keyframe.tendon, ("target_position", "target_velocity")),
    ):
        for column in columns:
            values = getattr(keyframe, column)
            is_set = (rows >= 0) & ~np.isnan(values)
            model = replace_columns(model, table_name, rows[is_set], **{column: values[is_set]})

    # Each floating articulation moves rigidly to its root's pose, which keeps the omitted joint positions.
    for row in np.flatnonzero(keyframe.body >= 0):
        root = keyframe.body[row : row + 1]
        tree = model.bodies.articulation[root[0]]
        links = np.flatnonzero(model.bodies.articulation == tree) if tree >= 0 else root
        root_pose = Pose(keyframe.root_position[[row]], keyframe.root_orientation[[row]])
        poses = root_pose @ model.get_body_poses(root).compute_inverse() @ model.get_body_poses(links)
        model = replace_columns(
            model, "bodies", links, position=poses.position, orientation=poses.orientation
        )
    poses = compute_initial_body_poses(model)
    return replace(
        model, bodies=replace(model.bodies, position=poses.position, orientation=poses.orientation)
    )
