import numpy as np
import pytest

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    format_velocity,
    make_box_body,
    make_floor,
    make_revolute_joint,
    make_sphere_body,
)


def run_script(seed, snapshot_probability):
    """Return the final trajectory of a random script that calls `trajectory()` between its actions."""
    actions, snapshots = np.random.default_rng(seed), np.random.default_rng(seed + 1000)
    wheel = make_box_body(
        "Wheel", (0, 5, 2), format_velocity(angular_degrees=(0, 900, 0))
    ) + make_revolute_joint("Axle", None, "Wheel", position0=(0, 5, 2))
    simulation = create_simulation(
        make_floor(), make_box_body("Resting", (0, 0, 0.1)), make_sphere_body("Falling", (2, 0, 1)), wheel
    )
    simulation.record(actions.choice([1, 7, 10, 24, 60, 200]))
    copies = []
    for action in actions.choice(4, 200, p=[0.91, 0.04, 0.03, 0.02]):
        if action == 0:
            simulation.step()
        elif action == 1:
            copies.append(simulation.spawn("/Falling", (actions.uniform(5, 40), 0, 0.5)))
        elif action == 2 and copies:
            simulation.remove(copies.pop(0))
        elif action == 3:
            simulation.set_pose("/Resting", (0, actions.uniform(-9, 0), 0.1))
        while snapshots.random() < snapshot_probability:
            snapshot = simulation.trajectory()
            assert snapshot.times[-1] == simulation.time
            assert snapshot.position["/Falling"][-1] == pytest.approx(simulation.pose("/Falling").position)
    return simulation.trajectory()


@pytest.mark.parametrize("seed", range(12))
def test_taking_trajectories_does_not_change_the_recording(seed):
    expected, actual = run_script(seed, 0), run_script(seed, 0.6 if seed % 2 else 0.1)
    for name in ("times", "path", "born", "removed", "axis_position", "axis_velocity"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
    for actual_values, expected_values in zip(actual.states(), expected.states(), strict=True):
        np.testing.assert_array_equal(actual_values, expected_values)


def test_a_trajectory_at_every_step_keeps_the_frame_rate_and_earlier_trajectories():
    simulation = create_simulation(make_sphere_body("Ball", (0, 0, 10)))
    simulation.record(10)
    trajectories = []
    for _ in range(60):
        simulation.step()
        trajectories.append(simulation.trajectory())
    assert trajectories[-1].times == pytest.approx(np.arange(11) / 10)
    assert trajectories[7].times == pytest.approx([0, 0.1, 8 / 60])
    assert trajectories[7].velocity["/Ball"][:, 2] == pytest.approx(
        -GRAVITY_METERS_PER_SECOND_SQUARED * trajectories[7].times, rel=1e-3
    )
