"""The arm has 0.1 kg m² about its shoulder, and gravity's moment on it when level is 2.45 N m."""

import math

import pytest

from trial_assets import make_cube_collider, make_driven_joint, make_joint, make_robot, run_single_trial

POSITION_DRIVE_TRIALS = ("drive_gains", "full_range_sweep", "state_accuracy")
MAX_JOINT_VELOCITY = "float physxJoint:maxJointVelocity = 60"


def compute_gains(stiffness, damping_ratio=1.0):
    return stiffness, 2 * damping_ratio * math.sqrt(stiffness * 0.1)


@pytest.mark.parametrize("name", POSITION_DRIVE_TRIALS)
@pytest.mark.parametrize("robot_options", [{}, {"articulated": False}, {"fixed": False}])
def test_critically_damped_drive_passes(name, robot_options):
    assert (
        run_single_trial(
            name, make_robot(make_driven_joint(*compute_gains(500), axis="Y"), **robot_options)
        ).verdict
        == "pass"
    )


@pytest.mark.parametrize("name", POSITION_DRIVE_TRIALS)
def test_prismatic_and_unlimited_revolute_drives_pass(name):
    prismatic_joint = make_driven_joint(2000, 90, kind="linear", axis="X", limits=(0, 0.04))
    assert run_single_trial(name, make_robot(prismatic_joint)).verdict == "pass"
    assert (
        run_single_trial(name, make_robot(make_driven_joint(*compute_gains(500), limits=None))).verdict
        == "pass"
    )


@pytest.mark.parametrize("name", [*POSITION_DRIVE_TRIALS, "velocity_limit"])
def test_passive_joint_is_skipped(name):
    assert run_single_trial(name, make_robot(make_joint("Hinge", "Arm"))).verdict == "skipped"


def test_underdamped_overshoot_matches_closed_form():
    damping_ratio = 0.1
    result = run_single_trial("drive_gains", make_robot(make_driven_joint(*compute_gains(10, damping_ratio))))
    assert result.verdict == "fail"
    assert result.measured == pytest.approx(
        math.radians(30) * math.exp(-math.pi * damping_ratio / math.sqrt(1 - damping_ratio**2)), rel=0.05
    )
    assert result.threshold == pytest.approx(math.radians(15))
    assert result.time == pytest.approx(0.1 + math.pi / 10, abs=0.02)
    assert (
        run_single_trial("drive_gains", make_robot(make_driven_joint(*compute_gains(10, 0.3)))).verdict
        == "pass"
    )


def test_overdamped_drive_does_not_settle():
    result = run_single_trial("drive_gains", make_robot(make_driven_joint(10, 50)))
    assert result.verdict == "fail"
    assert result.measured == pytest.approx(math.radians(30) * math.exp(-1), rel=0.03)


def test_steady_state_error_is_load_over_stiffness():
    result = run_single_trial(
        "full_range_sweep", make_robot(make_driven_joint(*compute_gains(100), axis="Y"))
    )
    assert (result.verdict, result.threshold) == ("fail", 0.01)
    assert result.measured == pytest.approx(2.4525 / 100, rel=0.15)
    assert "passes without gravity" in result.message


@pytest.mark.parametrize("damping", [6.3, 20])  # with the second, it lags too far even without contacts
def test_obstructed_sweep_is_diagnosed(damping):
    result = run_single_trial(
        "full_range_sweep",
        make_robot(make_driven_joint(100, damping, "float drive:angular:physics:maxForce = 5")),
        make_cube_collider("Post", (0.1, 0.1, 1), position=(0.25, 0.25, 0)),
    )
    assert result.verdict == "fail"
    assert "upper end" in result.message
    assert "in its way" in result.message


def test_sweep_duration_respects_velocity_limit():
    joint = make_driven_joint(*compute_gains(500), MAX_JOINT_VELOCITY, apis=["PhysxJointAPI"])
    assert run_single_trial("full_range_sweep", make_robot(joint)).verdict == "pass"


def test_overdamped_drive_misses_waypoints():
    result = run_single_trial("state_accuracy", make_robot(make_driven_joint(10, 10)))
    assert (result.verdict, result.threshold) == ("fail", pytest.approx(math.radians(5)))
    assert result.measured == pytest.approx(math.radians(15) * math.exp(-(0.5 + 0.125 / 2)), rel=0.05)


def test_velocity_limit_is_enforced_only_in_articulation():
    joint = make_driven_joint(*compute_gains(100), MAX_JOINT_VELOCITY, apis=["PhysxJointAPI"])
    enforced, ignored = (
        run_single_trial("velocity_limit", make_robot(joint, articulated=is_articulated))
        for is_articulated in (True, False)
    )
    assert (enforced.verdict, enforced.measured) == ("pass", pytest.approx(math.radians(60), rel=0.05))
    assert (ignored.verdict, ignored.threshold) == ("fail", pytest.approx(math.radians(63)))
    # A critically damped step of 81° peaks at step × frequency / e.
    assert ignored.measured == pytest.approx(math.radians(81) * math.sqrt(1000) / math.e, rel=0.1)
    assert ignored.finding.path == "/Robot/Shoulder"
