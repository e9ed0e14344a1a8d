import math

import pytest

from stage_helpers import make_prim
from trial_assets import (
    make_arm_link,
    make_cube_collider,
    make_drive_lines,
    make_driven_joint,
    make_joint,
    make_robot,
    run_single_trial,
)


@pytest.mark.parametrize(
    "robot_options", [{}, {"articulated": False}, {"fixed": False}, {"articulated": False, "fixed": False}]
)
@pytest.mark.parametrize("kind", ["Revolute", "Prismatic", "Spherical"])
def test_unobstructed_joint_moves(kind, robot_options):
    limits = None if kind == "Spherical" else (-20, 0)
    assert (
        run_single_trial(
            "joint_movement",
            make_robot(make_joint("Joint", "Arm", kind=kind, limits=limits), **robot_options),
        ).verdict
        == "pass"
    )


def test_revolute_limits_authored_in_radians_fail():
    result = run_single_trial("joint_movement", make_robot(make_joint("Hinge", "Arm", limits=(0, 0.785))))
    assert (result.verdict, result.threshold) == ("fail", pytest.approx(math.radians(1)))
    assert result.measured == pytest.approx(math.radians(0.785), rel=0.2)
    assert result.finding.path == "/Robot/Hinge"


def test_one_locked_joint_of_two_fails():
    immobile_joint = make_joint("Stuck", "Other", limits=(0, 0), position=(0, 0, 1))
    result = run_single_trial(
        "joint_movement",
        make_robot(make_joint("Hinge", "Arm"), make_arm_link("Other", position=(0, 0, 1)), immobile_joint),
    )
    assert (result.verdict, result.path) == ("fail", "/Robot/Stuck")
    assert result.message.endswith("Of 2 joints, 1 failed")


def test_fixed_joint_is_skipped():
    assert (
        run_single_trial(
            "joint_movement", make_robot(make_joint("Weld", "Arm", kind="Fixed", limits=None))
        ).verdict
        == "skipped"
    )


@pytest.mark.parametrize(("enabled", "verdict"), [("true", "fail"), ("false", "skipped")])
def test_joint_between_non_bodies_fails_unless_disabled(enabled, verdict):
    parts = make_cube_collider("Base", (1, 1, 1)), make_cube_collider("Arm", (1, 1, 1), position=(2, 0, 0))
    hinge = make_joint("Hinge", "Arm", f"bool physics:jointEnabled = {enabled}")
    result = run_single_trial("joint_movement", make_prim("Xform", "Robot", (), *parts, hinge))
    assert (result.verdict, result.finding and result.finding.name) == (
        verdict,
        "joint-not-made" if verdict == "fail" else None,
    )


def make_mimic_follower(*lines, gearing=-0.5, apis=(), leader="Shoulder", **options):
    mimic = (
        f"rel physxMimicJoint:rotZ:referenceJoint = </Robot/{leader}>",
        f"float physxMimicJoint:rotZ:gearing = {gearing}",
    )
    apis = ["PhysxMimicJointAPI:rotZ", *apis]
    return make_arm_link("Other", position=(0, 0, 1)) + make_joint(
        "Follower", "Other", *mimic, *lines, apis=apis, position=(0, 0, 1), **options
    )


@pytest.mark.parametrize("leader", [make_driven_joint(500, 14), make_joint("Shoulder", "Arm")])
def test_mimic_follows_driven_or_passive_leader(leader):
    result = run_single_trial("mimic", make_robot(leader, make_mimic_follower()))
    assert (result.verdict, result.measured) == ("pass", pytest.approx(0, abs=0.01))
    assert "wrong way" not in result.message


def test_compliant_mimic_blocked_by_limits_fails():
    compliance = (
        "float physxMimicJoint:rotZ:naturalFrequency = 5",
        "float physxMimicJoint:rotZ:dampingRatio = 1",
    )
    result = run_single_trial(
        "mimic",
        make_robot(
            make_driven_joint(500, 14), make_mimic_follower(*compliance, gearing=-1, limits=(-18, 18))
        ),
    )
    assert (result.verdict, result.path) == ("fail", "/Robot/Follower")
    assert result.measured == pytest.approx(1 - 36 / 144, abs=0.03)


def test_dropped_mimic_fails():
    result = run_single_trial(
        "mimic", make_robot(make_driven_joint(500, 14), make_mimic_follower(leader="Missing"))
    )
    assert (result.verdict, result.finding.path) == ("fail", "/Robot/Follower")


def test_asset_without_mimic_is_skipped():
    assert run_single_trial("mimic", make_robot(make_driven_joint(500, 14))).verdict == "skipped"


@pytest.mark.parametrize("name", ["mimic", "drive_gains", "joint_movement"])
def test_mimic_pair_is_driven_from_its_follower(name):
    follower = make_mimic_follower(
        *make_drive_lines(500, 32), apis=["PhysicsDriveAPI:angular"], limits=(-45, 45)
    )
    result = run_single_trial(name, make_robot(make_joint("Shoulder", "Arm"), follower))
    assert (result.verdict, result.path) == ("pass", "/Robot/Follower")
