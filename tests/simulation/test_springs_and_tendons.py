"""Passive joint springs and fixed tendons, on 1 kg sliders without gravity."""

import numpy as np
import pytest
from pytest import approx

from converted_robots import make_servo
from parser_prims import make_typed_prim
from simulation_prims import (
    GRAVITY_DISABLED,
    create_simulation,
    format_float_attributes,
    make_box_body,
    make_fixed_base,
    make_prismatic_joint,
    record_trajectory,
)
from simwright.engines.features import Feature

COEFFICIENTS = np.array([1.0, 2.0])
TENDON_MASS_KILOGRAMS = 1 / (COEFFICIENTS @ COEFFICIENTS)  # along the tendon's length


def make_slider(name, y, *lines, apis=()):
    body = make_box_body(f"{name}Body", (0, y, 0), GRAVITY_DISABLED, mass=1)
    return body + make_prismatic_joint(name, "Base", f"{name}Body", *lines, position0=(0, y, 0), apis=apis)


@pytest.fixture
def create_tendon_simulation(require_exact_feature):
    def create(*prims, **values):
        require_exact_feature(Feature.TENDON)
        tendon = make_typed_prim(
            "MjcTendon", "Tendon", type="fixed", path=["/A", "/B"], coef=COEFFICIENTS.tolist(), **values
        )
        return create_simulation(make_fixed_base(), make_slider("A", 1), make_slider("B", 2), tendon, *prims)

    return create


def get_tendon_lengths(trajectory):
    return trajectory.axis_position @ COEFFICIENTS


def compute_step_response(times, mass, stiffness, damping):
    """Return the position of an underdamped oscillator that starts at rest at 0 and settles at 1."""
    decay_rate = damping / (2 * mass)
    frequency = np.sqrt(stiffness / mass - decay_rate**2)
    phases = frequency * times
    return 1 - np.exp(-decay_rate * times) * (np.cos(phases) + decay_rate / frequency * np.sin(phases))


@pytest.mark.parametrize("articulated", [True, False])
@pytest.mark.parametrize("damping", [0, 2])
def test_a_joint_spring_oscillates_about_its_reference(damping, articulated, require_exact_feature):
    require_exact_feature(Feature.JOINT_SPRING)
    spring = format_float_attributes("mjc", stiffness=16, springref=0.1, damping=damping)
    slider = make_slider("A", 1, spring, apis=["MjcJointAPI"])
    trajectory = record_trajectory(create_simulation(make_fixed_base(articulated), slider), 2)
    expected = 0.1 * compute_step_response(trajectory.times, 1, 16, damping)
    assert trajectory.joint_position["/A"] == approx(expected, abs=2e-3)


def test_a_joint_spring_adds_to_a_drive(require_exact_feature):
    require_exact_feature(Feature.JOINT_SPRING)
    spring = format_float_attributes("mjc", stiffness=100, springref=-0.1)
    drive = format_float_attributes("drive:linear:physics", stiffness=300, damping=40, targetPosition=0.3)
    slider = make_slider("A", 1, spring, drive, apis=["MjcJointAPI", "PhysicsDriveAPI:linear"])
    trajectory = record_trajectory(create_simulation(make_fixed_base(), slider), 2)
    assert trajectory.joint_position["/A"][-1] == approx((300 * 0.3 - 100 * 0.1) / 400, abs=1e-4)


def test_a_tendon_actuator_moves_each_joint_by_its_coefficient(create_tendon_simulation):
    servo = make_servo("Servo", "/Tendon", 20, 4, ctrlLimited="true", ctrlRangeMin=0.5, ctrlRangeMax=1)
    trajectory = record_trajectory(create_tendon_simulation(servo), 2)
    assert trajectory.axis_position[-1] == approx(0.5 * TENDON_MASS_KILOGRAMS * COEFFICIENTS, abs=1e-4)


def test_a_tendon_spring_oscillates_about_its_length(create_tendon_simulation):
    simulation = create_tendon_simulation(stiffness=3.0, damping=0.2, springlength=[0.1, 0.1])
    trajectory = record_trajectory(simulation, 2)
    expected = 0.1 * compute_step_response(trajectory.times, TENDON_MASS_KILOGRAMS, 3, 0.2)
    assert get_tendon_lengths(trajectory) == approx(expected, abs=2e-3)


def test_a_tendon_limit_stops_only_the_motion_along_the_tendon(create_tendon_simulation):
    simulation = create_tendon_simulation(limited="true", rangeMin=-0.2, rangeMax=0.2)
    simulation.set_joint_state("/A", velocity=1)
    trajectory = record_trajectory(simulation, 1)
    assert get_tendon_lengths(trajectory)[20:] == approx(0.2, abs=1e-3)
    expected = (1, 0) - TENDON_MASS_KILOGRAMS * COEFFICIENTS[0] * COEFFICIENTS
    assert trajectory.axis_velocity[-1] == approx(expected, abs=2e-3)
