"""Simulated actuators, springs, tendons and stacked joints, against closed forms and MuJoCo on the source."""

import mujoco
import numpy as np
import pytest

import simwright
from converted_robots import (
    MJCF_ROBOTS,
    ROBOT_DIRECTORY,
    load_robot,
    make_arm,
    make_mjcf_arm,
    make_servo,
    make_tendon,
)
from parser_prims import make_api
from simwright.model.editing import replace_columns
from simwright.model.keyframes import apply_keyframe
from simwright.simulation.simulation import Simulation

MAX_STEP_ERROR_RADIANS = 0.02
STEP_RADIANS = 0.2
SAMPLE_SECONDS = 0.05
SAMPLE_COUNT = 12
ARM_GRAVITY_TORQUE_NEWTON_METERS = 1 * 9.81 * 0.2


def compute_final_position(file, path, seconds=1):
    simulation = simwright.load(ROBOT_DIRECTORY / file).simulation(ground=False)
    simulation.run(seconds)
    return simulation.joint_state(path).position


def test_a_servo_sags_by_the_gravity_torque_over_its_stiffness():
    expected = ARM_GRAVITY_TORQUE_NEWTON_METERS / 1000
    assert compute_final_position("mujoco_servo.usda", "/R/Hinge") == pytest.approx(expected, rel=0.1)


def test_a_spring_sags_by_the_gravity_torque_over_its_stiffness():
    expected = ARM_GRAVITY_TORQUE_NEWTON_METERS / 1500
    assert compute_final_position("mujoco_spring.usda", "/R/Hinge") == pytest.approx(expected, rel=0.1)


def test_a_joint_stops_at_its_limit_minus_its_ref():
    expected = np.radians(-37 + 45)
    assert compute_final_position("limits_from_ref.usda", "/R/Hinge") == pytest.approx(expected, abs=0.005)


def test_stacked_joints_leave_the_base_its_three_axes():
    simulation = simwright.load(ROBOT_DIRECTORY / "stacked_joints.usda").simulation(ground=False)
    for path, velocity in (("/R/X", 0.3), ("/R/Y", -0.2), ("/R/Yaw", 1)):
        simulation.set_joint_state(path, velocity=velocity)
    simulation.run(1)
    position, orientation = simulation.pose("/R/Base")
    half_yaw = (1 - np.exp(-0.05)) / 0.05 / 2  # under the default angular damping
    np.testing.assert_allclose(
        [*position, *orientation], [0.3, -0.2, 0.2, np.cos(half_yaw), 0, 0, np.sin(half_yaw)], atol=0.01
    )


def test_a_soft_limit_yields_by_the_effort_over_its_stiffness():
    elbow = (
        "float physics:upperLimit = 0",
        make_api("NewtonJointAPI", limitStiffness=1000, limitDamping=100),
        make_api("PhysicsDriveAPI:linear", stiffness=1000, damping=100, targetPosition=0.1),
    )
    simulation = simwright.load(make_arm(elbow=elbow)).simulation(ground=False)
    simulation.run(1)
    assert simulation.joint_state("/Slide").position == pytest.approx(0.05, rel=0.05)


def assert_response_matches(simulation, source, data, axis_by_joint):
    """Run both from their current state, and compare each hinge and slide at every sample time."""
    addresses, rows = source.jnt_qposadr[list(axis_by_joint)], list(axis_by_joint.values())
    errors = []
    for _ in range(SAMPLE_COUNT):
        simulation.run(SAMPLE_SECONDS)
        mujoco.mj_step(source, data, round((simulation.time - data.time) / source.opt.timestep))
        errors.append(simulation.joint_states()[0][rows] - (data.qpos - source.qpos0)[addresses])
    assert np.abs(errors).max() < MAX_STEP_ERROR_RADIANS


@pytest.mark.parametrize(
    ("values", "attributes"),
    [
        ({}, ""),
        (
            {"stiffness": 20, "damping": 2, "springlength": [0, 0.1]},
            'stiffness="20" damping="2" springlength="0 0.1"',
        ),
        ({"rangeMin": -1, "rangeMax": 0.2}, 'range="-1 0.2" solreflimit="0.002 1"'),
        ({"frictionloss": 3}, 'frictionloss="3"'),
        ({"armature": 1}, 'armature="1"'),
    ],
    ids=["servo", "spring", "limit", "friction", "armature"],
)
def test_a_tendon_moves_its_joints_as_in_mujoco(values, attributes):
    servo = make_servo("Servo", "/Tendon", 30, 6, biasPrm=[12, -30, -6])
    simulation = simwright.load(make_arm(make_tendon(**values), servo)).simulation(ground=False)
    source = make_mjcf_arm(
        extra=f"""<tendon><fixed name="T" {attributes}><joint joint="Hinge" coef="1"/>
        <joint joint="Slide" coef="2"/></fixed></tendon>
        <actuator><general tendon="T" biastype="affine" biasprm="12 -30 -6"/></actuator>"""
    )
    assert_response_matches(simulation, source, mujoco.MjData(source), {0: 0, 1: 1})


def command_step(model, source, data):
    """Return `model` with each servo's target moved by a step, and give `data` the same controls."""
    tendons = model.tendons
    lengths = [
        c @ np.nan_to_num(model.axes.position[a])
        for a, c in zip(tendons.axes, tendons.coefficients, strict=True)
    ]
    mujoco.mj_forward(source, data)
    stiffness, gain = -source.actuator_biasprm[:, 1], source.actuator_gainprm[:, 0]
    targets = data.actuator_length + STEP_RADIANS
    control = targets * stiffness / gain
    data.ctrl = np.where(source.actuator_ctrllimited, control.clip(*source.actuator_ctrlrange.T), control)
    for name, starts in (("axes", np.nan_to_num(model.axes.position)), ("tendons", np.array(lengths))):
        table = getattr(model, name)
        targets = (starts + STEP_RADIANS).clip(table.min_target, table.max_target)
        model = replace_columns(model, name, table.driven, target_position=targets[table.driven])
    return model


def convert_motors_to_servos(model, source, stiffness=200, damping=20):
    """Return `model` with gains on its motors, and turn the actuators of `source` into the same servos."""
    source.actuator_forcerange = source.actuator_ctrlrange * source.actuator_gear[:, :1]
    source.actuator_forcelimited, source.actuator_ctrllimited, source.actuator_gear[:, 0] = 1, 0, 1
    source.actuator_biastype = mujoco.mjtBias.mjBIAS_AFFINE
    source.actuator_gainprm[:, 0], source.actuator_biasprm[:, :3] = stiffness, (0, -stiffness, -damping)
    source.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    mujoco.mj_setConst(source, mujoco.MjData(source))
    return replace_columns(model, "axes", model.axes.direct_effort, stiffness=stiffness, damping=damping)


@pytest.mark.parametrize("name", MJCF_ROBOTS)
def test_a_step_response_matches_mujoco_on_the_source(corpus, name):
    asset, source, axis_by_joint = load_robot(corpus, name)
    # The converter drops contype and conaffinity, so contacts are disabled in both.
    source.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    model, data = replace_columns(asset.model, "colliders", enabled=False), mujoco.MjData(source)
    if model.axes.direct_effort.any():
        model = convert_motors_to_servos(model, source)
    if source.nkey:
        model = apply_keyframe(model, "home")
        mujoco.mj_resetDataKeyframe(source, data, 0)
    simulation = Simulation(command_step(model, source, data), asset.shapes, asset.masses, ground=False)
    assert_response_matches(simulation, source, data, axis_by_joint)
