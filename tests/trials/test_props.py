import math

import numpy as np
import pytest

from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, make_prim
from trial_assets import (
    KINEMATIC_ENABLED,
    MATERIAL_BINDING,
    MATERIAL_BINDING_API,
    make_arm_link,
    make_belt,
    make_box_body,
    make_cube_collider,
    make_joint,
    make_material,
    make_robot,
    run_single_trial,
)

DROP_TRIALS = ("ground_drop", "ground_stability", "slope_drop")
PROP_TRIALS = (*DROP_TRIALS, "stands")


@pytest.mark.parametrize("name", PROP_TRIALS)
def test_plain_block_passes(name):
    assert run_single_trial(name, make_box_body("Block")).verdict == "pass"


@pytest.mark.parametrize("name", PROP_TRIALS)
@pytest.mark.parametrize("apis", [RIGID_BODY_API, ()])
def test_prop_without_collider_fails(name, apis):
    result = run_single_trial(
        name, make_prim("Xform", "Ghost", apis, make_cube_collider("Visual", (0.1,) * 3, ()))
    )
    assert result.verdict == "fail"
    assert "no collider" in result.message


def test_floor_penetration_time_matches_free_fall():
    result = run_single_trial(
        "ground_drop",
        make_prim("Xform", "Ghost", RIGID_BODY_API, make_cube_collider("Visual", (0.5,) * 3, ())),
    )
    assert result.time == pytest.approx(math.sqrt(2 * (2 * 0.5 + 0.1) / 9.81), abs=1 / 50)
    assert result.measured > result.threshold == 0.1
    assert result.finding.path == "/Ghost"
    assert result.replay.position["/Ghost"][-1, 2] < -1.1


def test_undersized_collider_fails_by_visual_penetration():
    prop = make_prim(
        "Xform",
        "Crate",
        RIGID_BODY_API,
        make_cube_collider("Visual", (0.6,) * 3, ()),
        make_cube_collider("Core", (0.2,) * 3),
    )
    result = run_single_trial("ground_drop", prop)
    assert result.verdict == "fail"
    assert result.measured == pytest.approx(0.2, abs=0.02)


def test_prop_without_gravity_fails():
    floating = make_box_body(
        "Balloon", (0.2,) * 3, "bool physxRigidBody:disableGravity = true", apis=["PhysxRigidBodyAPI"]
    )
    result = run_single_trial("ground_drop", floating)
    assert (result.verdict, result.time) == ("fail", 10)
    assert result.measured == pytest.approx(0.4, abs=1e-3)
    assert "Gravity is disabled" in result.message


def test_perfectly_elastic_ball_lands_but_never_rests():
    ball = make_prim(
        "Sphere",
        "Ball",
        [RIGID_BODY_API, COLLISION_API, MATERIAL_BINDING_API],
        "double radius = 0.1",
        MATERIAL_BINDING,
    )
    results = {
        name: run_single_trial(name, ball, make_material(restitution=1, combine="max"))
        for name in DROP_TRIALS
    }
    assert [result.verdict for result in results.values()] == ["pass", "fail", "fail"]
    assert results["ground_stability"].measured > 0.1
    assert "clear of the ramp" in results["slope_drop"].message


def test_center_of_mass_outside_box_prevents_rest():
    center = "float physics:mass = 10", "point3f physics:centerOfMass = (0.4, 0.4, 0.4)"
    result = run_single_trial("ground_stability", make_box_body("Box", (0.25,) * 3, *center, apis=[MASS_API]))
    assert (result.verdict, result.threshold) == ("fail", 0.02)
    assert "never came to rest" in result.message
    assert result.finding.name == "center-of-mass-outside"


def test_flat_prop_with_friction_above_one_sticks_on_ramp():
    slab = make_cube_collider("Slab", (0.4, 0.4, 0.02), rotation=(0, 45, 0))
    attributes = "float physxRigidBody:linearDamping = 5", MATERIAL_BINDING
    prop = make_prim(
        "Xform", "Mat", [RIGID_BODY_API, "PhysxRigidBodyAPI", MATERIAL_BINDING_API], *attributes, slab
    )
    result = run_single_trial("slope_drop", prop, make_material(friction=3, combine="max"))
    assert (result.verdict, result.threshold) == ("fail", 0.01)
    assert "stuck" in result.message


