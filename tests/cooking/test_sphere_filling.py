import numpy as np
import pytest

import cooking_meshes
from simwright.cooking import sphere_fill
from simwright.errors import InputError

HOLLOW_SPHERE = cooking_meshes.concatenate_meshes(
    cooking_meshes.make_sphere(), (-cooking_meshes.make_sphere(0.6)[0], cooking_meshes.make_sphere()[1])
)


def test_spherical_mesh_gives_one_sphere():
    points, triangles = cooking_meshes.make_sphere(2.0)
    spheres = sphere_fill(points + np.array([5, 6, 7]), triangles)
    assert spheres.centers.tolist() == [pytest.approx((5, 6, 7), abs=0.03)]
    assert spheres.radii == pytest.approx([2], rel=0.02)


@pytest.mark.parametrize(
    "mesh",
    [
        cooking_meshes.make_box(),
        cooking_meshes.make_box((1, 0.6, 0.15)),
        cooking_meshes.make_box((1, 0.04, 0.04)),
        cooking_meshes.make_open_bin(wall_thickness=0.25),
    ],
    ids=["cube", "slab", "rod", "thick bin"],
)
def test_solids_are_covered_with_little_excess(mesh):
    spheres = sphere_fill(*mesh)
    queries = cooking_meshes.sample_aabb_points(mesh[0], 8000, 0.2)
    inside_mask = cooking_meshes.compute_winding_numbers(*mesh, queries) > 0.5
    covered_mask = cooking_meshes.is_inside_spheres(spheres, queries)
    assert len(spheres.radii) <= 128
    assert covered_mask[inside_mask].mean() >= 0.9
    assert 1 - inside_mask[covered_mask].mean() <= 0.15


@pytest.mark.parametrize("count", [1, 5])
def test_max_spheres_is_enforced(count):
    assert len(sphere_fill(*cooking_meshes.make_torus(), max_spheres=count).radii) == count


def test_fill_modes():
    queries = [(0, 0, 0), (0.8, 0, 0)]
    assert cooking_meshes.is_inside_spheres(sphere_fill(*HOLLOW_SPHERE), queries).tolist() == [True, True]
    assert cooking_meshes.is_inside_spheres(
        sphere_fill(*HOLLOW_SPHERE, fill_mode="raycast"), queries
    ).tolist() == [False, True]
    shell = sphere_fill(*cooking_meshes.make_sphere(), fill_mode="surface")
    assert np.linalg.norm(shell.centers, axis=1) == pytest.approx(1, abs=0.1)
    with pytest.raises(InputError, match="did you mean flood"):
        sphere_fill(*HOLLOW_SPHERE, fill_mode="flod")


def test_cup_cavity_is_preserved():
    assert not cooking_meshes.is_inside_spheres(
        sphere_fill(*cooking_meshes.make_cup()), np.linspace((0, 0, 0.5), (0, 0, 3))
    ).any()


def test_result_is_deterministic_and_scale_invariant():
    points, triangles = cooking_meshes.make_torus()
    spheres, larger = sphere_fill(points, triangles), sphere_fill(points * 1024, triangles)
    assert np.array_equal(spheres.centers * 1024, larger.centers)
    assert np.array_equal(spheres.radii * 1024, larger.radii)
