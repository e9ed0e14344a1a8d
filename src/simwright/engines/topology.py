"""The spanning forest of a model's joints, and the joints that close its loops."""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats
from simwright.engines.masks import compute_breakable_mask, compute_geared_mask
from simwright.graph import DisjointSet
from simwright.model.model import Model
from simwright.model.tables import DISTANCE


class JointEdge(NamedTuple):
    """A joint, directed from a body that is placed earlier to a dynamic body."""

    joint: int
    parent: int  # a row of `model.bodies`, or -1 for the world
    child: int


class Topology(NamedTuple):
    """How the joints of a model connect its bodies."""

    tree_edges: list[JointEdge]  # parents come before their children
    loop_edges: list[JointEdge]  # each closes a kinematic loop
    distance_axes: list[int]  # rows of `model.axes`
    joints: list[int]  # all that constrain a dynamic body


def compute_constraining_mask(model: Model) -> Bools:
    """Return, for each joint, whether it constrains a dynamic body."""
    joints, is_dynamic = model.joints, np.append(model.bodies.motion == "dynamic", False)
    has_dynamic_body = is_dynamic[joints.body0] | is_dynamic[joints.body1]
    return np.asarray(has_dynamic_body & (joints.body0 != joints.body1) & ~compute_geared_mask(model))


def build_topology(model: Model, masses: Floats, released_mask: Bools) -> Topology:
    """Split the joints, except those in `released_mask`, into trees and the joints that close loops."""
    joints, is_dynamic = model.joints, [*(model.bodies.motion == "dynamic").tolist(), False]
    is_present = compute_constraining_mask(model) & ~released_mask
    is_distance = joints.type == "distance"
    # A breakable joint's load is measured in the tree, so it closes a loop only if it must.
    priorities = np.select(
        [joints.articulation >= 0, compute_breakable_mask(model), ~joints.excluded], [0, 1, 2], 3
    )
    rows = np.flatnonzero(is_present & ~is_distance)
    components, loop_edges = DisjointSet(), []
    edges_by_parent: dict[int, list[JointEdge]] = defaultdict(list)
    for joint in rows[np.argsort(priorities[rows], kind="stable")].tolist():
        first, second = int(joints.body0[joint]), int(joints.body1[joint])
        edges = [JointEdge(joint, a, b) for a, b in ((first, second), (second, first)) if is_dynamic[b]]
        if components.merge_sets(*(body if is_dynamic[body] else -1 for body in (first, second))):
            for edge in edges:
                edges_by_parent[edge.parent if is_dynamic[edge.parent] else -1].append(edge)
        else:
            loop_edges.append(edges[0])

    # Only a root can have locked axes. Otherwise prefer an articulation's root, then the heaviest body.
    articulation_roots, is_locked = set(model.articulations.root.tolist()), model.bodies.locked.any(axis=1)
    roots = sorted(
        edges_by_parent.keys() - {-1},
        key=lambda body: (not is_locked[body], body not in articulation_roots, -masses[body], body),
    )
    tree_edges, placed_bodies = [], set()
    for root in (-1, *roots):
        queue = deque([] if root in placed_bodies else edges_by_parent[root])
        placed_bodies.add(root)
        while queue:
            if (edge := queue.popleft()).child not in placed_bodies:
                placed_bodies.add(edge.child)
                tree_edges.append(edge)
                queue.extend(edges_by_parent[edge.child])
    distance_axes = np.flatnonzero((model.axes.axis == DISTANCE) & is_present[model.axes.joint])
    return Topology(tree_edges, loop_edges, distance_axes.tolist(), np.flatnonzero(is_present).tolist())
