from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh

import cooking_meshes
from simwright.cooking import simplify
from simwright.errors import InputError


@pytest.mark.parametrize(("metric", "count"), [(1, 1280), (0.55, 704), (0.1, 128), (0, 32)])
def test_triangle_count_follows_metric(metric, count):
    mesh = simplify(*cooking_meshes.to_triangle_soup(cooking_meshes.make_sphere()), metric=metric)
    assert len(mesh.triangles) == count
    assert trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).is_volume


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e6)])
def test_shape_is_preserved_at_any_scale(scale, shift):
    points, triangles = cooking_meshes.make_sphere()
    mesh = simplify(points * scale + shift, triangles)
    assert np.linalg.norm((mesh.vertices - shift) / scale, axis=1) == pytest.approx(1, abs=0.01)


def test_boundary_edges_are_preserved():
    tubes = [
        cooking_meshes.remove_triangles_above(
            cooking_meshes.revolve_profile([(0.1, z) for z in np.linspace(0, 1, 9)]), 2
        )
        for _ in range(2)
    ]
    points, triangles = cooking_meshes.concatenate_meshes(tubes[0], (tubes[1][0] + (1, 0, 0), tubes[1][1]))
    mesh = simplify(points, triangles, metric=0.2)
    assert len(mesh.triangles) <= 0.2 * len(triangles)
    boundary_points = points[np.isin(points[:, 2], (0, 1))]
    assert (
        cooking_meshes.compute_surface_distances(mesh.vertices, mesh.triangles, boundary_points).max() < 1e-6
    )


def test_coplanar_triangles_are_removed_first():
    points, triangles = cooking_meshes.revolve_profile([(0.1, z) for z in np.linspace(0, 1, 9)])
    mesh = simplify(points, triangles)
    assert len(mesh.triangles) <= 0.55 * len(triangles)
    assert cooking_meshes.compute_surface_distances(mesh.vertices, mesh.triangles, points).max() < 1e-6


def test_simplify_is_thread_safe():
    meshes = [cooking_meshes.make_sphere(radius) for radius in range(1, 17)]
    with ThreadPoolExecutor(4) as pool:
        radii = [np.linalg.norm(m.vertices, axis=1).mean() for m in pool.map(lambda m: simplify(*m), meshes)]
    assert radii == pytest.approx(range(1, 17), rel=0.01)


def test_error_names_invalid_metric():
    with pytest.raises(InputError, match="metric must be from 0 to 1"):
        simplify(*cooking_meshes.make_box(), metric=2)
