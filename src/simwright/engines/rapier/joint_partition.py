"""Partition joints into multibodies, which are solved exactly in reduced coordinates, and impulse joints."""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import ARTICULATION_TOO_LARGE
from simwright.graph import DisjointSet, label_connected_components
from simwright.model.model import Model

_WORLD = -1  # also stands for every body that is not dynamic
_MAX_IMPULSE_JOINT_MASS_RATIO = 50
_MAX_MULTIBODY_DOF_COUNT = 120  # a multibody's cost grows with the cube of this


class MultibodyEdge(NamedTuple):
    """The inbound joint of a link."""

    joint: int  # -1 for a floating root
    parent: int  # a body, which need not be dynamic, or -1
    child: int


def partition_joints(model: Model, mass: Floats, notes: NoteCollection) -> list[list[MultibodyEdge]]:
    """Return the edges of each multibody, parents first. Trees that a coupling connects form one."""
    joints, couplings = model.joints, model.couplings
    dynamic_mask = np.append(model.bodies.motion == "dynamic", False)
    body_pairs = np.stack([joints.body0, joints.body1], axis=1)
    body_pairs = np.where(dynamic_mask[body_pairs], body_pairs, _WORLD)
    coupled_joints = model.axes.joint[np.stack([couplings.follower, couplings.leader], axis=1)]
    candidates = _list_candidate_joints(model, mass, body_pairs, coupled_joints.ravel(), notes)
    spanning_forest = DisjointSet()
    tree_joints = [joint for joint in candidates if spanning_forest.merge_sets(*body_pairs[joint].tolist())]

    joint_links = body_pairs.max(axis=1)  # a dynamic body of each joint
    jointed_links = body_pairs[tree_joints][(body_pairs[tree_joints] != _WORLD).all(axis=1)]
    coupled_links = joint_links[coupled_joints[np.isin(coupled_joints, tree_joints).all(axis=1)]]
    labels = label_connected_components(len(model.bodies), *np.vstack([jointed_links, coupled_links]).T)
    joints_by_label = defaultdict(list)
    for joint in tree_joints:
        joints_by_label[labels[joint_links[joint]]].append(joint)
    return [_order_edges(model, rows, dynamic_mask) for _, rows in sorted(joints_by_label.items())]


def _list_candidate_joints(
    model: Model, mass: Floats, body_pairs: Ints, coupled_joints: Ints, notes: NoteCollection
) -> list[int]:
    """List by priority: articulation joints; coupled and base joints; ill-conditioned joints."""
    joints, articulations = model.joints, model.articulations
    dof_counts = np.bincount(joints.articulation[model.axes.joint] + 1, minlength=len(articulations) + 1)[1:]
    too_large_mask = dof_counts > _MAX_MULTIBODY_DOF_COUNT
    notes.add(
        ARTICULATION_TOO_LARGE,
        articulations.path[too_large_mask],
        "This articulation has {count} DOFs, more than {max_count}, so its joints are solved as separate "
        "constraints. They may stretch, and have no initial joint state, armature or maxJointVelocity.",
        count=dof_counts[too_large_mask],
        max_count=_MAX_MULTIBODY_DOF_COUNT,
    )
    supported_mask = np.append(~too_large_mask, False)  # by articulation
    link_mask = np.append(supported_mask[model.bodies.articulation], False)
    has_link = link_mask[joints.body0] | link_mask[joints.body1]
    is_base_joint = has_link & (body_pairs == _WORLD).any(axis=1) & ~joints.excluded
    is_coupled = np.isin(np.arange(len(joints)), coupled_joints)
    is_promotable = np.isin(joints.type, ["fixed", "revolute", "prismatic"]) & (joints.articulation < 0)
    masks = (
        supported_mask[joints.articulation],
        is_promotable & (is_base_joint | is_coupled),
        _find_ill_conditioned_joints(model, mass, body_pairs, is_promotable & ~joints.excluded),
    )
    return list(dict.fromkeys(joint for mask in masks for joint in np.flatnonzero(mask).tolist()))


def _find_ill_conditioned_joints(model: Model, mass: Floats, body_pairs: Ints, eligible_mask: Bools) -> Bools:
    """Return the eligible joints of small mechanisms that have a drive or a high mass ratio.

    An impulse joint sees only the inertia of its two bodies, so such a mechanism converges slowly.
    """
    axes, bodies = model.axes, model.bodies
    ineligible_body_mask = np.append(
        bodies.locked.any(axis=1) | bodies.ccd | (bodies.articulation >= 0), False
    )
    eligible_mask = eligible_mask & ~ineligible_body_mask[body_pairs].any(axis=1)
    edges = body_pairs[eligible_mask & (body_pairs != _WORLD).all(axis=1)]
    body_labels = np.append(label_connected_components(len(bodies), *edges.T), _WORLD)
    mechanisms = body_labels[body_pairs.max(axis=1)] + 1  # by joint
    is_small = np.bincount(mechanisms, eligible_mask)[mechanisms] <= _MAX_MULTIBODY_DOF_COUNT // 4
    driven_mask = axes.driven & ((axes.stiffness > 0) | (axes.damping > 0)) & eligible_mask[axes.joint]
    mass_pairs = np.append(mass, np.nan)[body_pairs]
    has_high_ratio = mass_pairs.max(axis=1) > _MAX_IMPULSE_JOINT_MASS_RATIO * mass_pairs.min(axis=1)
    ill_conditioned = np.append(
        mechanisms[axes.joint[driven_mask]], mechanisms[eligible_mask & has_high_ratio]
    )
    return np.asarray(eligible_mask & is_small & np.isin(mechanisms, ill_conditioned))


def _order_edges(model: Model, joint_rows: list[int], dynamic_mask: Bools) -> list[MultibodyEdge]:
    """Traverse joints breadth first: from fixed bases, then from articulation roots, then from any body."""
    edges_by_parent = defaultdict(list)
    for joint in joint_rows:
        body0, body1 = int(model.joints.body0[joint]), int(model.joints.body1[joint])
        for parent, child in ((body0, body1), (body1, body0)):
            if dynamic_mask[child]:
                edges_by_parent[parent if dynamic_mask[parent] else _WORLD].append(
                    MultibodyEdge(joint, parent, child)
                )
    base_edges = edges_by_parent.pop(_WORLD, [])
    roots = np.append(model.articulations.root, -1)[model.bodies.articulation[list(edges_by_parent)]].tolist()
    floating_edges = [
        MultibodyEdge(-1, -1, body) for body in (*roots, *edges_by_parent) if body in edges_by_parent
    ]
    edge_by_child: dict[int, MultibodyEdge] = {}
    for root_edge in (*base_edges, *floating_edges):
        queue = deque([root_edge])
        while queue:
            edge = queue.popleft()
            if edge.child not in edge_by_child:
                edge_by_child[edge.child] = edge
                queue.extend(edges_by_parent.get(edge.child, ()))
    return list(edge_by_child.values())
