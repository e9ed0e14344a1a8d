import pytest

from trial_assets import (
    make_belt,
    make_box_body,
    make_cube_collider,
    make_driven_joint,
    make_joint,
    make_robot,
    run_single_trial,
)

GROUND = make_cube_collider("Ground", (4, 4, 1), position=(0, 0, -0.5))


def test_touching_falling_and_driven_bodies_pass():
    projectile = make_box_body(
        "Shot", (0.1,) * 3, "vector3f physics:velocity = (5, 0, 0)", position=(0, 1, 3)
    )
    stack = [make_box_body(f"Box{index}", position=(1, 1, 0.05 + 0.1 * index)) for index in range(4)]
    assert run_single_trial("calm_start", GROUND, projectile, *stack).verdict == "pass"
    assert (
        run_single_trial("calm_start", make_belt(), make_box_body("Parcel", position=(0, 0, 0.1))).verdict
        == "pass"
    )
    assert (
        run_single_trial(
            "calm_start",
            make_robot(make_driven_joint(500, 14, "float drive:angular:physics:targetPosition = 45")),
        ).verdict
        == "pass"
    )


def test_initial_ground_penetration_fails():
    result = run_single_trial(
        "calm_start",
        GROUND,
        make_box_body("Fine", position=(1, 0, 0.05)),
        make_box_body("Sunk", (0.2,) * 3, position=(0, 0, 0.05)),
    )
    assert (result.verdict, result.path, result.threshold) == ("fail", "/Sunk", 0.01)
    assert result.measured > 0.02
    assert result.finding.path in ("/Sunk", "/Sunk/Box", "/Ground")


@pytest.mark.parametrize("articulated", [True, False])
def test_misaligned_joint_frames_fail(articulated):
    result = run_single_trial(
        "calm_start", make_robot(make_joint("Hinge", "Arm", position=(0, 0, 0.1)), articulated=articulated)
    )
    assert (result.verdict, result.path, result.finding.path) == ("fail", "/Robot/Arm", "/Robot/Hinge")
    assert result.measured == pytest.approx(0.1, rel=0.2)


def test_displacement_by_joint_state_passes():
    joint = make_joint(
        "Hinge", "Arm", "float state:angular:physics:position = 45", apis=["PhysicsJointStateAPI:angular"]
    )
    assert run_single_trial("calm_start", make_robot(joint)).verdict == "pass"


def test_static_asset_is_skipped():
    assert run_single_trial("calm_start", GROUND).verdict == "skipped"
