import numpy as np
import pytest

from parser_prims import (
    CUBE_MESH_ATTRIBUTES,
    SQRT_HALF,
    assert_allclose,
    list_note_names,
    make_api,
    make_body,
    make_collider,
    make_cube_collider,
    make_mass_api,
    make_mesh_collider,
    make_typed_prim,
    make_xform,
)
from stage_helpers import COLLISION_API, load_prims, make_prim

TRIGGER = make_api("PhysxTriggerAPI")


def test_b5_invisible_and_guide_geometry_collides():
    hidden = (
        'token visibility = "invisible"',
        'token purpose = "guide"',
        "float3[] extent = [(0, 0, 0), (9, 9, 9)]",
    )
    assert_allclose(load_prims(make_cube_collider("A", *hidden)).model.colliders.size, [(0.5, 0.5, 0.5)])


def test_b5_a_mesh_with_no_shape_api_makes_nothing():
    model = load_prims(make_body("A", make_typed_prim("Mesh", "Visual", **CUBE_MESH_ATTRIBUTES))).model
    assert (len(model.colliders), model.recipes, model.skipped_shapes) == (0, [], 0)
    assert "points" not in model.store.columns or not len(model.store.columns["points"].rows)


def test_b35_shear_is_discarded_and_noted():
    children = (
        make_cube_collider("Aslant", rotation=(0, 0, 45), position=(1, 0, 0)),
        make_cube_collider("Square", rotation=(0, 0, 90)),
    )
    model = load_prims(make_body("A", *children, scale=(4, 1, 1))).model
    assert_allclose(model.colliders.position, [(4, 0, 0), (0, 0, 0)])
    assert_allclose(model.colliders.orientation[0], (np.cos(np.pi / 8), 0, 0, np.sin(np.pi / 8)))
    assert_allclose(model.colliders.size[1], (0.5, 2, 0.5))
    assert list_note_names(model.notes) == {"shear-discarded": ["/A/Aslant"]}


def test_b36_an_offset_is_multiplied_by_the_bodys_scale():
    moved = {"position": (7, 8, 9), "rotation": (0, 0, 90)}
    colliders = load_prims(
        make_body("A", make_cube_collider(position=(1, 0, 0)), scale=(2, 3, 4), **moved),
        make_cube_collider("B", **moved),
    ).model.colliders
    assert_allclose(colliders.position, [(2, 0, 0), (7, 8, 9)])
    assert_allclose(colliders.orientation, [(1, 0, 0, 0), (SQRT_HALF, 0, 0, SQRT_HALF)])


def test_b37_a_collider_that_resets_its_transform_keeps_its_rendered_pose():
    ops = (
        "double3 xformOp:translate = (1, 0, 0)",
        'token[] xformOpOrder = ["!resetXformStack!", "xformOp:translate"]',
    )
    model = load_prims(
        make_body("A", make_cube_collider("Reset", *ops), position=(0, 0, 5)),
        make_body("B", make_cube_collider(), *ops),
    ).model
    assert list(model.colliders.body) == [0, 1]
    assert_allclose(model.compute_collider_poses().position, [(1, 0, 0), (1, 0, 0)])
    assert list_note_names(model.notes) == {"reset-below-body": ["/A/Reset"]}


@pytest.mark.parametrize(("between", "actual"), [(62, True), (63, False)])
def test_b40_the_search_for_a_body_looks_at_64_prims(between, actual):
    inner = make_cube_collider()
    for _ in range(between):
        inner = make_xform("G", inner)
    model = load_prims(make_body("A", inner)).model
    assert list(model.colliders.body) == [0 if actual else -1]
    assert set(list_note_names(model.notes)) == (set() if actual else {"collider-too-far-below-body"})


def test_b56_each_type_makes_its_shape_and_any_other_is_skipped():
    supported_types = [
        make_collider(type_name, type_name)
        for type_name in ("Capsule", "Cone", "Cube", "Cylinder", "Plane", "Sphere")
    ]
    others = [
        make_prim(type_name, type_name, COLLISION_API) for type_name in ("Capsule_1", "Cylinder_1", "Points")
    ]
    model = load_prims(*supported_types, make_mesh_collider("Z"), *others).model
    assert " ".join(model.colliders.shape) == "capsule cone box cylinder plane sphere triangle_mesh"
    assert model.skipped_shapes == 3
    assert list_note_names(model.notes) == {"unsupported-shape": ["/Capsule_1", "/Cylinder_1", "/Points"]}


