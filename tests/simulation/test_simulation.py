"""The scripting interface, recording, the added ground and failures."""

import pickle
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    create_simulation,
    format_velocity,
    make_belt,
    make_box_body,
    make_box_collider,
    make_fixed_base,
    make_floor,
    make_prismatic_joint,
    make_revolute_joint,
    make_sphere_body,
    record_trajectory,
)
from simwright.errors import InputError, LimitError, SimulationError
from simwright.simulation.summary import summarize_trajectory
from simwright.store.source import Source
from stage_helpers import list_noted_paths, load_prims


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda simulation: simulation.pose("/Parcle"), "did you mean /Parcel"),
        (lambda simulation: simulation.set_surface_velocity("/Belt", (1, 0)), "3 finite numbers"),
        (lambda simulation: simulation.set_surface_velocity("/Belt", speed=1), "follows no curve"),
        (lambda simulation: simulation.set_velocity("/Parcel", (np.nan, 0, 0)), "3 finite numbers"),
        (lambda simulation: simulation.move_kinematic("/Parcel", (0, 0, 0)), "needs a kinematic body"),
        (lambda simulation: simulation.apply_force("/Belt", (0, 0, 1)), "needs a dynamic body"),
        (lambda simulation: simulation.set_joint_target("/J", 1), "has no drive"),
        (lambda simulation: simulation.joint_state("/J", "rotY"), "rotX"),
        (lambda simulation: simulation.joint_state("/Root"), "no axis"),
        (lambda simulation: simulation.set_pose("/Arm", (0, 0, 0)), "set_joint_state"),
        (lambda simulation: simulation.remove("/Arm"), "articulation"),
        (lambda simulation: (simulation.remove("/Parcel"), simulation.pose("/Parcel")), "has been removed"),
        (lambda simulation: simulation.raycast((0, 0, 0), (0, 0, 0)), "must not be zero"),
        (lambda simulation: simulation.run(-1), "at least 0"),
        (lambda simulation: simulation.run(float("nan")), "finite"),
        (lambda simulation: simulation.trajectory(), "record"),
        (lambda simulation: simulation.pose(None), "must be text"),
        (lambda simulation: simulation.spawn(["/Parcel"]), "must be text"),
        (lambda simulation: simulation.joint_state(3), "must be text"),
        (lambda simulation: simulation.set_drive("/J", stiffness="stiff"), "a finite number"),
        (lambda simulation: simulation.raycast((0, 0, 0), (1, 0, 0), max_distance=None), "a finite number"),
        (lambda simulation: simulation.spawn("/Parcel", position=(1e20, 0, 0)), "3 finite numbers"),
        (lambda simulation: simulation.set_joint_target("/J"), "position or a velocity"),
    ],
)
def test_an_invalid_call_gets_a_clear_message(call, message):
    prims = (
        make_belt("Belt", (1, 0, 0)),
        make_box_body("Parcel", (0, 0, 0.1)),
        make_fixed_base(),
        make_box_body("Arm", (0, 0, 2)),
        make_revolute_joint("J", "Base", "Arm"),
    )
    with pytest.raises(InputError, match=message):
        call(create_simulation(*prims))


def test_a_script_can_give_a_joint_a_drive():
    simulation = create_simulation(
        make_box_body("B", (0, 0, 0), mass=2), make_prismatic_joint("J", None, "B")
    )
    simulation.set_drive("/J", stiffness=1000, damping=100)
    simulation.set_joint_target("/J", position=0.5)
    simulation.run(2)
    assert simulation.joint_state("/J").position == approx(
        0.5 - 2 * GRAVITY_METERS_PER_SECOND_SQUARED / 1000, abs=1e-4
    )
    simulation.remove("/B")
    assert simulation.run(0.1) == []


def test_a_scripted_run_records_lifetimes():
    simulation = create_simulation(
        make_sphere_body("B", (0, 0, 0)), make_sphere_body("B_1", (5, 0, 0), KINEMATIC_ENABLED)
    )
    simulation.record(fps=10)
    simulation.run(0.5)
    copy = simulation.spawn("/B", (1, 0, 0), velocity=(2, 0, 0))
    simulation.run(0.5)
    simulation.remove("/B")
    simulation.run(0.55)
    trajectory = simulation.trajectory()
    assert copy == "/B_2"
    assert trajectory.times == approx([*np.arange(16) / 10, 1.55])
    assert trajectory.alive.sum(axis=0).tolist() == [11, 17, 11]
    assert trajectory.position[copy][6:, 0] == approx(1 + 2 * (trajectory.times[6:] - 0.5), abs=1e-4)
    assert trajectory.position["/B"][10:, 2] == approx(-GRAVITY_METERS_PER_SECOND_SQUARED / 2, rel=0.003)
    assert trajectory.path[trajectory.moving].tolist() == ["/B", copy]
    assert np.array_equal(
        pickle.loads(pickle.dumps(replace(trajectory, source=Source()))).position[copy],
        trajectory.position[copy],
    )


def test_sleeping_bodies_take_no_memory():
    trajectory = record_trajectory(
        create_simulation(
            make_floor(),
            *(make_box_body(f"B{i}", (i, 0, 0.1)) for i in range(20)),
            make_sphere_body("Far", (0, 0, 5), GRAVITY_DISABLED, format_velocity((1, 0, 0))),
        ),
        20,
    )
    assert sum(block.states.shape[0] * block.states.shape[1] for block in trajectory.blocks) < 1201 + 20 * 60
    assert trajectory.position["/B7"][1:] == approx(np.tile((7, 0, 0.1), (1200, 1)), abs=1e-3)


