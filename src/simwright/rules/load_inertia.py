"""The inertia of the subtree of bodies that a revolute axis rotates."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.contract.table import D6_AXES
from simwright.geometry import rotate_vectors, to_rotation_matrix
from simwright.pipeline import Pipeline
from simwright.rules.measurements import compute_dynamic_side_mask


def compute_load_inertias(asset: Pipeline, axis_rows: Ints) -> Floats:
    """Return the inertia in kg m² about each angular axis in `axis_rows` of all bodies beyond its joint."""
    model, masses, axes = asset.model, asset.masses, asset.model.axes
    poses = model.get_body_poses(np.arange(len(model.bodies)))
    centers = np.column_stack([poses.transform_points(masses.center), np.ones(len(model.bodies))])
    rotations = to_rotation_matrix(poses.orientation) @ to_rotation_matrix(masses.axes)
    principal_second_moments = masses.inertia.sum(axis=1, keepdims=True) / 2 - masses.inertia
    # The 4×4 second moments of [x, y, z, 1] in world space, which add up over bodies.
    moments = masses.mass[:, None, None] * centers[:, :, None] * centers[:, None, :]
    moments[:, :3, :3] += rotations * principal_second_moments[:, None, :] @ rotations.transpose(0, 2, 1)

    subtree_moments = np.full((len(model.joints), 4, 4), np.nan)
    for joint, parent, child in reversed(_build_spanning_forest(asset)):
        subtree_moments[joint] = moments[child]
        if parent >= 0:
            moments[parent] += moments[child]

    frames, joint_rows = model.compute_joint_frames()[0], axes.joint[axis_rows]
    identities = np.broadcast_to(np.eye(3), (len(axis_rows), 3, 3))
    translations = np.concatenate([identities, -frames.position[joint_rows, :, None]], 2)
    moments_about_joint = translations @ subtree_moments[joint_rows] @ translations.transpose(0, 2, 1)
    local_directions = np.eye(3)[axes.axis[axis_rows] - D6_AXES.index("rotX")]
    directions = rotate_vectors(frames.orientation[joint_rows], local_directions)
    axial_moments = np.einsum("ni,nij,nj->n", directions, moments_about_joint, directions)
    return np.asarray(np.einsum("nii->n", moments_about_joint) - axial_moments + axes.armature[axis_rows])


def _build_spanning_forest(asset: Pipeline) -> list[tuple[int, int, int]]:
    """Return (joint, parent, child) edges, breadth first from the world or else from the heaviest body."""
    joints = asset.model.joints
    body_pairs = np.column_stack([joints.body0, joints.body1])
    body_pairs = np.where(compute_dynamic_side_mask(asset.model), body_pairs, -1)
    neighbours: dict[int, list[tuple[int, int]]] = {}
    for joint, (body0, body1) in enumerate(body_pairs.tolist()):
        neighbours.setdefault(body0, []).append((joint, body1))
        neighbours.setdefault(body1, []).append((joint, body0))
    edges, visited = [], set()
    for root in sorted(neighbours, key=lambda body: (body >= 0, -asset.masses.mass[body])):
        queue = [] if root in visited else [root]
        visited.add(root)
        for parent in queue:
            for joint, child in neighbours[parent]:
                if child not in visited:
                    visited.add(child)
                    queue.append(child)
                    edges.append((joint, parent, child))
    return edges
