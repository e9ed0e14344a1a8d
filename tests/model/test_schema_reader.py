from math import inf, nan

import pytest

import simwright
from parser_prims import (
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_cube_collider,
    make_joint,
    make_mass_api,
)
from simwright import PrimBatch, Store
from stage_helpers import MASS_API, RIGID_BODY_API, load_prims

FORCE = "PhysxForceAPI"


def test_b3_an_applied_schemas_columns_are_present_from_usd_but_not_in_a_store():
    store = Store()
    PrimBatch("/A").define("Xform").apply(RIGID_BODY_API).apply(FORCE).write(store)
    built_model = simwright.load(store).model
    assert (len(load_prims(make_body("A", make_api(FORCE))).model.forces), len(built_model.forces)) == (1, 0)
    assert {note.attribute for note in built_model.notes if note.path == "/A"} == {
        "physxForce:forceEnabled",
        "physxForce:mode",
    }
    assert list_warning_names(built_model.notes) == {}


@pytest.mark.parametrize("value", [nan, inf, -inf, 1e30])
def test_unusable_number_is_named_and_counts_as_unauthored(value):
    model = load_prims(make_body("A", velocity=(1, value, 0)), make_body("B", velocity=(1, 0, 0))).model
    assert_allclose(model.bodies.velocity, [(0, 0, 0), (1, 0, 0)])
    note = get_single_note(model.notes, "not-finite")
    assert (note.path, note.attribute, note.severity) == ("/A", "physics:velocity", "error")


def test_infinity_is_a_value_where_it_means_no_bound():
    model = load_prims(
        make_body("A", make_api("PhysxRigidBodyAPI", maxLinearVelocity=inf, maxAngularVelocity=inf))
    ).model
    assert (
        model.bodies.max_velocity[0],
        model.bodies.max_angular_velocity[0],
        list_note_names(model.notes),
    ) == (
        inf,
        inf,
        {},
    )


def test_b11_an_unknown_token_suggests_the_right_one_or_lists_them():
    drives = [
        make_joint("Revolute", name, "/A", None, make_api("PhysicsDriveAPI:angular", type=name))
        for name in ("Force", "zzz")
    ]
    first, second = (
        note.message
        for note in load_prims(make_body("A"), *drives).model.notes
        if note.kind.name == "unknown-token"
    )
    assert first.endswith("Did you mean force?") and second.endswith("The choices are force, acceleration.")


def test_text_from_the_asset_is_never_a_template():
    notes = load_prims(make_body("A"), make_joint("Revolute", "J", "/A", None, axis="{0}{path}")).model.notes
    assert "is {0}{path}," in get_single_note(notes, "unknown-token").message


def test_clamp_keeps_what_was_authored_and_what_is_used():
    note = get_single_note(
        load_prims(make_body("A", make_api("PhysxRigidBodyAPI", linearDamping=-2))).model.notes,
        "value-out-of-range",
    )
    assert (note.attribute, note.authored, note.effective) == ("physxRigidBody:linearDamping", -2, 0)


def test_solver_tuning_is_only_info():
    notes = load_prims(make_body("A", make_api("PhysxRigidBodyAPI", cfmScale=0.5))).model.notes
    assert (list_note_names(notes), list_warning_names(notes)) == ({"solver-tuning-ignored": ["/A"]}, {})


@pytest.mark.parametrize("type_name", ["double", "half", "int"])
def test_another_numeric_type_gives_the_same_result(type_name):
    asset = load_prims(
        make_body(
            "A", make_api(MASS_API), f"{type_name} physics:mass = 3", "double3 physics:velocity = (1, 2, 3)"
        )
    )
    assert_allclose([asset.masses.mass[0], *asset.model.bodies.velocity[0]], [3, 1, 2, 3])
    assert list_note_names(asset.model.notes) == {}


def test_wrong_type_is_named_and_counts_as_unauthored():
    asset = load_prims(
        make_body("A", make_cube_collider(), make_api(MASS_API), 'string physics:mass = "3"'),
        make_body("B", make_mass_api(mass=2)),
    )
    assert_allclose(asset.masses.mass, [1000, 2])
    note = get_single_note(asset.notes, "wrong-type")
    assert (note.path, note.attribute) == ("/A", "physics:mass")


def test_time_sampled_attribute_gives_its_first_value_and_a_note():
    asset = load_prims(
        make_body(
            "A", make_cube_collider(), make_api(MASS_API), "float physics:mass.timeSamples = {0: 3, 10: 5}"
        )
    )
    assert_allclose(asset.masses.mass, [3])
    assert get_single_note(asset.notes, "time-samples-ignored").attribute == "physics:mass"
