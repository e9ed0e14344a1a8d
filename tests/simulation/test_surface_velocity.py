"""Surface velocities (conveyor belts), against closed forms."""

from math import atan, cos, degrees, pi, radians, sin

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    create_simulation,
    format_float_attributes,
    format_material_binding,
    format_surface_velocity,
    format_velocity,
    make_belt,
    make_body,
    make_box_body,
    make_box_collider,
    make_fixed_base,
    make_floor,
    make_material,
    make_mesh_collider,
    make_quad_strip,
    make_revolute_joint,
    record_trajectory,
)
from simwright.model.surface_velocity_field import compute_surface_velocities
from stage_helpers import list_noted_paths, make_prim

SURFACE_VELOCITY_APIS = ["PhysxSurfaceVelocityAPI"]
PARCEL = make_box_body("Parcel", (0, 0, 0.1))


@pytest.mark.parametrize("friction", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("name", ["ABelt", "ZBelt"])  # before and after the parcel: either order of the pair
def test_a_parcel_accelerates_at_mu_g_and_rides_at_the_belts_speed(name, friction):
    parcel = make_box_body("Parcel", (0, 0, 0.05), format_material_binding("M"), size=(0.3, 0.3, 0.1))
    trajectory = record_trajectory(
        create_simulation(
            make_material("M", friction), make_belt(name, (2, 0, 0), format_material_binding("M")), parcel
        ),
        1.5,
    )
    speed = trajectory.velocity["/Parcel"][:, 0]
    assert (speed[10] - speed[2]) * 60 / 8 == approx(friction * GRAVITY_METERS_PER_SECOND_SQUARED, rel=0.02)
    assert speed[-1] == approx(2, rel=0.005)
    assert np.ptp(trajectory.position[f"/{name}"], axis=0).max() == 0


@pytest.mark.parametrize("speed", [0.05, 0.002])
def test_a_slow_belt_keeps_carrying(speed):
    x = record_trajectory(create_simulation(make_belt("Belt", (speed, 0, 0)), PARCEL), 4).position["/Parcel"][
        :, 0
    ]
    assert x[-1] - x[-121] == approx(2 * speed, rel=0.005)


def test_a_frictionless_belt_carries_nothing():
    simulation = create_simulation(
        make_material("Ice", 0),
        make_belt("Belt", (1, 0, 0), format_material_binding("Ice")),
        make_box_body("Parcel", (0, 0, 0.1), format_material_binding("Ice")),
    )
    simulation.run(1)
    assert simulation.pose("/Parcel").position == approx((0, 0, 0.1), abs=1e-3)


@pytest.mark.parametrize("fraction", [0.99, 1.01])
def test_a_parcel_slips_on_an_incline_where_the_slope_passes_mu(fraction):
    slope = atan(0.5 * fraction)
    up, direction, rotation = (
        np.array([-sin(slope), 0, cos(slope)]),
        np.array([cos(slope), 0, sin(slope)]),
        (0, -degrees(slope), 0),
    )
    simulation = create_simulation(
        make_belt("Belt", (0.5, 0, 0), rotation=rotation),
        make_box_body(
            "Parcel", 0.05 * up, format_velocity(0.5 * direction), size=(0.3, 0.3, 0.1), rotation=rotation
        ),
    )
    simulation.run(2)
    speed_loss = max(0, 2 * GRAVITY_METERS_PER_SECOND_SQUARED * (sin(slope) - 0.5 * cos(slope)))
    assert simulation.velocity("/Parcel").linear @ direction == approx(0.5 - speed_loss, abs=0.005)


@pytest.mark.parametrize(
    "rate, radius, size", [(45, 0.8, 0.2), (90, 1, 0.2), (150, 0.3, 0.05), (360, 0.08, 0.02)]
)
def test_a_turntable_carries_a_parcel_round_without_drift(rate, radius, size):
    simulation = create_simulation(
        make_belt("Table", (0, 0, 0), angular_degrees=(0, 0, rate), position=(3, 1, 0), size=(4, 4, 0.1)),
        make_box_body("Parcel", (3 + radius, 1, size / 4), size=(size, size, size / 2)),
    )
    simulation.run(1)
    start_offset = simulation.pose("/Parcel").position[:2] - (3, 1)
    simulation.run(360 / rate)
    end_offset = simulation.pose("/Parcel").position[:2] - (3, 1)
    assert np.linalg.norm(end_offset) == approx(np.linalg.norm(start_offset), rel=0.01)
    assert end_offset == approx(start_offset, abs=0.03)
    assert simulation.velocity("/Parcel").angular[2] == approx(radians(rate), rel=0.01)


def test_b101_a_moved_turntable_keeps_its_pivot_where_it_was_created():
    simulation = create_simulation(
        make_belt("Table", (0, 0, 0), angular_degrees=(0, 0, 30), size=(8, 8, 0.1)),
        make_box_body("Parcel", (1, 0, 0.1)),
    )
    simulation.set_pose("/Table", (1, 0, 0))
    simulation.run(3)
    assert np.linalg.norm(simulation.pose("/Parcel").position[:2]) == approx(1, abs=0.02)
    assert list_noted_paths(simulation.notes, "surface-pivot-stays-behind") == ["/Table"]


def create_spline_belt(*parcel):
    k = 2 * 0.55228  # a quarter circle of radius 2 about the origin
    curve = make_prim(
        "BasisCurves",
        "Path",
        (),
        "int[] curveVertexCounts = [4]",
        f"point3f[] points = [(2, 0, 0), (2, {k}, 0), ({k}, 2, 0), (0, 2, 0)]",
    )
    lines = (
        "float physxSplinesSurfaceVelocity:surfaceVelocityMagnitude = 0.5",
        "rel physxSplinesSurfaceVelocity:surfaceVelocityCurve = </Bend/Path>",
    )
    belt_shape = make_box_collider("Deck", (8, 8, 0.1), position=(0, 0, -0.05))
    return create_simulation(
        make_body(
            "Bend", KINEMATIC_ENABLED, *lines, curve, belt_shape, apis=["PhysxSplinesSurfaceVelocityAPI"]
        ),
        *parcel,
    )


def test_the_outer_edge_of_a_spline_belt_runs_faster():
    radii = {"Inner": 1.6, "Middle": 2.0, "Outer": 2.4}
    simulation = create_spline_belt(
        *(make_box_body(name, (r * cos(0.2), r * sin(0.2), 0.1)) for name, r in radii.items())
    )
    simulation.run(2.4)
    for name, radius in radii.items():
        assert np.linalg.norm(simulation.velocity(f"/{name}").linear) == approx(0.5 * radius / 2, rel=0.01)
        assert np.linalg.norm(simulation.pose(f"/{name}").position[:2]) == approx(radius, rel=0.01)
    simulation.set_surface_velocity("/Bend", speed=-0.25)
    simulation.run(0.5)
    assert simulation.velocity("/Middle").angular[2] == approx(-0.125, rel=0.03)
    point = 2.4 * np.array([[cos(pi / 4), sin(pi / 4), 0]])
    assert compute_surface_velocities(simulation.model, 0, point)[0] == approx(
        0.6 * np.array([-1, 1, 0]) / 2**0.5, abs=0.01
    )


def test_a_queue_against_a_stop_stands_still_and_leaves_when_it_goes():
    queue = [make_box_body(f"P{i}", (-0.25 * i, 0, 0.075), size=(0.2, 0.3, 0.15)) for i in range(8)]
    simulation = create_simulation(
        make_belt("Belt", (0.5, 0, 0)),
        make_box_body("Stop", (0.4, 0, 0.2), KINEMATIC_ENABLED, size=(0.2, 1, 0.4)),
        *queue,
    )
    simulation.run(3)
    trajectory = record_trajectory(simulation, 1)
    for i in range(8):
        assert np.abs(trajectory.velocity[f"/P{i}"]).max() < 0.003
        assert trajectory.position[f"/P{i}"][-1] == approx((0.2 - 0.2 * i, 0, 0.075), abs=0.005)
    simulation.remove("/Stop")
    simulation.run(0.5)
    assert simulation.velocity("/P7").linear[0] == approx(0.5, rel=0.005)


def test_b105_a_parcel_wakes_when_its_belt_starts():
    simulation = create_simulation(make_belt("Belt", (0, 0, 0)), PARCEL)
    simulation.run(2)
    assert not simulation.velocity("/Parcel").linear.any()  # asleep
    simulation.set_surface_velocity("/Belt", linear=(0, 0.5, 0))
    simulation.run(0.5)
    assert simulation.velocity("/Parcel").linear == approx((0, 0.5, 0), abs=0.002)
    assert list_noted_paths(simulation.notes, "belt-differs-in-physx") == ["/Belt"]


CUBE_VERTICES = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
CUBE_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def make_slab(variant, size, position):
    if variant == "box":
        return make_box_collider("Shape", size, position=position)
    approximation = f'uniform token physics:approximation = "{variant}"'
    return make_mesh_collider(
        "Shape",
        np.array(CUBE_VERTICES) * size / 2,
        CUBE_FACES,
        approximation,
        apis=["PhysicsMeshCollisionAPI"],
        position=position,
    )


@pytest.mark.parametrize("variant", ["box", "convexHull", "none"])
@pytest.mark.parametrize(
    "speed, size, mass", [(10, 0.3, 1), (5, 0.01, 1e-3), (1, 0.004, 1e-5), (2, 1.5, 5e3)]
)
def test_any_parcel_on_any_belt_accelerates_at_mu_g_and_rides(speed, size, mass, variant):
    belt_shape = make_slab(variant, (8 * speed, 2, 0.1), (0, 0, -0.05))
    parcel = make_box_body("Parcel", (1 - 4 * speed, 0, size / 4), size=(size, size, size / 2), mass=mass)
    trajectory = record_trajectory(
        create_simulation(make_belt("Belt", (speed, 0, 0), shape=belt_shape), parcel),
        speed / (0.5 * GRAVITY_METERS_PER_SECOND_SQUARED) + 0.3,
    )
    assert trajectory.velocity["/Parcel"][10, 0] == approx(
        0.5 * GRAVITY_METERS_PER_SECOND_SQUARED / 6, rel=0.02
    )
    assert trajectory.velocity["/Parcel"][-1] == approx((speed, 0, 0), abs=0.005 * speed)


@pytest.mark.parametrize("speed", [1, 3])  # at 3, the parcel ends a collision step exactly on a seam
@pytest.mark.parametrize("parcel_shape", ["box", "convexHull"])
@pytest.mark.parametrize("variant", ["box", "convexHull", "none"])
def test_a_parcel_passes_smoothly_from_belt_to_belt(variant, parcel_shape, speed):
    belts = [
        make_belt(
            f"Belt{i}",
            (speed, 0, 0),
            shape=make_slab(variant, (1, 1, 0.1), (0, 0, -0.05)),
            position=(i, 0, 0),
        )
        for i in range(4)
    ]
    parcel = make_body(
        "Parcel",
        make_slab(parcel_shape, (0.3, 0.2, 0.2), (0, 0, 0)),
        format_velocity((speed, 0, 0)),
        position=(0, 0, 0.1),
    )
    trajectory = record_trajectory(create_simulation(*belts, parcel), 3 / speed)
    assert np.abs(trajectory.velocity["/Parcel"] - (speed, 0, 0)).max() < 0.02
    assert not list_noted_paths(trajectory.notes, "belt-differs-in-physx")


def test_a_triangle_mesh_belt_has_no_seams():
    trajectory = record_trajectory(
        create_simulation(make_belt("Belt", (1, 0, 0), shape=make_quad_strip("Shape", 40, 6)), PARCEL), 3
    )
    assert np.abs(trajectory.velocity["/Parcel"][20:] - (1, 0, 0)).max() < 0.005


@pytest.mark.parametrize("name", ["ACart", "ZCart"])
def test_b102_a_belt_on_a_free_body_conserves_momentum(name):
    ice = make_material("Ice", 0, 0, 0, 'uniform token physxMaterial:frictionCombineMode = "min"')
    cart = make_box_body(
        name,
        (0, 0, 0.05),
        format_surface_velocity((1, 0, 0)),
        size=(6, 1, 0.1),
        mass=3,
        apis=SURFACE_VELOCITY_APIS,
    )
    simulation = create_simulation(
        ice, make_floor(format_material_binding("Ice")), cart, make_box_body("Parcel", (0, 0, 0.2))
    )
    simulation.run(1)
    assert simulation.velocity("/Parcel").linear[0] == approx(0.75, rel=0.01)
    assert simulation.velocity(f"/{name}").linear[0] == approx(-0.25, rel=0.01)
    assert list_noted_paths(simulation.notes, "belt-differs-in-physx") == [f"/{name}"]


def test_b103_two_moving_surfaces_subtract():
    simulation = create_simulation(
        make_belt("Belt", (1, 0, 0)),
        make_box_body("Tread", (0, 0, 0.1), format_surface_velocity((0.3, 0, 0)), apis=SURFACE_VELOCITY_APIS),
    )
    simulation.run(1)
    assert simulation.velocity("/Tread").linear[0] == approx(0.7, rel=0.005)
    assert "/Belt" in list_noted_paths(simulation.notes, "belt-differs-in-physx")


def test_a_belt_on_a_link_turns_with_it():
    belt_shape = make_box_body(
        "Deck",
        (0, 0, 0),
        format_surface_velocity((0.5, 0, 0)),
        size=(6, 6, 0.1),
        mass=20,
        apis=SURFACE_VELOCITY_APIS,
    )
    gains = format_float_attributes("drive:angular:physics", stiffness=1000, damping=100, targetPosition=90)
    joint = make_revolute_joint("Swivel", "Base", "Deck", gains, axis="Z", apis=["PhysicsDriveAPI:angular"])
    simulation = create_simulation(
        make_fixed_base(), belt_shape, joint, make_box_body("Parcel", (0, 0, 0.15))
    )
    simulation.run(2)
    assert simulation.velocity("/Parcel").linear == approx((0, 0.5, 0), abs=0.0025)


def test_b104_a_belts_end_applies_no_normal_velocity():
    simulation = create_simulation(
        make_floor(),
        make_belt("Belt", (-1, 0, 0), size=(2, 1, 0.5), position=(0, 0, 0.5)),
        make_box_body("Parcel", (1.1, 0, 0.1)),
    )
    simulation.run(1.5)
    assert simulation.pose("/Parcel").position == approx((1.1, 0, 0.1), abs=1e-3)
    assert list_noted_paths(simulation.notes, "belt-differs-in-physx") == ["/Belt"]


def test_a_parcel_that_only_tips_off_a_belts_end_gets_no_note():
    simulation = create_simulation(make_belt("Belt", (0.5, 0, 0), size=(1, 1, 0.1)), PARCEL)
    simulation.run(2.5)
    assert simulation.pose("/Parcel").position[2] < -1
    assert not list_noted_paths(simulation.notes, "belt-differs-in-physx")


def test_surface_velocity_adds_to_a_belts_real_motion():
    simulation = create_simulation(make_belt("Belt", (0.5, 0, 0)), PARCEL)
    for _ in range(60):
        simulation.move_kinematic("/Belt", (0, 0.2 * (simulation.time + simulation.dt), 0))
        simulation.step()
    assert simulation.velocity("/Parcel").linear == approx((0.5, 0.2, 0), abs=0.002)
