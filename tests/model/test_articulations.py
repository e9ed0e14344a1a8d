from math import inf

import pytest

from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    list_note_names,
    list_warning_names,
    make_api,
    make_articulation_root,
    make_body,
    make_joint,
    make_kinematic_body,
    make_xform,
)
from stage_helpers import list_noted_paths, load_prims

PHYSX = "PhysxArticulationAPI"
A, B, C = (make_body(name) for name in "ABC")


def make_revolute_joint(name, body0, body1, *parts, **values):
    return make_joint("Revolute", name, body0, body1, *parts, **values)


def list_articulations(model):
    """Return each articulation's prim, root link, base joint and links."""
    table, bodies = model.articulations, model.bodies
    bases = [model.joints.path[i] if i >= 0 else None for i in table.base_joint]
    links = [" ".join(bodies.path[bodies.articulation == i]) for i in range(len(table))]
    return list(zip(table.path, bodies.path[table.root], bases, links, strict=True))


def test_b140_links_are_the_bodies_reachable_through_joints():
    joints = (
        make_revolute_joint("J", "/R/A", "/B"),
        make_revolute_joint("Off", "/B", "/C", jointEnabled=False),
        make_revolute_joint("Out", "/B", "/D", excludeFromArticulation=True),
    )
    model = load_prims(
        make_xform("R", make_body("A", *make_articulation_root())), B, C, make_body("D"), *joints
    ).model
    assert list_articulations(model) == [("/R/A", "/R/A", None, "/B /R/A")]
    assert (model.joints.articulation.tolist(), list_note_names(model.notes)) == ([0, -1], {})


def test_b140_a_root_on_another_prim_gives_one_articulation_for_each_connected_set():
    joints = make_revolute_joint("J", "/R/A", "/R/B"), make_joint("Fixed", "K", None, "/R/C")
    model = load_prims(make_xform("R", *make_articulation_root(), A, B, C, make_body("Loose"), *joints)).model
    assert list_articulations(model) == [("/R", "/R/A", None, "/R/A /R/B"), ("/R", "/R/C", "/R/K", "/R/C")]


def test_b141_roots_that_are_ignored():
    nested = make_xform(
        "R",
        *make_articulation_root(),
        A,
        make_body("B", *make_articulation_root()),
        make_revolute_joint("J", "/R/A", "/R/B"),
    )
    model = load_prims(
        make_kinematic_body("K", *make_articulation_root()),
        make_body("S", *make_articulation_root(), rigidBodyEnabled=False),
        nested,
        make_xform("Empty", *make_articulation_root()),
    ).model
    assert list(model.articulations.path) == ["/R"]
    assert list_note_names(model.notes) == {"articulation-root-ignored": ["/Empty", "/K", "/R/B", "/S"]}


def test_b141_a_disabled_articulation_leaves_standalone_joints():
    model = load_prims(
        make_body("A", *make_articulation_root(make_api(PHYSX, articulationEnabled=False))),
        B,
        make_revolute_joint("J", "/A", "/B"),
    ).model
    assert (list_articulations(model), model.joints.articulation.tolist(), list_note_names(model.notes)) == (
        [],
        [-1],
        {},
    )


def test_two_roots_on_one_tree_make_one_articulation():
    model = load_prims(
        make_body("A", *make_articulation_root()),
        make_body("B", *make_articulation_root()),
        make_revolute_joint("J", "/A", "/B"),
    ).model
    assert (list_articulations(model), list_note_names(model.notes)) == (
        [("/A", "/A", None, "/A /B")],
        {"articulation-root-ignored": ["/B"]},
    )


def test_b142_the_api_on_a_world_joint_fixes_the_base():
    model = load_prims(
        A,
        B,
        make_revolute_joint("J", "/B", "/A"),
        make_joint("Fixed", "Base", None, "/B", *make_articulation_root()),
    ).model
    assert (list_articulations(model), list_note_names(model.notes)) == (
        [("/Base", "/B", "/Base", "/A /B")],
        {},
    )


def test_b142_the_api_on_a_body_floats_even_if_a_joint_anchors_it():
    model = load_prims(
        make_body("A", *make_articulation_root()),
        B,
        make_revolute_joint("J", "/A", "/B"),
        make_joint("Fixed", "Tie", None, "/A"),
    ).model
    assert list_articulations(model) == [("/A", "/A", None, "/A /B")]
    assert (model.joints.articulation.tolist(), list_note_names(model.notes)) == (
        [0, -1],
        {"floating-base-tied-to-world": ["/A"]},
    )


def test_b42_only_the_root_of_a_floating_base_takes_an_initial_velocity():
    movable = {"velocity": (1, 0, 0)}
    prims = (
        make_body("A", *make_articulation_root(), **movable),
        make_body("B", **movable),
        make_body("C", **movable),
        make_body("D", **movable),
    )
    model = load_prims(
        *prims,
        make_revolute_joint("J", "/A", "/B"),
        make_joint("Fixed", "K", None, "/C", *make_articulation_root()),
    ).model
    assert model.bodies.velocity[:, 0].tolist() == [1, 0, 0, 1]


def test_b144_a_revolute_base_joint_stays_movable_and_is_noted():
    model = load_prims(
        make_xform("R", *make_articulation_root(), A, make_revolute_joint("J", None, "/R/A"))
    ).model
    assert (list_articulations(model), len(model.axes)) == ([("/R", "/R/A", "/R/J", "/R/A")], 1)
    assert list_note_names(model.notes) == {"root-joint-welded-by-physx": ["/R/J"]}


