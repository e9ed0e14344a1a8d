"""The stretch and droop of a tree of joints outside any articulation.

TGS solves each joint once per substep h, from the inertia of its two bodies alone. In the steady state a
joint is left with half of the relative acceleration that its own load gives them, averaged over the orders in
which joints can be solved. A locked axis turns that into an error with the factor h² √n, where n is the
position iteration count, and a driven axis with h² + h d/k.
"""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Floats, Ints, compute_norms, group_indices_by_key, take_or_default
from simwright.geometry import Pose, to_rotation_matrix
from simwright.model.articulation_graph import ArticulationGraph
from simwright.model.physx_subset import select_physx_subset
from simwright.model.tables import DISTANCE
from simwright.pipeline import Pipeline
from simwright.rules.physx_solver import loads
from simwright.rules.physx_solver.compliance import Compliance
from simwright.rules.physx_solver.forest import (
    compute_group_maxima,
    find_group_argmax,
    find_roots,
    sum_root_paths,
)
from simwright.rules.physx_solver.prediction import (
    MAX_POSITION_ERROR_METERS,
    Prediction,
    find_remedies,
    format_length,
    format_settings,
)
from simwright.rules.physx_solver.supports import get_supports


def predict_chain_errors(asset: Pipeline) -> list[Prediction]:
    """Return a prediction for each anchored tree of joints that stretches or folds under its own weight."""
    model, joints = asset.model, asset.model.joints
    if (joints.articulation >= 0).all() or not any(model.scene.gravity):
        return []
    parents, parent_joints = _find_hanging_trees(asset)
    links, body_count = np.flatnonzero(parent_joints >= 0), len(parents)
    if not (parents >= 0).any():
        return []
    axes, roots = select_physx_subset(model).axes, find_roots(parents)
    frames0, frames1 = model.compute_joint_frames()
    is_body1 = (joints.body1[parent_joints] == np.arange(body_count))[:, None]
    anchors = np.where(is_body1, frames1.position[parent_joints], frames0.position[parent_joints])
    masses = loads.compute_world_masses(
        asset, Pose(model.bodies.position - anchors[roots], model.bodies.orientation)
    )
    anchors = anchors - anchors[roots]
    rotations = to_rotation_matrix(frames0.orientation)[parent_joints]

    child_by_joint = np.full(len(joints), -1)
    child_by_joint[parent_joints[links]] = links
    rows = np.flatnonzero((child_by_joint[axes.joint] >= 0) & (axes.axis != DISTANCE))
    children, columns = child_by_joint[axes.joint[rows]], axes.axis[rows]
    wrenches = loads.compute_subtree_wrenches(parents, masses.weight, masses.center, anchors)
    efforts = (wrenches.reshape(-1, 2, 3) @ rotations).reshape(-1, 6)[children, columns]
    is_held = loads.compute_held_mask(axes.take_rows(rows), efforts)
    is_unbalanced = loads.compute_unbalanced_mask(
        efforts, axes.angular[rows], children, parents, masses, anchors
    )

    # A subtree swings down from its first unbalanced free axis, and then loads it with its weight only.
    is_pivot = np.bincount(children, is_unbalanced & ~is_held, body_count) > 0
    pivot_counts = sum_root_paths(parents, is_pivot)
    is_swinging = (pivot_counts > 0)[:, None]
    pivots = sum_root_paths(parents, anchors * (is_pivot & (pivot_counts == 1))[:, None])
    load_points = np.where(is_swinging, pivots, masses.center)
    wrenches = loads.compute_subtree_wrenches(parents, masses.weight, load_points, anchors)
    accelerations = _compute_unresolved_accelerations(parents, masses, anchors, wrenches, is_swinging[:, 0])
    local_accelerations = (accelerations.reshape(-1, 2, 3) @ rotations).reshape(-1, 6)
    is_compliant = ~is_swinging[children, 0]
    damping_times = np.where(is_held, axes.damping[rows] / axes.stiffness[rows], 0.0)

    def compute_twists(iterations: Ints, step_rate: int) -> Floats:
        """Return each body's displacement and rotation."""
        compliance = Compliance(model.solver.type == "TGS", step_rate, iterations[roots])
        compliances = np.repeat(compliance.locked_axis[:, None], 6, axis=1)
        drive_compliances = (
            compliance._replace(iterations=compliance.iterations[children]).compute_drive(damping_times)
            * is_held
        )
        compliances[children[is_compliant], columns[is_compliant]] = drive_compliances[is_compliant]
        errors = (compliances * local_accelerations).reshape(-1, 2, 3) @ rotations.transpose(0, 2, 1)
        errors[:, 0] += np.cross(anchors, errors[:, 1])
        twists = sum_root_paths(parents, errors)
        twists[:, 0] += np.cross(twists[:, 1], load_points)
        return twists[links]

    def compute_failure_indices(iterations: Ints, step_rate: int) -> Floats:
        errors = compute_norms(compute_twists(iterations, step_rate)[:, 0])
        return compute_group_maxima(roots[links], errors, body_count) / MAX_POSITION_ERROR_METERS

    iterations = compute_group_maxima(roots, model.bodies.position_iterations, body_count)
    errors, angles = compute_norms(compute_twists(iterations, model.scene.step_rate)).T
    worst = find_group_argmax(roots[links], errors)
    worst = worst[errors[worst] >= MAX_POSITION_ERROR_METERS]
    if not len(worst):
        return []
    remedies, predictions = find_remedies(model, iterations, compute_failure_indices), []
    bodies_by_root = dict(group_indices_by_key(roots))
    for index, link in zip(worst, links[worst], strict=True):
        root, reach = roots[link], compute_norms(masses.center[link])
        is_folding = angles[index] * reach > errors[index] / 2
        size = loads.limit_to_reach(errors[index], reach) if is_folding else float(errors[index])
        effect = "fold" if is_folding else "stretch"
        paths = tuple(model.bodies.path[bodies_by_root[root]])
        message = (
            f"This chain of {len(paths)} joints is in no articulation. At "
            f"{format_settings(model, iterations[root])}, PhysX lets it {effect} "
            f"until {model.bodies.path[link]} is displaced by about {format_length(size)}."
        )
        predictions.append(Prediction(joints.path[parent_joints[root]], size, message, remedies[root], paths))
    return predictions


