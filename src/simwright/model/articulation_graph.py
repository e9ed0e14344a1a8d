"""The graph of bodies and joints from which articulation trees are built (B140, B142, B143)."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default
from simwright.model.tables import Bodies, Joints

ARTICULATION_JOINT_TYPES = ("fixed", "revolute", "prismatic", "spherical", "d6")


class TraversalResult(NamedTuple):
    """The result of a breadth-first search, with one entry per body."""

    seed: Ints  # the index of the seed that reached the body, or -1
    distance: Ints  # the number of joints from that seed
    parent_joint: Ints  # the joint through which the body was reached, or -1


class ArticulationGraph:
    """Dynamic bodies, and the joints that can be in an articulation. Other bodies count as the world."""

    def __init__(self, bodies: Bodies, joints: Joints) -> None:
        def count_by_body(body_indices: Ints) -> Ints:
            return np.bincount(body_indices[body_indices >= 0], minlength=len(bodies))

        self.path = bodies.path
        is_dynamic = np.append(bodies.motion == "dynamic", False)  # the extra entry is the world, index -1
        body_pairs = np.stack([joints.body0, joints.body1])
        body_pairs = np.where(is_dynamic[body_pairs], body_pairs, -1)
        is_eligible = ~joints.excluded & np.isin(joints.type, ARTICULATION_JOINT_TYPES)
        is_edge = is_eligible & (body_pairs.min(axis=0) >= 0)
        edges = body_pairs[:, is_edge]
        # For each joint, the body that it attaches to the world, or -1.
        self.anchored_body = np.where(is_eligible & ~is_edge, body_pairs.max(axis=0), -1)

        self.degree, self.world_joint_count = count_by_body(edges), count_by_body(self.anchored_body)
        excluded_joint_count = count_by_body(body_pairs[:, ~is_eligible])
        self.root_score = 100_000 * self.world_joint_count + 1000 * excluded_joint_count + 100 * self.degree
        self.first_world_joint = np.full(len(bodies) + 1, -1)  # by body; the extra entry absorbs index -1
        anchored_bodies, first_joints = np.unique(self.anchored_body, return_index=True)
        self.first_world_joint[anchored_bodies] = first_joints

        # Adjacency lists in compressed sparse row form.
        order = np.argsort(edges.T.ravel(), kind="stable")
        self._edge_starts = [0, *np.cumsum(self.degree).tolist()]
        self._neighbors = edges[::-1].T.ravel()[order].tolist()
        self._edge_joints = np.flatnonzero(is_edge).repeat(2)[order]

    def search_breadth_first(self, seeds: Ints) -> TraversalResult:
        """Search breadth first from each body in `seeds` that no earlier seed has reached.

        This is a Python loop, because a vectorized search needs one pass per link of the longest chain.
        """
        edge_starts, neighbors, body_count = self._edge_starts, self._neighbors, len(self.path)
        seed_indices, distances, parent_edges = [-1] * body_count, [0] * body_count, [-1] * body_count
        for seed_index, seed in enumerate(seeds.tolist()):
            if seed_indices[seed] >= 0:
                continue
            seed_indices[seed], queue = seed_index, [seed]
            for body in queue:
                for edge in range(edge_starts[body], edge_starts[body + 1]):
                    neighbor = neighbors[edge]
                    if seed_indices[neighbor] < 0:
                        seed_indices[neighbor], parent_edges[neighbor] = seed_index, edge
                        distances[neighbor] = distances[body] + 1
                        queue.append(neighbor)
        parent_joints = take_or_default(self._edge_joints, np.array(parent_edges, int), -1)
        return TraversalResult(np.array(seed_indices, int), np.array(distances, int), parent_joints)

    def select_root_links(self, tree: Ints, distance: Ints) -> Ints:
        """Return each tree's root link (B143) from each body's `tree` or -1, and `distance` to any link."""
        links = np.flatnonzero(tree >= 0)

        def select_min_links(*keys: Ints) -> Ints:
            """Return the link of each tree with the lexicographically smallest keys; the first of a tie."""
            order = links[np.lexsort([key[links] for key in (*keys[::-1], tree)])]
            return order[np.flatnonzero(np.diff(tree[order], prepend=-1))]

        best_links = select_min_links(-self.root_score)
        first_links, last_links = select_min_links(), select_min_links(-np.arange(len(tree)))
        path_pairs = zip(self.path[first_links].tolist(), self.path[last_links].tolist(), strict=True)
        is_nested: Bools = np.array([f"{last}/".startswith(f"{first}/") for first, last in path_pairs], bool)
        is_anchored = self.world_joint_count[best_links] > 0
        needs_center = ~is_anchored & ~is_nested
        # In a tree, the farthest link from any other is an endpoint of the longest path.
        start_distance = self.search_breadth_first(select_min_links(-distance)[needs_center]).distance
        end_distance = self.search_breadth_first(select_min_links(-start_distance)[needs_center]).distance
        center_links = select_min_links(np.maximum(start_distance, end_distance), -self.degree)
        return np.select([needs_center, is_anchored], [center_links, best_links], first_links)
