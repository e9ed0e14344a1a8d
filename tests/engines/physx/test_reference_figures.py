"""The figures in the headers of tests/data/physx, which were measured on PhysX 5.3.1 without this adapter."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import simwright
from simwright.engines.features import UnsupportedFeatureError

pytest.importorskip("simwright.engines.physx.engine")
CASE_DIRECTORY = Path(__file__).parents[2] / "data" / "physx"


def simulate_case(name, seconds, **options):
    simulation = simwright.load(CASE_DIRECTORY / f"{name}.usda").simulation(engine="physx", **options)
    simulation.record()
    simulation.run(seconds)
    return simulation.trajectory()


def test_a_stiff_arm_sags():
    heights = simulate_case("stiff_arm_sags", 2).position["/World/L5"][:, 2]
    assert heights[0] - heights[-1] == approx(0.03734, abs=1e-4)


@pytest.mark.parametrize("step_rate, expected_count", [(60, 4), (240, 0)])
def test_small_parts_tunnel_through_a_table(step_rate, expected_count):
    trajectory = simulate_case("small_parts_tunnel_through_table", 1.5, step_rate=step_rate)
    assert (trajectory.final.position[:, 2] < -1).sum() == expected_count


def test_static_friction_near_its_limit_is_lost():
    positions = simulate_case("static_friction_near_its_limit", 1).position["/World/B"]
    assert np.linalg.norm(positions[-1] - positions[0]) == approx(1.63, abs=0.01)


def test_a_tall_stack_falls():
    assert simulate_case("tall_stack_falls", 3).position["/World/B19"][-1, 2] == approx(0.05, abs=1e-3)


@pytest.mark.parametrize("step_rate, overshoot_degrees", [(60, 0), (960, 12.2)])
def test_a_saturated_drive_overshoots_only_at_a_high_step_rate(step_rate, overshoot_degrees):
    trajectory = simulate_case("saturated_drive_overshoots", 1, step_rate=step_rate)
    assert -np.degrees(trajectory.axis_position.min()) - 45 == approx(overshoot_degrees, abs=0.5)


@pytest.mark.parametrize(
    "name, seconds, angle_degrees, tolerance_degrees",
    [("loose_acceleration_drive", 2, -34.7, 0.05), ("loose_hinge_takes_short_way", 0.1, -50, 0.5)],
)
def test_a_standalone_drive(name, seconds, angle_degrees, tolerance_degrees):
    angle = simulate_case(name, seconds).joint_position["/World/J"][-1]
    assert np.degrees(angle) == approx(angle_degrees, abs=tolerance_degrees)


@pytest.mark.parametrize("name", ["arm_without_articulation_droops", "heavy_chain_stretches"])
def test_a_chain_outside_an_articulation_is_refused(name):
    with pytest.raises(UnsupportedFeatureError, match=r"/World/J1: .* outside an articulation"):
        simulate_case(name, 1)
