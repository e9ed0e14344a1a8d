from math import inf, nan

import pytest

from parser_prims import (
    CENTIMETER_HEADER,
    SQRT_HALF,
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_body,
    make_cube_collider,
    make_joint,
    make_kinematic_body,
    make_mass_api,
    make_typed_prim,
    make_xform,
)
from simwright.geometry import rotate_vectors
from stage_helpers import load_prims, make_prim

A, B = make_body("A"), make_body("B")


def test_b118_joints_are_found_by_their_exact_type_and_can_be_disabled():
    joint_types = ["", "Distance", "Fixed", "Prismatic", "Revolute", "Spherical"]
    misspelt = make_prim("RevolutePhysicsJoint", "Typo", (), "rel physics:body0 = </A>")
    disabled = make_joint("Fixed", "Off", "/A", "/B", jointEnabled=False)
    model = load_prims(
        A,
        B,
        *(make_joint(joint_type, f"J{joint_type}", "/A", "/B") for joint_type in joint_types),
        misspelt,
        disabled,
    ).model
    assert " ".join(model.joints.type) == "d6 distance fixed prismatic revolute spherical"
    assert list_note_names(model.notes) == {"not-a-joint": ["/Typo"]}


def test_b119_the_first_target_resolves_to_the_nearest_body_even_a_disabled_one():
    outer = make_body(
        "C", make_body("Off", make_xform("Inner"), rigidBodyEnabled=False), make_cube_collider()
    )
    model = load_prims(
        A,
        B,
        outer,
        make_joint("Fixed", "J", ["/C/Shape", "/A"], "/B"),
        make_joint("Fixed", "K", "/C/Off/Inner", "/B"),
    ).model
    assert list(model.bodies.path[model.joints.body0]) == ["/C", "/C/Off"]


def test_b119_a_static_collider_is_the_world_at_its_own_pose():
    model = load_prims(
        B,
        make_cube_collider("Post", position=(1, 2, 3)),
        make_joint("Revolute", "J", "/Post", "/B", localPos0=(0, 0, 1)),
    ).model
    assert (model.joints.body0[0], list_note_names(model.notes)) == (-1, {})
    assert_allclose(model.joints.position0, [(1, 2, 4)])


def test_b120_a_mistyped_target_fixes_the_other_body_to_the_world():
    model = load_prims(B, make_joint("Fixed", "J", "/Typo", "/B")).model
    assert (model.joints.body0[0], model.joints.body1[0]) == (-1, 0)
    note = get_single_note(model.notes, "joint-target-missing")
    assert (note.attribute, note.authored, note.severity) == ("physics:body0", "/Typo", "error")


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("/Robot", "joint-target-is-no-body"),
        ("/Frame", "joint-target-is-no-body"),
        ("/Link", "joint-target-lacks-body"),
        ("/Heavy", "joint-target-lacks-body"),
    ],
)
def test_b120_a_target_in_no_body_is_harmless_only_if_the_world_was_likely_meant(target, name):
    prims = (
        make_xform("Robot", A),
        make_xform("Frame", make_cube_collider()),
        make_xform("Link"),
        make_xform("Heavy", make_mass_api(), make_cube_collider()),
    )
    assert list_note_names(load_prims(*prims, make_joint("Fixed", "J", target, "/Robot/A")).model.notes) == {
        name: ["/J"]
    }


@pytest.mark.parametrize(
    ("joint_type", "values", "gap"),
    [
        ("Revolute", {}, 5),
        ("Prismatic", {}, 4),
        ("Revolute", {"localPos0": (3, 0, 4)}, 0),
        ("Distance", {}, 0),
        ("", {}, 0),
    ],
)
def test_b121_an_unauthored_world_frame_drags_the_body_to_the_origin(joint_type, values, gap):
    notes = load_prims(
        make_body("A", position=(3, 0, 4)), make_joint(joint_type, "J", None, "/A", **values)
    ).model.notes
    assert list_note_names(notes) == ({"joint-pulls-to-origin": ["/J"]} if gap else {})
    assert all(f"/A is dragged {gap} m" in note.message for note in notes if note.path == "/J")


def test_b121_a_frame_is_transformed_through_a_target_that_is_no_body():
    anchor = make_xform("Anchor", position=(0, 0, 5), rotation=(0, 0, 90), scale=(2, 2, 2))
    joints = load_prims(
        B, anchor, make_joint("Fixed", "J", "/Anchor", "/B", localPos0=(1, 0, 0))
    ).model.joints
    assert_allclose(joints.position0, [(0, 2, 5)])
    assert_allclose(joints.orientation0, [(SQRT_HALF, 0, 0, SQRT_HALF)])


