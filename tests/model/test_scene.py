from math import inf

import pytest

import simwright
from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_collider,
    make_cube_collider,
    make_scene,
)
from simwright import PrimBatch, Store
from simwright.contract.units import StageUnits
from stage_helpers import COLLISION_API, list_noted_paths, load_prims, make_prim


def test_b25_a_file_without_units_is_centimetres_and_y_up():
    model = load_prims(make_scene(), make_body("A", position=(100, 0, 0)), header="").model
    assert (model.scene.meters_per_unit, model.scene.kilograms_per_unit) == (0.01, 1)
    assert_allclose(model.scene.gravity, (0, -9.81, 0))
    assert_allclose(model.bodies.position, [(1, 0, 0)])
    assert set(list_note_names(model.notes)) == {"units-not-authored"}


def test_b25_a_store_without_units_is_metres_and_z_up():
    actual = simwright.load(Store()).model.scene
    assert (actual.meters_per_unit, actual.up_axis, actual.gravity) == (1, "Z", (0, 0, -9.81))


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf"])
def test_length_unit_that_is_not_positive_is_refused_by_name(value):
    with pytest.raises(simwright.InputError, match="metersPerUnit"):
        load_prims(make_body("A", make_cube_collider()), header=f"metersPerUnit = {value}")


def test_b27_authored_gravity_is_in_stage_units():
    model = load_prims(
        make_scene(gravityDirection=(0, 3, -4), gravityMagnitude=500), header=CENTIMETER_HEADER
    ).model
    assert_allclose(model.scene.gravity, (0, 3, -4))
    assert list_note_names(model.notes) == {}


@pytest.mark.parametrize(("up", "gravity"), [("Y", (0, -9.81, 0)), ("Z", (0, 0, -9.81))])
def test_b4_b28_unauthored_gravity_is_the_earths_in_any_units(up, gravity):
    model = load_prims(make_scene(), header=f'metersPerUnit = 0.001\nupAxis = "{up}"').model
    assert_allclose(model.scene.gravity, gravity)
    assert list_note_names(model.notes) == {}


@pytest.mark.parametrize("values", [{"gravityDirection": (0, 0, 0)}, {"gravityMagnitude": -inf}])
def test_b28_b29_usds_placeholders_mean_the_default(values):
    model = load_prims(make_scene(**values), header=CENTIMETER_HEADER).model
    assert_allclose(model.scene.gravity, (0, 0, -9.81))
    assert list_note_names(model.notes) == {"gravity-placeholder": ["/Scene"]}


def test_b28_newton_can_switch_gravity_off():
    newton = make_api("NewtonSceneAPI", gravityEnabled=False, timeStepsPerSecond=60)
    model = load_prims(make_scene(newton, gravityMagnitude=5)).model
    assert model.scene.gravity == (0, 0, 0)
    assert list_note_names(model.notes) == {"gravity-switched-off": ["/Scene"]}


def test_b29_absent_gravity_columns_follow_the_units_and_the_up_axis():
    store = Store(StageUnits(0.01, 1, "Y"))
    PrimBatch("/Scene").define("PhysicsScene").write(store)
    model = simwright.load(store).model
    assert_allclose(model.scene.gravity, (0, -9.81, 0))
    assert list_note_names(model.notes) == {"absent-column": ["/Scene", "/Scene"]}


def test_b30_a_default_scene_is_made_and_noted():
    model = load_prims(make_body("A")).model
    assert (model.scene.path, model.scene.step_rate) == ("", 60)
    assert list_noted_paths(model.notes, "no-scene") == ["/"]
    assert not load_prims(make_scene(), make_body("A")).model.notes


def test_b30_an_owner_that_is_no_scene_drops_the_body_and_its_colliders():
    model = load_prims(
        make_scene(),
        make_body("Lost", make_cube_collider(), simulationOwner="/Kept"),
        make_body("Kept", make_cube_collider(), simulationOwner=["/Typo", "/Scene"]),
        make_body("Cleared", simulationOwner=[]),
        make_prim("Cube", "Wall", COLLISION_API, "rel physics:simulationOwner = </Typo>"),
    ).model
    assert list(model.bodies.path) == ["/Cleared", "/Kept"]
    assert list(model.colliders.path) == ["/Kept/Shape"]
    assert list_note_names(model.notes) == {"owner-is-no-scene": ["/Lost", "/Wall"]}


