import numpy as np
import pytest
import trimesh

import collider_meshes
from simwright.cooking import moments
from simwright.meshes.mesh_types import Mesh


@pytest.mark.parametrize("winding", [1, -1])
def test_moments_match_trimesh_for_either_winding_far_from_origin(winding):
    l_mesh = collider_meshes.make_l_mesh()
    expected = trimesh.Trimesh(l_mesh.vertices, l_mesh.triangles)
    volume, center, covariance = moments.compute_mesh_moments(
        Mesh(l_mesh.vertices + 1e4, l_mesh.triangles[:, ::winding])
    )
    assert volume == pytest.approx(0.004)
    assert center - 1e4 == pytest.approx(expected.center_mass)
    assert volume * (np.trace(covariance) * np.eye(3) - covariance) == pytest.approx(expected.moment_inertia)


def test_sheet_has_thin_shell_moments():
    volume, center, covariance = moments.compute_mesh_moments(collider_meshes.make_quad_mesh())
    assert 0 < volume < 0.01
    assert center == pytest.approx([0.5, 0.5, 0])
    assert covariance == pytest.approx(np.diag([1, 1, 0]) / 12)
