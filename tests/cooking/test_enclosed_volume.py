import numpy as np
import pytest

import collider_meshes
from simwright.cooking.enclosed_volume import compute_enclosed_moments
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes

CUBE = collider_meshes.make_box_mesh(1, 1, 1)


def make_two_cubes(offset):
    return concatenate_meshes([CUBE, Mesh(CUBE.vertices + np.array([offset, 0, 0]), CUBE.triangles)])


def test_triangle_soup_with_flipped_face_is_exact():
    soup = collider_meshes.make_l_mesh().vertices[collider_meshes.make_l_mesh().triangles]
    soup[3] = soup[3, ::-1]
    assert compute_enclosed_moments(
        Mesh(soup.reshape(-1, 3), np.arange(3 * len(soup)).reshape(-1, 3))
    ).volume == pytest.approx(0.004)


def test_separate_parts_are_exact():
    assert compute_enclosed_moments(make_two_cubes(3)).volume == pytest.approx(2)


def test_overlap_counts_once():
    volume, center, covariance = compute_enclosed_moments(make_two_cubes(0.5))
    assert (volume, *center) == pytest.approx((1.5, 0.25, 0, 0), abs=0.01)
    assert covariance == pytest.approx(np.diag([1.5**2, 1, 1]) / 12, abs=0.002)


def test_hole_is_capped_but_sheet_has_no_volume():
    assert compute_enclosed_moments(Mesh(CUBE.vertices, CUBE.triangles[1:])).volume == pytest.approx(
        1, rel=0.02
    )
    assert compute_enclosed_moments(collider_meshes.make_quad_mesh()) is None


def test_tube_without_hidden_end_faces_is_solid():
    corners = CUBE.vertices[CUBE.triangles]
    tube = Mesh(CUBE.vertices, CUBE.triangles[np.ptp(corners[:, :, 2], axis=1) > 0])
    board = collider_meshes.make_box_mesh(4, 4, 0.25)
    boards = [Mesh(np.add(board.vertices, (0, 0, height)), board.triangles) for height in (-0.625, 0.625)]
    assert compute_enclosed_moments(concatenate_meshes([tube, *boards])).volume == pytest.approx(1 + 2 * 4)
