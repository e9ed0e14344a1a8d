"""Connected components, compared with SciPy's."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simwright.graph import DisjointSet, label_connected_components


@pytest.mark.parametrize("seed", range(30))
def test_labels_and_roots_are_the_lowest_node_of_each_scipy_component(seed):
    rng = np.random.default_rng(seed)
    node_count = int(rng.integers(1, 200))
    first, second = rng.integers(node_count, size=(2, rng.integers(2 * node_count)))
    adjacency = coo_array((np.ones(len(first)), (first, second)), shape=(node_count, node_count))
    component_count, components = connected_components(adjacency, directed=False)
    expected_labels = np.unique(components, return_index=True)[1][components].tolist()
    assert label_connected_components(node_count, first, second).tolist() == expected_labels

    sets = DisjointSet()
    merge_count = sum(map(sets.merge_sets, first.tolist(), second.tolist(), strict=True))
    assert merge_count == node_count - component_count  # the edges of a spanning forest
    assert [sets.find_root(node) for node in range(node_count)] == expected_labels


def test_long_shuffled_chain_is_one_component():
    nodes = np.random.default_rng(0).permutation(50_000)
    assert not label_connected_components(len(nodes), nodes[:-1], nodes[1:]).any()


def test_empty_graph_has_no_labels():
    no_edges = np.zeros(0, np.int64)
    assert label_connected_components(0, no_edges, no_edges).shape == (0,)
