import numpy as np
import pytest
from scipy.spatial import ConvexHull

from simwright.rules.penetration import compute_penetration_depth


@pytest.mark.parametrize("seed", range(20))
def test_penetration_depth_matches_the_full_minkowski_difference(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, 30, 3)) * rng.uniform(0.1, 1, (2, 1, 3))
    second += rng.normal(size=3) * 1.2
    differences = (first[:, None] - second).reshape(-1, 3)
    expected_depth = max(-ConvexHull(differences).equations[:, 3].max(), 0)
    assert compute_penetration_depth(first, second) == pytest.approx(expected_depth, rel=2e-3)
