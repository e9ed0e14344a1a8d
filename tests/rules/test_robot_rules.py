"""The rules and fixes for converted robots."""

import numpy as np
import pytest
from pxr import Usd

import simwright
from converted_robots import (
    MJCF_ROBOTS,
    ROBOT_DIRECTORY,
    compute_model_efforts,
    get_robot_files,
    make_arm,
    make_servo,
    make_tendon,
)
from parser_prims import assert_allclose, make_api, make_body, make_cube_collider, make_joint, make_typed_prim
from simwright.model.keyframes import apply_keyframe
from simwright.model.physx_subset import select_physx_subset
from simwright.rules.mistakes.spelling import suggest_attribute_name, suggest_schema_name
from simwright.store.store import PrimSignature
from stage_helpers import load_prims, make_prim, make_usda
from validators import list_validation_errors

LIMITS = ("float physics:lowerLimit = -90", "float physics:upperLimit = 90")


def list_codes(findings):
    return sorted(finding.code for finding in findings if finding.severity != "info")


def fix_file(file, directory):
    """Return the model before and after `fix`, and the codes that remain."""
    asset = simwright.load(file)
    result = asset.fix(directory / "fixed.usda")
    fixed = simwright.load(directory / "fixed.usda")
    assert not result.withheld and not fixed.fix(directory / "again.usda").changes
    assert list_validation_errors(directory / "fixed.usda") <= list_validation_errors(file)
    return asset.model, fixed.model, list_codes(result.left)


def fix_arm(directory, *prims, **options):
    make_arm(*prims, **options).GetRootLayer().Export(str(directory / "arm.usda"))
    return fix_file(directory / "arm.usda", directory)


def assert_same_efforts(first, second):
    positions, velocities = np.random.default_rng(0).normal(0, 0.02, (2, len(first.axes)))
    efforts = [compute_model_efforts(model, positions, velocities) for model in (first, second)]
    assert_allclose(*efforts, 1e-4)
    assert_allclose([first.axes.lower, first.axes.upper], [second.axes.lower, second.axes.upper], 1e-5)


def test_a_servo_becomes_a_drive_in_degrees(tmp_path):
    assert fix_file(ROBOT_DIRECTORY / "mujoco_servo.usda", tmp_path)[2] == []
    stage = Usd.Stage.Open(str(tmp_path / "fixed.usda"))
    gains = [
        stage.GetAttributeAtPath(f"/R/Hinge.drive:angular:physics:{k}").Get()
        for k in ("stiffness", "damping")
    ]
    assert gains == pytest.approx([1000 * np.pi / 180, 50 * np.pi / 180])


@pytest.mark.parametrize("name", ["mujoco_servo", "mujoco_spring", "limits_from_ref"])
def test_after_the_fix_physx_has_what_mujoco_had_and_nothing_counts_twice(name, tmp_path):
    before, after, codes = fix_file(ROBOT_DIRECTORY / f"{name}.usda", tmp_path)
    assert codes == []
    assert_same_efforts(before, after)
    assert_same_efforts(before, select_physx_subset(after))
    assert after.joints.path[after.articulations.base_joint].tolist() == ["/R/Mount"]


@pytest.mark.parametrize(("meters", "kilograms"), [(1, 1), (0.01, 0.001)])
def test_removing_ref_keeps_servos_springs_and_keyframes(meters, kilograms, tmp_path):
    elbow = make_api(
        "MjcJointAPI", ref=0.2, stiffness=40, springref=0.5, damping=2, armature=3, frictionloss=4
    )
    before, after, _ = fix_arm(
        tmp_path,
        make_servo("Servo", "/Hinge", 70, 3, gear=[2]),
        make_typed_prim("MjcKeyframe", "Key", qpos=[0.9, 0.3], ctrl=[0.4]),
        shoulder=(*LIMITS, make_api("MjcJointAPI", ref=0.5)),
        elbow=(*LIMITS, elbow),
        header=f'metersPerUnit = {meters}\nkilogramsPerUnit = {kilograms}\nupAxis = "Z"',
        meters=meters,
        kilograms=kilograms,
    )
    subset = select_physx_subset(after)
    assert_same_efforts(before, subset)
    for column in ("armature", "dynamic_friction", "target_position"):
        np.testing.assert_allclose(getattr(after.axes, column), getattr(before.axes, column), rtol=1e-5)
    for column in ("position", "target_position"):
        assert_allclose(*(getattr(apply_keyframe(model, "Key").axes, column) for model in (before, after)))
    assert not after.axes.reference.any()


