import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

import collider_meshes
import cooking_meshes
from simwright.cooking import convex_decomposition
from simwright.errors import InputError


def sum_volumes(hulls):
    return sum(ConvexHull(hull.vertices).volume for hull in hulls)


def compute_coverage(mesh, hulls):
    queries = cooking_meshes.sample_aabb_points(mesh[0], 1200)
    return cooking_meshes.is_inside_hulls(
        hulls, queries[np.abs(cooking_meshes.compute_winding_numbers(*mesh, queries)) > 0.5]
    ).mean()


def sample_vertical_line(x, y, min_z, max_z):
    return np.linspace((x, y, min_z), (x, y, max_z), 50)


def test_box_gives_one_exact_hull():
    points, triangles = cooking_meshes.make_box((1, 2, 3))
    (hull,) = convex_decomposition(points @ cooking_meshes.OBLIQUE_ROTATION, triangles)
    assert len(hull.vertices) == 8
    assert cooking_meshes.compute_volume(hull.vertices, hull.triangles) == pytest.approx(6, rel=1e-4)


def test_sphere_hull_preserves_volume_unless_shrink_wrapped():
    mesh = cooking_meshes.make_sphere()
    (inflated,) = convex_decomposition(*mesh)
    (wrapped,) = convex_decomposition(*mesh, shrink_wrap=True)
    assert sum_volumes([inflated]) == pytest.approx(cooking_meshes.compute_volume(*mesh), rel=0.02)
    assert compute_coverage(mesh, [inflated]) > 0.95
    assert np.linalg.norm(wrapped.vertices, axis=1) == pytest.approx(1, abs=1e-4)


def test_inflation_preserves_flat_base():
    points, _ = cooking_meshes.make_sphere(subdivisions=4)
    dome = trimesh.convex.convex_hull(np.column_stack([points[:, :2], np.maximum(points[:, 2], 0)]))
    (hull,) = convex_decomposition(
        *cooking_meshes.to_arrays(collider_meshes.from_trimesh(dome)), max_vertices=32
    )
    assert hull.vertices[:, 2].min() == pytest.approx(0, abs=1e-4)
    assert sum_volumes([hull]) == pytest.approx(dome.volume, rel=0.04)


@pytest.mark.parametrize("rotation", [np.eye(3), cooking_meshes.OBLIQUE_ROTATION])
def test_channel_gives_three_boxes(rotation):
    points, triangles = cooking_meshes.make_channel()
    hulls = convex_decomposition(points @ rotation, triangles, max_hulls=16, error_percentage=10)
    assert len(hulls) == 3
    assert sum_volumes(hulls) == pytest.approx(0.018, rel=2e-3)


@pytest.mark.parametrize("max_hulls", [16, 32])
@pytest.mark.parametrize(
    ("mesh", "empty_points"),
    [
        (cooking_meshes.make_cup(), [sample_vertical_line(x, 0, 0.15, 3) for x in (-0.7, 0, 0.7)]),
        (
            cooking_meshes.make_bowl(),
            [sample_vertical_line(0, 0, -0.8, 1), sample_vertical_line(0.5, 0, -0.55, 1)],
        ),
        (cooking_meshes.make_open_bin(), [sample_vertical_line(x, x, 0.04, 2) for x in (0.04, 0.5, 0.96)]),
        (cooking_meshes.make_torus(), [sample_vertical_line(x, 0, -1, 1) for x in (-0.7, 0, 0.7)]),
    ],
    ids=["cup", "bowl", "bin", "ring"],
)
def test_cavities_stay_open_with_schema_defaults(mesh, empty_points, max_hulls):
    hulls = convex_decomposition(*mesh, max_hulls=max_hulls, error_percentage=10, voxel_resolution=100_000)
    assert len(hulls) <= max_hulls
    assert not cooking_meshes.is_inside_hulls(hulls, np.vstack(empty_points)).any()
    assert compute_coverage(mesh, hulls) > 0.95