def test_too_many_frames_are_refused_at_once():
    with pytest.raises(LimitError, match="recorded frames"):
        load_prims(make_sphere_body("B", (0, 0, 0))).simulate(1e5)


def test_a_body_that_diverges_is_named_with_its_cause():
    force = 'vector3f physxForce:force = (1e14, 0, 0)\nuniform token physxForce:mode = "force"'
    simulation = create_simulation(
        make_sphere_body("A", (5, 0, 0)),
        make_sphere_body("Rocket", (0, 0, 0), force, mass=1e-25, apis=["PhysxForceAPI"]),
    )
    message = r"/Rocket blew up at .* the force /Rocket is far too strong"
    with pytest.raises(SimulationError, match=message) as caught:
        simulation.run(1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.path == "/Rocket"
    assert str(error) == f"{simulation.source.name}: {error.reason}"


def test_is_asleep_ignores_kinematic_bodies_and_follows_waking():
    simulation = create_simulation(
        make_floor(), make_box_body("B", (0, 0, 0.1)), make_box_body("Mover", (5, 0, 1), KINEMATIC_ENABLED)
    )
    assert not simulation.is_asleep
    simulation.run(2)
    simulation.move_kinematic("/Mover", (6, 0, 1))
    simulation.step()
    assert simulation.is_asleep
    simulation.set_velocity("/B", (0, 0, 2))
    simulation.step()
    assert not simulation.is_asleep


@pytest.mark.parametrize("fps", [1, 7, 60])
def test_run_equals_single_steps(fps):
    results = []
    for is_batched in (False, True):
        simulation = create_simulation(
            make_floor(),
            make_box_body("Resting", (3, 0, 0.1)),
            make_box_body("B", (0, 0, 1), apis=["PhysxContactReportAPI"]),
            make_box_collider("Gate", (1, 1, 0.1), apis=["PhysxTriggerAPI"], position=(0, 0, 0.5)),
        )
        simulation.record(fps)
        simulation.apply_force("/B", (10, 0, 0))
        for seconds in [2] if is_batched else [simulation.dt] * 120:
            simulation.run(seconds)
        results.append(simulation.trajectory())
    expected, actual = results
    assert [event.kind for event in actual.events] == ["trigger_enter", "trigger_exit", "contact_begin"]
    assert actual.events == expected.events
    np.testing.assert_equal((actual.times, *actual.states()), (expected.times, *expected.states()))


@pytest.mark.parametrize(
    "prims, height",
    [
        ([make_box_body("B", (0, 0, 1))], 0),
        ([make_box_body("B", (0, 0, 0))], -0.1),
        ([make_box_body("B", (0, 0, 1)), make_box_collider("Lamp", (1, 1, 1), position=(0, 0, 5))], 0),
        ([make_box_body("B", (0, 0, 1)), make_box_collider("Aside", (1, 1, 1), position=(3, 0, 0.5))], 0),
        ([make_box_body("B", (0, 0, 1)), make_floor()], None),
        ([make_box_body("B", (0, 0, 1), GRAVITY_DISABLED)], None),
        ([make_box_body("B", (0, 0, 1)), make_revolute_joint("J", None, "B")], None),
        ([], None),
    ],
)
def test_a_ground_is_added_only_if_something_has_nothing_to_land_on(prims, height):
    trajectory = load_prims(*prims).simulate(1.5)
    assert trajectory.ground == approx(height)
    assert len(list_noted_paths(trajectory.notes, "ground-added")) == (height is not None)
    if height is not None:
        assert trajectory.position["/B"][-1, 2] == approx(height + 0.1, abs=1e-3)


def test_the_summary_classifies_each_outcome():
    prims = (
        make_box_body("Dropped", (0, 2, 1)),
        make_box_body("Resting", (0, 4, 0.1)),
        make_sphere_body("Rolling", (0, 6, 0.1), format_velocity((1, 0, 0))),
        make_box_body("Off", (60, 0, 0.1)),
    )
    simulation = create_simulation(make_floor(), make_sphere_body("Shot", (0, 8, 5)), *prims)
    simulation.record()
    simulation.apply_force("/Shot", (0, 0, 1e5))
    simulation.run(2)
    trajectory = simulation.trajectory()
    summary = summarize_trajectory(trajectory)
    assert dict(zip(trajectory.path, summary.outcome, strict=True)) == {
        "/Dropped": "came_to_rest",
        "/Off": "fell",
        "/Resting": "still",
        "/Rolling": "moving",
        "/Shot": "blew_up",
    }
    assert summary.outcome_time[0] == approx((2 * 0.9 / GRAVITY_METERS_PER_SECOND_SQUARED) ** 0.5, abs=0.15)


def test_a_link_that_its_joint_teleports_has_moved():
    trajectory = load_prims(
        make_fixed_base(),
        make_box_body("Arm", (0, 0, 0.4)),
        make_revolute_joint("J", "Base", "Arm", position0=(0, 0, 0.35)),
    ).simulate(0.5)
    assert summarize_trajectory(trajectory).displacement[trajectory.index["/Arm"]] == approx(0.05)


def test_a_trajectory_can_be_read_without_the_engine():
    script = "import sys, simwright.simulation.trajectory; sys.exit('rapier3d' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_sorting_line_sorts_every_parcel_at_the_rate_of_its_source(capsys, tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "sorting_line.py"))
    example["main"](45, tmp_path / "line.usdc")
    tall, flat, left, rate = capsys.readouterr().out.splitlines()
    assert tall.endswith(" 0 wrong") and flat.endswith(" 0 wrong")
    assert int(left.split()[-1]) <= 10.7 / 0.8 / 1.5 + 1
    assert float(rate.split()[0]) == approx(60 / 1.5, rel=0.06)
