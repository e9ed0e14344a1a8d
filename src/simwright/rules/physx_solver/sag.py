"""The sag of a fixed-base articulation that comes from its iteration count, not from its gains.

TGS solves each drive once per substep h, from the root outwards. In the steady state, drive i is left with
the acceleration that the efforts τ of the later drives cause, so its error is (h² + h d/k) Σ_{j>i} W_ij τ_j,
where W is the inverse of the joint-space inertia, d is the damping and k is the stiffness.

A floating base with a fixed joint to the world has six more DOFs, which that joint locks as one block.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, compute_norms, group_indices_by_key, take_or_default
from simwright.geometry import Pose, to_rotation_matrix
from simwright.model.forward_kinematics import compute_body_poses, compute_initial_joint_positions
from simwright.model.model import Model
from simwright.model.physx_subset import select_physx_subset
from simwright.model.tables import Axes
from simwright.pipeline import Pipeline
from simwright.rules.measurements import compute_dynamic_side_mask
from simwright.rules.physx_solver import loads
from simwright.rules.physx_solver.compliance import Compliance
from simwright.rules.physx_solver.forest import (
    compute_group_maxima,
    find_group_argmax,
    sum_root_paths,
    sum_subtrees,
)
from simwright.rules.physx_solver.prediction import (
    MAX_POSITION_ERROR_METERS,
    Prediction,
    find_remedies,
    format_length,
    format_settings,
)

_MAX_DOF_COUNT = 256  # of one articulation; its joint-space inertia is dense
_MAX_BATCH_ELEMENT_COUNT = 1 << 20


class _Dofs(NamedTuple):
    """The axes of the fixed-base articulations that have a position drive, each after its ancestors."""

    axes: Axes
    is_mount: Bools  # it is a DOF of a floating base, which a fixed joint locks
    children: Ints  # the link that each moves
    articulations: Ints
    parents: Ints  # for each body, its parent link or -1
    joints: Ints  # for each body, its joint to that parent or to the world, or -1


def predict_sag(asset: Pipeline) -> list[Prediction]:
    """Return a prediction for each articulation whose links sag further in PhysX than their gains allow."""
    if not len(asset.model.articulations) or not any(asset.model.scene.gravity):
        return []
    model = select_physx_subset(asset.model)
    axes, dofs = model.axes, _select_dofs(model)
    if not len(dofs.children):
        return []
    targets = np.clip(axes.target_position, axes.lower, axes.upper)
    positions = np.where(axes.stiffness > 0, targets, compute_initial_joint_positions(model))
    poses = compute_body_poses(model, positions)
    link_articulations = model.bodies.articulation
    origins = take_or_default(poses.position[model.articulations.root], link_articulations, 0.0)
    poses = Pose(poses.position - origins, poses.orientation)
    masses = loads.compute_world_masses(asset, poses)
    anchors, motions = _compute_motion_axes(model, dofs, poses)

    wrenches = loads.compute_subtree_wrenches(dofs.parents, masses.weight, masses.center, 0 * anchors)
    efforts = np.einsum("ni,ni->n", motions, wrenches[dofs.children])
    is_held, is_measured = _classify_dofs(model, dofs, efforts, masses, anchors)
    efforts = np.where(is_held, efforts, 0.0)
    inertias, accelerations = _compute_unresolved_accelerations(dofs, motions, masses, efforts)
    gain_scales = np.where(dofs.axes.acceleration_drive, inertias, 1.0)
    stiffness = np.where(is_held, dofs.axes.stiffness, np.inf)
    damping_times = dofs.axes.damping / stiffness
    links, articulation_count = np.flatnonzero(is_measured), len(model.articulations)
    groups = link_articulations[links]

    def compute_displacements(errors: Floats) -> Floats:
        twists = np.zeros((len(anchors), 6))
        np.add.at(twists, dofs.children, motions * np.where(is_held, errors, 0.0)[:, None])
        link_twists = sum_root_paths(dofs.parents, twists)[links]
        return compute_norms(link_twists[:, :3] + np.cross(link_twists[:, 3:], masses.center[links]))

    def compute_sags(iterations: Ints, step_rate: int) -> Floats:
        compliance = Compliance(model.solver.type == "TGS", step_rate, iterations[dofs.articulations])
        compliances = np.where(dofs.is_mount, compliance.locked_axis, compliance.compute_drive(damping_times))
        return compute_displacements(-accelerations * compliances)

    spring_sags = compute_displacements(efforts / (stiffness * gain_scales))
    max_sags = np.maximum(
        compute_group_maxima(groups, spring_sags, articulation_count), MAX_POSITION_ERROR_METERS
    )

    def compute_failure_indices(iterations: Ints, step_rate: int) -> Floats:
        return (
            compute_group_maxima(groups, compute_sags(iterations, step_rate), articulation_count) / max_sags
        )

    iterations = model.articulations.position_iterations
    sags = compute_sags(iterations, model.scene.step_rate)
    worst = find_group_argmax(groups, sags)
    worst = worst[sags[worst] >= max_sags[groups[worst]]]
    if not len(worst):
        return []
    remedies, predictions = find_remedies(model, iterations, compute_failure_indices), []
    for index, link, articulation in zip(worst, links[worst], groups[worst], strict=True):
        size = loads.limit_to_reach(sags[index], compute_norms(masses.center[link]))
        message = (
            f"At {format_settings(model, iterations[articulation])}, PhysX lets "
            f"{model.bodies.path[link]} sag by about {format_length(size)}, in addition to the "
            f"{format_length(round(spring_sags[index], 5))} that the drives' stiffness allows."
        )
        path = model.articulations.path[articulation]
        predictions.append(Prediction(path, size, message, remedies[articulation], (path,)))
    return predictions


def _select_dofs(model: Model) -> _Dofs:
    joints, axes, articulations = model.joints, model.axes, model.articulations
    parents, children = np.where(joints.reversed, [joints.body1, joints.body0], [joints.body0, joints.body1])
    edges, is_link = (
        np.flatnonzero(joints.articulation >= 0),
        np.append(model.bodies.articulation >= 0, False),
    )
    parent_links, parent_joints = np.full((2, len(model.bodies)), -1)
    parent_links[children[edges]], parent_joints[children[edges]] = parents[edges], edges
    parent_links[articulations.root] = -1

    sides = np.where(compute_dynamic_side_mask(model), np.column_stack([joints.body0, joints.body1]), -1)
    is_mount = (
        (joints.articulation < 0)
        & (joints.type == "fixed")
        & (sides.min(axis=1) < 0)
        & is_link[sides.max(axis=1)]
    )
    mounts = np.flatnonzero(
        is_mount & np.isin(sides.max(axis=1), articulations.root[articulations.base_joint < 0])
    )
    mounted_roots, first_mounts = np.unique(sides[mounts].max(axis=1), return_index=True)
    parent_joints[mounted_roots] = mounts[first_mounts]

    rows = np.flatnonzero(joints.articulation[axes.joint] >= 0)
    links = np.concatenate([mounted_roots.repeat(6), children[axes.joint[rows]]])
    rows, groups = (
        np.concatenate([np.full(6 * len(mounted_roots), -1), rows]),
        model.bodies.articulation[links],
    )
    dof_counts = np.bincount(groups, minlength=len(articulations))
    drive_counts = np.bincount(groups, take_or_default(axes.stiffness > 0, rows, False), len(articulations))
    is_selected = (
        (parent_joints[articulations.root] >= 0) & (drive_counts > 0) & (dof_counts <= _MAX_DOF_COUNT)
    )
    order = np.lexsort((sum_root_paths(parent_links, parent_links >= 0)[links], groups))
    order = order[is_selected[groups[order]]]
    rows = rows[order]
    mount_columns = {
        "axis": order % 6,
        "stiffness": np.inf,
        "max_effort": np.inf,
        "damping": 0,
        "armature": 0,
    }
    columns: dict[str, Any] = {
        name: np.where(rows < 0, value, getattr(axes, name)[rows]) for name, value in mount_columns.items()
    }
    dof_axes = replace(axes.take_rows(rows), **columns)
    return _Dofs(dof_axes, rows < 0, links[order], groups[order], parent_links, parent_joints)


def _compute_motion_axes(model: Model, dofs: _Dofs, poses: Pose) -> tuple[Floats, Floats]:
    """Return each link's joint anchor, and each DOF's linear and angular velocity at the origin."""
    joints = model.joints
    is_reversed = (joints.body1[dofs.joints] != np.arange(len(dofs.joints)))[:, None]
    frames = poses @ Pose(
        np.where(is_reversed, joints.position0[dofs.joints], joints.position1[dofs.joints]),
        np.where(is_reversed, joints.orientation0[dofs.joints], joints.orientation1[dofs.joints]),
    )
    directions = to_rotation_matrix(frames.orientation)[dofs.children, :, dofs.axes.axis % 3]
    rotations = np.hstack([np.cross(frames.position[dofs.children], directions), directions])
    translations = np.hstack([directions, np.zeros_like(directions)])
    return frames.position, np.where(dofs.axes.angular[:, None], rotations, translations)


def _classify_dofs(
    model: Model, dofs: _Dofs, efforts: Floats, masses: loads.WorldMasses, anchors: Floats
) -> tuple[Bools, Bools]:
    """Return which DOFs a drive holds at its target, and which links keep the pose that the targets give."""
    joints, body_count = model.joints, len(model.bodies)
    # A joint outside the tree shares the load of each DOF that has exactly one of its ends in its subtree.
    is_closing = (joints.articulation < 0) & ~np.isin(joints.type, ("gear", "rack"))
    is_closing[dofs.joints[dofs.joints >= 0]] = False
    loop_ends = np.zeros(body_count + 1)
    loop_weights = np.sqrt(np.arange(np.count_nonzero(is_closing)) + np.pi)  # distinct, so that none cancel
    np.add.at(loop_ends, joints.body0[is_closing], loop_weights)
    np.add.at(loop_ends, joints.body1[is_closing], -loop_weights)
    is_in_loop = np.abs(sum_subtrees(dofs.parents, loop_ends[:-1])[dofs.children]) > 1e-9

    is_held = loads.compute_held_mask(dofs.axes, efforts) & ~is_in_loop
    is_unbalanced = loads.compute_unbalanced_mask(
        efforts, dofs.axes.angular, dofs.children, dofs.parents, masses, anchors
    )
    is_displaced = np.bincount(dofs.children, (is_unbalanced & ~is_held) | is_in_loop, body_count)
    is_driven = np.bincount(dofs.children, is_held, body_count)
    displaced_counts, driven_counts = sum_root_paths(
        dofs.parents, np.column_stack([is_displaced, is_driven])
    ).T
    return is_held & (displaced_counts[dofs.children] == 0), (displaced_counts == 0) & (driven_counts > 0)


def _compute_unresolved_accelerations(
    dofs: _Dofs, motions: Floats, masses: loads.WorldMasses, efforts: Floats
) -> tuple[Floats, Floats]:
    """Return for each DOF its effective inertia 1 / W_ii, and Σ_{j>i} W_ij τ_j."""
    # The composite rigid body algorithm, about the origin.
    cross_matrices = np.cross(np.eye(3), masses.center[:, None, :])
    jacobians = np.concatenate([np.broadcast_to(np.eye(3), cross_matrices.shape), -cross_matrices], axis=2)
    inertias = masses.mass[:, None, None] * jacobians.transpose(0, 2, 1) @ jacobians
    inertias[:, 3:, 3:] += masses.compute_tensors()
    momenta = np.einsum("nij,nj->ni", sum_subtrees(dofs.parents, inertias)[dofs.children], motions)

    previous_dofs = _find_previous_dofs(dofs)
    _, starts, counts = np.unique(dofs.articulations, return_index=True, return_counts=True)
    responses, accelerations = np.zeros((2, len(dofs.children)))
    for count, group in group_indices_by_key(counts):
        for batch in np.array_split(group, 1 + len(group) * count**2 // _MAX_BATCH_ELEMENT_COUNT):
            indices, diagonal = starts[batch, None] + np.arange(count), np.arange(count)
            is_ancestor = np.zeros((len(batch), count + 1, count), bool)  # row -1 stays empty
            local_previous = np.maximum(previous_dofs[indices] - starts[batch, None], -1)
            for dof in range(count):
                is_ancestor[:, dof] = is_ancestor[np.arange(len(batch)), local_previous[:, dof]]
                is_ancestor[:, dof, dof] = True
            lower = momenta[indices] @ motions[indices].transpose(0, 2, 1) * is_ancestor[:, :-1]
            matrices = lower + np.tril(lower, -1).transpose(0, 2, 1)
            matrices[:, diagonal, diagonal] += dofs.axes.armature[indices]
            matrices[:, diagonal, diagonal] = matrices[:, diagonal, diagonal] * (1 + 1e-9) + 1e-15
            inverses = np.linalg.inv(matrices)
            responses[indices] = inverses[:, diagonal, diagonal]
            is_later = np.triu(~(dofs.is_mount[indices, None] & dofs.is_mount[indices][:, None]), 1)
            accelerations[indices] = np.einsum("nij,nj->ni", inverses * is_later, efforts[indices])
    return 1 / responses, accelerations


def _find_previous_dofs(dofs: _Dofs) -> Ints:
    """Return for each DOF the nearest DOF between it and the root, or -1."""
    last_dofs, parents, previous_dofs = dict[int, int](), dofs.parents.tolist(), []
    for dof, child in enumerate(dofs.children.tolist()):
        link = child
        while link >= 0 and link not in last_dofs:
            link = parents[link]
        previous_dofs.append(last_dofs.get(link, -1))
        last_dofs[child] = dof
    return np.array(previous_dofs)