@pytest.mark.parametrize(("owner", "other", "gravity"), [([], "/Moon", 9), ("/Moon", "/Earth", 2)])
def test_of_several_scenes_the_one_with_most_bodies_is_simulated(owner, other, gravity):
    scenes = make_scene(name="Moon", gravityMagnitude=2), make_scene(name="Earth", gravityMagnitude=9)
    model = load_prims(*scenes, make_body("A", simulationOwner=owner), make_collider("Plane", "Ground")).model
    assert_allclose(model.scene.gravity, (0, 0, -gravity))
    assert list_note_names(model.notes) == {"several-scenes": [other]}


@pytest.mark.parametrize(
    ("physx", "newton", "rate", "has_note"),
    [
        (None, None, 60, False),
        ({"timeStepsPerSecond": 240}, None, 240, False),
        (None, {"timeStepsPerSecond": 500}, 500, False),
        (None, {}, 1000, True),
        ({}, {"timeStepsPerSecond": 500}, 60, True),
        ({"timeStepsPerSecond": 0}, {"timeStepsPerSecond": 500}, 500, True),
        ({"timeStepsPerSecond": 0}, None, 1, True),
    ],
)
def test_b31_step_rate(physx, newton, rate, has_note):
    authored = {"PhysxSceneAPI": physx, "NewtonSceneAPI": newton}
    model = load_prims(
        make_scene(*(make_api(name, **values) for name, values in authored.items() if values is not None))
    ).model
    assert model.scene.step_rate == rate
    assert list_note_names(model.notes).get("step-rate-replaced") == (["/Scene"] if has_note else None)


@pytest.mark.parametrize(
    ("schema", "prefix"), [("PhysxSceneAPI", "physxScene"), ("NewtonSceneAPI", "newton")]
)
@pytest.mark.parametrize(
    ("rate", "is_implausible"),
    [(1, True), (9, True), (10, False), (10_000, False), (10_001, True), (10**9, True)],
)
def test_implausible_step_rate_is_a_default_finding(schema, prefix, rate, is_implausible):
    findings = load_prims(make_scene(make_api(schema, timeStepsPerSecond=rate))).check()
    messages = [finding.message for finding in findings if finding.code == "SW120"]
    assert len(messages) == is_implausible
    assert all(f"{prefix}:timeStepsPerSecond" in text and f"{rate:,} Hz" in text for text in messages)


def test_b32_iteration_counts_are_clamped_into_the_scenes_bounds():
    bounds = make_api("PhysxSceneAPI", minPositionIterationCount=20, maxPositionIterationCount=8)
    counts = {"Over": 50, "Within": 8}
    bodies = (
        make_body(k, make_api("PhysxRigidBodyAPI", solverPositionIterationCount=v)) for k, v in counts.items()
    )
    notes = load_prims(make_scene(bounds), *bodies).model.notes
    actual = {n.path: n.effective for n in notes if n.kind.name == "solver-setting-overridden"}
    assert actual == {"/Scene": 8, "/Over": 8}
    assert list_warning_names(notes) == {}


@pytest.mark.parametrize(
    "values", [{"solverType": "PGS", "enableExternalForcesEveryIteration": True}, {"maxBiasCoefficient": 2}]
)
def test_b32_each_solver_ignores_a_setting(values):
    note = get_single_note(
        load_prims(make_scene(make_api("PhysxSceneAPI", **values))).model.notes, "solver-setting-overridden"
    )
    assert note.attribute == f"physxScene:{list(values)[-1]}"


def test_b32_the_bounce_threshold_has_a_minimum():
    assert (
        load_prims(make_scene(make_api("PhysxSceneAPI", bounceThreshold=0))).model.scene.bounce_threshold
        == 1e-6
    )


def test_scene_flags_are_parsed():
    switches = {"disableSleeping": True, "enableSceneQuerySupport": False, "reportKinematicStaticPairs": True}
    actual = load_prims(make_scene(make_api("PhysxSceneAPI", updateType="Disabled", **switches))).model.scene
    assert not (actual.stepped or actual.sleeping or actual.queries or actual.report_kinematic_kinematic)
    assert actual.report_kinematic_static
