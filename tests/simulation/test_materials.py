"""Friction, restitution, combine modes and compliant contacts."""

from math import atan, cos, degrees, sin

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    format_float_attributes,
    format_material_binding,
    format_velocity,
    make_belt,
    make_box_body,
    make_floor,
    make_material,
    make_quad_strip,
    make_sphere_body,
    record_trajectory,
)
from stage_helpers import make_prim


def create_box_on_slope(tangent, *lines):
    slope = atan(tangent)
    rotation, position = (0, degrees(slope), 0), 0.05 * np.array([sin(slope), 0, cos(slope)])
    parcel = make_box_body(
        "Box", position, format_material_binding("M"), *lines, size=(0.4, 0.4, 0.1), rotation=rotation
    )
    return create_simulation(
        make_material("M", 0.4, 0.8), make_floor(format_material_binding("M"), rotation=rotation), parcel
    ), slope


def test_static_friction_holds_where_dynamic_friction_would_not():
    simulation, _ = create_box_on_slope(0.78)
    start_position = simulation.pose("/Box").position
    simulation.run(2)
    assert simulation.pose("/Box").position == approx(start_position, abs=1e-3)


@pytest.mark.parametrize("tangent, initial_speed", [(0.83, 0), (0.6, 0.2)])
def test_once_sliding_dynamic_friction_acts(tangent, initial_speed):
    slope = atan(tangent)
    simulation, _ = create_box_on_slope(
        tangent, format_velocity(initial_speed * np.array([cos(slope), 0, -sin(slope)]))
    )
    speed = np.linalg.norm(record_trajectory(simulation, 1.5).velocity["/Box"], axis=1)
    assert speed[-1] - speed[-61] == approx(
        GRAVITY_METERS_PER_SECOND_SQUARED * (sin(slope) - 0.4 * cos(slope)), rel=0.02
    )


@pytest.mark.parametrize("mode, friction", [("average", 0.5), ("min", 0.2), ("multiply", 0.16), ("max", 0.8)])
def test_the_higher_ranked_combine_mode_wins(mode, friction):
    low_friction_material = make_material(
        "Slick", 0.2, 0.2, 0, f'uniform token physxMaterial:frictionCombineMode = "{mode}"'
    )
    puck = make_box_body(
        "Puck",
        (0, 0, 0.025),
        format_material_binding("Rough"),
        format_velocity((3, 0, 0)),
        size=(0.3, 0.3, 0.05),
    )
    simulation = create_simulation(
        low_friction_material, make_material("Rough", 0.8), make_floor(format_material_binding("Slick")), puck
    )
    simulation.run(2.5)
    assert simulation.pose("/Puck").position[0] == approx(
        9 / (2 * friction * GRAVITY_METERS_PER_SECOND_SQUARED), rel=0.02
    )


def test_each_face_has_its_own_friction():
    lines = (
        'uniform token elementType = "face"',
        f"int[] indices = {list(range(3))}",
        format_material_binding("Ice"),
    )
    ice_subset = make_prim("GeomSubset", "Icy", "MaterialBindingAPI", *lines)
    ice = make_material("Ice", 0, 0, 0, 'uniform token physxMaterial:frictionCombineMode = "min"')
    puck = make_box_body("Puck", (0, 0, 0.01), format_velocity((3, 0, 0)), size=(0.06, 0.06, 0.02))
    trajectory = record_trajectory(create_simulation(ice, make_quad_strip("Lane", 8, 8, ice_subset), puck), 2)
    assert trajectory.velocity["/Puck"][36, 0] == approx(3, rel=0.001)
    assert trajectory.position["/Puck"][-1, 0] == approx(2 + 9 / GRAVITY_METERS_PER_SECOND_SQUARED, abs=0.06)


def measure_bounce_height(restitution, drop_height, *scene):
    rubber = make_material("M", 0.5, 0.5, restitution)
    trajectory = record_trajectory(
        create_simulation(
            *scene,
            rubber,
            make_floor(format_material_binding("M")),
            make_sphere_body("Ball", (0, 0, 0.1 + drop_height), format_material_binding("M")),
        ),
        1.6,
    )
    landing_frame = round(60 * (2 * drop_height / GRAVITY_METERS_PER_SECOND_SQUARED) ** 0.5) + 2
    return trajectory.position["/Ball"][landing_frame:, 2].max() - 0.1


@pytest.mark.parametrize("drop_height", [0.5, 1.0, 1.37])
@pytest.mark.parametrize("restitution", [0.0, 0.5, 0.8])
def test_a_ball_bounces_to_e_squared_of_its_height(restitution, drop_height):
    assert measure_bounce_height(restitution, drop_height) == approx(
        restitution**2 * drop_height, rel=0.03, abs=0.003
    )


def test_slow_impacts_do_not_bounce():
    scene = make_prim("PhysicsScene", "Scene", "PhysxSceneAPI", "float physxScene:bounceThreshold = 4")
    assert measure_bounce_height(0.8, 0.5, scene) < 0.003
    assert measure_bounce_height(0.8, 1.0, scene) == approx(0.64, rel=0.03)


def make_compliant_material(stiffness, damping, *lines):
    spring = format_float_attributes(
        "physxMaterial", compliantContactStiffness=stiffness, compliantContactDamping=damping
    )
    return make_material("Foam", 0.5, 0.5, 0, spring, *lines)


@pytest.mark.parametrize("per_kilogram", [False, True])
def test_a_compliant_contact_sags_by_weight_over_stiffness(per_kilogram):
    variant = f"bool physxMaterial:compliantContactAccelerationSpring = {int(per_kilogram)}"
    simulation = create_simulation(
        make_compliant_material(1000, 60, variant),
        make_floor(format_material_binding("Foam")),
        make_sphere_body("Ball", (0, 0, 0.12), mass=2),
    )
    simulation.run(2)
    assert 0.1 - simulation.pose("/Ball").position[2] == approx(
        (1 if per_kilogram else 2) * GRAVITY_METERS_PER_SECOND_SQUARED / 1000, rel=0.02
    )
    assert simulation.contacts("/Ball")[0].force == approx(2 * GRAVITY_METERS_PER_SECOND_SQUARED, rel=0.02)


def test_a_compliant_belt_still_carries():
    simulation = create_simulation(
        make_compliant_material(2000, 50),
        make_belt("Belt", (1, 0, 0), format_material_binding("Foam")),
        make_box_body("Box", (0, 0, 0.05), size=(0.3, 0.3, 0.1)),
    )
    simulation.run(1)
    assert simulation.velocity("/Box").linear == approx((1, 0, 0), abs=0.005)