def test_a_coupled_tendons_drives_do_the_same_work_along_the_coupling(tmp_path):
    equality = make_api("MjcEqualityJointAPI", target="/Hinge", coef1=-0.2)
    servo = make_servo("Servo", "/Tendon", 30, 2, biasPrm=[5, -30, -2])
    before, after, codes = fix_arm(tmp_path, make_tendon(), servo, shoulder=LIMITS, elbow=[equality])
    direction, subset = np.array([1, -0.2]), select_physx_subset(after)
    powers = [
        compute_model_efforts(model, 0.3 * direction, direction) @ direction for model in (before, subset)
    ]
    assert (codes, powers[1]) == ([], pytest.approx(powers[0], rel=1e-5))
    assert_allclose(subset.couplings.gearing, [0.2])


def test_an_uncoupled_tendon_stays_in_the_model_and_physx_gets_drives(tmp_path):
    before, after, codes = fix_arm(tmp_path, make_tendon(), make_servo("Servo", "/Tendon", 30))
    assert_same_efforts(before, after)
    assert (codes, select_physx_subset(after).axes.stiffness.tolist()) == ([], pytest.approx([150, 150]))


def test_a_spring_beside_a_servo_is_left_for_the_user(tmp_path):
    spring = make_api("MjcJointAPI", stiffness=4)
    before, after, codes = fix_arm(tmp_path, make_servo("Servo", "/Hinge", 30), shoulder=[spring])
    assert_same_efforts(before, after)
    assert codes == ["SW521"]


def test_stacked_joints_become_a_fixed_base_chain(tmp_path):
    before, after, codes = fix_file(ROBOT_DIRECTORY / "stacked_joints.usda", tmp_path)
    assert (codes, after.bodies.virtual.any(), after.bodies.path.tolist()) == (
        [],
        False,
        [*before.bodies.path],
    )
    assert (after.joints.articulation == 0).all()
    assert after.joints.type[after.articulations.base_joint].tolist() == ["fixed"]


def test_instances_of_a_robot_are_fixed_too(tmp_path):
    metadata = f"references = @{ROBOT_DIRECTORY.as_posix()}/stacked_joints.usda@\ninstanceable = true"
    robots = [make_prim("Xform", f"R{i}", position=(2 * i, 0, 0), metadata=metadata) for i in range(2)]
    (tmp_path / "fleet.usda").write_text(make_usda(*robots))
    _, after, codes = fix_file(tmp_path / "fleet.usda", tmp_path)
    assert (codes, len(after.articulations), after.bodies.virtual.any()) == ([], 2, False)


def test_a_massless_frame_loses_its_default_kilogram(tmp_path):
    assert fix_file(ROBOT_DIRECTORY / "massless_frame.usda", tmp_path)[2] == []
    assert simwright.load(tmp_path / "fixed.usda").masses.mass.sum() == pytest.approx(6, abs=1e-3)


def test_a_welded_rover_is_reported_and_not_changed(tmp_path):
    assert fix_file(ROBOT_DIRECTORY / "welded_rover.usda", tmp_path)[2] == ["SW527"]


def make_welded_frame(*prims):
    return load_prims(
        make_body("Frame", make_cube_collider()), make_joint("Fixed", "Weld", None, "/Frame"), *prims
    )


