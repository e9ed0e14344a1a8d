"""Joints of every type, alone and in articulations, against closed forms and MuJoCo."""

from math import cos, pi, radians, sin, sqrt

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    NO_ANGULAR_DAMPING,
    create_simulation,
    format_float_attributes,
    format_velocity,
    make_box_body,
    make_fixed_base,
    make_joint,
    make_prismatic_joint,
    make_revolute_joint,
    make_sphere_body,
    record_trajectory,
)
from stage_helpers import list_noted_paths

parametrize_articulated = pytest.mark.parametrize("articulated", [False, True])
ANGULAR_DRIVE_APIS, LINEAR_DRIVE_APIS = ["PhysicsDriveAPI:angular"], ["PhysicsDriveAPI:linear"]
ROD_SIZE_METERS = (1, 0.05, 0.05)


def measure_period(trajectory, signal):
    crossing_frames = np.flatnonzero((signal[:-1] < 0) & (signal[1:] >= 0))
    times = (
        trajectory.times[crossing_frames]
        + signal[crossing_frames] / (signal[crossing_frames] - signal[crossing_frames + 1]) / 60
    )
    return np.diff(times).mean()


def make_bob(angle, *lines):
    """A ball 1 m from the origin, swung by an angle from hanging straight down."""
    return make_sphere_body(
        "Bob", (-sin(angle), 0, -cos(angle)), NO_ANGULAR_DAMPING, *lines, rotation=(0, np.degrees(angle), 0)
    )


@parametrize_articulated
@pytest.mark.parametrize("variant", ["Revolute", "Spherical"])
def test_a_pendulums_period(variant, articulated):
    trajectory = record_trajectory(
        create_simulation(
            make_fixed_base(articulated),
            make_bob(0.1),
            make_joint(variant, "J", "Base", "Bob", position1=(0, 0, 1), axis="Y"),
        ),
        6,
    )
    x = trajectory.position["/Bob"][:, 0]
    assert measure_period(trajectory, x) == approx(
        2 * pi * sqrt(1.004 / GRAVITY_METERS_PER_SECOND_SQUARED) * (1 + 0.1**2 / 16), rel=0.003
    )
    assert np.abs(x[-125:]).max() == approx(sin(0.1), rel=0.02)


def create_arm(articulated, *lines, apis=(), flipped=False, extra=""):
    """A 2 kg rod along X, hinged about Y at the origin. Positive angles are downwards."""
    bodies = ("Arm", "Base") if flipped else ("Base", "Arm")
    frame = {"position0" if flipped else "position1": (-0.5, 0, 0)}
    rod = make_box_body("Arm", (0.5, 0, 0), NO_ANGULAR_DAMPING, extra, size=ROD_SIZE_METERS, mass=2)
    return create_simulation(
        make_fixed_base(articulated), rod, make_revolute_joint("J", *bodies, *lines, apis=apis, **frame)
    )


@parametrize_articulated
@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("stiffness", [1, 20])
def test_a_drive_sags_by_torque_over_stiffness(stiffness, flipped, articulated):
    gains = format_float_attributes("drive:angular:physics", stiffness=stiffness, damping=stiffness / 6)
    simulation = create_arm(articulated, gains, apis=ANGULAR_DRIVE_APIS, flipped=flipped)
    simulation.set_joint_target("/J", position=0.3)
    simulation.run(3)
    angle = simulation.joint_state("/J").position
    assert (angle - 0.3) * np.degrees(stiffness) == approx(
        (-1 if flipped else 1) * GRAVITY_METERS_PER_SECOND_SQUARED * cos(angle), rel=0.005
    )
    assert simulation.pose("/Arm").position[2] == approx((0.5 if flipped else -0.5) * sin(angle), abs=1e-3)


@parametrize_articulated
def test_a_velocity_drive_counts_revolutions_and_obeys_its_max_force(articulated):
    gains = format_float_attributes("drive:angular:physics", damping=100, targetVelocity=360, maxForce=4)
    trajectory = record_trajectory(
        create_arm(articulated, gains, apis=ANGULAR_DRIVE_APIS, extra=GRAVITY_DISABLED), 4
    )
    acceleration = 4 / (2 / 3 + 2 * 0.05**2 / 12)
    assert trajectory.joint_velocity["/J"][[30, -1]] == approx([acceleration / 2, 2 * pi], rel=0.01)
    assert trajectory.joint_position["/J"][-1] == approx(8 * pi - 2 * pi**2 / acceleration, rel=0.005)


