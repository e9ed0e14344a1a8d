"""A robot whose actuators PhysX does not read."""

from pathlib import Path

import simwright


def test_an_actuator_that_physx_does_not_read_is_the_cause():
    asset = simwright.load(Path(__file__).parents[2] / "examples" / "servo_arm.usda")
    disagreements = asset.compare_engines(["mujoco", "physx"], seconds=1).disagreements
    assert {item.finding and item.finding.code for item in disagreements} == {"SW520"}
