"""Which part and which connection of B is which of A: by name, and otherwise by structure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from simwright.arrays import Floats
from simwright.diffing.assembly import WORLD, Assembly, Connection
from simwright.diffing.names import match_by_name
from simwright.geometry import Pose
from simwright.interchange.linkage import IDENTITY_POSE, get_z_up_transform

_NEIGHBOR_COUNT = 8  # candidates for each part
_METERS_PER_LOG_MASS = 0.1  # the weight of a mass ratio against a distance
_MAX_MOVED_MASS_FRACTION = 0.01  # parts far apart are the same part only if their masses agree this well


class Matching:
    """The correspondence between two assemblies, which it simplifies.

    Attributes:
        world_transform: From the world of B to that of A. It is a rotation if their up axes differ.
        links: The body of B that has the name of each body of A.
        parts: The part of B for each part of A.
        connections: The connection of B for each of A, directed alike.
    """

    def __init__(self, a: Assembly, b: Assembly) -> None:
        self.a, self.b = a, b
        self.world_transform = IDENTITY_POSE
        if a.model.scene.up_axis != b.model.scene.up_axis:
            self.world_transform = get_z_up_transform(a.model).compute_inverse() @ get_z_up_transform(b.model)
        self.links = match_by_name(a.description, a.list_named_links(), b.description, b.list_named_links())
        self.parts = {WORLD: WORLD}
        self._matched_b = {WORLD}
        for link in sorted(self.links, key=lambda link: -a.description.masses.mass[link]):
            self._add_match(int(a.labels[link]), int(b.labels[self.links[link]]))
        a.simplify(self.parts)
        b.simplify(self._matched_b)
        self._joints = match_by_name(
            a.description,
            dict(enumerate(a.model.joints.path)),
            b.description,
            dict(enumerate(b.model.joints.path)),
        )
        if len(self.parts) < min(len(a.parts), len(b.parts)):
            self._match_by_structure()
        self.connections, self.unmatched_connections = self._match_connections()

    def get_link_pair(self, label: int) -> tuple[int, int]:
        """Return a link of the part `label` of A and its counterpart: the heaviest with a name in common."""
        links, label_b = self.a.parts[label].links, self.parts[label]
        pairs = ((link, self.links[link]) for link in links if link in self.links)
        named_pairs = (pair for pair in pairs if self.b.labels[pair[1]] == label_b)
        return next(named_pairs, (links[0], self.b.parts[label_b].links[0]))

    def _add_match(self, label_a: int, label_b: int) -> bool:
        if label_a in self.parts or label_b in self._matched_b:
            return False
        self.parts[label_a] = label_b
        self._matched_b.add(label_b)
        return True

    def _match_by_structure(self) -> None:
        """Match outwards along the joints from the matched parts, then from the most alike of the rest."""
        outgoing = _group_by_parent(self.a), _group_by_parent(self.b)
        self._match_neighbors(list(self.parts), *outgoing)
        labels_a = [label for label in self.a.parts if label not in self.parts]
        labels_b = [label for label in self.b.parts if label not in self._matched_b]
        for label_a, label_b in self._iter_candidates(labels_a, labels_b, WORLD):
            if label_a in self.parts or label_b in self._matched_b:
                continue
            first, second = self.a.parts[label_a], self.b.parts[label_b]
            distance = np.linalg.norm(first.center - self.world_transform.transform_points(second.center))
            radius = np.sqrt(np.trace(first.inertia) / self.a.description.masses.mass[first.links].sum())
            is_alike = (
                distance <= radius or abs(first.mass - second.mass) <= _MAX_MOVED_MASS_FRACTION * first.mass
            )
            if (is_alike or len(labels_a) == len(labels_b) == 1) and self._add_match(label_a, label_b):
                self._match_neighbors([label_a], *outgoing)

    def _match_neighbors(
        self,
        pending: list[int],
        outgoing_a: dict[int, list[Connection]],
        outgoing_b: dict[int, list[Connection]],
    ) -> None:
        while pending:
            label = pending.pop()
            connections_a, connections_b = outgoing_a[label], outgoing_b[self.parts[label]]
            child_by_joint = {joint: c.child for c in connections_b for joint in c.joints}
            for connection in connections_a:
                child_b = child_by_joint.get(self._joints.get(connection.joints[0], -1))
                if child_b is not None and self._add_match(connection.child, child_b):
                    pending.append(connection.child)
            labels_a = list({c.child for c in connections_a if c.child not in self.parts})
            labels_b = list({c.child for c in connections_b if c.child not in self._matched_b})
            pending += [
                pair[0] for pair in self._iter_candidates(labels_a, labels_b, label) if self._add_match(*pair)
            ]

    def _iter_candidates(
        self, labels_a: list[int], labels_b: list[int], origin: int
    ) -> Iterator[tuple[int, int]]:
        """Yield pairs of parts, the most alike first in mass and in offset from the part `origin`."""
        if not (labels_a and labels_b):
            return
        from scipy.spatial import KDTree

        features_a = _compute_features(self.a, labels_a, origin, IDENTITY_POSE)
        features_b = _compute_features(self.b, labels_b, self.parts[origin], self.world_transform)
        ranks = np.arange(min(_NEIGHBOR_COUNT, len(labels_b))) + 1
        distances, indices = KDTree(features_b).query(features_a, ranks)
        for flat_index in np.argsort(distances, axis=None, kind="stable").tolist():
            yield labels_a[flat_index // len(ranks)], labels_b[indices.flat[flat_index]]

    def _match_connections(self) -> tuple[dict[Connection, Connection], list[Connection]]:
        """Return the matches, and the connections of B that have none."""
        sides_by_parts: dict[frozenset[int], tuple[list[Connection], list[Connection]]] = defaultdict(
            lambda: ([], [])
        )
        for connection in self.a.connections:
            if connection.parent in self.parts and connection.child in self.parts:
                key = frozenset((self.parts[connection.parent], self.parts[connection.child]))
                sides_by_parts[key][0].append(connection)
        for connection in self.b.connections:
            sides_by_parts[frozenset((connection.parent, connection.child))][1].append(connection)

        matches: dict[Connection, Connection] = {}
        unmatched = dict.fromkeys(self.b.connections)
        for sides in sides_by_parts.values():
            pairs = list(product(*sides))
            for first, second in sorted(pairs, key=self._rank_connections) if len(pairs) > 1 else pairs:
                if first not in matches and second in unmatched:
                    del unmatched[second]
                    matches[first] = second if second.parent == self.parts[first.parent] else second.reverse()
        return matches, list(unmatched)

    def _rank_connections(self, pair: Sequence[Connection]) -> tuple[bool, bool, float]:
        first, second = pair
        offset = self.world_transform.transform_points(second.parent_anchor + second.child_anchor)
        distance = float(np.linalg.norm(first.parent_anchor + first.child_anchor - offset))
        return (
            self._joints.get(first.joints[0]) not in second.joints,
            len(first.screws) != len(second.screws),
            distance,
        )


def _group_by_parent(assembly: Assembly) -> dict[int, list[Connection]]:
    """Return the connections of each part, directed away from it."""
    connections: dict[int, list[Connection]] = defaultdict(list)
    for connection in assembly.connections:
        connections[connection.parent].append(connection)
        connections[connection.child].append(connection.reverse())
    return connections


def _compute_features(assembly: Assembly, labels: list[int], origin: int, rotation: Pose) -> Floats:
    parts = [assembly.parts[label] for label in labels]
    centers = rotation.transform_points([part.center - assembly.parts[origin].center for part in parts])
    return np.column_stack([centers, _METERS_PER_LOG_MASS * np.log([part.mass or 1.0 for part in parts])])