@pytest.mark.parametrize("body_pairs", [("/R/K", "/R/A"), ("/R/A", "/R/K"), (None, "/R/A")])
def test_b144_a_fixed_base_stays_where_it_is_authored(body_pairs):
    prims = (
        make_kinematic_body("K", position=(0, 1, 0)),
        make_body("A", position=(1, 2, 3), rotation=(0, 0, 40)),
    )
    model = load_prims(
        make_xform("R", *make_articulation_root(), *prims, make_joint("Fixed", "J", *body_pairs))
    ).model
    assert list_articulations(model) == [("/R", "/R/A", "/R/J", "/R/A")]
    body0, body1 = model.compute_joint_frames()
    assert_allclose(body0.position, body1.position)
    assert_allclose(body0.orientation, body1.orientation)
    assert list_note_names(model.notes) == {"base-joint-frames-ignored": ["/R/J"]}


def test_b145_an_articulation_joint_cannot_break_collide_or_be_a_distance_joint():
    values = {"breakForce": 5, "breakTorque": 5, "collisionEnabled": True}
    model = load_prims(
        make_body("A", *make_articulation_root()),
        B,
        make_revolute_joint("J", "/A", "/B", **values),
        make_joint("Distance", "Rope", "/A", "/B", **values),
    ).model
    joints = model.joints
    assert (joints.break_force.tolist(), joints.collision.tolist(), joints.articulation.tolist()) == (
        [inf, 5],
        [False, True],
        [0, -1],
    )
    assert list_note_names(model.notes) == {"ignored-in-articulation": ["/J", "/J", "/J", "/Rope"]}


@pytest.mark.parametrize("excluded", [True, False])
def test_b146_a_loop_needs_one_excluded_joint(excluded):
    loop = (
        make_revolute_joint("J1", "/A", "/B"),
        make_revolute_joint("J2", "/A", "/C"),
        make_revolute_joint("J3", "/B", "/C", excludeFromArticulation=excluded),
    )
    model = load_prims(make_body("A", *make_articulation_root()), B, C, *loop).model
    assert model.joints.articulation.tolist() == [0, 0, -1]
    assert list_note_names(model.notes) == ({} if excluded else {"loop-in-articulation": ["/J3"]})


def test_b146_a_joint_whose_body0_is_the_child_keeps_its_own_coordinate():
    model = load_prims(
        make_body("A", *make_articulation_root()),
        B,
        make_joint("Prismatic", "J", "/B", "/A", lowerLimit=1, upperLimit=2),
    ).model
    assert (model.joints.reversed[0], model.axes.lower[0], model.axes.upper[0]) == (True, 1, 2)
    assert (list_note_names(model.notes), list_warning_names(model.notes)) == (
        {"joint-child-first": ["/J"]},
        {},
    )


@pytest.mark.parametrize(
    ("names", "has_note"), [(("joint2", "joint10"), True), (("joint02", "joint10"), False)]
)
def test_b10_joints_are_numbered_by_path(names, has_note):
    model = load_prims(
        make_body("A", *make_articulation_root()),
        B,
        C,
        make_revolute_joint(names[0], "/A", "/B"),
        make_revolute_joint(names[1], "/B", "/C"),
    ).model
    assert list(model.axes.path) == sorted(f"/{name}" for name in names)
    assert list(list_note_names(model.notes)) == ["joint-order-differs"] * has_note


@pytest.mark.parametrize("swapped", [True, False])
def test_b10_authoring_order_is_that_of_a_traversal(swapped):
    joints = [
        make_xform("G", make_xform("H", make_revolute_joint("J", "/A", "/B"))),
        make_revolute_joint("K", "/B", "/C"),
    ]
    model = load_prims(
        make_body("A", *make_articulation_root()), B, C, *joints[:: -1 if swapped else 1]
    ).model
    assert list(list_note_names(model.notes)) == ["joint-order-differs"] * swapped


NO_SELF_COLLISION = make_api("NewtonArticulationRootAPI", selfCollisionEnabled=False)


@pytest.mark.parametrize(
    ("parts", "expected_self_collision", "has_note"),
    [
        ((), True, False),
        ((NO_SELF_COLLISION,), False, False),
        ((NO_SELF_COLLISION, make_api(PHYSX)), True, True),
        ((make_api(PHYSX, enabledSelfCollisions=False),), False, False),
    ],
)
def test_b147_self_collision(parts, expected_self_collision, has_note):
    model = load_prims(make_body("A", *make_articulation_root(*parts))).model
    assert (model.articulations.self_collision[0], list(list_note_names(model.notes))) == (
        expected_self_collision,
        ["newton-value-overridden"] * has_note,
    )


@pytest.mark.parametrize("parts", [(), (make_api(PHYSX),)])
def test_b148_b149_unauthored_thresholds_are_those_of_bodies(parts):
    model = load_prims(make_body("A", *make_articulation_root(*parts)), header=CENTIMETER_HEADER).model
    assert_allclose(model.articulations.sleep_threshold, [5e-5 * 10**2])
    assert list_noted_paths(model.notes, "articulation-thresholds-differ") == ["/A"]


def test_b148_b149_authored_thresholds_are_not_noted():
    model = load_prims(
        make_body(
            "A", *make_articulation_root(make_api(PHYSX, sleepThreshold=100, stabilizationThreshold=1))
        ),
        header=CENTIMETER_HEADER,
    ).model
    assert_allclose(model.articulations.sleep_threshold, [0.01])
    assert list_noted_paths(model.notes, "articulation-thresholds-differ") == []
