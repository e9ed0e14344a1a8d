from math import inf

import pytest

from parser_prims import (
    CENTIMETER_HEADER,
    RADIANS_PER_DEGREE,
    SQRT_HALF,
    assert_allclose,
    get_single_note,
    list_note_names,
    make_api,
    make_body,
    make_cube_collider,
    make_kinematic_body,
    make_scene,
    make_xform,
)
from stage_helpers import RIGID_BODY_API, load_prims, make_prim

PHYSX = "PhysxRigidBodyAPI"
LOCAL = "customData = { dictionary physics = { bool localSpaceVelocities = true } }"


def format_instance_metadata(path):
    return f"instanceable = true\nprepend references = <{path}>"


def test_b1_b2_b34_a_body_is_transformed_by_all_its_ancestors_whatever_their_type():
    inner = make_prim("Scope", "Scope", (), make_prim("", "Untyped", (), make_body("A", position=(1, 0, 0))))
    bodies = load_prims(
        make_xform("World", inner, position=(0, 0, 5), rotation=(0, 0, 90), scale=(2, 2, 2))
    ).model.bodies
    assert_allclose(bodies.position, [(0, 2, 5)])
    assert_allclose(bodies.orientation, [(SQRT_HALF, 0, 0, SQRT_HALF)])
    assert_allclose(bodies.scale, [(2, 2, 2)])


def test_b34_reset_xform_stack_ignores_ancestors():
    ops = (
        "double3 xformOp:translate = (1, 0, 0)",
        'token[] xformOpOrder = ["!resetXformStack!", "xformOp:translate"]',
    )
    assert_allclose(
        load_prims(make_xform("World", make_body("A", *ops), position=(0, 0, 5))).model.bodies.position,
        [(1, 0, 0)],
    )


def test_b10_rows_are_in_the_order_of_their_paths():
    model = load_prims(
        make_body("b2", make_cube_collider()),
        make_body("b10", make_cube_collider()),
        make_body("B3", make_cube_collider()),
    ).model
    assert list(model.bodies.path) == ["/B3", "/b10", "/b2"]
    assert list(model.colliders.body) == [0, 1, 2]


def test_b39_motion_type_follows_the_enabled_and_kinematic_flags():
    disabled = make_body("C", rigidBodyEnabled=False, kinematicEnabled=True)
    model = load_prims(make_body("A"), make_kinematic_body("B"), disabled, make_cube_collider("Wall")).model
    assert list(model.bodies.motion) == ["dynamic", "kinematic", "static"]
    assert list(model.colliders.body) == [-1]
    assert list_note_names(model.notes) == {}


def test_b39_a_static_body_ignores_physx_columns():
    physx = make_api(PHYSX, linearDamping=3, solveContact=False, enableCCD=True, lockedPosAxis=7)
    model = load_prims(make_body("A", physx, rigidBodyEnabled=False, velocity=(1, 0, 0))).model
    bodies = model.bodies
    assert (bodies.linear_damping[0], bodies.solve_contact[0], bodies.ccd[0]) == (0, True, False)
    assert not bodies.locked.any() and not bodies.velocity.any()
    assert list_note_names(model.notes) == {}


def test_b40_a_nested_body_keeps_its_own_colliders():
    model = load_prims(
        make_body(
            "A",
            make_cube_collider(),
            make_body("B", make_xform("G", make_cube_collider()), position=(0, 0, 1)),
            position=(0, 0, 1),
        )
    ).model
    assert dict(zip(model.colliders.path, model.colliders.body, strict=True)) == {
        "/A/B/G/Shape": 1,
        "/A/Shape": 0,
    }
    assert_allclose(model.bodies.position, [(0, 0, 1), (0, 0, 2)])
    assert list_note_names(model.notes) == {}


def test_b41_a_disabled_body_does_not_follow_its_parent_body():
    part = make_body("Part", make_cube_collider(), rigidBodyEnabled=False)
    model = load_prims(make_body("A", part), make_xform("B", part)).model
    assert list(model.bodies.motion[model.colliders.body]) == ["static", "static"]
    assert list_note_names(model.notes) == {"disabled-body-stays-behind": ["/A/Part"]}


@pytest.mark.parametrize(
    ("metadata", "linear", "angular"), [("", (1, 0, 0), (1, 0, 0)), (LOCAL, (0, 2, 0), (0, 1, 0))]
)
def test_b27_b42_initial_velocities(metadata, linear, angular):
    start = {"velocity": (100, 0, 0), "angularVelocity": (1 / RADIANS_PER_DEGREE, 0, 0)}
    bodies = load_prims(
        make_body("A", rotation=(0, 0, 90), scale=(2, 3, 4), metadata=metadata, **start),
        header=CENTIMETER_HEADER,
    ).model.bodies
    assert_allclose(bodies.velocity, [linear])
    assert_allclose(bodies.angular_velocity, [angular])


