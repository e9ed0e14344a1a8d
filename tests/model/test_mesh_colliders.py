import numpy as np
import pytest

import simwright
from parser_prims import (
    CENTIMETER_HEADER,
    CUBE_FACE_INDICES,
    CUBE_MESH_ATTRIBUTES,
    CUBE_POINTS,
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_cube_collider,
    make_kinematic_body,
    make_mesh_collider,
    make_typed_prim,
    make_xform,
)
from simwright import PrimBatch, Store
from simwright.geometry import rotate_vectors
from stage_helpers import COLLISION_API, list_noted_paths, load_prims

HULL, DECOMPOSITION = "PhysxConvexHullCollisionAPI", "PhysxConvexDecompositionCollisionAPI"
TRIANGLES, SIMPLIFIED = "PhysxTriangleMeshCollisionAPI", "PhysxTriangleMeshSimplificationCollisionAPI"
SPHERES, SDF = "PhysxSphereFillCollisionAPI", "PhysxSDFMeshCollisionAPI"
MERGE, NEWTON = "PhysxMeshMergeCollisionAPI", "NewtonMeshCollisionAPI"
SHAPES = {
    "none": "triangle_mesh",
    "meshSimplification": "simplified_mesh",
    "convexHull": "convex_hull",
    "convexDecomposition": "convex_decomposition",
    "boundingSphere": "bounding_sphere",
    "boundingCube": "bounding_box",
    "sphereFill": "sphere_fill",
    "sdf": "sdf",
}


def parse_cooking_parameters(approximation, *parts, **options):
    """Return the cooking parameters of a static mesh, and the note names."""
    model = load_prims(make_mesh_collider("A", *parts, approximation=approximation, **options)).model
    return dict(model.recipes[0].parameters), list_note_names(model.notes)


def parse_store_cooking_parameters(approximation, *apis):
    """Parse a mesh in a hand-built store. Each of `apis` is a schema name and its values."""
    arrays = {
        "points": [CUBE_POINTS],
        "face_vertex_counts": [[4] * 6],
        "face_vertex_indices": [CUBE_FACE_INDICES],
    }
    batch = PrimBatch("/A").define("Mesh", **arrays).apply(COLLISION_API)
    for name, values in [("PhysicsMeshCollisionAPI", {"approximation": approximation}), *apis]:
        batch.apply(name, **values)
    store = Store()
    batch.write(store)
    return store


