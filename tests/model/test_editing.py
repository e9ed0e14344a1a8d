import numpy as np

import simwright
from simwright.model.editing import fix_base, replace_columns, select_bodies
from simwright.model.joint_graph import JointGraph
from stage_helpers import make_stage
from trial_assets import make_arm_link, make_box_body, make_cube_collider, make_joint, make_robot


def load_model():
    """Return a floating three-link robot, a box and a static floor."""
    joints = make_joint("Shoulder", "Arm"), make_joint("Wrist", "Hand", parent="Arm")
    robot = make_robot(make_arm_link("Hand"), *joints, fixed=False)
    return simwright.load(
        make_stage(robot, make_box_body("Box"), make_cube_collider("Floor", (1, 1, 1)))
    ).model


def test_replace_columns_leaves_input_unchanged():
    model = load_model()
    edited = replace_columns(model, "bodies", [1, 3], gravity=False)
    assert edited.bodies.gravity.tolist() == [True, False, True, False]
    assert model.bodies.gravity.all()


def test_select_bodies_removes_dependent_rows_and_remaps_references():
    model = load_model()
    bodies = np.array([model.bodies.index[path] for path in ("/Robot/Arm", "/Robot/Base")])
    edited = select_bodies(model, bodies, [model.colliders.index["/Floor"]])
    assert edited.colliders.path.tolist() == ["/Floor", "/Robot/Arm/Bar", "/Robot/Base/Box"]
    assert edited.colliders.body.tolist() == [-1, 0, 1]
    assert edited.joints.path.tolist() == edited.axes.path.tolist() == ["/Robot/Shoulder"]
    assert (edited.joints.body0.tolist(), edited.joints.body1.tolist()) == ([1], [0])


def test_fix_base_makes_single_body_kinematic():
    model = load_model()
    box = model.bodies.index["/Box"]
    assert fix_base(model, box, "/Pin").bodies.motion[box] == "kinematic"


def test_fix_base_reroots_articulation():
    model = load_model()
    hand = model.bodies.index["/Robot/Hand"]
    edited = fix_base(model, hand, "/Pin")
    joints = edited.joints
    assert edited.articulations.root.tolist() == [hand]
    assert joints.path[edited.articulations.base_joint].tolist() == ["/Pin"]
    assert joints.path[joints.reversed].tolist() == ["/Robot/Shoulder", "/Robot/Wrist"]
    assert edited.bodies.path[JointGraph(edited).unanchored_mask].tolist() == ["/Box"]
