from math import nan

import numpy as np
import pytest
from pxr import Usd, UsdGeom

import simwright
from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    get_single_note,
    list_note_names,
    make_api,
    make_articulation_root,
    make_body,
    make_cube_collider,
    make_joint,
    make_material,
    make_material_binding,
    make_mesh_collider,
    make_typed_prim,
    make_xform,
)
from simwright.geometry import compose_transforms
from stage_helpers import load_prims, make_stage

INSTANCE_ARRAYS = {"protoIndices": [0, 0, 0], "positions": [(0, 0, 0), (1, 0, 0), (2, 0, 0)]}
BOX = make_body("Box", make_cube_collider())


def make_point_instancer(*prototypes, names=("Box",), **values):
    arrays = {key: value for key, value in (INSTANCE_ARRAYS | values).items() if value is not None}
    return make_typed_prim(
        "PointInstancer", "I", *prototypes or (BOX,), prototypes=[f"/I/{name}" for name in names], **arrays
    )


def test_b153_each_entry_is_a_body_and_the_prototype_is_none():
    speeds = {"velocities": [(100, 0, 0)] * 3, "angularVelocities": [(0, 0, 180)] * 3}
    ball = make_body("Ball", make_mesh_collider("Shape", approximation="convexHull"))
    model = load_prims(
        make_point_instancer(BOX, ball, names=("Box", "Ball"), protoIndices=[1, 0, 1], **speeds),
        header=CENTIMETER_HEADER,
    ).model
    assert list(model.bodies.path) == ["/I[0]", "/I[1]", "/I[2]"]
    assert (list(model.colliders.shape), len(model.recipes)) == (["convex_hull", "box", "convex_hull"], 1)
    assert_allclose(model.bodies.position[:, 0], [0, 0.01, 0.02])
    assert_allclose([model.bodies.velocity[2], model.bodies.angular_velocity[2]], [(1, 0, 0), (0, 0, np.pi)])
    assert list_note_names(model.notes) == {}


def test_b153_instance_transforms_match_openusd():
    arrays = {
        "orientations": [(0.5, 0.5, 0.5, 0.5), (1, 0, 0, 0), (0, 0, 1, 0)],
        "scales": [(1, 1, 1), (2, 2, 2), (3, 3, 3)],
    }
    stage = make_stage(
        make_point_instancer(
            make_body("Box", make_cube_collider(), position=(0, 0, 1), rotation=(0, 0, 30)),
            position=(5, 6, 7),
            rotation=(10, 20, 30),
            **arrays,
        )
    )
    usd, time_code = UsdGeom.PointInstancer.Get(stage, "/I"), Usd.TimeCode.Default()
    usd_matrices = np.array(
        usd.ComputeInstanceTransformsAtTime(time_code, time_code)
    ) @ usd.ComputeLocalToWorldTransform(time_code)
    bodies = simwright.load(stage).model.bodies
    assert_allclose(compose_transforms(bodies.position, bodies.orientation, bodies.scale), usd_matrices, 1e-5)


@pytest.mark.parametrize(("ids", "remaining"), [(None, ["/I[0]", "/I[2]"]), ([1, 7, 8], ["/I[1]", "/I[2]"])])
def test_b153_inactive_instances_are_matched_by_id_or_else_by_position(ids, remaining):
    assert (
        list(load_prims(make_point_instancer(ids=ids, metadata="inactiveIds = [1]")).model.bodies.path)
        == remaining
    )


def test_instances_share_materials_and_keep_relationships_inside_themselves():
    box = make_body(
        "Box",
        make_material("M"),
        make_cube_collider(
            "A",
            make_material_binding("/I/Box/M"),
            make_api("PhysicsFilteredPairsAPI", filteredPairs="/I/Box"),
        ),
    )
    model = load_prims(make_point_instancer(box)).model
    assert list(model.materials.path[model.colliders.material]) == ["/I/Box/M"] * 3
    assert [item.tolist() for item in model.filtered_pairs.others] == [[0], [1], [2]]


def test_b154_a_prototype_that_is_no_body_makes_nothing():
    model = load_prims(
        make_point_instancer(
            make_cube_collider("Rock"), make_typed_prim("Cube", "Visual"), names=("Rock", "Visual")
        )
    ).model
    assert (len(model.bodies), len(model.colliders), list_note_names(model.notes)) == (
        0,
        0,
        {"prototype-is-no-body": ["/I/Rock"]},
    )


