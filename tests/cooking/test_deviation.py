import numpy as np
import pytest

import collider_meshes
from simwright import cooking
from simwright.cooking.deviation import ReferenceMesh
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import revolve_profile
from simwright.meshes.triangle_mesh import concatenate_meshes


def compute_max_error(mesh, collider):
    return ReferenceMesh(mesh).compute_deviation(collider)[0]


def test_cup_hull_error_is_opening_radius():
    cup = collider_meshes.make_cup_mesh()
    assert compute_max_error(cup, [cooking.convex_hull(cup.vertices)]) == pytest.approx(
        0.042 * np.cos(np.pi / 32), rel=0.01
    )


def test_cap_over_open_mesh_counts_as_error():
    box = collider_meshes.make_box_mesh(1, 1, 1)
    sides = Mesh(box.vertices, box.triangles[box.vertices[box.triangles, 2].min(axis=1) < 0])
    assert compute_max_error(sides, [cooking.convex_hull(box.vertices)]) == pytest.approx(0.5, rel=0.01)


def test_inscribed_sphere_error_is_corner_distance():
    sphere = cooking.Spheres(np.zeros((1, 3)), np.array([0.5]))
    assert compute_max_error(collider_meshes.make_box_mesh(1, 1, 1), sphere) == pytest.approx(
        np.sqrt(0.75) - 0.5, rel=0.01
    )


def test_concentric_sphere_error_is_radius_difference():
    max_error, mean_error = ReferenceMesh(collider_meshes.make_sphere_mesh(1.0)).compute_deviation(
        collider_meshes.make_sphere_mesh(1.01)
    )
    assert (max_error, mean_error) == pytest.approx((0.01, 0.005), rel=0.03)


def test_interior_faces_are_ignored():
    cube = collider_meshes.make_box_mesh(1, 1, 1)
    two_cubes = concatenate_meshes([cube, Mesh(cube.vertices + np.array([0.5, 0, 0]), cube.triangles)])
    assert compute_max_error(two_cubes, [cooking.convex_hull(two_cubes.vertices)]) == 0


@pytest.mark.parametrize("bore", [0.1, 0.02, 0.006])
def test_small_hole_in_large_face_is_detected(bore):
    disc = revolve_profile(np.array([(1, 0), (1, 0.2), (bore, 0.2), (bore, 0.05)]), 16)
    error = ReferenceMesh(disc).compute_max_error([cooking.convex_hull(disc.vertices)], tolerance=0.8 * bore)
    assert 0.8 * bore < error <= bore