def _find_hanging_trees(asset: Pipeline) -> tuple[Ints, Ints]:
    """Return each body's parent and its joint to it, in the trees whose loads are statically determinate.

    Such a tree has no loop, rests on nothing, and has one joint to the world or to an articulation.
    """
    bodies, joints = asset.model.bodies, asset.model.joints
    graph = ArticulationGraph(
        replace(bodies, motion=np.where(bodies.articulation >= 0, "static", bodies.motion)),
        replace(joints, excluded=np.zeros(len(joints), bool)),
    )
    seeds = np.flatnonzero(graph.world_joint_count)
    trees, _, parent_joints = graph.search_breadth_first(seeds)
    other_bodies = joints.body0[parent_joints] + joints.body1[parent_joints] - np.arange(len(bodies))
    parents = np.where(parent_joints >= 0, other_bodies, -1)
    parent_joints = np.where(parent_joints >= 0, parent_joints, graph.first_world_joint[:-1])

    is_redundant = ~np.isin(joints.type, ("gear", "rack"))
    is_redundant[parent_joints[trees >= 0]] = False
    excluded_bodies = [
        joints.body0[is_redundant],
        joints.body1[is_redundant],
        np.flatnonzero(bodies.locked.any(1)),
    ]
    if (parents >= 0).any():
        supports = get_supports(asset)
        is_external = take_or_default(trees, supports.lower, -1) != trees[supports.upper]
        excluded_bodies.append(supports.upper[is_external & (parents[supports.upper] >= 0)])
    is_selected = ~np.isin(trees, np.append(take_or_default(trees, np.concatenate(excluded_bodies), -1), -1))
    return np.where(is_selected, parents, -1), np.where(is_selected, parent_joints, -1)


def _compute_unresolved_accelerations(
    parents: Ints, masses: loads.WorldMasses, anchors: Floats, wrenches: Floats, is_swinging: Bools
) -> Floats:
    """Return half of the (n, 6) relative acceleration that each joint's wrench gives its two bodies."""
    inverse_tensors, accelerations = masses.compute_tensors(-1), np.zeros((len(parents), 6))
    forces, moments = wrenches[:, :3], wrenches[:, 3:]
    for bodies in (np.arange(len(parents)), parents):
        offsets = anchors - masses.center[bodies]
        angular = np.einsum("nij,nj->ni", inverse_tensors[bodies], moments + np.cross(offsets, forces))
        angular[is_swinging] = 0
        linear = forces / masses.mass[bodies, None] + np.cross(angular, offsets)
        accelerations += np.where(bodies[:, None] >= 0, np.hstack([linear, angular]), 0.0)
    # The joint to the world supports the free fall of its body, which is no error.
    accelerations[parents < 0, :3] -= (masses.weight / masses.mass[:, None])[parents < 0]
    return accelerations / 2