@pytest.mark.parametrize("parts", [(), (make_api(PHYSX),)])
def test_b4_b43_defaults_are_the_same_with_or_without_the_api(parts):
    bodies = load_prims(make_body("A", *parts), header=CENTIMETER_HEADER).model.bodies
    assert_allclose([bodies.angular_damping[0], bodies.max_angular_velocity[0]], [0.05, 100])
    assert_allclose([bodies.sleep_threshold[0], bodies.max_velocity[0]], [0.005, inf])
    assert bodies.gravity[0] and bodies.gyroscopic[0]


def test_b43_values_are_clamped_and_a_negative_max_angular_velocity_keeps_the_default():
    model = load_prims(
        make_body("A", make_api(PHYSX, linearDamping=-1, maxAngularVelocity=-5, lockedRotAxis=9))
    ).model
    assert_allclose([model.bodies.linear_damping[0], model.bodies.max_angular_velocity[0]], [0, 100])
    assert model.bodies.locked.tolist() == [[False] * 3 + [True] * 3]
    assert list_note_names(model.notes) == {"value-out-of-range": ["/A"] * 3}


def test_b43_the_default_max_angular_velocity_is_noted_when_exceeded():
    model = load_prims(
        make_body("Fast", angularVelocity=(0, 0, 9000)), make_body("Slow", angularVelocity=(0, 0, 5000))
    ).model
    assert list_note_names(model.notes) == {"initial-speed-capped": ["/Fast"]}
    assert_allclose(get_single_note(model.notes, "initial-speed-capped").effective, 100)


def test_locked_axes_are_bits():
    bodies = load_prims(make_body("A", make_api(PHYSX, lockedPosAxis=5, lockedRotAxis=2))).model.bodies
    assert bodies.locked.tolist() == [[True, False, True, False, True, False]]


@pytest.mark.parametrize("scene_ccd", [True, False])
def test_b44_swept_ccd_needs_the_scene_and_a_dynamic_body(scene_ccd):
    both = make_api(PHYSX, enableCCD=True, enableSpeculativeCCD=True)
    model = load_prims(
        make_scene(make_api("PhysxSceneAPI", enableCCD=scene_ccd)),
        make_body("A", both),
        make_kinematic_body("K", both),
    ).model
    assert model.bodies.ccd.tolist() == [scene_ccd, False]
    assert model.bodies.speculative_ccd.all()
    assert list_note_names(model.notes) == {"ccd-has-no-effect": ["/K"] if scene_ccd else ["/A", "/K"]}


@pytest.mark.parametrize(("members", "expected"), [({}, [True, True]), ({"includes": "/B"}, [False, True])])
def test_quasistatic_bodies_are_those_listed_or_else_all(members, expected):
    model = load_prims(
        make_scene(make_api("PhysxSceneQuasistaticAPI", **members)), make_body("A"), make_body("B")
    ).model
    assert model.bodies.quasistatic.tolist() == expected


def test_b150_instances_take_their_content_from_the_prototype():
    source = 'class Xform "Source" {\n' + make_cube_collider(position=(0, 0, 1), size=4) + "}"
    instances = (
        make_body(name, position=(x, 0, 0), metadata=format_instance_metadata("/Source"))
        for name, x in (("A", 1), ("B", 2))
    )
    model = load_prims(source, *instances).model
    assert list(model.colliders.path) == ["/A/Shape", "/B/Shape"]
    assert_allclose(model.compute_collider_poses().position, [(1, 0, 1), (2, 0, 1)])
    assert_allclose(model.colliders.size, [(2, 2, 2)] * 2)
    assert list_note_names(model.notes) == {}


def test_b151_a_dynamic_body_inside_an_instance_is_dropped():
    source = (
        'class Xform "Source" {\n'
        + make_body("Moving", make_cube_collider())
        + make_kinematic_body("Driven", make_cube_collider())
        + "}"
    )
    model = load_prims(
        source,
        make_body("A", metadata=format_instance_metadata("/Source")),
        make_xform("B", metadata=format_instance_metadata("/Source")),
    ).model
    assert list(model.bodies.path) == ["/A", "/A/Driven", "/B/Driven"]
    assert list(model.colliders.body) == [1, 0, 2, -1]
    assert list_note_names(model.notes) == {"body-inside-instance": ["/A/Moving", "/B/Moving"]}


@pytest.mark.parametrize("x", ["nan", "inf", "1e300"])
def test_body_with_an_invalid_transform_is_left_out_with_its_colliders(x):
    ops = f"double3 xformOp:translate = ({x}, 0, 0)", 'token[] xformOpOrder = ["xformOp:translate"]'
    model = load_prims(
        make_prim("Xform", "Bad", RIGID_BODY_API, *ops, make_cube_collider()),
        make_body("Good", make_cube_collider()),
    ).model
    assert (list(model.bodies.path), list(model.colliders.path)) == (["/Good"], ["/Good/Shape"])
    assert list_note_names(model.notes) == {"bad-transform": ["/Bad"]}
