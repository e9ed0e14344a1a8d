"""Forward kinematics: the world poses of articulation links for given joint positions, with no engine.

A joint with several axes is a serial chain: its translations, then its rotations in the order that
`compute_rotation_order` gives. Joint positions are in metres and radians, by row of `model.axes`.
"""

import numpy as np

from simwright.arrays import Floats, Ints, group_indices_by_key, take_or_default
from simwright.geometry import Pose, create_axis_angle_quaternion, multiply_quaternions, normalize_vectors
from simwright.model.joint_coordinates import compute_euler_angles, compute_joint_coordinates, unwrap_angles
from simwright.model.model import Model
from simwright.model.tables import ROT_X

_GIMBAL_LOCK_RADIANS = 1.5  # a middle rotation that reaches this is close to its singularity at pi / 2


def compute_body_poses(model: Model, joint_positions: Floats) -> Pose:
    """Compute the world pose of every body.

    Floating roots and bodies outside articulations keep their authored poses. Limits and couplings are not
    applied, and joints outside articulations have no effect.

    Args:
        model: The model whose articulations are posed.
        joint_positions: Shape (..., len(model.axes)), in metres and radians.

    Returns:
        Poses of shape (..., len(model.bodies)).
    """
    joints = model.joints
    frame0, frame1 = Pose(joints.position0, joints.orientation0), Pose(joints.position1, joints.orientation1)
    body1_in_body0 = frame0 @ _compute_joint_transforms(model, joint_positions) @ frame1.compute_inverse()
    body0_in_body1 = body1_in_body0.compute_inverse()
    local_position = np.where(joints.reversed[:, None], body0_in_body1.position, body1_in_body0.position)
    local_orientation = np.where(
        joints.reversed[:, None], body0_in_body1.orientation, body1_in_body0.orientation
    )
    parents, children = np.where(joints.reversed, [joints.body1, joints.body0], [joints.body0, joints.body1])

    # The extra last row is the world, so that a parent of -1 indexes it.
    authored_poses = model.get_body_poses(np.append(np.arange(len(model.bodies)), -1))
    position, orientation = (np.tile(part, (*joint_positions.shape[:-1], 1, 1)) for part in authored_poses)
    has_dynamic_child = take_or_default(model.bodies.motion == "dynamic", children, False)
    for rows in _group_by_depth(
        np.flatnonzero((joints.articulation >= 0) & has_dynamic_child), parents, children
    ):
        parent_poses = Pose(position[..., parents[rows], :], orientation[..., parents[rows], :])
        child_poses = parent_poses @ Pose(local_position[..., rows, :], local_orientation[..., rows, :])
        position[..., children[rows], :], orientation[..., children[rows], :] = child_poses
    return Pose(position[..., :-1, :], orientation[..., :-1, :])


def compute_initial_body_poses(model: Model) -> Pose:
    """Compute the world pose at which a simulation starts each body."""
    return compute_body_poses(model, compute_initial_joint_positions(model))


def compute_initial_joint_positions(model: Model) -> Floats:
    """Compute the position at which each axis starts.

    In an articulation that is its authored joint state or else its authored position, clamped into hard
    joint limits. Elsewhere it is the authored position.
    """
    axes = model.axes
    in_articulation = model.joints.articulation[axes.joint] >= 0
    has_joint_state = in_articulation & ~np.isnan(axes.position)
    positions = np.where(has_joint_state, axes.position, compute_authored_joint_positions(model))
    has_soft_limit = (axes.limit_stiffness > 0) | (axes.limit_damping > 0)
    return np.where(in_articulation & ~has_soft_limit, np.clip(positions, axes.lower, axes.upper), positions)


def compute_authored_joint_positions(model: Model) -> Floats:
    """Compute each axis's position from the authored poses of its bodies."""
    frame0, frame1 = model.compute_joint_frames()
    return compute_joint_positions(model, frame0.compute_inverse() @ frame1)


