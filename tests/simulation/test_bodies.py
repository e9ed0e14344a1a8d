"""Single bodies: gravity, damping, velocity limits, forces, sleep and precision."""

from math import exp, radians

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
    format_translation_samples,
    format_velocity,
    make_belt,
    make_body,
    make_box_body,
    make_box_collider,
    make_floor,
    make_sphere_body,
    record_trajectory,
)
from stage_helpers import SI_HEADER, load_prims, make_prim

ORIGIN = (0, 0, 0)


def simulate_prims(seconds, *prims, **options):
    simulation = create_simulation(*prims, **options)
    simulation.run(seconds)
    return simulation


def make_scene(*lines, apis=()):
    return make_prim("PhysicsScene", "Scene", ["PhysxSceneAPI", *apis], *lines)


@pytest.mark.parametrize("rate", [10, 60, 1000])
def test_free_fall(rate):
    simulation = simulate_prims(
        1, make_scene(f"uint physxScene:timeStepsPerSecond = {rate}"), make_sphere_body("B", ORIGIN)
    )
    assert simulation.dt == 1 / rate
    assert simulation.pose("/B").position[2] == approx(-GRAVITY_METERS_PER_SECOND_SQUARED / 2, rel=0.003)
    assert simulation.velocity("/B").linear[2] == approx(-GRAVITY_METERS_PER_SECOND_SQUARED, rel=1e-4)


def test_damping_decays_exponentially():
    damping = format_float_attributes("physxRigidBody", linearDamping=0.5, angularDamping=1)
    linear, angular = simulate_prims(
        1, make_sphere_body("B", ORIGIN, GRAVITY_DISABLED, damping, format_velocity((2, 0, 0), (0, 0, 180)))
    ).velocity("/B")
    assert (linear[0], angular[2]) == approx((2 * exp(-0.5), np.pi * exp(-1)), rel=0.01)


def test_velocity_limits():
    limit_lines = format_float_attributes("physxRigidBody", maxLinearVelocity=2, maxAngularVelocity=90)
    angular_velocity = format_velocity(ORIGIN, (0, 0, 9000))
    simulation = simulate_prims(
        1,
        make_sphere_body("Capped", ORIGIN, limit_lines, NO_ANGULAR_DAMPING, angular_velocity),
        make_sphere_body("Plain", (1, 0, 0), NO_ANGULAR_DAMPING, angular_velocity),
    )
    assert simulation.velocity("/Capped").linear[2] == approx(-2)
    assert simulation.velocity("/Capped").angular[2] == approx(radians(90))
    assert simulation.velocity("/Plain").angular[2] == approx(100, rel=1e-4)


def test_locked_axes_do_not_move():
    locks = "int physxRigidBody:lockedPosAxis = 4\nint physxRigidBody:lockedRotAxis = 1"
    linear, angular = simulate_prims(
        0.5, make_sphere_body("B", ORIGIN, locks, NO_ANGULAR_DAMPING, format_velocity((1, 0, 1), (90, 90, 0)))
    ).velocity("/B")
    assert (*linear, *angular) == approx((1, 0, 0, 0, radians(90), 0), abs=1e-4)


@pytest.mark.parametrize("gyroscopic", [True, False])
def test_only_a_gyroscopic_body_tumbles(gyroscopic):
    flag = f"bool physxRigidBody:enableGyroscopicForces = {int(gyroscopic)}"
    brick = make_box_body(
        "B",
        ORIGIN,
        GRAVITY_DISABLED,
        NO_ANGULAR_DAMPING,
        flag,
        format_velocity(ORIGIN, (200, 200, 0)),
        size=(0.1, 0.3, 0.6),
    )
    angular_velocity = record_trajectory(create_simulation(brick), 1).angular_velocity["/B"]
    assert (np.ptp(angular_velocity, axis=0).max() > 0.1) == gyroscopic


