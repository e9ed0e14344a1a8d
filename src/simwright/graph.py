"""Connected components of undirected graphs. SciPy has them too, but is too slow to import at start-up."""

import numpy as np

from simwright.arrays import Ints


def label_connected_components(node_count: int, first: Ints, second: Ints) -> Ints:
    """Return, for each node, the lowest node of its component. Edge `i` joins `first[i]` and `second[i]`."""
    labels = np.arange(node_count)
    while (crossing_mask := first != second).any():
        first, second = first[crossing_mask], second[crossing_mask]
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(parent_labels := labels[labels], labels):  # pointer jumping
            labels = parent_labels
        first, second = labels[first], labels[second]
    return labels


class DisjointSet:
    """Union-find over any integers, to detect the edge that closes a cycle as edges are added in order."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def find_root(self, node: int) -> int:
        """Return the lowest node of the set that holds `node`."""
        while (parent := self._parents.get(node, node)) != node:
            self._parents[node] = self._parents.get(parent, parent)  # path splitting
            node = parent
        return node

    def merge_sets(self, first: int, second: int) -> bool:
        """Merge the sets of two nodes. Return False if they were one set, so that the edge closes a cycle."""
        first_root, second_root = self.find_root(first), self.find_root(second)
        self._parents[max(first_root, second_root)] = min(first_root, second_root)
        return first_root != second_root
