"""Rotations and poses, compared with SciPy's and OpenUSD's."""

import numpy as np
import pytest
from pxr import Gf
from scipy.spatial.transform import Rotation

from simwright import geometry


def sample_quaternions(seed):
    half_turns = np.eye(4)
    return geometry.normalize_vectors(
        np.vstack([half_turns, np.random.default_rng(seed).normal(size=(50, 4))])
    )


def to_scipy_rotation(q):
    return Rotation.from_quat(q, scalar_first=True)


def test_rotations_agree_with_scipy():
    a, b = sample_quaternions(0), sample_quaternions(1)
    vectors = np.random.default_rng(2).normal(size=(len(a), 3))
    assert geometry.rotate_vectors(a, vectors) == pytest.approx(to_scipy_rotation(a).apply(vectors))
    expected_product = (to_scipy_rotation(a) * to_scipy_rotation(b)).as_matrix()
    assert geometry.to_rotation_matrix(geometry.multiply_quaternions(a, b)) == pytest.approx(expected_product)
    round_trip = geometry.from_rotation_matrix(to_scipy_rotation(a).as_matrix())
    assert np.abs((round_trip * a).sum(axis=1)) == pytest.approx(1)
    axes = geometry.normalize_vectors(vectors)
    rotations = to_scipy_rotation(geometry.create_axis_angle_quaternion(axes, 0.7))
    assert rotations.as_rotvec() == pytest.approx(0.7 * axes)


def test_pose_times_inverse_is_identity():
    pose = geometry.Pose(np.random.default_rng(3).normal(size=(54, 3)), sample_quaternions(4))
    assert (pose @ pose.compute_inverse()).transform_points((1, 2, 3)) == pytest.approx(
        np.tile((1, 2, 3), (54, 1))
    )


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, 1), (-1, -1, 1), (-1, -1, -1)])
def test_matrices_decompose_as_in_openusd(signs):
    rng = np.random.default_rng(5)
    matrices = geometry.compose_transforms(
        rng.normal(size=(54, 3)), sample_quaternions(6), rng.uniform(0.1, 5, (54, 3)) * signs
    )
    decomposed = geometry.decompose_transforms(matrices)
    assert not decomposed.sheared.any()
    assert geometry.compose_transforms(*decomposed[:3]) == pytest.approx(matrices)
    for matrix, scale in zip(matrices, decomposed.scale, strict=True):
        assert sorted(scale) == pytest.approx(sorted(Gf.Transform(Gf.Matrix4d(matrix)).GetScale()))


def test_sheared_matrix_scale_matches_openusd():
    matrices = np.tile(np.eye(4), (200, 1, 1))
    matrices[:, :3, :3] = np.random.default_rng(7).normal(size=(200, 3, 3))
    expected = np.array([Gf.Transform(Gf.Matrix4d(matrix)).GetScale() for matrix in matrices])
    assert geometry.decompose_transforms(matrices).scale == pytest.approx(expected, abs=1e-6)


def test_shear_is_detected_and_zero_scale_preserves_rotation():
    flat = geometry.compose_transforms(
        (0, 0, 0), geometry.create_axis_angle_quaternion((0, 0, 1), 1.0), (2, 3, 0)
    )
    sheared = np.eye(4)
    sheared[0, 1] = 0.5
    decomposed = geometry.decompose_transforms(np.array([sheared, flat]))
    assert decomposed.sheared.tolist() == [True, False]
    assert decomposed.orientation[1] == pytest.approx((np.cos(0.5), 0, 0, np.sin(0.5)))
