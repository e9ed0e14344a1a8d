import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import trimesh

import cooking_meshes
from simwright.cooking import DistanceField, sdf
from simwright.errors import InputError, LimitError


def compute_box_distance(queries, size):
    excess = np.abs(queries) - np.divide(size, 2)
    return np.linalg.norm(np.maximum(excess, 0), axis=1) + np.minimum(excess.max(axis=1), 0)


def sample_near_surface(mesh, standard_deviation, count=2000):
    on_surface = trimesh.Trimesh(*mesh).sample(count, seed=0)
    return on_surface + np.random.default_rng(0).normal(0, standard_deviation, (count, 3))


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_error_near_surface_is_below_fifth_of_cell(bits):
    points, triangles = cooking_meshes.make_box((1, 2, 0.5))
    field = sdf(points @ cooking_meshes.OBLIQUE_ROTATION, triangles, resolution=96, bits=bits)
    queries = sample_near_surface((points, triangles), field.cell)
    errors = field.sample(queries @ cooking_meshes.OBLIQUE_ROTATION) - compute_box_distance(
        queries, (1, 2, 0.5)
    )
    assert np.quantile(np.abs(errors), 0.99) < field.cell / 5
    assert field.values.itemsize * 8 == bits


def test_wall_one_cell_thick_has_interior():
    size = (1, 1, 1 / 64)
    points, triangles = cooking_meshes.make_box(size)
    field = sdf(points @ cooking_meshes.OBLIQUE_ROTATION, triangles, resolution=80)
    queries = sample_near_surface(cooking_meshes.make_box((0.9, 0.9, 1 / 64)), field.cell)
    assert (
        np.abs(
            field.sample(queries @ cooking_meshes.OBLIQUE_ROTATION) - compute_box_distance(queries, size)
        ).max()
        < field.cell / 5
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_sample_in_the_band_is_exact(seed):
    generator = np.random.default_rng(seed)
    points, triangles = cooking_meshes.make_sphere(subdivisions=2)
    points = points * generator.uniform(1 - 0.1 * seed, 1, (len(points), 1))
    mesh = cooking_meshes.remove_triangles_above((points, triangles), 0.8 if seed % 2 else 2)
    field = sdf(*mesh, resolution=48, narrow_band=0.08, bits=32)
    grid = field.grid()
    nodes = generator.integers(0, grid.shape, (300, 3))
    expected = np.minimum(
        cooking_meshes.compute_surface_distances(*mesh, field.origin + nodes * field.cell), field.band
    )
    assert np.abs(grid[tuple(nodes.T)]) == pytest.approx(expected, abs=1e-3 * field.cell)


@pytest.mark.parametrize("subgrid", [0, 6])
def test_far_field_accuracy_inside_and_outside_grid(subgrid):
    field = sdf(*cooking_meshes.make_box((1, 2, 1.5)), resolution=64, subgrid_resolution=subgrid)
    queries = np.random.default_rng(0).normal(0, 1, (3000, 3)) * np.repeat([0.5, 2, 1e3], 1000)[:, None]
    expected = compute_box_distance(queries, (1, 2, 1.5))
    assert (np.abs(field.sample(queries) - expected) < 2.5 * field.cell + 0.02 * np.abs(expected)).all()
    assert field.sample((0, 0, 0)) == pytest.approx(-0.5, abs=field.cell)


def test_accuracy_at_band_boundary():
    points, triangles = cooking_meshes.make_box((1, 2, 0.5))
    field = sdf(points @ cooking_meshes.OBLIQUE_ROTATION, triangles, resolution=96)
    queries = sample_near_surface((points, triangles), field.band)
    errors = field.sample(queries @ cooking_meshes.OBLIQUE_ROTATION) - compute_box_distance(
        queries, (1, 2, 0.5)
    )
    assert np.quantile(np.abs(errors), 0.97) < field.cell / 5


def test_mass_properties_are_those_of_the_solid():
    points, triangles = cooking_meshes.make_box((1, 2, 3))
    field = sdf(points @ cooking_meshes.OBLIQUE_ROTATION + (5, 6, 7), triangles, resolution=64)
    assert field.volume == pytest.approx(6, rel=2e-3)
    assert field.center == pytest.approx((5, 6, 7), abs=1e-3)
    assert field.second_moments == pytest.approx(
        cooking_meshes.OBLIQUE_ROTATION.T @ np.diag([0.5, 2, 4.5]) @ cooking_meshes.OBLIQUE_ROTATION, abs=0.02
    )
    assert sdf(*cooking_meshes.make_cup(), resolution=64).volume == pytest.approx(
        cooking_meshes.compute_volume(*cooking_meshes.make_cup()), rel=0.01
    )


@pytest.mark.parametrize(
    ("mesh", "inside", "outside"),
    [
        (
            cooking_meshes.remove_triangles_above(cooking_meshes.make_sphere(), 0.8),
            [(0, 0, 0), (0, 0, 0.6)],
            [(0, 0, 1), (0, 0, -1.02)],
        ),
        (cooking_meshes.to_triangle_soup(cooking_meshes.make_cup()), [(0.96, 0, 1)], [(0, 0, 1)]),
        (
            (cooking_meshes.make_sphere()[0], cooking_meshes.make_sphere()[1][:, ::-1]),
            [(0, 0, 0)],
            [(0.9, 0.9, 0.9)],
        ),
        (
            cooking_meshes.concatenate_meshes(
                cooking_meshes.make_box(), cooking_meshes.make_box(position=(0.5, 0, 0))
            ),
            [(0.25, 0, 0)],
            [(0.25, 0, 0.52)],
        ),
        (
            cooking_meshes.concatenate_meshes(
                cooking_meshes.make_sphere(),
                (-cooking_meshes.make_sphere(0.5)[0], cooking_meshes.make_sphere()[1]),
            ),
            [(0.7, 0, 0)],
            [(0, 0, 0)],
        ),
        (
            cooking_meshes.remove_triangles_above(cooking_meshes.make_box((2, 2, 0.6)), 0.29),
            np.empty((0, 3)),
            [(0, 0, 0)],
        ),
    ],
    ids=["hole", "soup", "inside out", "overlap", "cavity", "tray"],
)
def test_sign_is_negative_only_inside(mesh, inside, outside):
    field = sdf(*mesh, resolution=48)
    assert (field.sample(inside) < 0).all()
    assert (field.sample(outside) > 0).all()


def test_isosurface_is_closed_and_omits_subcell_features():
    mesh = cooking_meshes.concatenate_meshes(
        cooking_meshes.make_sphere(), cooking_meshes.make_box((1, 0.002, 0.002), position=(1.5, 0.013, 0.013))
    )
    surface = sdf(*mesh, resolution=48).surface()
    assert np.linalg.norm(surface.vertices, axis=1) == pytest.approx(1, abs=0.015)
    assert trimesh.Trimesh(surface.vertices, surface.triangles, process=False).is_volume


def test_remesh_removes_interior_faces():
    mesh = cooking_meshes.concatenate_meshes(
        cooking_meshes.make_box(), cooking_meshes.make_box(position=(0.51, 0, 0))
    )
    assert sdf(*mesh, resolution=32).sample((0.5, 0, 0)) == pytest.approx(0, abs=0.02)
    assert sdf(*mesh, resolution=32, remesh=True).sample((0.5, 0, 0)) == pytest.approx(-0.5, abs=0.06)


def test_the_grid_follows_its_options():
    field = sdf(*cooking_meshes.make_box((2, 1, 2)), resolution=100, margin=0.1, narrow_band=0.05)
    assert (field.cell, field.band) == pytest.approx((0.02, 0.15))
    assert field.origin == pytest.approx((-1.3, -0.8, -1.3), abs=1e-3)
    simplified_field = sdf(*cooking_meshes.make_sphere(), resolution=32, reduction=0.02)
    assert np.ptp(simplified_field.sample(cooking_meshes.make_sphere()[0])) > 3 * np.ptp(
        sdf(*cooking_meshes.make_sphere(), resolution=32).sample(cooking_meshes.make_sphere()[0])
    )


def test_field_is_scale_and_translation_invariant():
    points, triangles = cooking_meshes.make_torus()
    queries, field = (
        cooking_meshes.sample_aabb_points(points, 500, 0.02),
        sdf(points, triangles, resolution=64),
    )
    for scale, shift in [(1e-9, 0), (1e9, 0), (1, 1e5)]:
        transformed_field = sdf(points * scale + shift, triangles, resolution=64)
        near_mask = np.abs(field.sample(queries)) < field.cell
        assert transformed_field.sample(queries[near_mask] * scale + shift) / scale == pytest.approx(
            field.sample(queries[near_mask]), abs=1e-4
        )
        assert transformed_field.volume / scale**3 == pytest.approx(field.volume)


def test_a_saved_field_is_read_without_numba(tmp_path):
    np.savez(tmp_path / "field.npz", **dataclasses.asdict(sdf(*cooking_meshes.make_box(), resolution=16)))
    script = f"""import sys, numpy
from {DistanceField.__module__} import DistanceField
field = DistanceField(**numpy.load("field.npz"))
assert abs(field.sample((0.45, 0, 0)) + 0.05) < 1e-3 and len(field.surface().triangles)
assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "option", [{"resolution": 16_000}, {"margin": 50}, {"resolution": 1250, "subgrid_resolution": 0}]
)
def test_cell_limit_is_enforced(option):
    with pytest.raises(LimitError, match="cells"):
        sdf(*cooking_meshes.make_box(), **option)


@pytest.mark.parametrize("option", [{"resolution": 0}, {"bits": 12}, {"margin": -1}, {"narrow_band": np.inf}])
def test_error_names_invalid_option(option):
    with pytest.raises(InputError, match=next(iter(option))):
        sdf(*cooking_meshes.make_box(), **option)