@parametrize_articulated
@pytest.mark.parametrize(
    "variant, sag",
    [
        ("force", 5 * GRAVITY_METERS_PER_SECOND_SQUARED / 400),
        ("acceleration", GRAVITY_METERS_PER_SECOND_SQUARED / 400),
    ],
)
def test_a_prismatic_drive_sags_by_weight_over_stiffness(variant, sag, articulated):
    gains = (
        format_float_attributes("drive:linear:physics", stiffness=400, damping=60),
        f'uniform token drive:linear:physics:type = "{variant}"',
    )
    simulation = create_simulation(
        make_fixed_base(articulated),
        make_box_body("B", (0, 0, 0), mass=5),
        make_prismatic_joint("J", "Base", "B", *gains, apis=LINEAR_DRIVE_APIS),
    )
    simulation.run(3)
    assert simulation.joint_state("/J").position == approx(-sag, rel=0.01)


@parametrize_articulated
def test_a_drive_with_no_gains_does_nothing(articulated):
    simulation = create_simulation(
        make_fixed_base(articulated),
        make_box_body("B", (0, 0, 0)),
        make_prismatic_joint("J", "Base", "B", apis=LINEAR_DRIVE_APIS),
    )
    simulation.run(0.5)
    assert simulation.joint_state("/J").velocity == approx(-GRAVITY_METERS_PER_SECOND_SQUARED / 2, rel=0.005)


@parametrize_articulated
@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("open_ended", [False, True])
def test_a_limit_stops_a_revolute_joint(open_ended, flipped, articulated):
    limits = {"lowerLimit": -20, "upperLimit": 35}
    limits.pop("upperLimit" if flipped else "lowerLimit") if open_ended else None
    simulation = create_arm(articulated, format_float_attributes("physics", **limits), flipped=flipped)
    simulation.run(2)
    assert simulation.joint_state("/J").position == approx(radians(-20 if flipped else 35), abs=0.003)


def test_a_soft_limit_sags():
    soft = (
        format_float_attributes("physxLimit:linear", stiffness=500, damping=40),
        format_float_attributes("physics", lowerLimit=-0.1, upperLimit=1),
    )
    simulation = create_simulation(
        make_box_body("B", (0, 0, 0), mass=2),
        make_prismatic_joint("J", None, "B", *soft, apis=["PhysxLimitAPI:linear"]),
    )
    simulation.run(3)
    assert simulation.joint_state("/J").position == approx(
        -0.1 - 2 * GRAVITY_METERS_PER_SECOND_SQUARED / 500, rel=0.005
    )


@pytest.mark.parametrize("threshold, height", [(0, 0.36), (5, 0)])
def test_a_limit_bounces(threshold, height):
    lines = (
        format_float_attributes("physxLimit:linear", restitution=0.6, bounceThreshold=threshold),
        format_float_attributes("physics", lowerLimit=-1, upperLimit=1),
    )
    trajectory = record_trajectory(
        create_simulation(
            make_box_body("B", (0, 0, 0)),
            make_prismatic_joint("J", None, "B", *lines, apis=["PhysxLimitAPI:linear"]),
        ),
        1,
    )
    assert trajectory.joint_position["/J"][30:].max() + 1 == approx(height, abs=0.02)


@pytest.mark.parametrize("min_distance, max_distance", [(-1, 1), (1, 1), (0.5, 1)])
def test_a_distance_joint_swings_at_its_max_distance(min_distance, max_distance):
    rope = make_joint(
        "Distance",
        "J",
        None,
        "Bob",
        format_float_attributes("physics", minDistance=min_distance, maxDistance=max_distance),
    )
    trajectory = record_trajectory(create_simulation(make_bob(0.3), rope), 5)
    assert np.linalg.norm(trajectory.position["/Bob"], axis=1) == approx(1, abs=1e-3)
    assert measure_period(trajectory, trajectory.position["/Bob"][:, 0]) == approx(
        2 * pi * sqrt(1 / GRAVITY_METERS_PER_SECOND_SQUARED) * (1 + 0.09 / 16), rel=0.005
    )
    assert np.abs(trajectory.position["/Bob"][-125:, 0]).max() == approx(sin(0.3), rel=0.05)


