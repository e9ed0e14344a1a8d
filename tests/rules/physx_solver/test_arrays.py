import numpy as np
import pytest

from simwright.rules.physx_solver.aabb_tree import find_overlapping_pairs
from simwright.rules.physx_solver.forest import find_roots, sum_root_paths, sum_subtrees
from simwright.rules.rule import NotChecked


@pytest.mark.parametrize("leaf_count", [1, 2, 7, 64, 300])
def test_overlapping_pairs_match_brute_force(leaf_count):
    rng = np.random.default_rng(leaf_count)
    query_min, leaf_min = rng.random((200, 3)), rng.random((leaf_count, 3))
    query_max, leaf_max = query_min + rng.random((200, 3)) ** 3, leaf_min + rng.random((leaf_count, 3)) ** 3
    leaf_min[1::5] = leaf_max[1::5] = np.nan
    expected = ((query_min[:, None] <= leaf_max) & (query_max[:, None] >= leaf_min)).all(axis=2)
    pairs = np.transpose(find_overlapping_pairs(query_min, query_max, leaf_min, leaf_max))
    assert sorted(pairs.tolist()) == np.argwhere(expected).tolist()


def test_a_quadratic_pair_count_is_refused():
    aabb = np.zeros((3000, 3)), np.ones((3000, 3))
    with pytest.raises(NotChecked, match="pairs of bounding boxes"):
        find_overlapping_pairs(*aabb, *aabb)


@pytest.mark.parametrize("seed", range(3))
def test_forest_sums_match_the_ancestor_matrix(seed):
    rng, count = np.random.default_rng(seed), 60
    parents = np.maximum(np.arange(count) - rng.integers(1, 4, count), -1)
    values, is_ancestor = rng.random((count, 2)), np.eye(count)
    for node in np.flatnonzero(parents >= 0):
        is_ancestor[node] += is_ancestor[parents[node]]
    np.testing.assert_allclose(sum_root_paths(parents, values), is_ancestor @ values)
    np.testing.assert_allclose(sum_subtrees(parents, values), is_ancestor.T @ values)
    np.testing.assert_array_equal(find_roots(parents), is_ancestor.argmax(axis=1))
