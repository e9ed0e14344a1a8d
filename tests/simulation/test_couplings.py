from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    NO_ANGULAR_DAMPING,
    create_simulation,
    format_float_attributes,
    make_box_body,
    make_fixed_base,
    make_joint,
    make_prismatic_joint,
    make_revolute_joint,
    make_sphere_body,
)
from stage_helpers import list_noted_paths

INERTIA = "float3 physics:diagonalInertia = (0.5, 0.5, 0.5)"
WIDE_LIMITS = format_float_attributes("physics", lowerLimit=-170, upperLimit=170)


def make_wheel(name, x, *lines, parent=None, apis=()):
    axle = make_revolute_joint(f"{name}Axle", parent, name, *lines, position0=(x, 0, 0), axis="Z", apis=apis)
    return make_sphere_body(name, (x, 0, 0), INERTIA, NO_ANGULAR_DAMPING) + axle


def apply_torque(simulation, path, torque, seconds):
    for _ in range(round(seconds * 60)):
        simulation.apply_force(path, torque=(0, 0, torque))
        simulation.step()


def create_gear_pair(*lines):
    hinges = "rel physics:hinge0 = </AAxle>", "rel physics:hinge1 = </BAxle>"
    gear_joint = make_joint("PhysxPhysicsGearJoint", "Gear", "A", "B", *hinges, "float physics:gearRatio = 3")
    return create_simulation(make_wheel("A", 0, *lines), make_wheel("B", 1), gear_joint)


def test_gears_transmit_motion_and_inertia():
    simulation = create_gear_pair()
    apply_torque(simulation, "/A", 5, 2)
    first, second = simulation.joint_state("/AAxle"), simulation.joint_state("/BAxle")
    assert second.position == approx(-3 * first.position, rel=1e-3)
    assert first.velocity == approx(5 * 2 / (0.5 + 9 * 0.5), rel=0.005)


def test_gears_on_a_breakable_revolute_joint_are_exact_or_have_a_note():
    simulation = create_gear_pair("float physics:breakForce = 1000")
    apply_torque(simulation, "/A", 5, 2)
    has_note = list_noted_paths(simulation.notes, "coupling-approximated") == ["/Gear"]
    assert simulation.joint_state("/BAxle").velocity == approx(-6, rel=0.1 if has_note else 0.005)


def test_a_falling_rack_turns_its_pinion():
    relationship_lines = (
        "rel physics:hinge = </AAxle>",
        "rel physics:prismatic = </Rail>",
        "float physics:ratio = 229.183",
    )  # 4 rad/m
    rack = (
        make_box_body("Rack", (1, 0, 0), mass=2),
        make_prismatic_joint("Rail", None, "Rack", position0=(1, 0, 0)),
    )
    simulation = create_simulation(
        make_wheel("A", 0),
        *rack,
        make_joint("PhysxPhysicsRackAndPinionJoint", "Mesh", "A", "Rack", *relationship_lines),
    )
    simulation.run(1)
    assert simulation.joint_state("/Rail").velocity == approx(
        -2 * GRAVITY_METERS_PER_SECOND_SQUARED / (2 + 0.5 * 16), rel=0.005
    )
    assert abs(simulation.joint_state("/AAxle").position) == approx(
        -4 * simulation.joint_state("/Rail").position, rel=1e-3
    )


def create_mimic_pair(**attributes):
    drive = format_float_attributes("drive:angular:physics", stiffness=1, damping=0.3, targetPosition=20)
    lines = (
        "rel physxMimicJoint:rotZ:referenceJoint = </AAxle>",
        format_float_attributes("physxMimicJoint:rotZ", gearing=2, offset=10, **attributes),
    )
    leader = make_wheel("A", 0, WIDE_LIMITS, drive, parent="Base", apis=["PhysicsDriveAPI:angular"])
    return create_simulation(
        make_fixed_base(),
        leader,
        make_wheel("B", 1, WIDE_LIMITS, *lines, parent="Base", apis=["PhysxMimicJointAPI:rotZ"]),
    )


def test_a_mimic_follows_and_loads_its_leader():
    simulation = create_mimic_pair()
    apply_torque(simulation, "/B", 3, 4)
    leader, follower = simulation.joint_states()[0] * 57.29578
    assert (leader, follower) == approx((20 - 2 * 3, -2 * 14 - 10), abs=0.05)


def test_a_soft_mimic_yields_by_load_over_stiffness():
    simulation = create_mimic_pair(naturalFrequency=20, dampingRatio=1)
    apply_torque(simulation, "/B", 3, 5)
    leader, follower = simulation.joint_states()[0]
    stiffness = 20**2 / (1 / 0.5 + 4 / 0.5)
    assert follower + 2 * leader + 0.174533 == approx(3 / stiffness, rel=0.02)
    assert leader * 57.29578 == approx(14, abs=0.1)
