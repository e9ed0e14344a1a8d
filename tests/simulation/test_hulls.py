"""Convex hulls with faces of many vertices rest at the height of their geometry."""

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    create_simulation,
    make_belt,
    make_body,
    make_box_body,
    make_floor,
    make_mesh_collider,
    record_trajectory,
)
from simwright.geometry import rotate_vectors
from stage_helpers import COLLISION_API, make_prim


def make_prism(side_count, radius, height, **transform):
    angles = np.arange(side_count) * 2 * np.pi / side_count
    points = [(radius * np.cos(a), radius * np.sin(a), z) for z in (0, height) for a in angles]
    walls = [
        (i, (i + 1) % side_count, (i + 1) % side_count + side_count, i + side_count)
        for i in range(side_count)
    ]
    faces = [range(side_count)[::-1], range(side_count, 2 * side_count), *walls]
    hull = 'uniform token physics:approximation = "convexHull"'
    return make_mesh_collider("Shape", points, faces, hull, apis=["PhysicsMeshCollisionAPI"], **transform)


@pytest.mark.parametrize("side_count", [5, 12, 32])
@pytest.mark.parametrize(
    "ground", [make_floor(), make_prim("Plane", "Plane", COLLISION_API)], ids=["slab", "plane"]
)
def test_a_can_stands_still_on_its_base(ground, side_count):
    trajectory = record_trajectory(
        create_simulation(
            ground, make_body("Can", make_prism(side_count, 0.03, 0.1), position=(0, 0, 0.002))
        ),
        2,
    )
    assert trajectory.position["/Can"][30:] == approx(np.zeros((91, 3)), abs=5e-4)
    assert rotate_vectors(trajectory.orientation["/Can"][-1], (0, 0, 1)) == approx((0, 0, 1), abs=1e-3)


def test_a_can_rides_a_belt_upright():
    simulation = create_simulation(
        make_belt("Belt", (0.5, 0, 0)), make_body("Can", make_prism(32, 0.03, 0.08), position=(0, 0, 0))
    )
    simulation.run(2)
    assert np.concatenate(simulation.velocity("/Can")) == approx((0.5, 0, 0, 0, 0, 0), abs=0.0025)


@pytest.mark.parametrize("angle", np.radians([0, 50, 130, 200, 290]))
def test_a_box_rests_anywhere_on_a_round_table(angle):
    position = (0.35 * np.cos(angle), 0.35 * np.sin(angle), 0.05)
    simulation = create_simulation(
        make_prism(32, 0.5, 0.1, position=(0, 0, -0.1)), make_box_body("B", position, size=(0.1, 0.1, 0.1))
    )
    simulation.run(2)
    assert simulation.pose("/B").position == approx(position, abs=5e-4)