@pytest.mark.parametrize(
    ("name", "value", "expected_instances"),
    [
        ("protoIndices", None, 0),
        ("protoIndices", [0, 5, -1], 1),
        ("positions", None, 3),
        ("positions", [(0, 0, 0)], 3),
        ("positions", [(0, 0, 0), (nan, 0, 0), (2, 0, 0)], 2),
        ("orientations", [(1, 0, 0, 0)] * 2, 3),
        ("scales", [(1, 1, 1), (1, 1, 1), (1e30, 1, 1)], 2),
        ("velocities", [(0, 0, 0)] * 4, 3),
        ("ids", [1], 3),
    ],
)
def test_inconsistent_array_is_named_and_the_rest_loads(name, value, expected_instances):
    model = load_prims(make_point_instancer(**{name: value}), make_body("Other")).model
    assert (len(model.bodies), list_note_names(model.notes)) == (
        expected_instances + 1,
        {"inconsistent-instancer": ["/I"]},
    )
    assert get_single_note(model.notes, "inconsistent-instancer").attribute == name


def test_missing_prototype_or_a_nested_instancer_is_noted():
    assert list_note_names(load_prims(make_point_instancer(names=("Typo",))).model.notes) == {
        "missing-target": ["/I"]
    }
    inner = make_typed_prim("PointInstancer", "Inner", BOX, prototypes="/I/Inner/Box", **INSTANCE_ARRAYS)
    model = load_prims(make_point_instancer(inner, names=("Inner",))).model
    assert (len(model.bodies), list_note_names(model.notes)) == (0, {"prototype-is-no-body": ["/I/Inner"]})


def test_b155_an_instance_is_no_link_and_its_prototypes_joints_are_not_made():
    box = make_body(
        "Box",
        *make_articulation_root(),
        make_body("Lid"),
        make_joint("Revolute", "J", "/I/Box", "/I/Box/Lid"),
    )
    model = load_prims(make_point_instancer(box, protoIndices=[0], positions=[(0, 0, 0)])).model
    assert (len(model.joints), len(model.articulations)) == (0, 0)
    assert list_note_names(model.notes) == {
        "joint-inside-prototype": ["/I/Box/J"],
        "articulation-root-ignored": ["/I[0]"],
    }


def make_joint_instancer(**values):
    hinge = make_joint("Revolute", "Hinge", None, None, localPos0=(1, 0, 0), lowerLimit=-90, upperLimit=90)
    return make_typed_prim(
        "PhysxPhysicsJointInstancer", "Js", hinge, prototypes="/Js/Hinge", protoIndices=[0, 0], **values
    )


def test_b155_a_joint_instancer_composes_frames_and_indexes_point_instances():
    frames = {"localPos0s": [(0, 0, 1), (0, 0, 2)], "localRot0s": [(1, 0, 0, 0), (0, 0, 0, 1)]}
    body_pairs = {"body0s": "/I", "body0Indices": [0, 1], "body1s": "/I", "body1Indices": [1, 2]}
    model = load_prims(make_point_instancer(), make_joint_instancer(**frames, **body_pairs)).model
    joints = model.joints
    assert (list(joints.path), list(joints.body0), list(joints.body1)) == (
        ["/Js[0]", "/Js[1]"],
        [0, 1],
        [1, 2],
    )
    assert_allclose(joints.position0, [(1, 0, 1), (-1, 0, 2)])
    assert_allclose(model.axes.upper, [np.pi / 2] * 2)
    assert list_note_names(model.notes) == {}


def test_b155_an_absent_body_list_is_the_world_and_a_plain_target_needs_no_index():
    joints = load_prims(make_xform("G", make_body("A")), make_joint_instancer(body1s="/G/A")).model.joints
    assert (list(joints.body0), list(joints.body1)) == ([-1, -1], [0, 0])


def test_b155_an_index_past_the_instances_is_noted():
    model = load_prims(make_point_instancer(), make_joint_instancer(body1s="/I", body1Indices=[0, 9])).model
    assert list(model.joints.path) == ["/Js[0]"]
    assert get_single_note(model.notes, "joint-target-missing").authored == "/I[9]"


def test_past_the_limit_instances_are_refused_before_they_are_made(monkeypatch):
    monkeypatch.setattr(
        simwright.limits, "MAX_POINT_INSTANCES", simwright.limits.InputLimit("point instances", 2)
    )
    with pytest.raises(simwright.InputError, match="/I: 3 point instances"):
        _ = load_prims(make_point_instancer()).model