def test_min_distance_keeps_bodies_apart():
    simulation = create_simulation(
        make_sphere_body("B", (0, 0, 1)),
        make_joint("Distance", "J", None, "B", format_float_attributes("physics", minDistance=0.6)),
    )
    simulation.run(1)
    assert simulation.joint_state("/J").position == approx(0.6, abs=1e-3)


def test_a_distance_spring_stretches():
    spring = (
        "bool physxPhysicsDistanceJoint:springEnabled = 1",
        format_float_attributes("physxPhysicsDistanceJoint", springStiffness=100, springDamping=10),
    )
    simulation = create_simulation(
        make_bob(0),
        make_joint(
            "Distance",
            "J",
            None,
            "Bob",
            format_float_attributes("physics", maxDistance=1),
            *spring,
            apis=["PhysxPhysicsDistanceJointAPI"],
        ),
    )
    simulation.run(3)
    assert simulation.pose("/Bob").position[2] == approx(
        -1 - GRAVITY_METERS_PER_SECOND_SQUARED / 100, abs=1e-3
    )


@parametrize_articulated
@pytest.mark.parametrize("direction, limit", [((0, 1, 0), 20), ((0, 0, -1), 40)])
def test_a_cone_has_an_angle_for_each_axis(direction, limit, articulated):
    cone = make_joint(
        "Spherical",
        "J",
        "Base",
        "Arm",
        format_float_attributes("physics", coneAngle0Limit=20, coneAngle1Limit=40),
        position1=(-0.5, 0, 0),
        axis="X",
    )
    simulation = create_simulation(
        make_fixed_base(articulated),
        make_box_body("Arm", (0.5, 0, 0), GRAVITY_DISABLED, size=ROD_SIZE_METERS),
        cone,
    )
    for _ in range(90):
        simulation.apply_force("/Arm", 10 * np.array(direction))
        simulation.step()
    assert simulation.pose("/Arm").position @ direction == approx(0.5 * sin(radians(limit)), abs=0.003)


def create_d6_joint(articulated, limits, *lines, apis=(), extra=""):
    bounds = {
        axis: limits.get(axis, (1, -1)) for axis in ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")
    }
    bounds = {axis: bound for axis, bound in bounds.items() if bound}
    limit_lines = [
        format_float_attributes(f"limit:{axis}:physics", low=low, high=high)
        for axis, (low, high) in bounds.items()
    ]
    link = make_joint(
        "",
        "J",
        "Base",
        "Arm",
        *limit_lines,
        *lines,
        position1=(-0.5, 0, 0),
        apis=[*(f"PhysicsLimitAPI:{a}" for a in bounds), *apis],
    )
    return create_simulation(
        make_fixed_base(articulated), make_box_body("Arm", (0.5, 0, 0), extra, size=ROD_SIZE_METERS), link
    )


@parametrize_articulated
@pytest.mark.parametrize("other_limits", [{}, {"rotZ": (-45, 45)}, {"rotX": (-10, 10), "rotZ": (-45, 45)}])
def test_a_d6_joint_of_one_two_or_three_angles(other_limits, articulated):
    simulation = create_d6_joint(articulated, {"rotY": (-10, 30)} | other_limits)
    simulation.run(1.5)
    assert simulation.joint_state("/J", "rotY").position == approx(radians(30), abs=0.005)
    assert simulation.pose("/Arm").position == approx((0.5 * cos(pi / 6), 0, -0.25), abs=0.003)


@parametrize_articulated
def test_a_d6_joint_reaches_a_target_on_each_driven_axis(articulated):
    targets = {"rotY": 20, "rotZ": -25}
    gains = [
        format_float_attributes(f"drive:{axis}:physics", stiffness=5, damping=0.5, targetPosition=target)
        for axis, target in targets.items()
    ]
    simulation = create_d6_joint(
        articulated,
        dict.fromkeys(targets),
        *gains,
        apis=[f"PhysicsDriveAPI:{a}" for a in targets],
        extra=GRAVITY_DISABLED,
    )
    simulation.run(2)
    assert np.degrees(simulation.joint_states()[0]) == approx([20, -25], abs=0.3)


