from dataclasses import asdict
from math import inf

import pytest

from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    list_note_names,
    make_api,
    make_articulation_root,
    make_body,
    make_cube_collider,
    make_scene,
)
from simwright.model.tables import Articulations, Bodies, SolverSettings
from stage_helpers import SI_HEADER, load_prims

BODY_DEFAULTS = {
    "position_iterations": 16,
    "velocity_iterations": 1,
    "stabilization_threshold": 0.001,
    "max_depenetration_velocity": 3,
    "max_contact_impulse": inf,
    "contact_slop_coefficient": 0,
    "cfm_scale": 0.025,
}
ARTICULATION_DEFAULTS = {
    "position_iterations": 32,
    "velocity_iterations": 1,
    "stabilization_threshold": 0.001,
}


def parse_solver(header=SI_HEADER, **values):
    return load_prims(make_scene(make_api("PhysxSceneAPI", **values)), header=header).model.solver


@pytest.mark.parametrize("header", [SI_HEADER, CENTIMETER_HEADER])
def test_scene_defaults_match_the_contract_in_any_units(header):
    assert load_prims(header=header).model.solver == SolverSettings()
    assert asdict(load_prims(make_scene(), header=header).model.solver) == pytest.approx(
        asdict(SolverSettings())
    )
    assert asdict(parse_solver(header)) == pytest.approx(asdict(SolverSettings(min_position_iterations=1)))


@pytest.mark.parametrize("header", [SI_HEADER, CENTIMETER_HEADER])
def test_b43_b148_body_and_articulation_defaults_match_the_contract(header):
    model = load_prims(make_body("A", *make_articulation_root()), header=header).model
    for table in (model.bodies, Bodies(path=["/A"])):
        assert {name: getattr(table, name)[0] for name in BODY_DEFAULTS} == pytest.approx(BODY_DEFAULTS)
    for table in (model.articulations, Articulations(path=["/A"])):
        actual = {name: getattr(table, name)[0] for name in ARTICULATION_DEFAULTS}
        assert actual == pytest.approx(ARTICULATION_DEFAULTS)


def test_authored_scene_settings_are_converted_to_si():
    solver = parse_solver(
        CENTIMETER_HEADER,
        broadphaseType="MBP",
        collisionSystem="SAT",
        enableStabilization=True,
        enableEnhancedDeterminism=True,
        solveArticulationContactLast=True,
        frictionOffsetThreshold=2,
        frictionCorrelationDistance=5,
    )
    assert (solver.broadphase, solver.collision_system) == ("MBP", "SAT")
    assert solver.stabilization and solver.enhanced_determinism and solver.solve_articulation_contact_last
    assert_allclose([solver.friction_offset_threshold, solver.friction_correlation_distance], [0.02, 0.05])


def test_authored_prim_settings_are_converted_to_si_and_noted():
    body_api = make_api(
        "PhysxRigidBodyAPI",
        stabilizationThreshold=100,
        maxDepenetrationVelocity=50,
        maxContactImpulse=200,
        cfmScale=7,
    )
    collider_api = make_api("PhysxCollisionAPI", torsionalPatchRadius=2, minTorsionalPatchRadius=1)
    body = make_body("A", body_api, make_cube_collider("Shape", collider_api))
    model = load_prims(body, header=CENTIMETER_HEADER).model
    bodies, colliders = model.bodies, model.colliders
    assert_allclose([bodies.stabilization_threshold[0], bodies.max_depenetration_velocity[0]], [0.01, 0.5])
    assert_allclose([bodies.max_contact_impulse[0], bodies.cfm_scale[0]], [2, 1])
    assert_allclose(
        [colliders.torsional_patch_radius[0], colliders.min_torsional_patch_radius[0]], [0.02, 0.01]
    )
    assert "solver-tuning-ignored" in list_note_names(model.notes)


@pytest.mark.parametrize(
    ("minimum", "maximum", "expected"), [(0, 255, [4, 16, 32]), (8, 20, [8, 16, 20]), (20, 8, [8, 8, 8])]
)
def test_b32_iteration_counts_are_clamped_to_the_scene_bounds(minimum, maximum, expected):
    bounds = {"minPositionIterationCount": minimum, "maxPositionIterationCount": maximum}
    model = load_prims(
        make_scene(make_api("PhysxSceneAPI", minVelocityIterationCount=2, **bounds)),
        make_body(
            "A", make_api("PhysxRigidBodyAPI", solverPositionIterationCount=4, solverVelocityIterationCount=5)
        ),
        make_body("B", *make_articulation_root()),
    ).model
    assert [*model.bodies.position_iterations, *model.articulations.position_iterations] == expected
    assert [*model.bodies.velocity_iterations, *model.articulations.velocity_iterations] == [5, 2, 2]
    assert model.solver.min_position_iterations == min(minimum, maximum)


@pytest.mark.parametrize(("solver_type", "expected"), [("TGS", (True, inf)), ("PGS", (False, 2))])
def test_b32_each_solver_overrides_one_setting(solver_type, expected):
    solver = parse_solver(
        solverType=solver_type, enableExternalForcesEveryIteration=True, maxBiasCoefficient=2
    )
    assert (solver.type, solver.external_forces_every_iteration, solver.max_bias_coefficient) == (
        solver_type,
        *expected,
    )