@pytest.mark.parametrize("flag", ["enableCCD", "enableSpeculativeCCD"])
def test_a_bullet_with_ccd_stops_at_a_thin_wall(flag):
    bullet = make_sphere_body(
        "B",
        ORIGIN,
        GRAVITY_DISABLED,
        format_velocity((100, 0, 0)),
        f"bool physxRigidBody:{flag} = 1",
        radius=0.02,
    )
    simulation = simulate_prims(
        0.2,
        make_scene("bool physxScene:enableCCD = 1"),
        bullet,
        make_box_collider("Wall", (0.02, 2, 2), position=(4, 0, 0)),
    )
    assert simulation.pose("/B").position[0] < 4


@pytest.mark.parametrize("mode, acceleration", [("force", 1.5), ("acceleration", 6)])
@pytest.mark.parametrize("in_world, direction", [(True, (1, 0, 0)), (False, (0, 1, 0))])
def test_an_authored_force(mode, acceleration, in_world, direction):
    force = f'vector3f physxForce:force = (6, 0, 0)\nuniform token physxForce:mode = "{mode}"'
    frame = f"bool physxForce:worldFrameEnabled = {int(in_world)}"
    body = make_sphere_body(
        "B", ORIGIN, GRAVITY_DISABLED, force, frame, mass=4, apis=["PhysxForceAPI"], rotation=(0, 0, 90)
    )
    assert simulate_prims(1, body).velocity("/B").linear == approx(
        acceleration * np.array(direction), abs=1e-3
    )


def test_a_force_off_centre_turns_its_body():
    thruster = make_prim(
        "Xform",
        "Jet",
        "PhysxForceAPI",
        'vector3f physxForce:force = (0, 1, 0)\nuniform token physxForce:mode = "force"',
        position=(0.5, 0, 0),
    )
    angular_velocity = (
        simulate_prims(
            1, make_sphere_body("B", ORIGIN, GRAVITY_DISABLED, NO_ANGULAR_DAMPING, thruster, radius=1)
        )
        .velocity("/B")
        .angular
    )
    assert angular_velocity == approx((0, 0, 0.5 / 0.4), abs=1e-3)


@pytest.mark.parametrize("retained, steps", [(False, 1), (True, 30)])
def test_a_scripted_force_lasts_one_step_unless_it_is_retained(retained, steps):
    simulation = create_simulation(
        make_sphere_body(
            "B",
            ORIGIN,
            GRAVITY_DISABLED,
            f"bool physxRigidBody:retainAccelerations = {int(retained)}",
            mass=2,
        )
    )
    simulation.apply_force("/B", (120, 0, 0))
    simulation.run(0.5)
    assert simulation.velocity("/B").linear[0] == approx(steps, rel=1e-4)


def test_a_body_that_starts_asleep_wakes_on_contact():
    simulation = simulate_prims(
        0.3,
        make_sphere_body("Asleep", ORIGIN, "bool physics:startsAsleep = 1"),
        make_sphere_body("Falling", (0, 0, 1)),
    )
    assert simulation.pose("/Asleep").position[2] == 0
    simulation.run(0.5)
    assert simulation.pose("/Asleep").position[2] < -0.5


@pytest.mark.parametrize("sleeping", [True, False])
def test_an_authored_sleep_threshold_stops_a_slow_body(sleeping):
    body = make_sphere_body(
        "B",
        ORIGIN,
        GRAVITY_DISABLED,
        format_velocity((0.3, 0, 0)),
        "float physxRigidBody:sleepThreshold = 0.5",
    )
    simulation = simulate_prims(2, make_scene(f"bool physxScene:disableSleeping = {int(not sleeping)}"), body)
    assert simulation.velocity("/B").linear[0] == approx(0 if sleeping else 0.3)


def test_a_quasistatic_body_does_not_accumulate_velocity():
    members = "rel collection:quasistaticactors:includes = </B>"
    simulation = simulate_prims(
        1, make_scene(members, apis=["PhysxSceneQuasistaticAPI"]), make_sphere_body("B", ORIGIN)
    )
    assert simulation.pose("/B").position[2] == approx(-GRAVITY_METERS_PER_SECOND_SQUARED / 2 / 60, rel=0.15)