def test_a_d6_joint_slides_within_a_distance():
    limits = {"transY": None, "transZ": None, "distance": None}
    simulation = create_d6_joint(
        False,
        limits,
        format_float_attributes("limit:distance:physics", high=0.3),
        apis=["PhysicsLimitAPI:distance"],
    )
    simulation.run(1)
    assert simulation.pose("/Arm").position == approx((0.5, 0, -0.3), abs=0.002)


@pytest.mark.parametrize("collides", [False, True])
def test_jointed_bodies_collide_only_with_collision_enabled(collides):
    prims = make_box_body("A", (0, 0, 0), KINEMATIC_ENABLED), make_box_body("B", (0, 0, 0.3))
    simulation = create_simulation(
        *prims, make_prismatic_joint("J", "A", "B", f"bool physics:collisionEnabled = {int(collides)}")
    )
    simulation.run(1)
    assert (simulation.pose("/B").position[2] > 0.19) == collides


def simulate_mujoco_chain(count, gains, targets):
    mujoco = pytest.importorskip("mujoco")
    links = "".join(
        f'<body pos="{0.4 * bool(i)} 0 0">'
        f'<joint name="j{i}" axis="{"0 0 1" if gains and i == 0 else "0 1 0"}"/>'
        '<geom type="box" size=".2 .025 .025" pos=".2 0 0" mass="1" contype="0"/>'
        for i in range(count)
    )
    motors = "".join(
        f'<position joint="j{i}" kp="{gains[0]}" kv="{gains[1]}"/>' for i in range(count) if gains
    )
    tree = f"<worldbody>{links}{'</body>' * count}</worldbody>"
    xml = f'<mujoco><option timestep="0.0001"/>{tree}<actuator>{motors}</actuator></mujoco>'
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.ctrl[:] = targets
    tips = []
    for _ in range(10):
        mujoco.mj_step(model, data, 1000)
        mujoco.mj_kinematics(model, data)
        tips.append(data.xipos[-1].copy())
    return np.array(tips)


@parametrize_articulated
@pytest.mark.parametrize("gains, targets", [((), ()), ((200, 10), (1.0, -0.7, 0.9))])
def test_a_chain_and_a_driven_arm_agree_with_mujoco(gains, targets, articulated):
    prims = [make_fixed_base(articulated)]
    for i in range(3):
        drive = (
            format_float_attributes(
                "drive:angular:physics",
                stiffness=radians(gains[0]),
                damping=radians(gains[1]),
                targetPosition=np.degrees(targets[i]),
            )
            if gains
            else ""
        )
        prims.append(
            make_box_body(f"L{i}", (0.2 + 0.4 * i, 0, 0), NO_ANGULAR_DAMPING, size=(0.4, 0.05, 0.05))
        )
        frames = {
            "position0": (0.2 * bool(i), 0, 0),
            "position1": (-0.2, 0, 0),
            "axis": "Z" if gains and i == 0 else "Y",
        }
        prims.append(
            make_revolute_joint(
                f"J{i}", f"L{i - 1}" if i else "Base", f"L{i}", drive, apis=ANGULAR_DRIVE_APIS, **frames
            )
        )
    actual_positions = record_trajectory(create_simulation(*prims), 1).position["/L2"][6::6]
    assert (
        np.linalg.norm(actual_positions - simulate_mujoco_chain(3, gains, targets), axis=1).max() < 0.02
    )  # of a reach of 1 m


# What only articulations have

JOINT_AXIS_APIS = ["PhysxJointAxisAPI:linear"]


def create_vertical_slider(*lines, apis=(), extra=""):
    return create_simulation(
        make_fixed_base(),
        make_box_body("B", (0, 0, 0), extra, mass=2),
        make_prismatic_joint("J", "Base", "B", *lines, apis=[*JOINT_AXIS_APIS, *apis]),
    )


