import numpy as np
import pytest
from scipy.optimize import nnls

import collider_meshes
from simwright import cooking
from simwright.geometry import Pose, normalize_vectors


@pytest.mark.parametrize("seed", range(10))
def test_bounding_sphere_is_minimal(seed):
    points = np.random.default_rng(seed).normal(size=(500, 3)) * (1, 2, 1.5) + 1e3
    sphere = cooking.bounding_sphere(points)
    offsets = (points - sphere.centers) / sphere.radii
    lengths = np.linalg.norm(offsets, axis=1)
    assert lengths.max() == pytest.approx(1)
    support_points = offsets[lengths > 1 - 1e-6]  # the centre is in their convex hull
    assert (
        nnls(np.vstack([support_points.T, np.ones(len(support_points))]), np.array([0, 0, 0, 1.0]))[1] < 1e-6
    )


@pytest.mark.parametrize("size", [(0.4, 0.2, 0.1), (1, 1, 3), (1, 1, 1)])
@pytest.mark.parametrize("seed", range(4))
def test_bounding_box_of_rotated_box_is_exact(size, seed):
    pose = Pose(np.array([5.0, 6, 7]), normalize_vectors(np.random.default_rng(seed).normal(size=4)))
    points = pose.transform_points(collider_meshes.make_box_mesh(*size).vertices)
    box = cooking.bounding_box(points)
    assert np.sort(2 * box.half_extents) == pytest.approx(np.sort(size))
    local = Pose(box.center, box.orientation).compute_inverse().transform_points(points)
    assert np.abs(local) == pytest.approx(np.tile(box.half_extents, (8, 1)))


def test_tightest_box_aligns_with_l_mesh_faces():
    box = cooking.bounding_box(collider_meshes.make_l_mesh().vertices, tightest=True)
    assert np.sort(box.half_extents) == pytest.approx([0.05, 0.1, 0.15])