def test_a_roller_conveyor_is_not_a_wheeled_robot():
    rollers = [
        make_body(f"R{i}", position=(0, i, -1))
        + make_joint("Revolute", f"J{i}", "/Frame", f"/R{i}", localPos0=(0, i, -1))
        for i in range(4)
    ]
    assert not make_welded_frame(*rollers).check(select="SW527")


@pytest.mark.parametrize(("names", "expected"), [(("hip", "knee"), ["SW527"]), (("shoulder", "elbow"), [])])
def test_two_legs_make_a_mobile_robot_and_two_arms_do_not(names, expected):
    limbs = [
        make_body(f"Upper{side}")
        + make_body(f"Lower{side}")
        + make_joint("Revolute", f"{side}_{names[0]}", "/Frame", f"/Upper{side}", *LIMITS)
        + make_joint("Revolute", f"{side}_{names[1]}", f"/Upper{side}", f"/Lower{side}", *LIMITS)
        for side in "LR"
    ]
    assert list_codes(make_welded_frame(*limbs).check(select="SW527")) == expected


def test_a_joint_state_within_the_limits_cures_a_start_outside_them():
    limits = "float physics:lowerLimit = 30", "float physics:upperLimit = 90"
    for state, expected in (((), ["SW529"]), ([make_api("PhysicsJointStateAPI:angular", position=45)], [])):
        assert (
            list_codes(simwright.load(make_arm(shoulder=(*limits, *state))).check(select="SW529")) == expected
        )


def test_newton_drives_a_joint_through_an_mjc_actuator_or_its_tendon():
    assert not simwright.load(ROBOT_DIRECTORY / "mujoco_servo.usda").check(select="NEWTON.DJ.001")
    assert not simwright.load(make_arm(make_tendon(), make_servo("A", "/Tendon", 1))).check(
        select="NEWTON.DJ.001"
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MjcJointApi", "MjcJointAPI"),
        ("MujocoJointAPI", "MjcJointAPI"),
        ("NewtonPdControlAPI", "NewtonPDControlAPI"),
        ("NewtonSDFColisionAPI", "NewtonSDFCollisionAPI"),
        ("MjcActuater", "MjcActuator"),
        ("NewtonPIDControlAPI", ""),
        ("MjcSiteAPI", ""),
    ],
)
def test_misspelt_mujoco_and_newton_schemas(name, expected):
    assert suggest_schema_name(name, api=name.casefold().endswith("api")) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mjc:stifness", "mjc:stiffness"),
        ("mjc:springRef", "mjc:springref"),
        ("newton:stiffness", "mjc:stiffness"),
        ("newton:armatur", "newton:armature"),
        ("mjc:solrefLimit", "mjc:solreflimit"),
        ("mjc:solreflimit", ""),
        ("mjc:contype", ""),
    ],
)
def test_misspelt_mujoco_and_newton_attributes(name, expected):
    signature = PrimSignature("PhysicsRevoluteJoint", ("MjcJointAPI", "NewtonJointAPI"), (name,))
    assert suggest_attribute_name(name, signature) == expected


@pytest.mark.parametrize("name", [*MJCF_ROBOTS, "so100", "husky"])
def test_the_fix_leaves_only_what_is_true_of_the_source(corpus, name, tmp_path):
    result = simwright.load(get_robot_files(corpus, name)[0]).fix(
        tmp_path / "fixed.usda", select="SW13,SW52,RB.011,SW40"
    )
    expected = {"cassie": ["SW529"] * 4, "husky": ["SW527"], "tidybot": ["SW406"]}
    assert (list_codes(result.left), result.withheld) == (expected.get(name, []), ())
    if mass := {"barkour": 14.5, "husky": 44}.get(name):
        assert simwright.load(tmp_path / "fixed.usda").masses.mass.sum() == pytest.approx(mass, abs=0.01)
