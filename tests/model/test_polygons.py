from math import inf, nan

import numpy as np
import pytest

from parser_prims import (
    CUBE_FACE_INDICES,
    CUBE_POINTS,
    assert_allclose,
    get_single_note,
    list_note_names,
    make_body,
    make_mass_api,
    make_mesh_collider,
    make_xform,
)
from stage_helpers import load_prims


def compute_area_vectors(asset):
    """Return the area vector of each cooked triangle of the first mesh."""
    cooked = asset.shapes.cooked[0].mesh
    a, b, c = cooked.vertices[cooked.triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


@pytest.mark.parametrize("name", ["points", "faceVertexCounts", "faceVertexIndices"])
@pytest.mark.parametrize("value", [None, []])
def test_b68_an_absent_or_empty_array_makes_no_shape_and_keeps_the_body(name, value):
    model = load_prims(
        make_body("A", make_mass_api(mass=1), make_mesh_collider("Shape", **{name: value}))
    ).model
    assert (len(model.bodies), len(model.colliders), model.recipes, model.skipped_shapes) == (1, 0, [], 1)
    assert list_note_names(model.notes) == {"empty-mesh": ["/A/Shape"]}
    assert get_single_note(model.notes, "empty-mesh").attribute == name


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("points", [*CUBE_POINTS[:7], (0, component, 0)]) for component in (nan, inf, 1e30)),
        ("faceVertexCounts", [4] * 5),
        ("faceVertexCounts", [4] * 7),
        ("faceVertexCounts", [28, -4]),
        ("faceVertexCounts", [2**31 - 1, 2**31 - 1, 26]),
        ("faceVertexIndices", [*CUBE_FACE_INDICES[:-1], 8]),
        ("faceVertexIndices", [*CUBE_FACE_INDICES[:-1], -1]),
    ],
)
def test_inconsistent_arrays_name_the_prim_and_the_attribute_and_the_rest_loads(name, value):
    model = load_prims(
        make_mesh_collider("Bad", **{name: value}),
        make_mesh_collider("Good"),
        make_mesh_collider("Twin", **{name: value}),
    ).model
    assert list(model.colliders.path) == ["/Good"]
    assert list_note_names(model.notes) == {"inconsistent-mesh": ["/Bad", "/Twin"]}
    assert {note.attribute for note in model.notes} == {name}


def test_b69_holes_are_left_out():
    asset = load_prims(make_mesh_collider("A", holeIndices=[1]))
    assert_allclose(compute_area_vectors(asset).sum(axis=0), (0, 0, -4))
    assert sorted(asset.shapes.cooked[0].faces) == [0, 0, 2, 2, 3, 3, 4, 4, 5, 5]
    assert list_note_names(asset.notes) == {}


def test_holes_that_name_no_face_are_ignored():
    asset = load_prims(make_mesh_collider("A", holeIndices=[1, 6, -1]))
    assert len(compute_area_vectors(asset)) == 10
    assert get_single_note(asset.notes, "face-index-out-of-range").attribute == "holeIndices"


@pytest.mark.parametrize(("orientation", "z"), [("rightHanded", -4), ("leftHanded", 4), ("LeftHanded", -4)])
def test_b11_b69_only_left_handed_flips_the_winding(orientation, z):
    asset = load_prims(
        make_mesh_collider(
            "A", faceVertexCounts=[4], faceVertexIndices=CUBE_FACE_INDICES[:4], orientation=orientation
        )
    )
    assert_allclose(compute_area_vectors(asset).sum(axis=0), (0, 0, z))


def test_b69_a_concave_face_is_not_fanned():
    l_shape = [(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0)]
    asset = load_prims(
        make_mesh_collider("A", points=l_shape, faceVertexCounts=[6], faceVertexIndices=list(range(6)))
    )
    assert_allclose(np.abs(compute_area_vectors(asset)).sum(), 3)
    assert list_note_names(asset.notes) == {"concave-faces": ["/A"]}


def test_b69_a_short_face_does_not_corrupt_later_ones():
    asset = load_prims(
        make_mesh_collider("A", faceVertexCounts=[2] + [4] * 6, faceVertexIndices=[0, 1, *CUBE_FACE_INDICES])
    )
    assert_allclose(np.abs(compute_area_vectors(asset)).sum(axis=0), (8, 8, 8))
    assert list_note_names(asset.notes) == {"short-faces": ["/A"]}


def test_b150_instances_and_equal_copies_share_one_geometry():
    source = 'class Xform "Source" {\n' + make_mesh_collider("Shape") + "}"
    instances = (make_xform(name, metadata="instanceable = true\nreferences = </Source>") for name in "AB")
    model = load_prims(
        source,
        *instances,
        make_mesh_collider("C"),
        make_mesh_collider("D", orientation="leftHanded"),
        make_mesh_collider("E", holeIndices=[0]),
    ).model
    assert list(model.colliders.recipe) == [0, 0, 0, 1, 2]