def test_joint_state_sets_where_an_articulation_starts():
    simulation = create_arm(
        True,
        format_float_attributes("state:angular:physics", position=90, velocity=45),
        apis=["PhysicsJointStateAPI:angular"],
    )
    assert simulation.joint_state("/J") == approx((pi / 2, pi / 4))
    assert simulation.pose("/Arm").position == approx((0, 0, -0.5), abs=1e-6)
    assert simulation.velocity("/Arm").linear == approx((-pi / 8, 0, 0), abs=1e-6)
    simulation.set_joint_state("/J", position=pi)
    assert simulation.raycast((-0.5, 0, 1), (0, 0, -1)).path == "/Arm"


def test_a_joint_authored_outside_its_limits_starts_at_the_nearest():
    simulation = create_arm(True, format_float_attributes("physics", lowerLimit=-90, upperLimit=-10))
    assert simulation.joint_state("/J").position == approx(radians(-10))
    assert list_noted_paths(simulation.notes, "joint-moved-into-limits") == ["/J"]


@pytest.mark.parametrize(
    "attributes, speed",
    [
        ({"armature": 6}, GRAVITY_METERS_PER_SECOND_SQUARED / 4),
        ({"viscousFrictionCoefficient": 40}, 2 * GRAVITY_METERS_PER_SECOND_SQUARED / 40),
        ({"maxJointVelocity": 0.5}, 0.5),
        ({"staticFrictionEffort": 21, "dynamicFrictionEffort": 5}, 0),
        ({"staticFrictionEffort": 18, "dynamicFrictionEffort": 5}, GRAVITY_METERS_PER_SECOND_SQUARED - 2.5),
    ],
)
def test_an_axis_has_armature_friction_and_a_velocity_limit(attributes, speed):
    trajectory = record_trajectory(
        create_vertical_slider(format_float_attributes("physxJointAxis:linear", **attributes)), 1
    )
    assert -trajectory.joint_velocity["/J"][-1] == approx(speed, rel=0.02, abs=1e-4)
    assert -np.diff(trajectory.joint_position["/J"])[-1] * 60 == approx(speed, rel=0.04, abs=1e-4)


def test_a_stiff_drive_travels_at_its_velocity_limit():
    gains = format_float_attributes("drive:linear:physics", stiffness=1e6, damping=1e3, targetPosition=1)
    trajectory = record_trajectory(
        create_vertical_slider(
            gains,
            format_float_attributes("physxJointAxis:linear", maxJointVelocity=0.5),
            apis=LINEAR_DRIVE_APIS,
        ),
        2.5,
    )
    assert trajectory.joint_position["/J"][[60, -1]] == approx([0.5, 1], abs=0.005)
    assert trajectory.joint_velocity["/J"].max() < 0.501


@pytest.mark.parametrize(
    "attributes, speed",
    [
        ({"maxActuatorVelocity": 2}, 2),
        (
            {"maxActuatorVelocity": 2, "speedEffortGradient": 0.05},
            2 - 0.05 * 2 * GRAVITY_METERS_PER_SECOND_SQUARED,
        ),
        ({"velocityDependentResistance": 50}, (100 - 2 * GRAVITY_METERS_PER_SECOND_SQUARED) / 50),
    ],
)
def test_a_drive_keeps_within_its_envelope(attributes, speed):
    lines = (
        format_float_attributes("drive:linear:physics", damping=1e4, targetVelocity=10, maxForce=100),
        format_float_attributes("physxDrivePerformanceEnvelope:linear", **attributes),
    )
    simulation = create_vertical_slider(
        *lines, apis=[*LINEAR_DRIVE_APIS, "PhysxDrivePerformanceEnvelopeAPI:linear"]
    )
    simulation.run(1.5)
    assert simulation.joint_state("/J").velocity == approx(speed, rel=0.01)


def test_body_damping_acts_on_a_link():
    simulation = create_vertical_slider(extra="float physxRigidBody:linearDamping = 10")
    simulation.run(1)
    assert simulation.joint_state("/J").velocity == approx(-GRAVITY_METERS_PER_SECOND_SQUARED / 10, rel=0.01)


def make_floating_links(*lines, apis=()):
    root = make_box_body(
        "A",
        (0, 0, 0),
        GRAVITY_DISABLED,
        NO_ANGULAR_DAMPING,
        *lines,
        mass=3,
        apis=["PhysicsArticulationRootAPI", *apis],
    )
    return root, make_box_body("B", (1, 0, 0), GRAVITY_DISABLED, NO_ANGULAR_DAMPING)