def test_b122_a_joint_needs_two_different_bodies_of_which_one_can_move():
    body_pairs = {
        "Nothing": (None, None),
        "Same": ("/A", "/A"),
        "Static": ("/Off", "/Wall"),
        "Made": ("/K", None),
    }
    prims = A, make_kinematic_body("K"), make_body("Off", rigidBodyEnabled=False), make_cube_collider("Wall")
    model = load_prims(*prims, *(make_joint("Fixed", name, *pair) for name, pair in body_pairs.items())).model
    assert list(model.joints.path) == ["/Made"]
    assert list_note_names(model.notes) == {"joint-not-made": ["/Nothing", "/Same", "/Static"]}


def test_b123_positions_are_scaled_and_rotations_normalised_but_limits_are_not():
    values = {"localPos0": (100, 100, 100), "localRot0": (2, 0, 0, 2), "lowerLimit": -50, "upperLimit": 50}
    model = load_prims(
        make_body("A", scale=(2, 3, 4)),
        B,
        make_joint("Prismatic", "J", "/A", "/B", **values),
        header=CENTIMETER_HEADER,
    ).model
    assert_allclose(model.joints.position0, [(2, 3, 4)])
    assert_allclose(model.joints.orientation0, [(SQRT_HALF, 0, 0, SQRT_HALF)])
    assert_allclose(model.axes.upper, [0.5])
    assert (list_note_names(model.notes), list_warning_names(model.notes)) == (
        {"joint-frame-scaled": ["/J"]},
        {},
    )


def test_b123_a_frame_below_the_body_is_expressed_in_the_body():
    parent_xform = make_body(
        "A",
        make_xform("Tip", position=(1, 0, 0), rotation=(0, 0, 90)),
        position=(9, 9, 9),
        rotation=(90, 0, 0),
        scale=(2, 2, 2),
    )
    joints = load_prims(
        parent_xform, B, make_joint("Fixed", "J", "/A/Tip", "/B", localPos0=(1, 0, 0))
    ).model.joints
    assert_allclose(joints.position0, [(2, 2, 0)])
    assert_allclose(joints.orientation0, [(SQRT_HALF, 0, 0, SQRT_HALF)])


def test_b123_an_anchor_on_a_mirrored_body_matches_the_rendered_geometry():
    model = load_prims(
        make_body("A", scale=(-2, 1, 1)), B, make_joint("Spherical", "J", "/A", "/B", localPos0=(1, 2, 3))
    ).model
    assert_allclose(model.compute_joint_frames()[0].position, [(-2, 2, 3)])


def test_rotation_of_zeros_is_the_identity_and_noted():
    model = load_prims(A, B, make_joint("Fixed", "J", "/A", "/B", localRot1=(0, 0, 0, 0))).model
    assert_allclose(model.joints.orientation1, [(1, 0, 0, 0)])
    assert get_single_note(model.notes, "value-out-of-range").attribute == "physics:localRot1"


@pytest.mark.parametrize("joint_type", ["Revolute", "Prismatic", "Spherical"])
@pytest.mark.parametrize(
    ("axis", "direction"), [("X", (1, 0, 0)), ("Y", (0, 1, 0)), ("Z", (0, 0, 1)), ("z", (1, 0, 0))]
)
def test_b11_both_frames_are_rotated_to_the_axis_and_an_unknown_one_is_x(joint_type, axis, direction):
    model = load_prims(A, B, make_joint(joint_type, "J", "/A", "/B", axis=axis)).model
    assert_allclose(
        rotate_vectors([model.joints.orientation0[0], model.joints.orientation1[0]], (1, 0, 0)),
        [direction] * 2,
    )
    assert list_note_names(model.notes) == ({"unknown-token": ["/J"]} if axis == "z" else {})


@pytest.mark.parametrize(
    ("authored", "force", "torque"), [(100, 1, 0.01), (inf, inf, inf), (3.4e38, inf, inf), (nan, inf, inf)]
)
def test_b124_breaking_and_collision(authored, force, torque):
    breakable = make_joint("Fixed", "J", "/A", "/B", breakForce=authored, breakTorque=authored)
    joints = load_prims(
        A, B, breakable, make_joint("Fixed", "K", "/A", "/B", collisionEnabled=True), header=CENTIMETER_HEADER
    ).model.joints
    assert_allclose([joints.break_force[0], joints.break_torque[0]], [force, torque])
    assert joints.collision.tolist() == [False, True]


def test_target_with_no_usable_transform_is_noted_on_the_joint():
    broken = make_typed_prim(
        "Xform",
        "Bad",
        "double3 xformOp:translate = (nan, 0, 0)",
        'token[] xformOpOrder = ["xformOp:translate"]',
    )
    assert list_note_names(load_prims(broken, B, make_joint("Fixed", "J", "/Bad", "/B")).model.notes) == {
        "joint-target-missing": ["/J"]
    }