@pytest.mark.parametrize(
    "mesh",
    [cooking_meshes.make_torus(), cooking_meshes.make_open_bin(wall_thickness=0.3)],
    ids=["ring", "thick bin"],
)
def test_volume_is_preserved(mesh):
    hulls = convex_decomposition(*mesh, max_hulls=16, error_percentage=10)
    assert sum_volumes(hulls) == pytest.approx(cooking_meshes.compute_volume(*mesh), rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_random_blocks_are_filled_by_valid_hulls(seed):
    generator = np.random.default_rng(seed)
    points, triangles = cooking_meshes.make_voxel_mesh(generator.random((4, 4, 3)) < 0.7)
    mesh, max_vertices = (
        (points @ cooking_meshes.OBLIQUE_ROTATION, triangles),
        int(generator.integers(12, 65)),
    )
    hulls = convex_decomposition(*mesh, max_vertices=max_vertices)
    assert compute_coverage(mesh, hulls) > 0.99
    assert sum_volumes(hulls) == pytest.approx(cooking_meshes.compute_volume(*mesh), rel=0.03)
    for hull in hulls:
        assert len(np.unique(hull.triangles)) == len(hull.vertices) <= max_vertices
        assert trimesh.Trimesh(hull.vertices, hull.triangles, process=False).is_volume
        assert cooking_meshes.compute_volume(hull.vertices, hull.triangles) == pytest.approx(
            sum_volumes([hull])
        )


def test_bumpy_sphere_interior_is_covered():
    points, triangles = cooking_meshes.make_sphere()
    mesh = points * (1 + 0.25 * np.sin(5 * points).prod(axis=1, keepdims=True)), triangles
    assert compute_coverage(mesh, convex_decomposition(*mesh)) > 0.98
    open_mesh = cooking_meshes.remove_triangles_above(mesh, 0.75)
    assert compute_coverage(open_mesh, convex_decomposition(*open_mesh)) > 0.97


def test_overlapping_parts_are_counted_once():
    hulls = convex_decomposition(
        *cooking_meshes.concatenate_meshes(
            cooking_meshes.make_box((3, 1, 1)), cooking_meshes.make_box((1, 3, 0.5))
        )
    )
    assert sum_volumes(hulls) == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("change", ["soup", "inside out", "mixed winding", "double sided"])
def test_volume_is_independent_of_winding_and_welding(change):
    points, triangles = cooking_meshes.make_open_bin(wall_thickness=0.2)
    mesh = {
        "soup": cooking_meshes.to_triangle_soup((points, triangles)),
        "inside out": (points, triangles[:, ::-1]),
        "mixed winding": (points, np.vstack([triangles[::3, ::-1], triangles[1::3], triangles[2::3]])),
        "double sided": (points, np.vstack([triangles, triangles[:, ::-1]])),
    }[change]
    assert sum_volumes(convex_decomposition(*mesh)) == pytest.approx(1 - 0.6 * 0.6 * 0.8, rel=0.01)


def test_single_sided_tray_stays_open():
    hulls = convex_decomposition(
        *cooking_meshes.remove_triangles_above(cooking_meshes.make_box((2, 2, 0.6)), 0.29),
        error_percentage=10,
    )
    assert not cooking_meshes.is_inside_hulls(hulls, sample_vertical_line(0.8, 0.8, -0.28, 1)).any()
    assert cooking_meshes.is_inside_hulls(hulls, [(0, 0, -0.3), (1, 0, 0), (0, -1, 0)]).all()


def test_open_box_is_hollow_only_with_inward_normals():
    points, triangles = cooking_meshes.remove_triangles_above(cooking_meshes.make_box((1, 1, 1.5)), 0.74)
    center = sample_vertical_line(0, 0, -0.7, 0.6)
    assert not cooking_meshes.is_inside_hulls(convex_decomposition(points, triangles[:, ::-1]), center).any()
    assert cooking_meshes.is_inside_hulls(convex_decomposition(points, triangles), center).all()


@pytest.mark.parametrize("size", [1, 50])
def test_flat_frame_is_thickened_and_keeps_hole(size):
    points, triangles = cooking_meshes.remove_triangles_above(
        cooking_meshes.make_voxel_mesh([[[1], [1], [1]], [[1], [0], [1]], [[1], [1], [1]]]), 0.1
    )
    hulls = convex_decomposition(points * size, triangles, min_thickness=0.002)
    assert sum_volumes(hulls) == pytest.approx(8 * size**2 * 0.002, rel=0.02)


@pytest.mark.parametrize(("scale", "shift"), [(1e-2, 0), (1e9, 0), (1, 1e6)])
def test_result_is_scale_and_translation_invariant(scale, shift):
    points, triangles = cooking_meshes.make_open_bin(wall_thickness=0.1)
    hulls = convex_decomposition(points * scale + shift, triangles)
    volume = sum(cooking_meshes.compute_volume(hull.vertices, hull.triangles) for hull in hulls)
    assert (len(hulls), volume / scale**3) == (5, pytest.approx(1 - 0.8 * 0.8 * 0.9, rel=1e-3))


def test_excess_volume_decreases_with_max_hulls():
    mesh = cooking_meshes.make_cup()
    volumes = [sum_volumes(convex_decomposition(*mesh, max_hulls=count)) for count in (1, 8, 200)]
    assert volumes[0] == pytest.approx(ConvexHull(mesh[0]).volume, rel=0.01)
    assert (
        volumes[0] > volumes[1] > volumes[2] == pytest.approx(cooking_meshes.compute_volume(*mesh), rel=0.01)
    )


def test_looser_settings_give_fewer_hulls():
    ring = cooking_meshes.make_torus()
    assert len(convex_decomposition(*ring, error_percentage=25)) < len(convex_decomposition(*ring))
    dented = cooking_meshes.make_voxel_mesh(
        [[[1, 1]], [[1, 0]], [[1, 1]]], [0, 0.5, 0.505, 1], [0, 1], [0, 0.99, 1]
    )
    assert len(convex_decomposition(*dented, error_percentage=0, voxel_resolution=10_000)) == 1
    fine = convex_decomposition(*dented, error_percentage=0, voxel_resolution=10_000_000)
    assert not cooking_meshes.is_inside_hulls(fine, np.linspace((0.5025, 0, 0.995), (0.5025, 1, 0.995))).any()


@pytest.mark.parametrize(("tolerance", "max_hull_count"), [(0.9, 1), (0.1, 10), (0.03, 20)])
def test_tolerance_is_met_with_few_hulls(tolerance, max_hull_count):
    hulls = convex_decomposition(*cooking_meshes.make_torus(), tolerance=tolerance, max_hulls=64)
    surface = np.vstack([trimesh.Trimesh(h.vertices, h.triangles).sample(2000, seed=0) for h in hulls])
    outside = np.hypot(np.hypot(*surface[:, :2].T) - 1, surface[:, 2]) - 0.25
    assert len(hulls) <= max_hull_count
    assert outside.max() <= 1.05 * tolerance


def test_tolerance_preserves_small_hole_in_large_face():
    lines = [0, 0.3, 0.36, 1]
    mesh = cooking_meshes.make_voxel_mesh(
        [[[1], [1], [1]], [[1], [0], [1]], [[1], [1], [1]]], lines, lines, [0, 0.2]
    )
    assert len(convex_decomposition(*mesh, tolerance=0.035)) == 1
    assert not cooking_meshes.is_inside_hulls(
        convex_decomposition(*mesh, tolerance=0.02), [(0.33, 0.33, 0.1)]
    ).any()


@pytest.mark.parametrize("seed", range(3))
def test_tolerance_preserves_small_pits(seed):
    starts = np.arange(3) / 3 + np.random.default_rng(seed).uniform(0.05, 0.25, (2, 3))
    x, y = (np.sort([0, 1, *start, *(start + 0.014)]) for start in starts)
    filled = np.ones((7, 7, 2))
    filled[1::2, 1::2, 1] = 0
    points, triangles = cooking_meshes.make_voxel_mesh(filled, x, y, [0, 0.15, 0.2])
    hulls = convex_decomposition(
        points @ cooking_meshes.OBLIQUE_ROTATION, triangles, tolerance=0.005, max_hulls=48
    )
    pit_openings = np.array([(u, v, 0.199) for u in starts[0] + 0.007 for v in starts[1] + 0.007])
    assert not cooking_meshes.is_inside_hulls(hulls, pit_openings @ cooking_meshes.OBLIQUE_ROTATION).any()


@pytest.mark.parametrize("tolerance", [0, 1e-3])
def test_unreachable_tolerance_gives_close_fit(tolerance):
    separate_boxes = cooking_meshes.concatenate_meshes(
        cooking_meshes.make_box(),
        cooking_meshes.make_box(position=(9, 0, 0)),
        cooking_meshes.make_box(position=(0, 9, 0)),
    )
    assert len(convex_decomposition(*separate_boxes, tolerance=tolerance, max_hulls=2)) == 2
    hulls = convex_decomposition(*cooking_meshes.make_torus(), tolerance=tolerance, max_hulls=16)
    assert len(hulls) == 16
    assert not cooking_meshes.is_inside_hulls(
        hulls, 0.68 * cooking_meshes.revolve_profile([(1, 0), (1, 0.01)])[0]
    ).any()


def test_tolerance_is_met_despite_vertex_limit():
    points, triangles = cooking_meshes.make_sphere()
    hulls = convex_decomposition(points, triangles, tolerance=0.02, max_vertices=24, max_hulls=64)
    assert cooking_meshes.is_inside_hulls(hulls, 0.975 * points).all()


@pytest.mark.parametrize(
    "option", [{"max_hulls": 0}, {"max_vertices": 3}, {"error_percentage": np.nan}, {"tolerance": -1}]
)
def test_error_names_invalid_option(option):
    with pytest.raises(InputError, match=next(iter(option))):
        convex_decomposition(*cooking_meshes.make_box(), **option)


@pytest.mark.parametrize("name", ["mug", "bowl", "open_bin"])
def test_corpus_containers_have_one_opening(corpus, name):
    mesh = trimesh.load_mesh(corpus / "meshes" / f"{name}.ply", process=False)
    points, triangles = np.array(mesh.vertices), np.array(mesh.faces)
    hulls = convex_decomposition(points, triangles, max_hulls=16, error_percentage=10)
    center, size = trimesh.convex.convex_hull(points).center_mass, np.ptp(points, axis=0)
    rays = [
        center + np.outer(np.linspace(0, 1, 1000), ray) for ray in np.vstack([np.diag(size), -np.diag(size)])
    ]
    assert sum(not cooking_meshes.is_inside_hulls(hulls, ray).any() for ray in rays) == 1
