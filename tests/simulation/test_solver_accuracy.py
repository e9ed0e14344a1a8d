"""Closed forms that a solver with soft limits, pyramidal friction or single precision misses."""

from math import radians

import numpy as np
import pytest
from pytest import approx

import simwright
from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    format_float_attributes,
    format_velocity,
    make_body,
    make_box_body,
    make_box_collider,
    make_fixed_base,
    make_floor,
    make_joint,
    make_mesh_collider,
    make_prismatic_joint,
    make_revolute_joint,
    record_trajectory,
)
from simwright.engines.features import Feature
from simwright.geometry import rotate_vectors
from simwright.meshes.primitives import create_primitive_mesh
from stage_helpers import DATA_DIRECTORY

HULL_LINE = 'uniform token physics:approximation = "convexHull"'


def simulate_case(name, seconds):
    return simwright.load(DATA_DIRECTORY / "solver" / f"{name}.usda").simulate(seconds)


def make_hull_body(name, position, mesh, **options):
    shape = make_mesh_collider(
        "Shape", mesh.vertices.tolist(), mesh.triangles.tolist(), HULL_LINE, apis=["PhysicsMeshCollisionAPI"]
    )
    return make_body(name, shape, position=position, **options)


def test_a_stiff_drive_does_not_overpower_a_limit():
    angles = simulate_case("drive_overpowers_limit", 2).joint_position["/World/J"]
    assert np.degrees(angles[60:]) == approx(30, abs=0.02)
    assert np.degrees(angles).max() < 30.1


