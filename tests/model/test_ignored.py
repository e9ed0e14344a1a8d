from math import inf, pi

import numpy as np

from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    format_attributes,
    make_api,
    make_body,
    make_cube_collider,
    make_joint,
    make_kinematic_body,
    make_xform,
)
from simwright.model.surface_velocity_field import compute_ignored_belt_velocities
from stage_helpers import load_prims


def make_belt_api(**values):
    return make_api("PhysxSurfaceVelocityAPI", **values)


def test_belt_without_a_body_keeps_its_authored_velocity_field():
    api = make_belt_api(surfaceVelocity=(50, 0, 0), surfaceAngularVelocity=(0, 0, 180))
    belt = make_xform(
        "Belt", api, make_cube_collider(), position=(100, 0, 0), rotation=(0, 0, 90), scale=(4, 1, 1)
    )
    running_belt = make_kinematic_body("Running", api, make_cube_collider())
    model = load_prims(belt, running_belt, header=CENTIMETER_HEADER).model
    assert list(model.ignored_belts.path) == ["/Belt"]
    assert model.colliders.ignored_belt.tolist() == [0, -1]
    velocities = compute_ignored_belt_velocities(model, 0, np.array([[1.0, 0, 0], [1, 1, 0]]))
    assert_allclose(velocities, [(0, 0.5, 0), (-pi, 0.5, 0)])
    assert model.append_model(model).colliders.ignored_belt.tolist() == [0, -1, 1, -1]


def test_disabled_velocity_is_zero_and_spline_speed_is_unsigned():
    disabled = make_xform("A", make_belt_api(surfaceVelocity=(1, 0, 0), surfaceVelocityEnabled=False))
    spline = make_xform(
        "B", *format_attributes("PhysxSplinesSurfaceVelocityAPI", surfaceVelocityMagnitude=-2)
    )
    belts = load_prims(disabled, spline).model.ignored_belts
    assert not belts.linear.any()
    assert_allclose(belts.spline_speed, [0, 2])


def test_authored_max_velocity_is_kept_outside_an_articulation():
    limit = format_attributes("PhysxJointAPI", maxJointVelocity=180)
    joints = [make_joint(name, name, None, "/A", *limit) for name in ("Prismatic", "Revolute")]
    unlimited = make_joint("Revolute", "Unlimited", None, "/A")
    axes = load_prims(make_body("A"), *joints, unlimited, header=CENTIMETER_HEADER).model.axes
    assert_allclose(axes.authored_max_velocity, [1.8, pi, inf])
    assert np.isinf(axes.max_velocity).all()


def test_dropped_joints_are_the_enabled_movable_joints_and_mimics_that_are_not_simulated():
    dropped = load_prims(
        make_body("A"),
        make_joint("Revolute", "Disabled", "/A", "/A", jointEnabled=False),
        make_joint("Fixed", "Fixed", "/A", "/A"),
        make_joint("Revolute", "Follower", None, "/A", make_api("PhysxMimicJointAPI:rotX")),
        make_joint("Prismatic", "SameBody", "/A", "/A"),
        make_joint("Revolute", "Valid", None, "/A", make_api("NewtonMimicAPI", mimicEnabled=False)),
    ).model.dropped_joints
    assert dict(zip(dropped.path, dropped.type, strict=True)) == {
        "/Follower": "mimic",
        "/SameBody": "prismatic",
    }
