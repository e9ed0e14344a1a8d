"""What `explain` says of a converted robot."""

import simwright
from converted_robots import make_arm, make_servo
from parser_prims import make_api, make_body, make_joint
from stage_helpers import load_prims


def test_each_authored_value_names_the_simulators_that_read_it():
    shoulder = (
        make_api("MjcJointAPI", stiffness=3),
        make_api("NewtonJointAPI", armature=0.1, limitStiffness=5),
        make_api("PhysxJointAxisAPI:angular", maxJointVelocity=90),
        make_api("PhysicsDriveAPI:angular", stiffness=1),
        "double[] mjc:solreflimit = [0.01, 1]",
    )
    readers = {
        fact.name: fact.read_by for fact in simwright.load(make_arm(shoulder=shoulder)).explain("/Hinge")
    }
    expected = {
        "mjc:stiffness": "MuJoCo, Newton",
        "mjc:solreflimit": "MuJoCo, Newton",
        "newton:armature": "PhysX, MuJoCo, Newton",
        "newton:limitStiffness": "Newton",
        "physxJointAxis:angular:maxJointVelocity": "PhysX",
        "drive:angular:physics:stiffness": "PhysX, Newton",
    }
    assert {name: readers[name] for name in expected} == expected


def test_an_actuator_and_its_joint_show_the_gains():
    asset = simwright.load(make_arm(make_servo("Servo", "/Hinge", 50, gear=[2])))
    for path in ("/Servo", "/Hinge"):
        assert {fact.name: fact.effective for fact in asset.explain(path)}["stiffness"] == "200 N m/rad"


def test_physx_numbers_joints_breadth_first_and_the_others_depth_first():
    asset = load_prims(
        make_body("Torso", make_api("PhysicsArticulationRootAPI")),
        *(make_body(name) for name in ("RightThigh", "RightShin", "LeftThigh", "LeftShin")),
        *(make_joint("Revolute", f"{side}Hip", "/Torso", f"/{side}Thigh") for side in ("Left", "Right")),
        *(
            make_joint("Revolute", f"{side}Knee", f"/{side}Thigh", f"/{side}Shin")
            for side in ("Left", "Right")
        ),
    )
    assert {
        fact.name: fact.effective for fact in asset.explain("/Torso") if fact.section == "Joint order"
    } == {
        "PhysX": "LeftHip, RightHip, LeftKnee, RightKnee",
        "MuJoCo": "RightHip, RightKnee, LeftHip, LeftKnee",
        "Newton": "LeftHip, LeftKnee, RightHip, RightKnee",
    }