@pytest.mark.parametrize("articulated", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_any_drive_that_aims_past_a_limit_rests_on_it(seed, articulated):
    rng = np.random.default_rng(seed)
    stiffness, limit = 10 ** rng.uniform(1, 7), rng.uniform(10, 80)
    drive = format_float_attributes(
        "drive:angular:physics",
        stiffness=stiffness,
        damping=stiffness * 10 ** rng.uniform(-3, -1),
        targetPosition=limit + rng.uniform(5, 60),
        maxForce=rng.choice([50, 1e4, np.inf]),
    )
    limits = format_float_attributes("physics", lowerLimit=-limit, upperLimit=limit)
    simulation = create_simulation(
        make_fixed_base(articulated),
        make_box_body("Arm", (0.5, 0, 0)),
        make_revolute_joint(
            "J", "Base", "Arm", drive, limits, position1=(-0.5, 0, 0), apis=["PhysicsDriveAPI:angular"]
        ),
    )
    trajectory = record_trajectory(simulation, 2)
    assert trajectory.joint_position["/J"][60:] == approx(radians(limit), abs=radians(0.05))
    assert trajectory.joint_velocity["/J"][60:] == approx(0, abs=1e-3)


@pytest.mark.parametrize("load_newtons, expected_meters", [(90, 0.1), (150, 0.05)])
def test_only_a_load_above_the_drives_effort_moves_a_joint_off_its_limit(load_newtons, expected_meters):
    drive = format_float_attributes("drive:linear:physics", stiffness=1000, damping=60, targetPosition=0.2)
    limits = format_float_attributes("physics", lowerLimit=-0.1, upperLimit=0.1)
    simulation = create_simulation(
        make_fixed_base(),
        make_box_body("Slider", (0, 0, 0), GRAVITY_DISABLED, mass=1),
        make_prismatic_joint("J", "Base", "Slider", drive, limits, apis=["PhysicsDriveAPI:linear"]),
    )
    simulation.run(0.2)
    for _ in range(60):
        simulation.apply_force("/Slider", (0, 0, -load_newtons))
        simulation.step()
    assert simulation.pose("/Slider").position[2] == approx(expected_meters, abs=1e-3)


def test_a_joint_on_its_limit_does_not_shake_its_neighbour():
    trajectory = simulate_case("limit_chatter", 3)
    assert trajectory.axis_velocity[120:] == approx(0, abs=1e-3)
    assert np.degrees(np.ptp(trajectory.axis_position[120:], axis=0)) == approx(0, abs=0.01)


def test_a_hull_that_lands_flat_does_not_skid(require_exact_feature):
    require_exact_feature(Feature.HULL_IMPACT)
    position = simulate_case("hull_skids_on_flat_landing", 2).position["/World/Crate"][-1]
    assert position == approx((0, 0, 0.5), abs=1e-3)


def test_real_boxes_that_land_flat_do_not_skid(corpus, require_exact_feature):
    require_exact_feature(Feature.HULL_IMPACT)
    trajectory = simwright.load(corpus / "assets/physx/boxes_falling_on_groundplane.usda").simulate(3)
    positions = trajectory.states().position
    assert positions[-1, :, :2] == approx(positions[0, :, :2], abs=2e-3)


def test_a_yawed_box_slides_straight(require_exact_feature):
    require_exact_feature(Feature.THROWN_BODY_SLIDING)
    position = simulate_case("sliding_box_veers", 1).position["/W/P"][-1]
    assert position[0] == approx(2.5**2 / (2 * 0.5 * GRAVITY_METERS_PER_SECOND_SQUARED), rel=0.01)
    assert position[1] == approx(0, abs=1e-3)


def test_a_settled_pile_of_hulls_sinks_under_a_millimetre():
    rng, mesh = np.random.default_rng(0), create_primitive_mesh("cylinder", (0.15, 0.15, 0.1), 0, 7)
    positions = [(*rng.uniform(-0.1, 0.1, 2), 0.3 + 0.45 * index) for index in range(12)]
    rocks = [make_hull_body(f"R{index}", position, mesh) for index, position in enumerate(positions)]
    states = record_trajectory(create_simulation(make_floor(), *rocks), 5).states()
    vertices = states.position[..., None, :] + rotate_vectors(states.orientation[..., None, :], mesh.vertices)
    assert vertices[-1, ..., 2].min() > -1e-3


def test_bodies_that_never_interact_do_not_change_an_outcome():
    mesh = create_primitive_mesh("box", (0.1, 0.15, 0.05), 0, 4)
    subjects = (
        make_box_body("Box", (0, 0, 0.6), format_velocity((2, 0.5, 0), (40, 90, 20)), mass=50),
        make_hull_body("Hull", (0, -5, 1), mesh),
    )
    bystanders = [make_box_body(f"B{i}", (20 + i % 15, i // 15, 0.1)) for i in range(225)]
    alone, crowded = (create_simulation(make_floor(), *subjects, *others) for others in ((), bystanders))
    alone.run(1.5)
    crowded.run(1.5)
    for path in ("/Box", "/Hull"):
        assert crowded.pose(path).position == approx(alone.pose(path).position, abs=1e-3)


@pytest.mark.parametrize("speed", [20, 60, 300])
def test_a_fast_box_stops_at_a_thin_wall(speed):
    simulation = create_simulation(
        make_box_body("Box", (0, 0, 0), GRAVITY_DISABLED, format_velocity((speed, 0, 0)), size=(0.05,) * 3),
        make_box_collider("Wall", (0.02, 2, 2), position=(3.37, 0, 0)),
    )
    simulation.run(0.5)
    assert simulation.pose("/Box").position[0] < 3.37


def test_slow_motion_is_exact_far_from_the_middle_of_the_scene(require_exact_feature):
    require_exact_feature(Feature.WIDE_SCENE)
    lines = GRAVITY_DISABLED, format_velocity((0.1, 0, 0))
    simulation = create_simulation(*(make_box_body(f"B{i}", (400 * (i - 1), 0, 0), *lines) for i in range(3)))
    simulation.run(2)
    assert simulation.pose("/B2").position[0] - 400 == approx(0.2, rel=1e-3)


@pytest.mark.parametrize("articulated", [True, False])
def test_set_drive_turns_a_free_ball_joint(articulated):
    simulation = create_simulation(
        make_fixed_base(articulated),
        make_box_body("Arm", (0.5, 0, 0), GRAVITY_DISABLED),
        make_joint("Spherical", "J", "Base", "Arm", position1=(-0.5, 0, 0), axis="X"),
    )
    simulation.set_drive("/J", axis="rotX", damping=10)
    simulation.set_joint_target("/J", velocity=0.8, axis="rotX")
    simulation.run(1)
    assert simulation.velocity("/Arm").angular == approx((0.8, 0, 0), abs=0.005)


def test_an_elliptic_cone_holds_between_its_axes():
    limits = format_float_attributes("physics", coneAngle0Limit=20, coneAngle1Limit=40)
    simulation = create_simulation(
        make_fixed_base(False),
        make_box_body("Arm", (0.5, 0, 0), GRAVITY_DISABLED, "float physxRigidBody:linearDamping = 5"),
        make_joint("Spherical", "J", "Base", "Arm", limits, position1=(-0.5, 0, 0), axis="X"),
    )
    for _ in range(150):
        simulation.apply_force("/Arm", (0, 6, 10))
        simulation.step()
    x, y, z = simulation.pose("/Arm").position
    swing_y, swing_z = np.degrees(np.arctan2(np.hypot(y, z), x)) * np.array([z, y]) / np.hypot(y, z)
    assert min(swing_y, swing_z) > 5
    assert np.hypot(swing_y / 40, swing_z / 20) == approx(1, abs=0.01)