def make_sphere_arrays(rings=12):
    """Return the arrays of a unit sphere of quads, whose poles are left open."""
    polar_angles, azimuths = np.meshgrid(
        np.linspace(0.2, np.pi - 0.2, rings), np.arange(rings) * 2 * np.pi / rings
    )
    points = np.stack(
        [
            np.sin(polar_angles) * np.cos(azimuths),
            np.sin(polar_angles) * np.sin(azimuths),
            np.cos(polar_angles),
        ],
        axis=-1,
    )
    corners = [
        (i + di) % rings * rings + j + dj
        for i in range(rings)
        for j in range(rings - 1)
        for di, dj in ((0, 0), (0, 1), (1, 1), (1, 0))
    ]
    counts = [4] * (len(corners) // 4)
    return {
        "points": list(map(tuple, points.reshape(-1, 3).tolist())),
        "faceVertexCounts": counts,
        "faceVertexIndices": corners,
    }


def test_b72_the_approximation_picks_one_of_eight_shapes():
    model = load_prims(*(make_mesh_collider(name, approximation=name) for name in SHAPES)).model
    assert dict(zip(model.colliders.path, model.colliders.shape, strict=True)) == {
        f"/{k}": v for k, v in SHAPES.items()
    }
    assert [model.recipes[i].shape for i in model.colliders.recipe] == list(model.colliders.shape)


def test_b72_an_unknown_approximation_is_none_and_a_cooking_api_does_not_choose():
    no_api = make_mesh_collider("B", 'token physics:approximation = "convexHull"')
    model = load_prims(
        make_mesh_collider("A"),
        no_api,
        make_mesh_collider("C", approximation="convexhull"),
        make_mesh_collider("D", make_api(DECOMPOSITION)),
    ).model
    assert set(model.colliders.shape) == {"triangle_mesh"}
    assert list_note_names(model.notes) == {
        "attribute-without-api": ["/B"],
        "unknown-token": ["/C"],
        "cooking-api-unused": ["/D"],
    }


def test_b72_a_negative_count_is_ignored():
    actual, notes = parse_cooking_parameters("convexHull", make_api(HULL, hullVertexLimit=-20))
    assert (actual["max_vertices"], notes) == (64, {"value-out-of-range": ["/A"]})


@pytest.mark.parametrize("approximation", [None, "none", "meshSimplification"])
def test_b73_triangles_become_a_hull_on_a_dynamic_body_only(approximation):
    part = make_mesh_collider("Shape", make_api(HULL, hullVertexLimit=20), approximation=approximation)
    model = load_prims(
        make_body("A", part), make_kinematic_body("B", part), make_body("C", part, rigidBodyEnabled=False)
    ).model
    assert list(model.colliders.shape) == ["convex_hull"] + [SHAPES[approximation or "none"]] * 2
    assert dict(model.recipes[model.colliders.recipe[0]].parameters)["max_vertices"] == 20
    assert list_warning_names(model.notes) == {"mesh-becomes-hull": ["/A/Shape"]}


def test_b70_double_sided_applies_to_triangles_and_is_noted():
    hull = make_mesh_collider("C", doubleSided=True, approximation="convexHull")
    model = load_prims(make_mesh_collider("A"), make_mesh_collider("B", doubleSided=True), hull).model
    assert model.colliders.double_sided.tolist() == [False, True, False]
    assert list_note_names(model.notes) == {"double-sided-mesh": ["/B"]}


@pytest.mark.parametrize(
    ("options", "is_supported"),
    [
        ({}, True),
        ({"orientation": "leftHanded"}, False),
        ({"orientation": "leftHanded", "doubleSided": True}, True),
        ({"scale": (-1, 1, 1)}, True),
        ({"scale": (1, 1, -1)}, False),
    ],
)
def test_b38_b70_a_single_sided_mesh_collides_on_its_rendered_front(options, is_supported):
    sheet = {
        "points": [(x, y, 0) for x, y, _ in CUBE_POINTS],
        "faceVertexCounts": [4],
        "faceVertexIndices": CUBE_FACE_INDICES[4:8],
    }
    simulation = load_prims(
        make_mesh_collider("Floor", **sheet, **options),
        make_body("Box", make_cube_collider(size=0.2), position=(0, 0, 0.15)),
    ).simulation(ground=False)
    simulation.run(0.5)
    assert (simulation.pose("/Box")[0][2] > 0.09) == is_supported


def test_b68_the_control_mesh_collides():
    asset = load_prims(
        make_mesh_collider("A", subdivisionScheme="catmullClark"),
        make_mesh_collider("B", subdivisionScheme="none"),
    )
    assert sorted(map(tuple, asset.shapes.cooked[0].mesh.vertices.tolist())) == sorted(CUBE_POINTS)
    assert list_note_names(asset.notes) == {"subdivision-ignored": ["/A"]}


@pytest.mark.parametrize("approximation", ["none", "convexHull", "sdf"])
def test_b71_points_are_cooked_unscaled_and_once(approximation):
    scales = {"A": (100, 200, 300), "B": (100, 100, 100), "C": (-100, 200, 300)}
    model = load_prims(
        *(make_mesh_collider(k, approximation=approximation, scale=v) for k, v in scales.items()),
        header=CENTIMETER_HEADER,
    ).model
    (recipe,) = model.recipes
    assert_allclose(recipe.geometry.points, CUBE_POINTS)
    assert_allclose(model.colliders.scale, [(1, 2, 3), (1, 1, 1), (-1, -2, -3)])


def test_b38_a_mirrored_mesh_matches_the_rendered_geometry():
    model = load_prims(
        make_body(
            "A", make_mesh_collider("Shape", approximation="convexHull"), scale=(-1, 2, 3), position=(5, 0, 0)
        )
    ).model
    pose = model.compute_collider_poses()
    assert_allclose(pose.transform_points(model.colliders.scale * (1, 1, 1)), [(4, 2, 3)])


@pytest.mark.parametrize(
    ("values", "scale", "expected"),
    [
        ({"weldTolerance": 0.5}, 1, 0.5),
        ({"weldTolerance": 0}, 1, 0),
        ({}, 1, 1e-5),
        ({"weldTolerance": -1}, 0.01, 2e-6),
    ],
)
def test_b74_weld_tolerance(values, scale, expected):
    points = [tuple(scale * component for component in corner) for corner in CUBE_POINTS]
    actual, notes = parse_cooking_parameters("none", make_api(TRIANGLES, **values), points=points)
    assert actual["weld_tolerance"] == pytest.approx(expected)
    assert notes == ({"weld-tolerance-ambiguous": ["/A"]} if expected == 0 else {})


def test_b74_welding_joins_the_corners_of_separate_faces():
    perturbed = np.take(CUBE_POINTS, CUBE_FACE_INDICES, axis=0) * (1 + 2e-7 * (np.arange(24)[:, None] // 4))
    soup = {"points": list(map(tuple, perturbed.tolist())), "faceVertexIndices": list(range(24))}
    cooked = load_prims(
        make_mesh_collider("A", **soup), make_mesh_collider("B", make_api(TRIANGLES, weldTolerance=0), **soup)
    ).shapes.cooked
    assert [(len(item.mesh.vertices), len(item.mesh.triangles)) for item in cooked] == [(8, 12), (24, 12)]


@pytest.mark.parametrize(("values", "metric"), [({}, 0.55), ({"metric": 0.25}, 0.25), ({"metric": 7}, 1)])
def test_b75_simplification_keeps_a_fraction_of_the_triangles(values, metric):
    asset = load_prims(
        make_mesh_collider(
            "A", make_api(SIMPLIFIED, **values), approximation="meshSimplification", **make_sphere_arrays()
        )
    )
    assert len(asset.shapes.cooked[0].mesh.triangles) == pytest.approx(metric * 264, abs=4)


@pytest.mark.parametrize(("authored", "used"), [(2, 8), (30, 30), (255, 64)])
def test_b76_the_hulls_vertex_limit_is_clamped(authored, used):
    asset = load_prims(
        make_mesh_collider(
            "A", make_api(HULL, hullVertexLimit=authored), approximation="convexHull", **make_sphere_arrays()
        )
    )
    assert used * 0.7 < len(asset.shapes.cooked[0].hulls[0].vertices) <= used
    assert list_noted_paths(asset.notes, "value-out-of-range") == ([] if authored == used else ["/A"])


def test_b76_a_hull_contains_points_that_no_face_uses():
    asset = load_prims(make_mesh_collider("A", approximation="convexHull", points=[*CUBE_POINTS, (0, 0, 4)]))
    assert_allclose(asset.shapes.cooked[0].moments.volume, 8 + 4)
    assert list_note_names(asset.notes) == {"unused-points": ["/A"]}


@pytest.mark.parametrize(
    ("approximation", "physx"), [("convexHull", HULL), ("convexDecomposition", DECOMPOSITION)]
)
def test_b76_b78_applying_the_physx_api_overrides_newtons_limit(approximation, physx):
    newton = make_api(NEWTON, maxHullVertices=20)
    assert parse_cooking_parameters(approximation, newton)[0]["max_vertices"] == 20
    actual, notes = parse_cooking_parameters(approximation, newton, make_api(physx))
    assert (actual["max_vertices"], notes) == (64, {"newton-value-overridden": ["/A"]})


def test_b76_newtons_limit_is_clamped_too():
    actual, notes = parse_cooking_parameters("convexHull", make_api(NEWTON, maxHullVertices=200))
    assert (actual["max_vertices"], notes) == (64, {"value-out-of-range": ["/A"]})


def test_b77_a_sheet_is_thickened_in_its_own_coordinates():
    sheet = {"points": CUBE_POINTS[:4], "faceVertexCounts": [4], "faceVertexIndices": CUBE_FACE_INDICES[:4]}
    part = make_mesh_collider(
        "Shape", make_api(HULL, minThickness=0.1), approximation="convexHull", scale=(1, 1, 3), **sheet
    )
    asset = load_prims(make_body("A", part))
    assert_allclose(asset.masses.collider_volume, [2 * 2 * 0.1 * 3], 1e-4)
    assert list_noted_paths(asset.notes, "mesh-thickened") == ["/A/Shape"]


def test_b78_decomposition_parameters_and_their_clamps():
    actual, notes = parse_cooking_parameters("convexDecomposition", make_api(DECOMPOSITION))
    defaults = {"max_hulls": 32, "max_vertices": 64, "error_percentage": 10, "voxel_resolution": 500_000}
    assert (actual, notes) == (pytest.approx(defaults | {"min_thickness": 0.001, "shrink_wrap": False}), {})
    out_of_range = make_api(
        DECOMPOSITION,
        maxConvexHulls=9999,
        hullVertexLimit=3,
        voxelResolution=5,
        errorPercentage=99,
        minThickness=0,
    )
    actual, notes = parse_cooking_parameters("convexDecomposition", out_of_range)
    clamped = {"max_hulls": 2048, "max_vertices": 8, "error_percentage": 25, "voxel_resolution": 10_000}
    assert actual == pytest.approx(clamped | {"min_thickness": 1e-5, "shrink_wrap": False})
    assert notes == {"value-out-of-range": ["/A"] * 5}


def test_b79_without_its_api_the_parsers_defaults_apply():
    actual, notes = parse_cooking_parameters("convexDecomposition")
    assert (actual["max_hulls"], actual["voxel_resolution"], notes) == (
        16,
        100_000,
        {"cooking-without-its-api": ["/A"]},
    )
    assert parse_cooking_parameters("sphereFill")[0]["voxel_resolution"] == 100_000


def test_b71_b80_a_bounding_sphere_is_fitted_to_the_scaled_points():
    asset = load_prims(
        make_mesh_collider("A", approximation="boundingSphere", scale=(100, 200, 200)),
        header=CENTIMETER_HEADER,
    )
    assert_allclose(asset.shapes.cooked[0].spheres.radii, [3], 1e-3)
    assert_allclose(asset.model.colliders.scale, [(1, 1, 1)])


def test_b71_b81_a_bounding_box_is_oriented_and_no_cube():
    rotated = rotate_vectors((np.cos(0.3), 0, 0, np.sin(0.3)), np.multiply(CUBE_POINTS, (3, 2, 1)))
    part = make_mesh_collider(
        "Shape", approximation="boundingCube", points=list(map(tuple, rotated.tolist())), scale=(1, 1, 5)
    )
    assert_allclose(load_prims(make_body("A", part)).masses.collider_volume, [6 * 4 * 10], 1e-3)


def test_b82_sphere_fill_parameters_and_their_clamps():
    defaults = {"max_spheres": 128, "seed_count": 1000, "voxel_resolution": 50_000, "fill_mode": "flood"}
    assert parse_cooking_parameters("sphereFill", make_api(SPHERES)) == (defaults, {})
    actual, _ = parse_cooking_parameters(
        "sphereFill", make_api(SPHERES, maxSpheres=0, seedCount=1, voxelResolution=10**8, fillMode="x")
    )
    assert actual == {"max_spheres": 1, "seed_count": 8, "voxel_resolution": 10**7, "fill_mode": "flood"}


def test_b83_a_sphere_fills_mass_grows_as_the_cube_of_its_scale():
    part = make_mesh_collider(
        "Shape", make_api(SPHERES, maxSpheres=8, voxelResolution=10_000), approximation="sphereFill"
    )
    asset = load_prims(make_body("A", part), make_body("B", part, scale=(2, 2, 2)))
    assert_allclose(asset.masses.mass[1] / asset.masses.mass[0], 8)
    assert list_noted_paths(asset.notes, "scaled-sphere-fill") == ["/B/Shape"]


SDF_DEFAULTS = {"resolution": 256, "subgrid_resolution": 6, "bits": 16, "narrow_band": 0.01, "margin": 0.01}
SDF_DEFAULTS |= {"remesh": False, "reduction": 1, "weld_tolerance": 1e-5}


def test_b72_b84_b85_sdf_parameters_include_the_triangle_meshs():
    assert parse_cooking_parameters("sdf", make_api(SDF)) == (pytest.approx(SDF_DEFAULTS), {})
    mesh_options = make_api(
        SDF, sdfResolution=5000, sdfBitsPerSubgridPixel="BitsPerPixel8", sdfEnableRemeshing=True
    )
    actual, notes = parse_cooking_parameters("sdf", mesh_options, make_api(TRIANGLES, weldTolerance=0.25))
    changed = {"resolution": 1250, "bits": 8, "remesh": True, "weld_tolerance": 0.25}
    assert (actual, notes) == (pytest.approx(SDF_DEFAULTS | changed), {"value-out-of-range": ["/A"]})


def test_b85_in_a_store_absent_sdf_fractions_are_zero():
    model = simwright.load(parse_store_cooking_parameters("sdf", (SDF, {"sdf_resolution": 64}))).model
    actual = dict(model.recipes[0].parameters)
    assert (actual["narrow_band"], actual["margin"], actual["reduction"]) == (0, 0, 0)
    assert list_note_names(model.notes) == {"absent-column": ["/A"] * 3}


@pytest.mark.parametrize("parts", [(), (make_api(SDF, sdfResolution=0),)])
def test_b86_sdf_without_a_resolution_is_a_default_field_and_always_noted(parts):
    assert parse_cooking_parameters("sdf", *parts) == (
        pytest.approx(SDF_DEFAULTS),
        {"sdf-without-resolution": ["/A"]},
    )


def test_b7_in_a_store_only_the_hull_and_sdf_columns_need_their_api():
    def parse_without_api(approximation, name, value):
        store = parse_store_cooking_parameters(approximation)
        store.write_column(name, store.find_rows(["/A"]), np.array([value]))
        return dict(simwright.load(store).model.recipes[0].parameters)

    assert (
        parse_without_api("convexDecomposition", "physxConvexDecompositionCollision:maxConvexHulls", 5)[
            "max_hulls"
        ]
        == 5
    )
    assert parse_without_api("convexHull", "newton:maxHullVertices", 20)["max_vertices"] == 20
    assert (
        parse_without_api("convexHull", "physxConvexHullCollision:hullVertexLimit", 20)["max_vertices"] == 64
    )
    assert parse_without_api("sdf", "physxSDFMeshCollision:sdfResolution", 20)["resolution"] == 256


def make_merged_collider(name, *members, approximation="none", **transform):
    settings = make_api(COLLISION_API), make_api("PhysicsMeshCollisionAPI", approximation=approximation)
    return make_xform(name, *settings, make_api(MERGE, includes=f"/{name}"), *members, **transform)


def test_b87_members_are_joined_in_path_order_in_the_colliders_frame_and_rewound():
    reversed_indices = CUBE_MESH_ATTRIBUTES | {
        "faceVertexIndices": CUBE_FACE_INDICES[::-1],
        "orientation": "leftHanded",
    }
    members = (
        make_typed_prim("Mesh", "D", position=(30, 0, 0), scale=(-1, 1, 1), **reversed_indices),
        make_typed_prim("Mesh", "C", position=(20, 0, 0), scale=(-1, 1, 1), **CUBE_MESH_ATTRIBUTES),
        make_typed_prim("Mesh", "B", position=(10, 0, 0), **reversed_indices),
        make_typed_prim("Mesh", "A", **CUBE_MESH_ATTRIBUTES),
        make_typed_prim("Mesh", "Bad", **CUBE_MESH_ATTRIBUTES | {"faceVertexCounts": [4]}),
    )
    asset = load_prims(make_merged_collider("M", *members, position=(0, 0, 7)))
    assert list(asset.model.colliders.path) == ["/M"]
    assert_allclose(
        asset.model.recipes[0].geometry.points.reshape(4, 8, 3).mean(axis=1),
        [(x, 0, 0) for x in (0, 10, 20, 30)],
    )
    cooked = asset.shapes.cooked[0].mesh
    assert_allclose(np.linalg.det(cooked.vertices[cooked.triangles].astype(float)).sum() / 6, 4 * 8)
    assert list_note_names(asset.notes) == {"inconsistent-mesh": ["/M/Bad"]}


def test_b87_a_merged_mesh_is_not_promoted_on_a_dynamic_body():
    parts = make_api("PhysicsRigidBodyAPI"), make_typed_prim("Mesh", "Part", **CUBE_MESH_ATTRIBUTES)
    model = load_prims(
        make_merged_collider("A", *parts),
        make_merged_collider("B", *parts, approximation="convexHull"),
        make_merged_collider("Empty"),
    ).model
    assert list(model.colliders.path) == ["/B"]
    assert list_note_names(model.notes) == {"merged-mesh-on-dynamic-body": ["/A"], "empty-mesh": ["/Empty"]}
    assert get_single_note(model.notes, "empty-mesh").attribute == "collection:collisionmeshes:includes"


def test_equal_merges_share_a_recipe():
    part = make_typed_prim("Mesh", "Part", position=(0.1, 0, 0), **CUBE_MESH_ATTRIBUTES)
    assert (
        len(
            load_prims(
                make_merged_collider("A", part),
                make_merged_collider("B", part, position=(3, 2, 1), rotation=(10, 20, 30)),
            ).model.recipes
        )
        == 1
    )
