"""The joint graph: connected components of dynamic bodies, and which of them are anchored to the world."""

from collections.abc import Iterable

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default
from simwright.graph import label_connected_components
from simwright.model.model import Model


class JointGraph:
    """The dynamic bodies of a model, partitioned by the unbroken joints that connect them, gears included.

    A component is anchored if an unbroken joint other than a gear or rack attaches it to the world or to a
    body that is not dynamic, or if one of its bodies has its translation along the up axis locked.

    Args:
        model: The model whose `bodies` and `joints` form the graph.
        broken_joints: The paths of joints to leave out.

    Attributes:
        body_labels: For each body, the lowest body row of its component; -1 if the body is not dynamic.
        joint_labels: For each joint, the label of its dynamic bodies; -1 if it has none or is broken.
        anchored_mask: For each body, whether it is dynamic and its component is anchored.
        unanchored_mask: For each body, whether it is dynamic and its component is free to fall.
        labels: The label of each component, in ascending order.
        unanchored_labels: The labels of the components that are free to fall.
    """

    def __init__(self, model: Model, broken_joints: Iterable[str] = ()) -> None:
        bodies, joints = model.bodies, model.joints
        is_dynamic = bodies.motion == "dynamic"
        is_intact = np.ones(len(joints), bool)
        is_intact[[joints.index[path] for path in broken_joints]] = False
        is_dynamic0 = take_or_default(is_dynamic, joints.body0, False)
        is_dynamic1 = take_or_default(is_dynamic, joints.body1, False)

        is_edge = is_intact & is_dynamic0 & is_dynamic1
        labels = label_connected_components(len(bodies), joints.body0[is_edge], joints.body1[is_edge])
        self.body_labels: Ints = np.where(is_dynamic, labels, -1)
        labels0 = take_or_default(self.body_labels, joints.body0, -1)
        labels1 = take_or_default(self.body_labels, joints.body1, -1)
        self.joint_labels: Ints = np.where(is_intact, np.maximum(labels0, labels1), -1)

        is_anchor = (is_dynamic0 != is_dynamic1) & ~np.isin(joints.type, ["gear", "rack"])
        is_locked = bodies.locked[:, model.scene.up.argmax()]
        anchored_labels = np.concatenate([self.joint_labels[is_anchor], self.body_labels[is_locked]])
        self.anchored_mask: Bools = is_dynamic & np.isin(self.body_labels, anchored_labels)
        self.unanchored_mask: Bools = is_dynamic & ~self.anchored_mask
        self.labels: Ints = np.flatnonzero(self.body_labels == np.arange(len(bodies)))
        self.unanchored_labels: Ints = self.labels[self.unanchored_mask[self.labels]]

    def list_bodies(self, labels: Ints | int) -> Ints:
        """Return the rows, in ascending order, of the bodies in the components `labels`."""
        return np.flatnonzero(np.isin(self.body_labels, labels))

    def get_labels(self, body_rows: Ints) -> Ints:
        """Return the label of each of `body_rows`, in which -1 stands for the world."""
        return take_or_default(self.body_labels, body_rows, -1)