def test_b56_a_plane_comes_before_a_merge_and_a_merge_before_other_types():
    merge = make_api("PhysxMeshMergeCollisionAPI", includes="/Part")
    model = load_prims(
        make_collider("Cube", "A", merge),
        make_collider("Plane", "B", merge),
        make_typed_prim("Mesh", "Part", **CUBE_MESH_ATTRIBUTES),
    ).model
    assert list(model.colliders.shape) == ["triangle_mesh", "plane"]


def test_b57_a_collider_on_an_xform_takes_the_geometry_below_it():
    below = (
        make_typed_prim("Mesh", "Child", **CUBE_MESH_ATTRIBUTES),
        make_xform("G", make_typed_prim("Sphere", "Deep")),
        make_cube_collider("Own"),
        make_body("Other", make_typed_prim("Cube", "Visual")),
        make_typed_prim("BasisCurves", "Guide"),
    )
    settings = (
        make_api(COLLISION_API, collisionEnabled=False),
        make_api("PhysicsMeshCollisionAPI", approximation="convexHull"),
    )
    model = load_prims(make_xform("A", *settings, *below)).model
    table = model.colliders
    assert list(zip(table.path, table.owner, table.shape, table.enabled, strict=True)) == [
        ("/A/Child", "/A", "convex_hull", False),
        ("/A/G/Deep", "/A", "sphere", False),
        ("/A/Own", "/A/Own", "box", True),
    ]
    assert list_note_names(model.notes) == {
        "geometry-deep-below-collider": ["/A/G/Deep"],
        "collider-inside-collider": ["/A/Own"],
        "approximation-on-primitive": ["/A/G/Deep"],
    }


def test_b57_a_collider_with_no_geometry_is_noted():
    model = load_prims(
        make_xform("Empty", make_api(COLLISION_API)),
        make_xform("Full", make_api(COLLISION_API), make_typed_prim("Cube", "Shape")),
    ).model
    assert list_note_names(model.notes) == {"collider-without-geometry": ["/Empty"]}


def test_zero_size_or_scale_makes_no_shape_and_the_rest_loads():
    degenerate = {"scale": (1, 1, 0)}
    prims = (
        make_cube_collider("A", **degenerate),
        make_cube_collider("B", size=0),
        make_mesh_collider("C", **degenerate),
        make_mesh_collider("Kept", approximation="convexHull"),
    )
    asset = load_prims(
        *prims,
        make_body("Point", make_cube_collider(), make_mass_api(mass=2), scale=(0, 0, 0)),
        make_collider("Capsule", "Round", height=0),
    )
    assert list(asset.model.colliders.path) == ["/Kept", "/Round"]
    assert [asset.model.recipes[asset.model.colliders.recipe[0]].shape] == ["convex_hull"]
    assert list_note_names(asset.model.notes) == {"zero-size-shape": ["/A", "/B", "/C", "/Point/Shape"]}
    assert (asset.model.skipped_shapes, asset.masses.mass[0]) == (4, 2)


def test_b113_a_disabled_collider_is_still_a_shape():
    disabled = make_typed_prim("Cube", "Shape", make_api(COLLISION_API, collisionEnabled=False))
    model = load_prims(make_body("A", disabled, make_api("PhysxRigidBodyAPI", solveContact=False))).model
    assert (model.colliders.enabled.tolist(), model.bodies.solve_contact.tolist()) == ([False], [False])


def test_b114_the_trigger_api_makes_a_trigger():
    model = load_prims(
        make_cube_collider("A", TRIGGER),
        make_typed_prim("Cube", "B", make_api(COLLISION_API, collisionEnabled=False), TRIGGER),
        make_cube_collider("C"),
    ).model
    assert model.colliders.trigger.tolist() == [True, True, False]
    assert list_note_names(model.notes) == {"disabled-trigger": ["/B"]}


def test_b115_triangles_cannot_be_a_trigger_but_a_promoted_hull_can():
    sdf = make_mesh_collider("B", TRIGGER, make_api("PhysxSDFMeshCollisionAPI"), approximation="sdf")
    model = load_prims(
        make_mesh_collider("A", TRIGGER), sdf, make_body("C", make_mesh_collider("Shape", TRIGGER))
    ).model
    assert model.colliders.trigger.tolist() == [False, False, True]
    assert list_note_names(model.notes) == {
        "mesh-cannot-be-trigger": ["/A", "/B"],
        "mesh-becomes-hull": ["/C/Shape"],
    }
