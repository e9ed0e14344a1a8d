import pytest

from simulation_prims import create_simulation, make_box_body, make_joint, make_revolute_joint
from simwright.engines.features import UnsupportedFeatureError


def test_a_gear_on_a_joint_that_closes_a_loop_is_refused():
    prims = (
        make_box_body("Wheel", (0, 0, 0)),
        make_revolute_joint("Front", None, "Wheel"),
        make_revolute_joint("Back", None, "Wheel"),
        make_joint(
            "PhysxPhysicsGearJoint",
            "Gear",
            None,
            "Wheel",
            "rel physics:hinge0 = </Front>",
            "rel physics:hinge1 = </Back>",
        ),
    )
    with pytest.raises(UnsupportedFeatureError, match=r"/Gear: the rapier engine .* closes a loop"):
        create_simulation(*prims, engine="rapier")
