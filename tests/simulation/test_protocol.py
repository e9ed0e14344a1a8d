"""The guarantees of the `Engine` protocol that `Simulation` does not expose directly."""

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    make_box_body,
    make_fixed_base,
    make_floor,
    make_prismatic_joint,
    make_revolute_joint,
    make_sphere_body,
)
from simwright.engines.protocol import POSITION_SLICE, VELOCITY_SLICE, DivergenceError, DriveGains
from simwright.geometry import Pose


def create_engine(*prims):
    return create_simulation(*prims)._engine


def fail_on_collision_step(collision_step):
    pytest.fail(f"the listener was called with {collision_step}")


def create_two_link_arm():
    return create_engine(
        make_fixed_base(),
        make_box_body("Link1", (0.5, 0, 0)),
        make_box_body("Link2", (1, 0, 0)),
        make_revolute_joint("J1", "Base", "Link1", position1=(-0.5, 0, 0)),
        make_prismatic_joint("J2", "Link2", "Link1", position0=(-0.5, 0, 0), axis="X"),
    )


def test_reset_undoes_steps_setters_and_additions():
    engine = create_two_link_arm()
    engine.step(20, fail_on_collision_step)
    expected_states = engine.get_body_states(range(3))
    engine.set_drive_gains(0, DriveGains(100.0, 10.0, None, None))
    engine.set_external_wrenches([2], np.ones((1, 6)))
    copy = engine.add_body(1, Pose(np.array([0, 5.0, 0]), np.array([1.0, 0, 0, 0])))
    engine.step(5, fail_on_collision_step)
    engine.reset()
    for _ in range(20):
        engine.step(1, fail_on_collision_step)
    np.testing.assert_array_equal(engine.get_body_states(range(3)), expected_states)
    assert engine.add_body(1, Pose(np.zeros(3), np.array([1.0, 0, 0, 0]))) == copy == 3
    engine.close()


def test_get_joint_state_equals_a_row_of_get_joint_states():
    engine = create_two_link_arm()
    engine.step(10, fail_on_collision_step)
    single_states = [engine.get_joint_state(axis) for axis in range(2)]
    assert np.all(single_states)
    np.testing.assert_array_equal(single_states, np.transpose(engine.get_joint_states()))


def test_states_are_relative_to_the_origin():
    engine = create_engine(make_sphere_body("B", (5000, 0, 0)))
    result = engine.step(60, fail_on_collision_step)
    state = engine.get_body_states(result.awake_bodies)[0]
    expected_position = (5000, 0, -GRAVITY_METERS_PER_SECOND_SQUARED / 2)
    assert state[POSITION_SLICE] + engine.origin == approx(expected_position, abs=0.1)
    assert state[VELOCITY_SLICE] == approx((0, 0, -GRAVITY_METERS_PER_SECOND_SQUARED), abs=1e-3)


def test_a_ray_from_inside_a_collider_hits_at_distance_zero():
    hit = create_engine(make_box_body("B", (0, 0, 0))).cast_ray(np.zeros(3), np.array([1.0, 0, 0]), 10.0)
    assert (hit.body, hit.collider, hit.distance) == (0, 0, 0)


def test_contacts_before_the_first_step_have_a_depth_and_no_force():
    contacts = create_engine(make_floor(), make_sphere_body("B", (0, 0, 0.09))).get_contacts(0)
    assert (contacts.bodies.tolist(), contacts.force.tolist()) == ([[0, -1]], [0])
    assert (*contacts.depth, *contacts.normal[0]) == approx((0.01, 0, 0, -1), abs=1e-4)


def test_divergence_reports_the_body_and_the_completed_steps():
    engine = create_engine(make_sphere_body("A", (5, 0, 0)), make_sphere_body("B", (0, 0, 0), mass=1e-25))
    engine.step(3, fail_on_collision_step)
    engine.set_external_wrenches([1], np.array([[1e14, 0, 0, 0, 0, 0]]))
    with pytest.raises(DivergenceError) as caught:
        engine.step(10, fail_on_collision_step)
    assert (caught.value.body, caught.value.completed_step_count) == (1, 0)
    assert 3 / 60 < caught.value.time <= 4 / 60 + 1e-9
