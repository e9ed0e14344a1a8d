"""Efforts on joint axes, as equal and opposite wrenches on the jointed bodies."""

from collections.abc import Callable, Iterator

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.geometry import Pose, normalize_vectors, rotate_vectors
from simwright.model.model import Model
from simwright.model.tables import DISTANCE


def iter_joint_wrenches(
    model: Model, mass_centers: Floats, rows: Ints, efforts: Floats, get_poses: Callable[[Ints], Pose]
) -> Iterator[tuple[int, Floats]]:
    """Yield each dynamic body of some rows of `model.axes`, with a force at its centre of mass and a torque.

    `get_poses` returns the current world poses of bodies, and the identity for -1.
    """
    joints, indices, axes = model.joints, model.axes.joint[rows], model.axes.axis[rows]
    poses0, poses1 = get_poses(joints.body0[indices]), get_poses(joints.body1[indices])
    frames = poses0 @ Pose(joints.position0[indices], joints.orientation0[indices])
    anchors = poses1.transform_points(joints.position1[indices])
    directions = rotate_vectors(frames.orientation, np.eye(3)[axes % 3])
    directions[axes == DISTANCE] = normalize_vectors(anchors - frames.position)[axes == DISTANCE]
    vectors, is_angular = efforts[:, None] * directions, model.axes.angular[rows, None]
    forces, is_dynamic = vectors * ~is_angular, np.append(model.bodies.motion == "dynamic", False)
    for sign, bodies, poses in ((-1, joints.body0[indices], poses0), (1, joints.body1[indices], poses1)):
        arms = anchors - poses.transform_points(mass_centers[bodies])
        wrenches = sign * np.hstack([forces, vectors * is_angular + np.cross(arms, forces)])
        yield from zip(bodies[is_dynamic[bodies]].tolist(), wrenches[is_dynamic[bodies]], strict=True)
