import numpy as np
import pytest
import trimesh

import collider_meshes
import simwright
from simwright import InputError
from simwright.geometry import Pose, create_axis_angle_quaternion, normalize_vectors, rotate_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import concatenate_meshes
from simwright.shapes.fit import fit_colliders, parse_tolerance
from stage_helpers import RIGID_BODY_API, load_prims, make_prim, make_usda

ROTATED_BOX = Mesh(
    rotate_vectors(
        create_axis_angle_quaternion((0.6, 0, 0.8), 0.5), collider_meshes.make_box_mesh().vertices
    ),
    collider_meshes.make_box_mesh().triangles,
)


def fit_mesh(mesh, tolerance, apis=RIGID_BODY_API, **placement):
    [result] = fit_colliders(
        load_prims(collider_meshes.make_mesh_collider("C", mesh, "none", apis, **placement)).model, tolerance
    )
    return result


@pytest.mark.parametrize(
    ("mesh", "tolerance", "shape", "pieces"),
    [
        (collider_meshes.make_sphere_mesh(), "2mm", "bounding_sphere", 1),
        (ROTATED_BOX, "0.1mm", "bounding_box", 1),
        (collider_meshes.from_trimesh(trimesh.creation.cone(0.1, 0.2)), "2mm", "convex_hull", 1),
        (collider_meshes.make_l_mesh(), "2mm", "convex_decomposition", 2),
        (collider_meshes.make_quad_mesh(), "2mm", "bounding_box", 1),
        (collider_meshes.make_cup_mesh(segments=128), "0.3mm", "convex_decomposition", None),
    ],
)
def test_cheapest_shape_is_selected(mesh, tolerance, shape, pieces):
    result = fit_mesh(mesh, tolerance)
    assert (result.recipe.shape, result.within) == (shape, True)
    assert result.shape.pieces == pieces or not pieces


def test_the_tolerance_holds_by_an_independent_measure():
    cup = collider_meshes.make_cup_mesh()
    result = fit_mesh(cup, "2mm")
    hulls = concatenate_meshes(result.shape.hulls)
    points = trimesh.sample.sample_surface(trimesh.Trimesh(hulls.vertices, hulls.triangles), 20_000, seed=0)[
        0
    ]
    radius = np.hypot(points[:, 0], points[:, 1])
    assert np.minimum(0.042 * np.cos(np.pi / 32) - radius, points[:, 2] - 0.008).max() <= 0.002
    # A wall of n flat pieces has an error of 42 (1 - cos(π/n)) mm, so the minimum is 11.
    assert result.shape.pieces <= 20


def test_bump_may_protrude_from_box():
    bump = collider_meshes.make_box_mesh(0.02, 0.02, 0.003)
    mesh = concatenate_meshes(
        [collider_meshes.make_box_mesh(), Mesh(bump.vertices + np.array([0, 0, 0.0515]), bump.triangles)]
    )
    assert fit_mesh(mesh, "2mm").recipe.shape == "bounding_box"


def test_tolerance_applies_after_scale():
    assert (
        fit_mesh(collider_meshes.make_sphere_mesh(), "2mm", scale=(1, 1, 1.2)).recipe.shape
        != "bounding_sphere"
    )
    assert fit_mesh(collider_meshes.make_l_mesh(), "2mm", scale=(0.01, 0.01, 0.01)).shape.pieces == 1


def test_dissimilar_scales_exclude_sphere():
    copies = (
        collider_meshes.make_mesh_collider(
            f"C{z}", collider_meshes.make_sphere_mesh(), "convexHull", scale=(2, 2, z)
        )
        for z in (1, 2)
    )
    [result] = fit_colliders(load_prims(*copies).model, "20mm")
    assert result.recipe.shape == "convex_hull"


@pytest.mark.parametrize(
    ("apis", "shape", "within"),
    [
        (RIGID_BODY_API, "sdf", True),
        ((), "triangle_mesh", True),
        ([RIGID_BODY_API, "PhysxTriggerAPI"], "convex_decomposition", True),
    ],
)
def test_fallback_shape_depends_on_body_type(apis, shape, within):
    result = fit_mesh(collider_meshes.make_lattice_mesh(), "2mm", apis)
    assert (result.recipe.shape, result.within) == (shape, within)


