import pytest

from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    list_warning_names,
    make_api,
    make_collider,
    make_cube_collider,
    make_mesh_collider,
    make_scene,
)
from stage_helpers import load_prims

PHYSX = "PhysxCollisionAPI"


def parse_cube_offsets(*parts):
    """Return the offsets and warnings of a cube with an edge of 1, whose automatic contact offset is 0.02."""
    model = load_prims(make_cube_collider("A", *parts)).model
    return (model.colliders.contact_offset[0], model.colliders.rest_offset[0]), list_warning_names(
        model.notes
    )


def test_b65_the_automatic_offset_follows_size_down_to_a_minimum():
    shapes = (
        make_cube_collider("A", scale=(5, 3, 4)),
        make_cube_collider("B", size=0.01),
        make_mesh_collider("C", scale=(2, 3, 4)),
        make_collider("Capsule", "D"),
    )
    assert_allclose(load_prims(*shapes).model.colliders.contact_offset, [0.06, 0.00545, 0.08, 0.02])


def test_b65_the_minimum_offset_follows_the_step_and_gravity():
    world = make_scene(make_api("PhysxSceneAPI", timeStepsPerSecond=10), gravityMagnitude=0)
    assert_allclose(load_prims(world, make_cube_collider(size=0.01)).model.colliders.contact_offset, [0.02])


def test_b4_b65_a_plane_gets_two_centimetres():
    assert_allclose(
        load_prims(make_collider("Plane", "A"), header=CENTIMETER_HEADER).model.colliders.contact_offset,
        [0.02],
    )


@pytest.mark.parametrize(
    ("values", "expected", "discarded"),
    [
        ({"contactOffset": 0.3, "restOffset": 0.1}, (0.3, 0.1), False),
        ({"contactOffset": 0.1, "restOffset": 0.3}, (0.02, 0), True),
        ({"contactOffset": 0.1, "restOffset": 0.1}, (0.1, 0), True),
        ({"contactOffset": -1, "restOffset": 0.1}, (0.12, 0.1), False),
        ({"restOffset": -0.1}, (0.02, -0.1), False),
        ({"contactOffset": 0}, (1e-4, 0), True),
    ],
)
def test_b66_conflicting_offsets_are_discarded(values, expected, discarded):
    actual, notes = parse_cube_offsets(make_api(PHYSX, **values))
    assert_allclose(actual, expected)
    assert notes == ({"offsets-discarded": ["/A"]} if discarded else {})


def test_b67_newtons_margin_and_gap_replace_unset_offsets():
    newton = make_api("NewtonCollisionAPI", contactMargin=0.1, contactGap=0.05)
    assert_allclose(parse_cube_offsets(newton)[0], (0.15, 0.1))
    assert_allclose(parse_cube_offsets(newton, make_api(PHYSX, restOffset=0.2))[0], (0.25, 0.2))
    assert_allclose(parse_cube_offsets(newton, make_api(PHYSX, contactOffset=0.5))[0], (0.5, 0.1))
