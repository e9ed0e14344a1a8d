"""Small bodies, which an absolute tolerance in an engine breaks, and fast ones."""

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    format_velocity,
    make_box_body,
    make_box_collider,
    make_floor,
    make_quad_strip,
    make_sphere_body,
    record_trajectory,
)


@pytest.mark.parametrize("size", [0.005, 0.016, 0.2])
def test_dice_stack_at_any_yaw(size):
    rng = np.random.default_rng(0)
    dice = [
        make_box_body(
            f"D{i}",
            size * np.array([*rng.normal(0, 0.05, 2), i + 0.5]),
            size=[size] * 3,
            rotation=(0, 0, yaw),
        )
        for i, yaw in enumerate(rng.uniform(-45, 45, 4))
    ]
    top_positions = record_trajectory(create_simulation(make_floor(), *dice), 2).position["/D3"]
    assert top_positions[-1] == approx(top_positions[0], abs=0.05 * size)


@pytest.mark.parametrize("height", [0.5, 2, 19])
def test_a_box_that_lands_flat_neither_sinks_in_nor_skids(height):
    positions = record_trajectory(
        create_simulation(make_floor(), make_box_body("B", (0, 0, height))),
        (2 * height / GRAVITY_METERS_PER_SECOND_SQUARED) ** 0.5 + 0.5,
    ).position["/B"]
    assert positions[:, 2].min() > 0.099
    assert positions[-1] == approx((0, 0, 0.1), abs=0.003 * height)


@pytest.mark.parametrize(
    "sheet",
    [make_box_collider("Plate", (1, 1, 0.002), position=(0, 0, -0.001)), make_quad_strip("Sheet", 4, 2)],
)
def test_a_falling_marble_does_not_pass_a_thin_floor(sheet):
    simulation = create_simulation(sheet, make_sphere_body("B", (0, 0, 3), radius=0.005))
    simulation.run(1.2)
    assert simulation.pose("/B").position == approx((0, 0, 0.005), abs=5e-4)


def test_a_fast_ball_is_not_deflected_by_what_it_only_passes():
    post = make_box_collider("Post", (0.2, 0.2, 0.2), position=(1.03, 0.21, 0))
    simulation = create_simulation(
        post, make_sphere_body("B", (0, 0, 0), GRAVITY_DISABLED, format_velocity((10, 0, 0)))
    )
    simulation.run(0.3)
    assert simulation.velocity("/B").linear == approx((10, 0, 0), abs=1e-3)


def test_a_light_box_bears_one_a_hundred_times_its_mass():
    simulation = create_simulation(
        make_floor(), make_box_body("Light", (0, 0, 0.1)), make_box_body("Heavy", (0, 0, 0.3), mass=100)
    )
    simulation.run(2)
    assert simulation.pose("/Heavy").position == approx((0, 0, 0.3), abs=0.002)
