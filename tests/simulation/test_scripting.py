"""Names, arrays of targets, joint efforts, the poses of prims on bodies, and `reset`."""

import re
import runpy
from math import radians
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import simwright
from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    NO_ANGULAR_DAMPING,
    create_simulation,
    format_float_attributes,
    make_body,
    make_box_body,
    make_fixed_base,
    make_floor,
    make_prismatic_joint,
    make_revolute_joint,
)
from simwright.errors import InputError
from stage_helpers import make_prim

EXAMPLE_PATH = Path(__file__).parents[2] / "examples" / "pick_box.py"


def create_pendulum(*joint_lines, body_lines=()):
    """Create a level 2 kg box of 0.2 m, 0.5 m from a hinge."""
    arm = make_box_body("Arm", (0.5, 0, 0), NO_ANGULAR_DAMPING, *body_lines, mass=2)
    apis = ["PhysicsDriveAPI:angular"] if joint_lines else []
    hinge = make_revolute_joint("J", "Base", "Arm", *joint_lines, position1=(-0.5, 0, 0), apis=apis)
    return create_simulation(make_fixed_base(), arm, hinge)


def test_a_prim_is_found_by_its_suffix_or_its_display_name():
    crate = make_box_body("tn__crate1_X", (1, 2, 3)).replace(
        "apiSchemas", 'displayName = "crate 1"\napiSchemas', 1
    )
    bins = (make_prim("Xform", name, (), make_box_body("Lid", (0, 0, z))) for name, z in (("A", 5), ("B", 6)))
    simulation = create_simulation(crate.replace("prepend displayName", "displayName"), *bins)
    assert simulation.pose("crate 1").position == approx((1, 2, 3))
    assert simulation.pose("B/Lid").position == approx((0, 0, 6))
    assert simulation.spawn("A/Lid") == "/A/Lid_1"
    with pytest.raises(InputError, match="could be /A/Lid"):
        simulation.velocity("Lid")


def test_a_prim_on_a_body_moves_with_it():
    tool = make_prim("Xform", "Tool", (), position=(0.1, 0, 0))
    simulation = create_simulation(
        make_body("B", tool, GRAVITY_DISABLED, position=(1, 0, 0), scale=(2, 2, 2))
    )
    simulation.set_pose("/B", (0, 0, 3), (1, 0, 0, 1))
    pose = simulation.pose("Tool")
    assert pose.position == approx((0, 0.2, 3), abs=1e-6)
    assert pose.orientation == approx(np.sqrt([0.5, 0, 0, 0.5]), abs=1e-6)


def test_an_applied_torque_accelerates_a_hinge_for_one_step():
    simulation = create_pendulum(body_lines=[GRAVITY_DISABLED])
    for _ in range(30):
        simulation.apply_joint_efforts([3.0])
        simulation.step()
    simulation.run(0.2)
    assert simulation.joint_state("J").velocity == approx(3 * 0.5 / (2 * 0.5**2 + 2 * 0.08 / 12), rel=0.005)


def test_an_applied_force_conserves_the_momentum_of_a_floating_pair():
    simulation = create_simulation(
        make_box_body("A", (0, 0, 0), GRAVITY_DISABLED, mass=3, apis=["PhysicsArticulationRootAPI"]),
        make_box_body("B", (0, 0, 0), GRAVITY_DISABLED, mass=1),
        make_prismatic_joint("J", "A", "B", axis="Y"),
    )
    for _ in range(30):
        simulation.apply_joint_efforts([6.0], joints=["J"])
        simulation.step()
    assert simulation.states().velocity == approx(np.array([(0, -1, 0), (0, 3, 0)]), abs=0.01)


@pytest.mark.parametrize("max_force", [100, 4])
def test_a_drive_reports_its_load_or_its_limit(max_force):
    drive = format_float_attributes("drive:angular:physics", stiffness=100, damping=5, maxForce=max_force)
    simulation = create_pendulum(drive)
    simulation.run(0.25)
    assert simulation.joint_efforts() == approx(
        [-min(GRAVITY_METERS_PER_SECOND_SQUARED, max_force)], rel=0.01
    )


@pytest.mark.parametrize("rest_step_count", [*range(30, 36), 120])
def test_a_new_target_moves_a_drive_that_is_falling_asleep(rest_step_count):
    drive = format_float_attributes("drive:angular:physics", stiffness=10, damping=1)
    simulation = create_pendulum(drive, body_lines=[GRAVITY_DISABLED])
    simulation.run(rest_step_count * simulation.dt)
    simulation.set_joint_targets([radians(20)])
    simulation.run(1)
    assert simulation.joint_states()[0] == approx([radians(20)], rel=0.02)


def test_an_array_of_targets_is_validated():
    simulation = create_pendulum()
    with pytest.raises(InputError, match="positions must be 1 numbers"):
        simulation.set_joint_targets([1, 2])
    with pytest.raises(InputError, match="J has no drive"):
        simulation.set_joint_targets([1], joints=["J"])


def test_reset_undoes_every_change():
    simulation = create_simulation(make_floor(), make_box_body("A", (0, 0, 2)), make_box_body("B", (1, 0, 2)))
    simulation.remove("A")
    simulation.spawn("B", (5, 0, 1))
    simulation.apply_force("B", (100, 0, 0))
    simulation.run(1)
    simulation.apply_force("B", (100, 0, 0))
    simulation.reset()
    assert (simulation.time, simulation.bodies) == (0, ["/A", "/B"])
    simulation.run(0.5)
    height = 2 - GRAVITY_METERS_PER_SECOND_SQUARED * 0.5**2 / 2
    assert simulation.states().position == approx(np.array([(0, 0, height), (1, 0, height)]), abs=0.05)
    assert simulation.pose("B").position[0] == approx(1, abs=1e-6)


def test_the_example_arm_picks_and_places_its_box(capsys):
    runpy.run_path(str(EXAMPLE_PATH))["main"]()
    slip, grip_force, error = map(float, re.findall(r"\d+\.\d", capsys.readouterr().out))
    assert max(slip, error) < 3
    assert grip_force == approx(1000 * (0.03 - (0.045 - 0.025)), rel=0.05)
    assert {finding.severity for finding in simwright.load(EXAMPLE_PATH.with_suffix(".usda")).check()} <= {
        "info"
    }
