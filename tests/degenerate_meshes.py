"""Run every Numba cooker on degenerate meshes: `degenerate_meshes.py [SEEDS]`, with NUMBA_BOUNDSCHECK=1."""

import sys

import numpy as np
import pytest

import cooking_meshes
from simwright import cooking
from simwright.cooking import kernels
from simwright.errors import InputError


def iter_cookable_meshes(generator):
    """Yield (name, points, triangles) for meshes that must cook."""
    factories = (
        cooking_meshes.make_box,
        cooking_meshes.make_torus,
        cooking_meshes.make_cup,
        cooking_meshes.make_channel,
        cooking_meshes.make_open_bin,
    )
    points, triangles = factories[generator.integers(len(factories))]()
    count = int(generator.integers(1, 60))
    random_triangles = np.vstack([(0, 1, 2), generator.integers(0, 20, (count, 3))])
    lattice = np.vstack([np.eye(3), generator.integers(0, 3, (17, 3))])
    yield "random triangles", generator.normal(size=(20, 3)), random_triangles
    yield "lattice", lattice, random_triangles
    yield "coplanar random triangles", generator.normal(size=(20, 3)) * (1, 1, 0), random_triangles
    yield "one triangle", generator.normal(size=(3, 3)), [(0, 1, 2)]
    yield (
        "anisotropic",
        points * 10.0 ** generator.uniform(-9, 0, 3) @ cooking_meshes.OBLIQUE_ROTATION,
        triangles,
    )
    yield "tiny", points * 10.0 ** generator.uniform(-30, -3), triangles
    yield "huge", points * 10.0 ** generator.uniform(3, 28), triangles
    yield "far away", (points + 10.0 ** generator.uniform(3, 5)).astype(np.float32), triangles
    yield "outlier", np.vstack([points[:-1], generator.normal(0, 1e7, 3)]), triangles
    yield (
        "half of the triangles",
        points,
        triangles[generator.permutation(len(triangles))[: len(triangles) // 2]],
    )
    yield "repeated", points, np.vstack([triangles, triangles[:, ::-1], triangles[::2]])
    yield "cancelled", points, np.vstack([triangles[:3], triangles[:3, ::-1]] * 2)
    soup_points, soup_triangles = cooking_meshes.to_triangle_soup((points, triangles))
    yield "cracked", soup_points + generator.normal(0, 1e-4, soup_points.shape), soup_triangles
    yield (
        "tiny components",
        *cooking_meshes.concatenate_meshes(
            *(cooking_meshes.make_box(np.full(3, 1e-5), generator.normal(size=3)) for _ in range(count))
        ),
    )


def iter_zero_area_meshes(generator):
    """Yield (name, points, triangles) for meshes with no area, which may be rejected."""
    triangles = generator.integers(0, 6, (5, 3))
    yield "one point", np.ones((6, 3)), triangles
    yield "collinear", np.outer(generator.normal(size=6), generator.normal(size=3)), triangles


def iter_invalid_meshes():
    points, triangles = cooking_meshes.make_box()
    yield np.where(points > 0, np.nan, points), triangles
    yield points * np.inf, triangles
    yield points * 1e300, triangles
    yield points, triangles + 1
    yield points, triangles - 1
    yield points, triangles[:0]


def check_decomposition(points, triangles, generator):
    max_hulls, max_vertices = int(generator.integers(1, 24)), int(generator.integers(8, 65))
    tolerance = 0.05 * np.ptp(points) if generator.random() < 0.2 else None
    hulls = cooking.convex_decomposition(
        points, triangles, max_hulls=max_hulls, max_vertices=max_vertices, tolerance=tolerance
    )
    assert 1 <= len(hulls) <= max_hulls
    for hull in hulls:
        assert 4 <= len(hull.vertices) <= max_vertices
        assert cooking_meshes.compute_volume(hull.vertices, hull.triangles) > 0


def check_sdf(points, triangles, generator):
    field = cooking.sdf(
        points, triangles, resolution=int(generator.integers(1, 40)), remesh=generator.random() < 0.2
    )
    used_points = np.asarray(points, float)[np.ravel(triangles)]
    queries = cooking_meshes.sample_aabb_points(used_points, 50, 0.5)
    assert np.isfinite([*field.sample(queries), field.volume, *field.second_moments.flat]).all()
    assert np.isfinite(field.surface().vertices).all()
    assert np.isfinite(kernels.compute_surface_distances(points, triangles, queries)).all()
    assert kernels.compute_inside_mask(points, triangles, queries).shape == (50,)


def check_sphere_fill(points, triangles, generator):
    mode = generator.choice(["flood", "raycast", "surface"])
    spheres = cooking.sphere_fill(
        points, triangles, max_spheres=8, seed_count=30, voxel_resolution=2000, fill_mode=mode
    )
    assert 1 <= len(spheres.radii) <= 8
    assert np.isfinite(spheres.centers).all() and (spheres.radii > 0).all()


def check_simplification(points, triangles, generator):
    mesh = cooking.simplify(points, triangles, metric=generator.random())
    assert len(mesh.triangles) and np.isfinite(mesh.vertices[mesh.triangles]).all()


def main(seed_count):
    for check_cooker in (check_decomposition, check_sdf, check_sphere_fill, check_simplification):
        for points, triangles in iter_invalid_meshes():
            with pytest.raises(InputError):
                check_cooker(points, triangles, np.random.default_rng(1))
        for seed in range(seed_count):
            generator = np.random.default_rng(seed)
            for name, points, triangles in iter_cookable_meshes(generator):
                print(check_cooker.__name__, seed, name, flush=True)
                check_cooker(points, triangles, generator)
            for name, points, triangles in iter_zero_area_meshes(generator):
                print(check_cooker.__name__, seed, name, flush=True)
                try:
                    check_cooker(points, triangles, generator)
                except InputError as error:
                    assert "area" in str(error)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
