import pytest

from stage_helpers import MASS_API, RIGID_BODY_API, make_prim
from trial_assets import (
    MATERIAL_BINDING,
    MATERIAL_BINDING_API,
    make_box_body,
    make_cube_collider,
    make_grasp_line,
    make_material,
    run_single_trial,
)

SIZE = (0.06, 0.06, 0.12)
VALID_LINE = make_grasp_line((-0.05, 0, 0.02), (0.05, 0, 0.02))
OFFSET_LINE = make_grasp_line((-0.05, 0.2, 0), (0.05, 0.2, 0), "grasp_identifier_00")


def run_grasp_trial(*prims, **options):
    return run_single_trial("grasp_and_lift", *prims, **options)


@pytest.mark.parametrize("mass", [0.005, 20])
def test_block_rises_by_gripper_travel(mass):
    result = run_grasp_trial(
        make_box_body("Can", SIZE, VALID_LINE, f"float physics:mass = {mass}", apis=[MASS_API])
    )
    assert (result.verdict, result.measured) == ("pass", pytest.approx(0.3, abs=0.005))


@pytest.mark.parametrize(
    "endpoints", [((-0.01, 0, 0), (0.01, 0, 0)), ((0, -0.3, 0), (0, 0.04, 0)), ((0, 0, -0.07), (0, 0, 0.07))]
)
def test_interior_off_center_and_vertical_lines_pass(endpoints):
    assert run_grasp_trial(make_box_body("Can", SIZE, make_grasp_line(*endpoints))).verdict == "pass"


def test_line_outside_body_hierarchy_in_centimeters_with_y_up():
    line = make_prim("Scope", "Notes", (), make_grasp_line((95, 2, 0), (105, 2, 0)))
    result = run_grasp_trial(
        make_box_body("Other", (9, 9, 9)),
        make_box_body("Can", (6, 12, 6), position=(100, 0, 0)),
        line,
        header='metersPerUnit = 0.01\nupAxis = "Y"',
    )
    assert (result.verdict, result.path) == ("pass", "/Can")


def test_tall_prop_has_room_to_fall():
    assert (
        run_grasp_trial(
            make_box_body("Post", (0.2, 0.2, 0.9), make_grasp_line((-0.2, 0, 0.2), (0.2, 0, 0.2)))
        ).verdict
        == "pass"
    )


@pytest.mark.parametrize(("friction", "verdict"), [(0.05, "fail"), (0.2, "pass")])
def test_minimum_friction_is_weight_over_total_grip_force(friction, verdict):
    soap = make_box_body("Soap", SIZE, VALID_LINE, MATERIAL_BINDING, apis=[MATERIAL_BINDING_API])
    assert run_grasp_trial(soap, make_material(friction=friction, combine="min")).verdict == verdict


def test_one_passing_line_is_sufficient():
    offset_only, both_lines = (
        run_grasp_trial(make_box_body("Can", SIZE, OFFSET_LINE)),
        run_grasp_trial(make_box_body("Can", SIZE, OFFSET_LINE, VALID_LINE)),
    )
    assert (offset_only.verdict, offset_only.measured) == ("fail", pytest.approx(0, abs=1e-3))
    assert "closed on nothing" in offset_only.message
    assert both_lines.verdict == "pass"
    assert "grasp_identifier_00" in both_lines.message


def test_missing_collider_or_zero_length_line_fails():
    assert (
        "no collider"
        in run_grasp_trial(
            make_prim("Xform", "Ghost", RIGID_BODY_API, make_cube_collider("Look", SIZE, ()), VALID_LINE)
        ).message
    )
    assert (
        run_grasp_trial(make_box_body("Can", SIZE, make_grasp_line((0, 0, 0), (0, 0, 0)))).verdict == "fail"
    )


def test_asset_without_grasp_line_is_skipped():
    assert run_grasp_trial(make_box_body("Can")).verdict == "skipped"


@pytest.mark.parametrize("scale", [0.03, 0.3, 10, 50])
def test_block_of_any_scale_is_lifted(scale):
    line = make_grasp_line((-0.05 * scale, 0, 0), (0.05 * scale, 0, 0))
    assert run_grasp_trial(make_box_body("Can", [side * scale for side in SIZE], line)).verdict == "pass"


def test_prop_resting_on_jaw_falls_after_release():
    hood = make_cube_collider("Hood", (0.3, 0.06, 0.01), position=(0, 0, 0.035))
    assert (
        run_grasp_trial(
            make_box_body("Can", (0.06,) * 3, make_grasp_line((-0.05, 0, 0.02), (0.05, 0, 0.02)), hood)
        ).verdict
        == "pass"
    )


def test_prop_without_gravity_fails_release():
    disable_gravity = "bool physxRigidBody:disableGravity = true"
    result = run_grasp_trial(
        make_box_body("Can", SIZE, VALID_LINE, disable_gravity, apis=["PhysxRigidBodyAPI"])
    )
    assert (result.verdict, result.threshold) == ("fail", pytest.approx(0.12, abs=0.005))


def test_scaled_instance_uses_its_transformed_line():
    prototype = make_prim("Xform", "Shape", (), make_cube_collider("Box", SIZE), VALID_LINE).replace(
        "def", "class", 1
    )
    metadata = "instanceable = true\nreferences = </Shape>"
    result = run_grasp_trial(
        prototype,
        make_prim(
            "Xform",
            "Can",
            RIGID_BODY_API,
            metadata=metadata,
            position=(3, 4, 5),
            rotation=(0, 0, 30),
            scale=(2, 2, 2),
        ),
    )
    assert (result.verdict, result.path) == ("pass", "/Can")
