import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

import collider_meshes
from simwright import InputError, cooking
from simwright.cooking import moments
from simwright.geometry import normalize_vectors, rotate_vectors
from simwright.meshes.triangle_mesh import find_boundary_edges


@pytest.mark.parametrize("seed", range(20))
def test_hull_within_vertex_limit_is_exact(seed):
    generator = np.random.default_rng(seed)
    corners = generator.normal(size=(generator.integers(4, 50), 3)) * 10.0 ** generator.uniform(-1, 2, 3)
    interior_points = (
        generator.dirichlet(np.full(len(corners), 0.3), generator.choice([1, 500, 9000])) @ corners
    )
    points = generator.permutation(
        rotate_vectors(normalize_vectors(generator.normal(size=4)), np.vstack([corners, interior_points]))
    )
    hull = cooking.convex_hull(points)
    assert collider_meshes.compute_volume(hull) == pytest.approx(ConvexHull(points).volume, rel=1e-6)
    assert len(find_boundary_edges(hull)) == 0


@pytest.mark.parametrize("max_vertices", [8, 9, 16, 64])
def test_vertex_limit_preserves_extent(max_vertices):
    points = collider_meshes.make_sphere_mesh(subdivisions=5).vertices * (1, 2, 3)
    hull = cooking.convex_hull(points, max_vertices=max_vertices)
    assert len(hull.vertices) == max_vertices
    assert np.ptp(hull.vertices, axis=0) == pytest.approx(np.ptp(points, axis=0))


def test_unused_points_are_included():
    cube = collider_meshes.make_box_mesh(1, 1, 1)
    hull = cooking.convex_hull(np.vstack([cube.vertices, (0, 0, 3.5)]), cube.triangles)
    assert collider_meshes.compute_volume(hull) == pytest.approx(2)


def test_corpus_hull_volume_matches_qhull_vertex_limit(corpus):
    for path in sorted((corpus / "meshes").glob("*.ply")):
        points = trimesh.load_mesh(path, process=False).vertices
        qhull_volume = ConvexHull(points, qhull_options="TA60").volume
        assert collider_meshes.compute_volume(cooking.convex_hull(points)) >= 0.999 * qhull_volume, path.name


@pytest.mark.parametrize("seed", range(150))
def test_degenerate_points_give_solid_shapes(seed):
    generator = np.random.default_rng(seed)
    scales = generator.choice([0, 1e-9, 1e-6, 1e-4, 1, 1], 3) * 10.0 ** generator.choice(
        [-20, -3, 0, 0, 6, 20]
    )
    points = generator.normal(size=(generator.choice([1, 2, 3, 5, 300, 7000]), 3))
    points = (points.round() if seed % 3 else points) * scales
    points = rotate_vectors(normalize_vectors(generator.normal(size=4)), points) if seed % 2 else points
    points += generator.choice([0, 1, 1e4])
    hull = cooking.convex_hull(
        points, generator.integers(len(points), size=(9, 3)), max_vertices=8 + seed % 57
    )
    assert 4 <= len(hull.vertices) <= 8 + seed % 57
    assert 0 < moments.compute_mesh_moments(hull).volume < np.inf
    assert 0 < cooking.bounding_sphere(points).radii[0] < np.inf
    assert (cooking.bounding_box(points).half_extents > 0).all()


def test_max_vertices_below_8_is_rejected():
    with pytest.raises(InputError, match="at least 8"):
        cooking.convex_hull(collider_meshes.make_sphere_mesh().vertices, max_vertices=3)
