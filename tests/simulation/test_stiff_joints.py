"""Stiff drives and joint friction in a chain, where each joint bears all its descendant links."""

from math import radians

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    create_simulation,
    format_float_attributes,
    make_box_body,
    make_fixed_base,
    make_revolute_joint,
    record_trajectory,
)

ILL_CONDITIONED_MASSES = (1, 1, 0.05, 0.05, 0.05, 10)  # a heavy load on a light wrist


def format_drive(**attributes):
    return format_float_attributes("drive:angular:physics", **attributes)


def format_friction(effort):
    return format_float_attributes(
        "physxJointAxis:angular", staticFrictionEffort=effort, dynamicFrictionEffort=effort
    )


def create_chain(masses, first_joint_lines, other_joint_lines=None, *lines, articulated=True):
    """Create a horizontal chain of 0.3 m links."""
    prims, apis = [make_fixed_base(articulated)], ["PhysicsDriveAPI:angular", "PhysxJointAxisAPI:angular"]
    for i, mass in enumerate(masses):
        frames = {"position0": (0.15 * bool(i), 0, 0), "position1": (-0.15, 0, 0)}
        prims.append(
            make_box_body(f"L{i}", (0.3 * i + 0.15, 0, 0), *lines, size=(0.27, 0.03, 0.03), mass=mass)
        )
        parent, joint_lines = (
            (f"L{i - 1}", other_joint_lines or first_joint_lines) if i else ("Base", first_joint_lines)
        )
        prims.append(make_revolute_joint(f"J{i}", parent, f"L{i}", joint_lines, apis=apis, **frames))
    return create_simulation(*prims)


@pytest.mark.parametrize(
    "lines",
    [
        format_drive(damping=1e6),
        format_drive(damping=1e6, maxForce=1e4),
        format_drive(stiffness=1e7, damping=1e6, maxForce=1e4),
        format_friction(1e3),
    ],
    ids=["damper", "limited damper", "servo", "friction"],
)
def test_a_stiff_chain_holds_a_heavy_load_level(lines):
    simulation = create_chain(ILL_CONDITIONED_MASSES, lines)
    simulation.run(2)
    assert simulation.pose("/L5").position[2] == approx(0, abs=5e-4)


@pytest.mark.parametrize("fraction", [0.9, 1.05])
@pytest.mark.parametrize("variant", ["drive", "friction"])
def test_a_shoulder_yields_only_past_its_max_force(variant, fraction):
    torque, inertia = (
        3 * GRAVITY_METERS_PER_SECOND_SQUARED * 0.45,
        0.15**2 + 0.45**2 + 0.75**2 + 3 * (0.27**2 + 0.03**2) / 12,
    )
    format_effort_limit = (
        format_friction
        if variant == "friction"
        else lambda max_force: format_drive(stiffness=1e4, damping=1e3, maxForce=max_force)
    )
    simulation = create_chain((1, 1, 1), format_effort_limit(fraction * torque), format_effort_limit(100))
    simulation.run(0.4)
    angle = expected = 0.0
    for _ in range(400):
        expected += max(np.cos(angle) - fraction, 0) * torque / inertia / 1000
        angle += expected / 1000
    assert simulation.joint_state("/J0").velocity == approx(expected, rel=0.04, abs=1e-4)


def test_a_stiff_drive_accelerates_at_its_max_force_and_keeps_its_speed():
    inertia = 0.15**2 + 0.45**2 + 2 * (0.27**2 + 0.03**2) / 12
    drive_lines = format_drive(damping=1e4, maxForce=0.5, targetVelocity=60)
    speed = record_trajectory(
        create_chain((1, 1), drive_lines, format_drive(damping=1e4), GRAVITY_DISABLED), 1
    ).joint_velocity["/J0"]
    assert speed[[15, 60]] == approx([0.25 * 0.5 / inertia, radians(60)], rel=0.02)


def test_a_stiff_chain_follows_targets_that_change_at_every_step():
    simulation = create_chain(ILL_CONDITIONED_MASSES, format_drive(stiffness=1e6, damping=1e4, maxForce=1e3))
    for step in range(90):
        target = 0.07 * (np.cos(step / 30) - 1)
        for i in range(6):
            simulation.set_joint_target(f"/J{i}", target)
        simulation.step()
        assert simulation.joint_states()[0] == approx([target] * 6, abs=0.002)


def test_an_acceleration_drive_on_a_kinematic_base_reaches_its_speed():
    lines = (
        format_drive(damping=100, targetVelocity=45),
        'uniform token drive:angular:physics:type = "acceleration"',
    )
    joint = make_revolute_joint(
        "J", "Base", "Arm", *lines, position1=(-0.5, 0, 0), axis="Z", apis=["PhysicsDriveAPI:angular"]
    )
    simulation = create_simulation(
        make_box_body("Base", (0, 0, 0), KINEMATIC_ENABLED), make_box_body("Arm", (0.5, 0, 0)), joint
    )
    simulation.run(0.5)
    assert simulation.joint_state("/J").velocity == approx(radians(45), rel=0.005)


def test_a_light_chain_outside_an_articulation_swings_a_heavy_load_without_stretching():
    trajectory = record_trajectory(create_chain((1, 1, 1, 1, 1000), "", articulated=False), 1)
    assert np.linalg.norm(trajectory.position["/L4"], axis=1).max() < 1.351
    assert trajectory.position["/L4"][:, 2].min() < -1.3