@pytest.mark.parametrize(("offset", "verdict"), [(0.04, "pass"), (0.06, "fail")])
def test_prop_stands_only_with_center_of_mass_over_base(offset, verdict):
    center = "float physics:mass = 1", f"point3f physics:centerOfMass = ({offset}, 0, 0.1)"
    result = run_single_trial("stands", make_box_body("Vase", (0.1, 0.1, 0.4), *center, apis=[MASS_API]))
    assert result.verdict == verdict
    if verdict == "fail":
        assert math.degrees(result.measured) > 85


def test_stacked_props_stand_and_tilted_airborne_prop_is_ignored():
    pot, lid = make_box_body("Pot", (0.2,) * 3), make_box_body("Lid", (0.2, 0.2, 0.02), position=(0, 0, 0.11))
    assert (
        run_single_trial(
            "stands", pot, lid, make_box_body("Bird", position=(1, 0, 2), rotation=(30, 0, 0))
        ).verdict
        == "pass"
    )
    assert (
        run_single_trial("stands", pot, make_box_body("Lid", (0.2, 0.2, 0.02), position=(0.15, 0, 0.11))).path
        == "/Lid"
    )


@pytest.mark.parametrize("name", PROP_TRIALS)
def test_anchored_static_and_kinematic_assets_are_skipped(name):
    assert "anchored" in run_single_trial(name, make_robot(make_joint("Hinge", "Arm"))).message
    assert "no dynamic body" in run_single_trial(name, make_cube_collider("Wall", (1, 1, 1))).message
    assert run_single_trial(name, make_box_body("Lift", (1, 1, 1), KINEMATIC_ENABLED)).verdict == "skipped"


def test_distinct_props_are_dropped_without_environment():
    copies = [make_box_body(f"Copy{index}", position=(index, 0, 1)) for index in range(60)]
    colliderless_prop = make_prim(
        "Xform", "Zombie", RIGID_BODY_API, make_cube_collider("Visual", (0.1,) * 3, ()), position=(0, 3, 1)
    )
    result = run_single_trial(
        "ground_drop", make_cube_collider("Ground", (100, 100, 1)), *copies, colliderless_prop
    )
    assert result.path == "/Zombie"
    assert "Of 2 different props, 1 failed" in result.message


@pytest.mark.parametrize("seed", range(3))
def test_results_are_independent_of_units_up_axis_and_position(seed):
    random = np.random.default_rng(seed)
    size, offset = random.uniform(0.1, 0.5, 3), random.uniform(-1e4, 1e4, 3)
    for name in PROP_TRIALS:
        expected = run_single_trial(name, make_box_body("Block", size))
        transformed = run_single_trial(
            name,
            make_box_body("Block", size * 1000, position=offset * 1000, rotation=(-90, 0, 0)),
            header='metersPerUnit = 0.001\nupAxis = "Y"',
        )
        assert (transformed.verdict, transformed.threshold) == (expected.verdict, expected.threshold)
        assert transformed.measured == pytest.approx(expected.measured, rel=0.25, abs=0.005)


def test_supported_props_stay_in_place_and_upright_airborne_props_get_floor():
    ground = make_cube_collider("Ground", (4, 4, 1), position=(0, 0, -0.5))
    tilted_prop = make_box_body("Tumbler", position=(1, 0, 2), rotation=(30, 0, 0))
    tower = make_box_body(
        "Tower", (0.1, 0.1, 0.4), position=(0, 0, 0.2048), rotation=(20, 0, 0)
    )  # on its edge, past atan(1/4)
    top_heavy = make_box_body(
        "Vase", (0.1,) * 3, "point3f physics:centerOfMass = (0.08, 0, 0)", apis=[MASS_API], position=(0, 0, 1)
    )
    assert (
        run_single_trial("stands", ground, tilted_prop, make_box_body("Box", position=(0, 0, 0.05))).verdict
        == "pass"
    )
    assert run_single_trial("stands", ground, tilted_prop).verdict == "skipped"
    assert [run_single_trial("stands", ground, prop).verdict for prop in (tower, top_heavy)] == [
        "fail",
        "fail",
    ]


def test_parcel_stands_on_running_belt():
    assert (
        run_single_trial("stands", make_belt(), make_box_body("Parcel", position=(0, 0, 0.1))).verdict
        == "pass"
    )


def test_passive_arm_displacement_fails_with_stable_base():
    base = make_box_body("Base", (1, 1, 0.1), position=(0, 0, -0.6))
    hinge = make_joint("Hinge", "Arm", axis="Y", position=(0, 0, 0.6))
    result = run_single_trial("stands", make_prim("Xform", "Robot", (), base, make_arm_link(), hinge))
    assert (result.verdict, result.path) == ("fail", "/Robot/Arm")
    assert result.measured == pytest.approx(0.25 * math.sqrt(2), rel=0.05)
