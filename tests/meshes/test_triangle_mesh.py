import numpy as np
import pytest

import collider_meshes
from simwright import InputError, LimitError, cooking, limits
from simwright.meshes.triangle_mesh import find_boundary_edges, scale_mesh

POINTS, TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)]


@pytest.mark.parametrize(
    ("points", "triangles", "cause"),
    [
        ([], TRIANGLE, "no points"),
        (POINTS, [], "no triangles"),
        ([(0, 0), (1, 0), (0, 1)], TRIANGLE, r"\(n, 3\)"),
        ([(0, 0, 0), (1, 0), (0, 1, 0)], TRIANGLE, "differ in length"),
        ([(0, 0, 0), (1, np.nan, 0), (0, 1, 0)], TRIANGLE, "point 1"),
        ([(0, 0, 0), (1, 0, 0), (0, -np.inf, 0)], TRIANGLE, "point 2"),
        (POINTS, [(0, 1, 3)], "point 3"),
        (POINTS, [(0, 1, -1)], "point -1"),
        (POINTS, [(0.0, 1.5, 2.0)], "integers"),
        (POINTS, [(0, 1, 1)], "area"),
    ],
)
def test_invalid_arrays_are_rejected_with_cause(points, triangles, cause):
    with pytest.raises(InputError, match=cause):
        cooking.triangle_mesh(points, triangles)


def test_triangle_limit_is_enforced():
    with pytest.raises(LimitError):
        cooking.triangle_mesh(
            POINTS, np.broadcast_to([0, 1, 2], (limits.MAX_MESH_TRIANGLES.max_count + 1, 3))
        )


def test_welding_closes_triangle_soup():
    sphere = collider_meshes.make_sphere_mesh()
    soup = sphere.vertices[sphere.triangles].reshape(-1, 3)
    mesh = cooking.triangle_mesh(soup, np.arange(len(soup)).reshape(-1, 3))
    assert len(mesh.vertices) == len(sphere.vertices)
    assert len(find_boundary_edges(mesh)) == 0
    assert collider_meshes.compute_volume(mesh) == pytest.approx(collider_meshes.compute_volume(sphere))


def test_weld_tolerance_merges_nearby_points():
    points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1.0001, 0, 0), (1, 1, 0), (-0.0, 1, 0)]
    triangles = [(0, 1, 2), (3, 4, 5)]
    assert len(cooking.triangle_mesh(points, triangles).vertices) == 5
    assert len(cooking.triangle_mesh(points, triangles, weld_tolerance=0.01).vertices) == 4


def test_quad_boundary_edges_form_loop():
    assert sorted(find_boundary_edges(collider_meshes.make_quad_mesh()).tolist()) == [
        [0, 1],
        [1, 2],
        [2, 3],
        [3, 0],
    ]


def test_a_mirrored_mesh_still_faces_outwards():
    assert collider_meshes.compute_volume(
        scale_mesh(collider_meshes.make_box_mesh(1, 1, 1), (-2, 1, 3))
    ) == pytest.approx(6)