def test_nothing_moves_in_a_disabled_scene():
    simulation = simulate_prims(
        1, make_scene('uniform token physxScene:updateType = "Disabled"'), make_sphere_body("B", ORIGIN)
    )
    assert (simulation.time, simulation.pose("/B").position[2]) == (1, 0)


def test_a_kinematic_body_follows_its_time_samples_and_carries_its_load():
    tray = make_body(
        "Tray",
        KINEMATIC_ENABLED,
        format_translation_samples(48, (1, 0, 0)),
        make_box_collider("Shape", (2, 2, 0.1), position=(0, 0, -0.05)),
    )
    trajectory = record_trajectory(create_simulation(tray, make_box_body("Load", (0, 0, 0.1))), 3)
    assert trajectory.position["/Tray"][[60, 120, 180], 0] == approx([0.5, 1, 1], abs=1e-5)
    assert trajectory.velocity["/Load"][60] == approx((0.5, 0, 0), abs=1e-3)


def test_a_tall_stack_stands():
    simulation = simulate_prims(
        3, make_floor(), *(make_box_body(f"B{i:02}", (0, 0, 0.1 + 0.2 * i)) for i in range(15))
    )
    assert simulation.pose("/B14").position == approx((0, 0, 2.9), abs=0.01)


def test_slow_motion_survives_ten_kilometres_from_the_origin():
    offset = np.array([10_000.3, -10_000.7, 10_000.1])
    simulation = simulate_prims(
        3,
        make_belt("Belt", (0.01, 0, 0), position=offset),
        make_box_body("Parcel", np.add(offset, (0, 0, 0.1))),
    )
    assert simulation.pose("/Parcel").position - offset == approx((0.03, 0, 0.1), abs=2e-4)


def make_boxes_on_belt(unit=1.0, rotation=(0, 0, 0), names="ABC", instanced=False):
    """Three boxes that land on a belt, in a frame that is scaled to the stage's units and turned."""
    shape = make_box_collider("Shape", (0.3, 0.2, 0.1))
    shared = "prepend references = </Shared>\ninstanceable = true" if instanced else ""
    boxes = [
        make_body(
            name, "" if instanced else shape, position=(0, i, 0.3), rotation=(5, 3, 20 * i), metadata=shared
        )
        for i, name in enumerate(names)
    ]
    library = make_prim("Xform", "Shared", (), shape).replace("def", "class", 1)
    return library, make_prim(
        "Xform",
        "World",
        (),
        make_belt("Belt", (1, 0, 0), size=(9, 9, 0.1)),
        *boxes,
        scale=[1 / unit] * 3,
        rotation=rotation,
    )


@pytest.mark.parametrize(
    "options, header",
    [
        ({"unit": 0.001}, 'metersPerUnit = 0.001\nupAxis = "Z"'),
        ({"rotation": (-90, 0, 0)}, 'metersPerUnit = 1\nupAxis = "Y"'),
        ({"names": "ZYX"}, SI_HEADER),
        ({"instanced": True}, SI_HEADER),
    ],
)
def test_results_do_not_depend_on_units_up_axis_order_or_instancing(options, header):
    reference, variant = (
        simulate_prims(1.5, *make_boxes_on_belt()),
        simulate_prims(1.5, *make_boxes_on_belt(**options), header=header),
    )
    for first, second in zip("ABC", options.get("names", "ABC"), strict=True):
        x, y, z = variant.pose(f"/World/{second}").position
        assert ((x, -z, y) if "rotation" in options else (x, y, z)) == approx(
            reference.pose(f"/World/{first}").position, abs=0.003
        )


def test_the_same_input_gives_the_same_result_however_it_is_recorded():
    from simwright.simulation.simulate import simulate_asset

    rng = np.random.default_rng(0)
    asset = load_prims(
        make_belt("Belt", (1, 0, 0)),
        *(
            make_box_body(f"B{i}", (*rng.uniform(0, 0.3, 2), 0.3 * i + 0.3), rotation=rng.uniform(0, 90, 3))
            for i in range(20)
        ),
    )
    assert np.array_equal(
        simulate_asset(asset, 2).final.position, simulate_asset(asset, 2, fps=7).final.position
    )