def fit_authored(mesh, approximation, tolerance, apis=RIGID_BODY_API, **options):
    collider = collider_meshes.make_mesh_collider("C", mesh, approximation, apis)
    [result] = load_prims(collider).cook(tolerance, **options)
    return result


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape_type", ["capsule", "cylinder"])
def test_round_mesh_is_baked_as_its_primitive(shape_type, seed, tmp_path):
    random = np.random.default_rng(seed)
    radius, half_height = random.uniform(0.02, 0.08, 2)
    pose = Pose(random.uniform(-1, 1, 3), normalize_vectors(random.normal(size=4)))
    mesh = create_primitive_mesh(shape_type, (radius, radius, half_height))
    scale = random.uniform(0.5, 2, 3)
    mesh = Mesh(pose.transform_points(mesh.vertices) / scale, mesh.triangles)
    collider = collider_meshes.make_mesh_collider("C", mesh, "convexHull", RIGID_BODY_API, scale=scale)
    (tmp_path / "a.usda").write_text(make_usda(collider))
    simwright.load(tmp_path / "a.usda").bake(tmp_path / "b.usda", "1mm")
    model = simwright.load(tmp_path / "b.usda").model
    assert model.colliders.shape.tolist() == [shape_type]
    np.testing.assert_allclose(model.colliders.size[0, [0, 2]], (radius, half_height), atol=1e-3)
    position, orientation = model.compute_collider_poses()
    np.testing.assert_allclose(position[0], pose.position, atol=1e-3)
    axes = rotate_vectors([orientation[0], pose.orientation], (0, 0, 1))
    assert abs(axes[0] @ axes[1]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("mesh", "approximation", "apis", "shape_type", "is_kept"),
    [
        (collider_meshes.make_box_mesh(), "boundingCube", RIGID_BODY_API, "bounding_box", True),
        (collider_meshes.make_box_mesh(), "convexHull", RIGID_BODY_API, "bounding_box", False),
        (collider_meshes.make_l_mesh(), "convexDecomposition", RIGID_BODY_API, "convex_decomposition", True),
        (collider_meshes.make_l_mesh(), "convexHull", RIGID_BODY_API, "convex_decomposition", False),
        (collider_meshes.make_l_mesh(), "sdf", RIGID_BODY_API, "convex_decomposition", False),
        (collider_meshes.make_cup_mesh(), "none", (), "triangle_mesh", True),
    ],
)
def test_authored_collider_is_kept_unless_a_fit_is_cheaper(mesh, approximation, apis, shape_type, is_kept):
    for _ in range(2):  # the second is cached
        result = fit_authored(mesh, approximation, "2mm", apis)
        assert (result.recipe.shape, result.is_kept, result.within) == (shape_type, is_kept, True)


def test_piece_budget_takes_precedence_over_the_tolerance():
    result = fit_authored(collider_meshes.make_cup_mesh(), "convexDecomposition", "1mm", max_pieces=7)
    assert (result.shape.pieces <= 7, result.within) == (True, False)
    assert result.figures.error < 0.021  # 3 wall segments have 42 (1 - cos(π/3)) mm


def test_hulls_replace_a_forbidden_sdf():
    result = fit_authored(collider_meshes.make_lattice_mesh(), "sdf", "2mm", allow_sdf=False)
    assert (result.recipe.shape, result.shape.pieces, result.within) == ("convex_decomposition", 216, True)


@pytest.mark.parametrize(("fit", "max_pieces"), [("1mm", 0), ("1mm", 1.5), ("1mm", 10**6), (None, 4)])
def test_invalid_budget_is_rejected(fit, max_pieces):
    with pytest.raises(InputError, match="max_pieces"):
        fit_authored(collider_meshes.make_box_mesh(), "convexHull", fit, max_pieces=max_pieces)


@pytest.mark.parametrize("offsets", [[0], [-0.02, 0.02]])
def test_invisible_colliders_are_fitted_to_the_visible_mesh(offsets, tmp_path):
    wheel = create_primitive_mesh("cylinder", (0.1, 0.1, 0.03))
    proxy = collider_meshes.make_box_mesh(0.08, 0.08, 0.03)
    visual = make_prim(
        "Mesh", "Tyre", (), collider_meshes.format_mesh_attributes(wheel), position=(0, 0, 0.01)
    )
    guide = 'uniform token purpose = "guide"'
    colliders = [
        collider_meshes.make_mesh_collider(
            f"C{i}", proxy, "convexHull", (), guide, position=(x, 0, 0), scale=(2, 2, -2)
        )
        for i, x in enumerate(offsets)
    ]
    body = make_prim(
        "Xform", "Wheel", RIGID_BODY_API, visual, *colliders, position=(1, 2, 3), rotation=(30, 0, 0)
    )
    (tmp_path / "a.usda").write_text(make_usda(body))
    asset = simwright.load(tmp_path / "a.usda")
    [result] = asset.cook("1mm")
    assert result.visual_paths == ("/Wheel/Tyre",)
    assert asset.bake(tmp_path / "b.usda", "1mm") == len(offsets)
    baked = simwright.load(tmp_path / "b.usda").model.colliders
    assert baked.shape.tolist() == ["cylinder"]
    np.testing.assert_allclose(baked.size[0, [0, 2]], (0.1, 0.03), atol=1e-4)
    np.testing.assert_allclose(baked.position[0], (0, 0, 0.01), atol=1e-4)


def test_the_cache_gives_the_same_fit():
    first, second = (fit_mesh(collider_meshes.make_torus_mesh(), "3mm") for _ in range(2))
    assert second.shape.cached
    assert (second.recipe[1:], second.figures.error) == (first.recipe[1:], first.figures.error)


@pytest.mark.parametrize(
    ("text", "meters"), [("2mm", 0.002), (" 0.5 CM", 0.005), (".1in", 0.00254), ("1e-3m", 0.001), (0.2, 0.2)]
)
def test_parse_tolerance_converts_units(text, meters):
    assert parse_tolerance(text) == pytest.approx(meters)


@pytest.mark.parametrize(
    "text", ["2", "20", "", "-1mm", "0mm", "2 miles", "nanmm", "1e999m", "1,5mm", float("nan")]
)
def test_parse_tolerance_rejects_invalid_lengths(text):
    with pytest.raises(InputError):
        parse_tolerance(text)