def test_a_floating_base_keeps_its_momentum_and_can_be_teleported():
    gains = format_float_attributes("drive:linear:physics", stiffness=100, damping=20, targetPosition=2)
    simulation = create_simulation(
        *make_floating_links(format_velocity((0, 1, 0))),
        make_prismatic_joint("J", "A", "B", gains, axis="X", apis=LINEAR_DRIVE_APIS),
    )
    simulation.run(3)
    assert simulation.states().position == approx(np.array([[-0.25, 3, 0], [1.75, 3, 0]]), abs=0.003)
    quarter = (sqrt(0.5), 0, 0, sqrt(0.5))
    simulation.set_pose("/A", (5, 5, 5), quarter)
    simulation.set_velocity("/A", (0, 0, 1))
    simulation.run(1)
    assert simulation.pose("/B").position == approx((5, 7, 6), abs=0.003)


@pytest.mark.parametrize("collides", [False, True])
def test_links_collide_with_each_other_unless_that_is_off(collides):
    flag = f"bool physxArticulation:enabledSelfCollisions = {int(collides)}"
    gains = format_float_attributes("drive:linear:physics", stiffness=20, damping=10, targetPosition=-1)
    prims = (
        make_box_body("C", (2, 0, 0), GRAVITY_DISABLED),
        make_joint("Fixed", "F", "A", "B", position0=(1, 0, 0)),
        make_prismatic_joint("J", "B", "C", gains, axis="X", apis=LINEAR_DRIVE_APIS),
    )
    simulation = create_simulation(*make_floating_links(flag, apis=["PhysxArticulationAPI"]), *prims)
    simulation.run(4)
    assert simulation.joint_state("/J").position == approx(-0.8 if collides else -1, abs=0.005)


def test_a_pendulum_on_a_kinematic_base_leans_as_the_base_accelerates():
    link, damper = make_bob(0), format_float_attributes("drive:angular:physics", damping=radians(8))
    apis = ["PhysicsArticulationRootAPI", *ANGULAR_DRIVE_APIS]
    root = make_revolute_joint("J", "Cart", "Bob", damper, position1=(0, 0, 1), apis=apis)
    simulation = create_simulation(make_box_body("Cart", (0, 0, 0), KINEMATIC_ENABLED), link, root)
    for _ in range(240):
        simulation.move_kinematic("/Cart", ((simulation.time + simulation.dt) ** 2, 0, 0))
        simulation.step()
    assert simulation.joint_state("/J").position == approx(
        np.arctan(2 / GRAVITY_METERS_PER_SECOND_SQUARED), rel=0.05
    )


def test_a_closed_loop_in_an_articulation_stays_closed():
    cranks = [
        make_box_body(name, (x + 0.25, 0, 0), size=(0.5, 0.02, 0.02))
        for name, x in (("Left", 0), ("Right", 1))
    ]
    simulation = create_simulation(
        make_fixed_base(),
        *cranks,
        make_box_body("Bar", (1, 0.1, 0), size=(1, 0.02, 0.02)),
        make_revolute_joint(
            "J0",
            "Base",
            "Left",
            format_float_attributes("physics", lowerLimit=20, upperLimit=170),
            position1=(-0.25, 0, 0),
        ).replace("lowerLimit = 20", "lowerLimit = 0"),
        make_revolute_joint("J1", "Left", "Bar", position0=(0.25, 0, 0), position1=(-0.5, -0.1, 0)),
        make_revolute_joint("J2", "Base", "Right", position0=(1, 0, 0), position1=(-0.25, 0, 0)),
        make_revolute_joint(
            "J3",
            "Right",
            "Bar",
            "bool physics:excludeFromArticulation = 1",
            position0=(0.25, 0, 0),
            position1=(0.5, -0.1, 0),
        ),
    )
    for path, angle in (("/J0", 0.8), ("/J1", -0.8), ("/J2", 0.8)):
        simulation.set_joint_state(path, angle)
    trajectory = record_trajectory(simulation, 3)
    assert np.linalg.norm(trajectory.position["/Bar"] - (0.5, 0.1, 0), axis=1) == approx(0.5, abs=0.002)
    assert np.ptp(trajectory.joint_position["/J2"]) > 1.4
