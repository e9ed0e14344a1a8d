"""Gravity's moment on one level arm link is 2.45 N m."""

import math
from pathlib import Path

import pytest

import simwright
from simwright.robot_settings import parse_robot_settings
from stage_helpers import make_prim
from trial_assets import (
    make_cart,
    make_cube_collider,
    make_hinge,
    make_robot,
    make_serial_arm,
    run_single_trial,
)

LOAD = 2.4525
STIFF_GAINS = (5000, 200)
URDF_EFFORT = "custom float urdf:limit:effort = 35"
ROBOT_DIRECTORY = Path(__file__).parent.parent / "data" / "robots"


def run_hold_pose(*prims, settings=None, **options):
    return run_single_trial("hold_pose", *prims, robot=parse_robot_settings(settings or {}), **options)


@pytest.mark.parametrize("engine", ["mujoco", "rapier"])
@pytest.mark.parametrize(("stiffness", "verdict"), [(200, "pass"), (30, "fail")])
def test_sag_is_load_over_stiffness(engine, stiffness, verdict):
    result = run_hold_pose(make_serial_arm((stiffness, 3)), engine=engine)
    assert (result.verdict, result.measured) == (verdict, pytest.approx(LOAD / stiffness, rel=0.03))


def test_saturated_drive_names_its_load_and_effort_limit():
    joint = make_hinge("Shoulder", "Arm", (500, 14), "float drive:angular:physics:maxForce = 1")
    result = run_hold_pose(make_robot(joint))
    assert result.verdict == "fail"
    assert result.replay
    assert "2.45 N m, above its maxForce of 1 N m" in result.message


def test_overdamped_drive_that_creeps_fails():
    result = run_hold_pose(make_serial_arm((1, 100)))
    assert (result.verdict, result.measured) == ("fail", pytest.approx(LOAD / 100 * 3, rel=0.05))


def test_obstacle_in_the_pose_is_diagnosed():
    post = make_cube_collider("Post", (0.05, 0.2, 0.1), position=(0.4, 0, -0.03))
    result = run_hold_pose(make_serial_arm((500, 14)), post)
    assert result.verdict == "fail"
    assert "in its way" in result.message


@pytest.mark.parametrize(
    "robot",
    [
        make_serial_arm(None, None, None),
        make_serial_arm((0, 1e4), (0, 1e4), (0, 1e4)),
        make_robot(make_hinge("Turret", "Arm", None, URDF_EFFORT, axis="Z")),
        make_cart(None, URDF_EFFORT),
    ],
    ids=["arm", "dampers", "balanced", "wheels"],
)
def test_robot_without_drives_fails(robot):
    result = run_hold_pose(robot)
    assert result.verdict == "fail"
    assert "nothing drives" in result.message


@pytest.mark.parametrize(
    "mechanism",
    [make_serial_arm(None), make_serial_arm(*[None] * 10), make_cart()],
    ids=["flap", "chain", "trolley"],
)
def test_passive_mechanism_is_skipped(mechanism):
    assert run_hold_pose(mechanism).verdict == "skipped"


def test_joint_with_a_missing_drive_is_named():
    result = run_hold_pose(make_serial_arm(STIFF_GAINS, None, STIFF_GAINS))
    assert (result.verdict, result.path) == ("fail", "/Robot/Joint1")
    assert "no drive with a stiffness" in result.message


def test_spring_is_not_judged_as_a_servo():
    results = simwright.load(ROBOT_DIRECTORY / "mujoco_spring.usda").test()
    assert {results[name].verdict for name in ("hold_pose", "drive_gains", "full_range_sweep")} == {"skipped"}


def test_settings_give_gains_and_a_pose():
    settings = {
        "pose": {"Joint0": 1.0},
        "gains": {".*": {"stiffness": 1, "damping": 3}, "J.*0": {"stiffness": 100}},
    }
    result = run_hold_pose(make_serial_arm(None), settings=settings)
    assert (result.verdict, result.measured) == ("pass", pytest.approx(LOAD * math.cos(1) / 100, rel=0.03))


def test_unmatched_pattern_is_reported():
    result = run_hold_pose(make_serial_arm(STIFF_GAINS), settings={"pose": {"Jiont0": 1}})
    assert 'match no joint: "Jiont0"' in result.message


def test_pattern_matches_a_display_name():
    robot = make_serial_arm(None).replace('"Joint0" (', '"Joint0" (\ndisplayName = "left-hip"')
    assert (
        run_hold_pose(robot, settings={"gains": {"left-hip": {"stiffness": 500, "damping": 14}}}).verdict
        == "pass"
    )


def test_keyframe_gives_the_pose():
    keyframe = make_prim("MjcKeyframe", "home", (), "uniform double[] mjc:qpos = [1]")
    result = run_hold_pose(make_serial_arm((100, 3)), keyframe, settings={"keyframe": "home"})
    assert result.measured == pytest.approx(LOAD * math.cos(1) / 100, rel=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pose": {"Joint0": 90}}, "outside its limits"),
        ({"keyframe": "home"}, "keyframe"),
        ({"pose": {"(": 0}}, "not a regular expression"),
        ({"pose": {"Joint0": math.nan}}, "finite number"),
        ({"pose": {"Joint0": True}}, "finite number"),
        ({"gains": {"Joint0": {"stifness": 1}}}, "stiffness"),
        ({"gains": {"Joint0": {"damping": -1}}}, "at least 0"),
        ({"gains": {"Joint0": 1}}, "must be a section"),
        ({"poses": {}}, "pose"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(simwright.InputError, match=message):
        run_hold_pose(make_serial_arm(STIFF_GAINS), settings=settings)