def compute_joint_positions(model: Model, relative_poses: Pose) -> Floats:
    """Compute each axis's position from the pose of each joint's frame 1 relative to its frame 0.

    An angle outside its limits is shifted by the multiple of 2 pi that brings it closest to them.
    """
    axes = model.axes
    positions = compute_joint_coordinates(relative_poses)[axes.joint, axes.axis]
    rotation_order = compute_rotation_order(model)
    for joint, rows in _group_multi_axis_rotations(model).items():
        orientation = relative_poses.orientation[joint]
        if rotation_order[rows].any():
            rows = rows[np.argsort(rotation_order[rows])]
            euler_axes = (axes.axis[rows] - ROT_X).tolist()
            angles = compute_euler_angles(orientation, [*euler_axes, *{0, 1, 2} - set(euler_axes)])
            positions[rows] = angles[: len(rows)]
        else:
            orientation = orientation * np.copysign(1, orientation[0])
            angle = 2 * np.arctan2(np.linalg.norm(orientation[1:]), orientation[0])
            positions[rows] = angle * normalize_vectors(orientation[1:])

    range_centers = np.clip(positions, *np.nan_to_num([axes.lower, axes.upper]))
    is_bounded = np.isfinite(axes.lower) & np.isfinite(axes.upper)
    range_centers[is_bounded] = (axes.lower[is_bounded] + axes.upper[is_bounded]) / 2
    is_out_of_range = (positions < axes.lower) | (positions > axes.upper)
    return np.where(axes.angular & is_out_of_range, unwrap_angles(positions, range_centers), positions)


def compute_rotation_order(model: Model) -> Ints:
    """Return for each axis its index, 0 to 2, in the serial rotations of its articulation joint.

    The order is X, Y, Z, and the reverse for a spherical joint, whose twist comes last. If the middle axis
    can reach gimbal lock, the axis with the narrowest range replaces it. Three axes with no limit and no
    drive all have index 0: their positions form one rotation vector.
    """
    axes = model.axes
    rotation_order = np.zeros(len(axes), int)
    for joint, rows in _group_multi_axis_rotations(model).items():
        if len(rows) == 3:
            max_angles = np.maximum(-axes.lower[rows], axes.upper[rows])
            if np.isinf(max_angles).all() and not axes.driven[rows].any():
                continue
            if model.joints.type[joint] == "spherical":
                rows, max_angles = rows[::-1], max_angles[::-1]
            if max_angles[1] > _GIMBAL_LOCK_RADIANS and max_angles.min() < max_angles[1]:
                narrowest = max_angles.argmin()
                rows = np.insert(np.delete(rows, narrowest), 1, rows[narrowest])
        rotation_order[rows] = np.arange(len(rows))
    return rotation_order


def _group_multi_axis_rotations(model: Model) -> dict[int, Ints]:
    """Map each articulation joint that has several angular axes to their rows, in the order X, Y, Z."""
    axes = model.axes
    is_multi_axis = np.bincount(axes.joint, axes.angular)[axes.joint] > 1
    rows = np.flatnonzero(axes.angular & is_multi_axis & (model.joints.articulation[axes.joint] >= 0))
    rows = rows[np.argsort(axes.axis[rows], kind="stable")]
    groups = group_indices_by_key(axes.joint[rows])
    return {joint: rows[indices] for joint, indices in groups if len(indices) > 1}


def _compute_joint_transforms(model: Model, joint_positions: Floats) -> Pose:
    """Compute each joint's frame 1 relative to its frame 0, with shape (..., len(model.joints))."""
    axes, shape = model.axes, (*joint_positions.shape[:-1], len(model.joints))
    is_linear, is_angular = axes.axis < ROT_X, axes.angular
    translations = np.zeros((*shape, 3))
    translations[..., axes.joint[is_linear], axes.axis[is_linear]] = joint_positions[..., is_linear]
    rotation_vectors = np.zeros((*shape, 3, 3))  # three serial rotations for each joint
    indices = axes.joint[is_angular], compute_rotation_order(model)[is_angular], axes.axis[is_angular] - ROT_X
    rotation_vectors[..., *indices] = joint_positions[..., is_angular]
    angles = np.linalg.norm(rotation_vectors, axis=-1)
    rotations = create_axis_angle_quaternion(normalize_vectors(rotation_vectors), angles)
    first, second, third = np.moveaxis(rotations, -2, 0)
    return Pose(translations, multiply_quaternions(multiply_quaternions(first, second), third))


def _group_by_depth(joint_rows: Ints, parents: Ints, children: Ints) -> list[Ints]:
    """Split the tree edges `joint_rows` into levels, so that each link is posed after its parent."""
    rows_by_parent = {parent: joint_rows[i] for parent, i in group_indices_by_key(parents[joint_rows])}
    levels, rows = [], joint_rows[~np.isin(parents[joint_rows], children[joint_rows])]
    while len(rows):
        levels.append(rows)
        rows = np.concatenate([rows_by_parent.get(child, rows[:0]) for child in children[rows].tolist()])
    return levels
