"""Comparing matched parts from the root outwards, so that one change is reported once, at its cause.

Each part of B is laid over its counterpart by the transform that leaves the fewest differences: its parent's,
its parent's after equalizing the joint positions, or the one that superimposes the two links' own frames.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from simwright.diffing.assembly import WORLD, Connection
from simwright.diffing.colliders import ColliderComparer
from simwright.diffing.joints import (
    compare_anchors,
    compare_axes,
    compare_dynamics,
    has_same_dofs,
    list_axis_pairs,
)
from simwright.diffing.masses import compare_masses
from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance, round_noise
from simwright.formatting import format_millimeters
from simwright.geometry import Pose, compute_rotation_vectors
from simwright.interchange.linkage import displace_screws, is_ball


@dataclass
class Overlay:
    """One way to lay a part of B over its counterpart, and what then differs."""

    transform: Pose  # from the world of B to that of A
    displacements: list[float] = field(default_factory=list)  # of the DOFs of B's joint to the parent
    differences: list[Difference] = field(default_factory=list)
    collider_pairs: list[tuple[int, int]] = field(default_factory=list)
    cost: float = 0.0


class Alignment:
    """The overlays of all matched parts.

    Attributes:
        overlays: By part of A.
        tree: The connections of A through which parts were reached, parents first.
        offsets: For each matched row of A's axes, what converts B's joint position to A's.
        differences: Those of the matched parts and connections.
    """

    def __init__(self, matching: Matching, tolerance: Tolerance) -> None:
        self._matching, self._tolerance = matching, tolerance
        self._colliders = ColliderComparer(matching.a, matching.b, tolerance)
        self._outgoing: dict[int, list[Connection]] = defaultdict(list)
        for connection in matching.connections:
            self._outgoing[connection.parent].append(connection)
        self.overlays: dict[int, Overlay] = {}
        self.tree: list[Connection] = []
        self.offsets: dict[int, float] = {}
        self.differences: list[Difference] = []
        self._align_part(WORLD)
        for connection in filter(matching.connections.__contains__, matching.a.connections):
            self._align_part(connection.parent)
            if (
                connection.screws
                and connection.child not in self.overlays
                and list_axis_pairs(matching, connection)
            ):
                self._align_part(connection.child, connection)
                self.tree.append(connection)
            else:
                self._align_part(connection.child)
                self._compare_loop(connection)
        for label in matching.parts:
            self._align_part(label)

    def _align_part(self, label: int, connection: Connection | None = None) -> None:
        if label in self.overlays:
            return
        candidates = self._iter_overlays(label, connection)
        best = self._evaluate(label, connection, next(candidates))
        for candidate in candidates if best.cost else ():
            best = min(best, self._evaluate(label, connection, candidate), key=lambda overlay: overlay.cost)
        self.overlays[label] = best
        self.differences += best.differences
        if connection:
            rows = (row for row, _ in list_axis_pairs(self._matching, connection))
            self.offsets |= zip(rows, self._compute_offsets(connection, best.displacements), strict=True)

    def _compute_offsets(self, connection: Connection, displacements: list[float]) -> list[float]:
        """Return the difference of the joints' zero positions, after B's joint moves by `displacements`."""
        matching = self._matching
        pairs = list_axis_pairs(matching, connection)
        if not connection.screws or any(displacements):
            return [0.0] * len(pairs)
        return [
            float(matching.a.linkage.joint_positions[a] - matching.b.linkage.joint_positions[b])
            for a, b in pairs
        ]

    def _iter_overlays(self, label: int, connection: Connection | None) -> Iterator[Overlay]:
        matching = self._matching
        inherited = self.overlays[connection.parent].transform if connection else matching.world_transform
        unmoved = [0.0] * len(connection.screws) if connection else []
        yield Overlay(inherited, unmoved)
        if label == WORLD:
            return
        if connection:
            offsets = self._compute_offsets(connection, [])
            if differences := self._compare_joint_positions(connection):
                motion = displace_screws(matching.connections[connection].screws, offsets)[1]
                yield Overlay(inherited @ motion, offsets, differences)
        links = matching.get_link_pair(label)
        pose_a, pose_b = matching.a.linkage.get_poses(links[0]), matching.b.linkage.get_poses(links[1])
        paths = PathPair(matching.a.model.bodies.path[links[0]], matching.b.model.bodies.path[links[1]])
        if differences := compare_poses(paths, pose_a, inherited @ pose_b, self._tolerance, bool(connection)):
            is_unplaced = any(
                side.description.unplaced_root >= 0
                and side.labels[side.description.unplaced_root] == side.labels[link]
                for side, link in zip((matching.a, matching.b), links, strict=True)
            )
            yield Overlay(pose_a @ pose_b.compute_inverse(), unmoved, [] if is_unplaced else differences)
            if is_unplaced:  # its frame may be on the world's axes, which is how `export` writes it
                shift = pose_a.position - inherited.transform_points(pose_b.position)
                yield Overlay(inherited._replace(position=inherited.position + shift), unmoved)

    def _compare_joint_positions(self, connection: Connection) -> list[Difference]:
        a, b = self._matching.a, self._matching.b
        differences = []
        for row_a, row_b in list_axis_pairs(self._matching, connection):
            is_angular = bool(a.model.axes.angular[row_a])
            reference = a.model.axes.reference[row_a]
            differences += PathPair(a.model.axes.path[row_a], b.model.axes.path[row_b]).compare_values(
                "initial_state",
                "position",
                a.linkage.joint_positions[row_a] + reference,
                b.linkage.joint_positions[row_b] + reference,
                relative=0.0,
                absolute=self._tolerance.get_position_tolerance(is_angular),
                unit="rad" if is_angular else "m",
            )
        return differences

    def _evaluate(self, label: int, connection: Connection | None, overlay: Overlay) -> Overlay:
        """Fill in the differences of `overlay`, and its cost, which also counts its children's joints."""
        matching, tolerance, transform = self._matching, self._tolerance, overlay.transform
        motion_count = len(overlay.differences)
        if connection:
            screws = displace_screws(matching.connections[connection].screws, overlay.displacements)[0]
            parent_transform = self.overlays[connection.parent].transform
            overlay.differences += compare_axes(matching, connection, screws, parent_transform, tolerance)
            offsets = self._compute_offsets(connection, overlay.displacements)
            overlay.differences += compare_dynamics(matching, connection, offsets, tolerance)
        overlay.differences += compare_masses(matching, label, transform, tolerance)
        rows = matching.a.parts[label].colliders, matching.b.parts[matching.parts[label]].colliders
        differences, overlay.collider_pairs = self._colliders.compare_colliders(*rows, transform)
        overlay.differences += differences
        moved_joint_count = sum(
            bool(compare_axes(matching, child, matching.connections[child].screws, transform, tolerance))
            for child in self._outgoing[label]
        )
        # That the part has moved, along any number of DOFs, is likelier than one change inside it.
        overlay.cost = len(overlay.differences) - motion_count + moved_joint_count + bool(motion_count) / 2
        return overlay

    def _compare_loop(self, connection: Connection) -> None:
        """Compare a connection between parts that are aligned already, from each of its two sides."""
        matching, other = self._matching, self._matching.connections[connection]
        parent, child = (self.overlays[label].transform for label in (connection.parent, connection.child))
        if has_same_dofs(connection, other) and (not other.screws or is_ball(matching.b.model, other.screws)):
            paths = PathPair(matching.a.get_path(connection), matching.b.get_path(other))
            differences = compare_anchors(
                paths, connection.parent_anchor, parent.transform_points(other.parent_anchor), self._tolerance
            ) or compare_anchors(
                paths, connection.child_anchor, child.transform_points(other.child_anchor), self._tolerance
            )
        else:
            differences = compare_axes(matching, connection, other.screws, parent, self._tolerance)
        offsets = self._compute_offsets(connection, [])
        self.differences += differences + compare_dynamics(matching, connection, offsets, self._tolerance)
        self.offsets |= zip((row for row, _ in list_axis_pairs(matching, connection)), offsets, strict=True)


def compare_poses(
    paths: PathPair, a: Pose, b: Pose, tolerance: Tolerance, has_parent: bool
) -> list[Difference]:
    """Compare two poses of a link in the world of A."""
    distance = float(np.linalg.norm(a.position - b.position))
    angle = float(np.linalg.norm(compute_rotation_vectors((a.compute_inverse() @ b).orientation)))
    changes = [f"moved by {format_millimeters(distance)}"] * (distance > tolerance.length)
    changes += [f"rotated by {math.degrees(angle):.3g}°"] * (angle > tolerance.relative)
    if not changes:
        return []
    message = f"in B it is {' and '.join(changes)}{' relative to its parent' * has_parent}"
    return [
        paths.create_difference("pose", round_noise(np.hstack(a)), round_noise(np.hstack(b)), message, "pose")
    ]
