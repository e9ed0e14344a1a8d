import pytest

from parser_prims import (
    assert_allclose,
    format_attributes,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_cube_collider,
    make_joint,
    make_typed_prim,
    make_xform,
)
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, load_prims


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (MASS_API, {"mass": 5}),
        (RIGID_BODY_API, {"kinematicEnabled": True}),
        ("PhysxRigidBodyAPI", {"disableGravity": True}),
        ("PhysxCollisionAPI", {"contactOffset": 0.5}),
        ("PhysicsFilteredPairsAPI", {"filteredPairs": "/A"}),
        ("NewtonMeshCollisionAPI", {"maxHullVertices": 12}),
    ],
)
def test_b3_b6_an_attribute_without_its_api_is_noted_with_the_api_that_it_needs(schema, values):
    notes = load_prims(make_cube_collider("A", *format_attributes(schema, **values))).model.notes
    assert list_note_names(notes) == {"attribute-without-api": ["/A"]}
    note = get_single_note(notes, "attribute-without-api")
    assert note.attribute.endswith(*values) and f"because {schema} is not" in note.message


def test_b6_an_attribute_without_its_api_has_no_effect():
    assert_allclose(
        load_prims(make_body("A", make_cube_collider(), *format_attributes(MASS_API, mass=5))).masses.mass,
        [1000],
    )


def test_b6_a_density_on_a_material_asks_for_the_material_api():
    notes = load_prims(make_typed_prim("Material", "M", "float physics:density = 5")).model.notes
    assert "PhysicsMaterialAPI" in get_single_note(notes, "attribute-without-api").message


def test_b6_a_value_that_changes_nothing_is_not_noted():
    lines = (
        "float physics:mass = 0",
        'token physics:approximation = "none"',
        "rel physics:filteredPairs = None",
    )
    assert list_note_names(load_prims(make_cube_collider("A", *lines)).model.notes) == {}


@pytest.mark.parametrize(
    ("name", "base"),
    [
        ("PhysxRigidBodyAPI", RIGID_BODY_API),
        ("PhysxCollisionAPI", COLLISION_API),
        ("PhysicsMeshCollisionAPI", COLLISION_API),
        ("PhysxSDFMeshCollisionAPI", COLLISION_API),
        ("PhysxTriggerAPI", COLLISION_API),
        ("PhysxMaterialAPI", "PhysicsMaterialAPI"),
        ("PhysxArticulationAPI", "PhysicsArticulationRootAPI"),
    ],
)
def test_b8_an_extension_api_does_nothing_without_its_base_on_the_same_prim(name, base):
    notes = load_prims(
        make_xform("A", make_api(base), make_typed_prim("Cube", "B", make_api(name)))
    ).model.notes
    assert get_single_note(notes, "api-without-base").path == "/A/B"


def test_api_or_attribute_on_the_wrong_type_of_prim():
    limit = "float physics:lowerLimit = -5"
    joints = make_joint("", "D6", "/A", None, limit), make_joint("Fixed", "Weld", "/A", None, limit)
    notes = load_prims(make_body("A", make_api("PhysicsDriveAPI:angular")), *joints).model.notes
    assert list_note_names(notes) == {"wrong-prim-type": ["/A", "/Weld"], "instance-of-other-joint": ["/D6"]}
    assert list_warning_names(notes) == {"instance-of-other-joint": ["/D6"]}
