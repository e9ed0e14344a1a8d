"""An asset without its form: rigid parts, and the chains of DOFs that connect them, in world coordinates.

Bodies that fixed joints hold together are one part. A nearly massless link between two joints is no part,
so stacked joints, a D6 joint and a chain are all one connection.
"""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field, replace

import numpy as np

from simwright.arrays import Floats, Ints, group_indices_by_key
from simwright.geometry import multiply_quaternions
from simwright.graph import label_connected_components
from simwright.interchange.description import Description
from simwright.interchange.linkage import Linkage, Screw, reverse_screws
from simwright.model.joint_graph import JointGraph
from simwright.shapes.inertia import MassProperties, rotate_inertia_tensors

WORLD = -1
_MAX_CONNECTOR_MASS_FRACTION = 1e-3  # of the heaviest body that it is jointed to, directly or not


@dataclass(eq=False)
class Part:
    """Bodies that move as one."""

    path: str
    motion: str  # "dynamic", "kinematic" or "fixed"
    links: list[int]  # rows of `model.bodies`, the heaviest first
    mass: float = 0.0  # 0 if no link is dynamic
    center: Floats = field(default_factory=lambda: np.zeros(3))
    inertia: Floats = field(default_factory=lambda: np.zeros((3, 3)))  # about `center`
    colliders: list[int] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Connection:
    """One joint, or several in series, from one part to another."""

    joints: tuple[int, ...]
    parent: int  # keys of `Assembly.parts`
    child: int
    screws: list[Screw]  # none for a distance joint
    parent_anchor: Floats  # where it attaches to each part
    child_anchor: Floats

    def reverse(self) -> Connection:
        """Return the same connection from its child to its parent."""
        screws = reverse_screws(self.screws)
        return Connection(
            self.joints[::-1], self.child, self.parent, screws, self.child_anchor, self.parent_anchor
        )


class Assembly:
    """The parts and connections of one asset.

    Attributes:
        labels: For each body, the key of its part. An extra last row, index -1, is the world's.
        parts: By the lowest row of their bodies, or `WORLD`.
        connections: Those of a spanning forest, parents first, then those that close loops.
    """

    def __init__(self, description: Description) -> None:
        self.description, self.model = description, description.model
        self.linkage = Linkage(self.model, description.masses)
        topology = self.linkage.topology
        edges = [*topology.tree_edges, *topology.loop_edges]
        welds = np.array([edge[1:] for edge in edges if self.linkage.is_weld(edge.joint)], int).reshape(-1, 2)
        self.labels: Ints = np.append(
            label_connected_components(len(self.model.bodies), *welds[welds[:, 0] >= 0].T), WORLD
        )
        self.parts = self._create_parts(anchored_labels=set(self.labels[welds[welds[:, 0] < 0, 1]].tolist()))
        joints, distance_joints = self.model.joints, self.model.axes.joint[topology.distance_axes].tolist()
        self.connections = [
            self._create_connection(*edge) for edge in edges if not self.linkage.is_weld(edge.joint)
        ]
        self.connections += [
            replace(self._create_connection(joint, joints.body0[joint], joints.body1[joint]), screws=[])
            for joint in distance_joints
        ]

    def get_path(self, connection: Connection) -> str:
        """Return the path of the first joint of `connection`."""
        return str(self.model.joints.path[connection.joints[0]])

    def list_named_links(self) -> dict[int, str]:
        """Return the path of each body that the file names, by row."""
        bodies = self.model.bodies
        return {row: bodies.path[row] for row in np.flatnonzero(~bodies.virtual).tolist()}

    def simplify(self, retained_labels: Container[int]) -> None:
        """Merge fixed parts into the world and remove connectors, except the parts in `retained_labels`."""
        world = self.parts[WORLD]
        for label, part in list(self.parts.items()):
            if label != WORLD and part.motion == "fixed" and label not in retained_labels:
                world.colliders += self.parts.pop(label).colliders
                self.labels[part.links] = WORLD
        self.connections = [
            replace(c, parent=int(self.labels[c.parent]), child=int(self.labels[c.child]))
            for c in self.connections
        ]
        self._remove_connectors(retained_labels)

    def _create_parts(self, anchored_labels: set[int]) -> dict[int, Part]:
        bodies, masses, labels = self.model.bodies, self.description.masses, self.labels[:-1]
        poses = self.linkage.get_poses(np.arange(len(bodies)))
        principal_axes = multiply_quaternions(poses.orientation, masses.axes)
        tensors = rotate_inertia_tensors(principal_axes, masses.inertia[:, :, None] * np.eye(3))
        links = MassProperties(masses.mass, poses.transform_points(masses.center), tensors)
        totals = links.sum_by_group(labels, len(bodies))
        parts = {WORLD: Part("/", "fixed", [])}
        for label, rows in group_indices_by_key(labels):
            rows = rows[np.argsort(-masses.mass[rows], kind="stable")]
            motions = set(bodies.motion[rows].tolist())
            is_fixed = "static" in motions or label in anchored_labels
            motion = "kinematic" if "kinematic" in motions else "fixed" if is_fixed else "dynamic"
            mass = float(totals.mass[label]) * (motions == {"dynamic"})
            center, inertia = totals.center[label], totals.inertia_tensor[label]
            parts[label] = Part(bodies.path[rows[0]], motion, rows.tolist(), mass, center, inertia)
        colliders = self.model.colliders
        for row in np.flatnonzero(colliders.enabled).tolist():
            parts[self.labels[colliders.body[row]]].colliders.append(row)
        return parts

    def _create_connection(self, joint: int, parent: int, child: int) -> Connection:
        anchors = [frame.position[joint] for frame in self.linkage.frames]
        if self.model.joints.body0[joint] != parent:
            anchors.reverse()
        screws = self.linkage.list_screws(joint, parent)
        return Connection((joint,), int(self.labels[parent]), int(self.labels[child]), screws, *anchors)

    def _remove_connectors(self, retained_labels: Container[int]) -> None:
        components = JointGraph(self.model).body_labels
        max_masses = np.zeros(len(components) + 1)
        np.maximum.at(max_masses, components, self.description.masses.mass)
        indices_by_part: dict[int, list[int]] = defaultdict(list)
        for index, connection in enumerate(self.connections):
            indices_by_part[connection.parent].append(index)
            indices_by_part[connection.child].append(index)
        connections = dict(enumerate(self.connections))
        for label, indices in indices_by_part.items():
            part = self.parts[label]
            if (
                part.motion != "dynamic"
                or part.colliders
                or label in retained_labels
                or len(set(indices)) != 2
            ):
                continue
            is_light = part.mass <= _MAX_CONNECTOR_MASS_FRACTION * max_masses[components[label]]
            first, second = (connections[index] for index in sorted(set(indices)))
            if not (is_light or self.model.bodies.virtual[part.links].all()) or not (
                first.screws and second.screws
            ):
                continue
            first = first if first.child == label else first.reverse()
            second = second if second.parent == label else second.reverse()
            connections[min(indices)] = replace(
                first,
                joints=first.joints + second.joints,
                child=second.child,
                screws=first.screws + second.screws,
                child_anchor=second.child_anchor,
            )
            del connections[max(indices)], self.parts[label]
            far_indices = indices_by_part[second.child]
            far_indices[:] = [min(indices) if index == max(indices) else index for index in far_indices]
        self.connections = list(connections.values())
