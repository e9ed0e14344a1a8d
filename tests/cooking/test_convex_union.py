import numpy as np
import pytest

import collider_meshes
from simwright import cooking
from simwright.cooking.convex_union import ConvexUnion


def make_cube_hull(x):
    return cooking.convex_hull(collider_meshes.make_box_mesh(1, 1, 1).vertices + np.array([x, 0, 0]))


def test_hulls_that_overlap_count_once():
    volume, center, covariance = ConvexUnion(
        [make_cube_hull(0), make_cube_hull(0.1), make_cube_hull(1)]
    ).compute_moments()
    assert volume == pytest.approx(2, rel=0.01)
    assert center == pytest.approx([0.5, 0, 0], abs=0.01)
    assert covariance == pytest.approx(np.diag([4, 1, 1]) / 12, abs=0.005)


def test_hulls_that_only_touch_are_exact():
    volume, _, covariance = ConvexUnion([make_cube_hull(0), make_cube_hull(1)]).compute_moments()
    assert volume == pytest.approx(2)
    assert covariance == pytest.approx(np.diag([4, 1, 1]) / 12)


def test_sphere_intersection_counts_once():
    spheres = cooking.Spheres(np.array([(0.0, 0, 0), (1, 0, 0)]), np.ones(2))
    assert ConvexUnion(spheres).compute_moments().volume == pytest.approx(
        8 / 3 * np.pi - 5 / 12 * np.pi, rel=0.01
    )
