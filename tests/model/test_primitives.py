import math

import pytest

import simwright
from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    get_single_note,
    list_note_names,
    make_api,
    make_body,
    make_collider,
    make_cube_collider,
    make_kinematic_body,
)
from simwright import PrimBatch, Store
from simwright.geometry import rotate_vectors
from stage_helpers import COLLISION_API, load_prims


def compute_shape_axes(model):
    """Return the world direction of each shape's local Z axis."""
    return rotate_vectors(model.compute_collider_poses().orientation, (0, 0, 1))


def test_b38_b58_a_box_takes_the_absolute_size_and_scale():
    model = load_prims(make_cube_collider("A", size=-100, scale=(-2, 3, 4)), header=CENTIMETER_HEADER).model
    assert_allclose(model.colliders.size, [(1, 1.5, 2)])
    assert list_note_names(model.notes) == {"value-out-of-range": ["/A"]}


def test_b59_an_absent_size_is_2_as_in_usd():
    store = Store()
    PrimBatch("/A").define("Cube").apply(COLLISION_API).write(store)
    built_model, written = simwright.load(store).model, load_prims(make_collider("Cube", "A")).model
    assert_allclose([built_model.colliders.size, written.colliders.size], [[(1, 1, 1)]] * 2)
    assert (list_note_names(built_model.notes), list_note_names(written.notes)) == (
        {"absent-column": ["/A"]},
        {},
    )


def test_b60_a_sphere_takes_the_largest_scale():
    model = load_prims(
        make_collider("Sphere", "A", radius=0.5, scale=(1, -4, 2)),
        make_collider("Sphere", "B", scale=(3, -3, 3)),
    ).model
    assert_allclose(model.colliders.size, [(2, 2, 2), (3, 3, 3)])
    assert list_note_names(model.notes) == {"round-shape-stays-round": ["/A"]}


@pytest.mark.parametrize("type_name", ["Capsule", "Cylinder", "Cone"])
@pytest.mark.parametrize(
    ("axis", "direction", "size"),
    [("X", (1, 0, 0), (2, 2, 6)), ("Y", (0, 1, 0), (2, 2, 9)), ("Z", (0, 0, 1), (1.5, 1.5, 12))],
)
def test_b61_round_shapes_take_the_larger_scale_across_their_axis(type_name, axis, direction, size):
    model = load_prims(make_collider(type_name, "A", radius=0.5, height=6, axis=axis, scale=(2, 3, 4))).model
    assert_allclose(model.colliders.size, [size])
    assert_allclose(compute_shape_axes(model), [direction])
    assert list_note_names(model.notes) == {"round-shape-stays-round": ["/A"]}


def test_b61_stretching_along_the_axis_has_no_note():
    assert list_note_names(load_prims(make_collider("Cylinder", "A", scale=(2, 2, 7))).model.notes) == {}


@pytest.mark.parametrize(
    ("scale", "tip"), [((1, 1, -1), -1), ((-1, 1, 1), 1), ((-1, -1, -1), -1), ((1, -1, -1), -1)]
)
def test_b38_a_mirrored_cone_keeps_its_rendered_direction(scale, tip):
    model = load_prims(make_body("A", make_collider("Cone", "Shape"), scale=scale)).model
    assert_allclose(compute_shape_axes(model), [(0, 0, tip)])
    assert list_note_names(model.notes) == (
        {"mirrored-shape-turns-over": ["/A/Shape"]} if math.prod(scale) < 0 else {}
    )


def test_b11_an_unknown_shape_axis_is_z():
    model = load_prims(make_collider("Capsule", "A", axis="x")).model
    assert_allclose(compute_shape_axes(model), [(0, 0, 1)])
    assert "Did you mean X?" in get_single_note(model.notes, "unknown-token").message


def test_b6_b62_a_margin_needs_no_api_and_is_not_scaled():
    shapes = (
        make_collider("Cylinder", "A", margin=2, scale=(5, 5, 5)),
        make_collider("Cone", "B", margin=-1),
        make_collider("Cone", "C"),
    )
    assert_allclose(load_prims(*shapes, header=CENTIMETER_HEADER).model.colliders.margin, [0.02, 0, 0])


def test_b63_a_plane_is_infinite_and_never_dynamic():
    planes = (
        make_collider("Plane", "A", axis="Y"),
        make_collider("Plane", "B", "double width = 3"),
        make_body("C", make_collider("Plane", "Shape")),
    )
    model = load_prims(*planes).model
    assert_allclose(compute_shape_axes(model), [(0, 1, 0), (0, 0, 1)])
    assert list_note_names(model.notes) == {
        "plane-is-infinite": ["/B"],
        "plane-on-dynamic-body": ["/C/Shape"],
    }


def test_b64_a_plane_keeps_its_tilt_within_a_body():
    tilted = make_collider("Plane", "Tilted", rotation=(30, 0, 0))
    model = load_prims(
        make_kinematic_body("A", make_collider("Plane", "Spun", rotation=(0, 0, 30)), tilted), tilted
    ).model
    assert_allclose(compute_shape_axes(model), [(0, 0, 1), (0, -0.5, 0.75**0.5), (0, -0.5, 0.75**0.5)])
    assert list_note_names(model.notes) == {"plane-tilted-in-body": ["/A/Tilted"]}


def test_b56_a_primitive_is_never_approximated():
    model = load_prims(
        make_collider("Sphere", "A", make_api("PhysicsMeshCollisionAPI", approximation="boundingCube"))
    ).model
    assert list(model.colliders.shape) == ["sphere"]
    assert list_note_names(model.notes) == {"approximation-on-primitive": ["/A"]}
