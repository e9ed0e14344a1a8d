"""Velocity drives, carts and legged robots."""

import math
from pathlib import Path

import pytest

import simwright
from trial_assets import make_cart, make_hinge, make_quadruped, make_robot, run_single_trial

WEAK_DRIVE_FILE = Path(__file__).parent.parent / "data" / "robots" / "weak_velocity_drive.usda"


def run_velocity_drive(gains, *lines, limits=None, **options):
    joint = make_hinge("Axle", "Arm", gains, *lines, axis="Z", limits=limits)
    return run_single_trial("velocity_drive", make_robot(joint), **options)


@pytest.mark.parametrize("engine", ["mujoco", "rapier"])
@pytest.mark.parametrize("target", [3, -3])
def test_velocity_drive_reaches_its_target(engine, target):
    result = run_velocity_drive((0, 5, target), engine=engine)
    assert (result.verdict, result.threshold) == ("pass", pytest.approx(0.3))


def test_joint_damping_divides_the_speed():
    result = simwright.load(WEAK_DRIVE_FILE).test(select="velocity_drive")[0]
    assert (result.verdict, result.measured) == ("fail", pytest.approx(math.tau * 1000 / 1001, rel=1e-4))
    assert "joint damping" in result.message


def test_effort_limit_bounds_the_acceleration():
    result = run_velocity_drive((0, 50, 10), "float drive:angular:physics:maxForce = 0.02")
    # 0.2 rad/s² for 4.6 s, less the body's angular damping of 0.05/s.
    assert (result.verdict, result.measured) == (
        "fail",
        pytest.approx(10 - 4 * (1 - math.exp(-0.23)), abs=0.1),
    )


def test_drive_that_runs_into_its_joint_limit_passes():
    result = run_velocity_drive((0, 5, 30), limits=(0, 20))
    assert result.verdict == "pass"
    assert "ran to its limit" in result.message


def test_damper_is_no_velocity_drive_outside_a_robot():
    assert run_velocity_drive((0, 0.001)).verdict == "skipped"
    assert run_velocity_drive((0, 0.001), "custom float urdf:limit:effort = 5").verdict == "fail"


def test_driving_cart_passes_ground_stability():
    assert run_single_trial("ground_stability", make_cart((0, 10, 5))).verdict == "pass"


@pytest.mark.parametrize("engine", ["mujoco", "rapier"])
def test_quadruped_stands_on_its_feet(engine):
    result = run_single_trial("stands", make_quadruped((200, 5)), engine=engine)
    assert result.verdict == "pass"
    assert "on its feet" in result.message


def test_quadruped_that_rests_on_its_torso_fails():
    result = run_single_trial("stands", make_quadruped((200, 5), is_sprawled=True))
    assert (result.verdict, result.measured) == ("fail", pytest.approx(1, abs=0.05))
    assert "not on its feet" in result.message
