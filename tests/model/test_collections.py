import pytest

from parser_prims import list_note_names, make_api, make_cube_collider, make_typed_prim, make_xform
from stage_helpers import load_prims

WORLD = (
    make_xform(
        "W", make_cube_collider("A"), make_xform("G", make_cube_collider("B"), make_cube_collider("C"))
    ),
    make_cube_collider("Wall"),
)


def list_members(*prims, parts=(), **values):
    """Return the prim names of a collision group's colliders, and the notes."""
    model = load_prims(
        *WORLD, *prims, make_typed_prim("PhysicsCollisionGroup", "Group", *parts, **values)
    ).model
    members = model.colliders.path[model.colliders.group >= 0]
    return " ".join(path.rpartition("/")[2] for path in members), set(list_note_names(model.notes))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"includes": "/W"}, "A B C"),
        ({"includes": "/W", "excludes": "/W/G"}, "A"),
        ({"includes": ["/W/G/C", "/W"], "excludes": "/W/G"}, "A C"),
        ({}, ""),
    ],
)
def test_b110_the_nearest_rule_above_a_prim_decides(values, expected):
    assert list_members(**values) == (expected, set())


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"includeRoot": True, "excludes": "/W/G"}, "A Wall"),
        ({"includes": ["/W/G", "/W/A"], "expansionRule": "explicitOnly"}, "A"),
    ],
)
def test_b110_usds_options_are_honoured_and_noted(values, expected):
    assert list_members(**values) == (expected, {"group-option-ignored-by-physx"})


def test_collection_may_include_another_even_in_a_cycle():
    other = make_xform(
        "Other", make_api("CollectionAPI:set", includes=["/Wall", "/Group.collection:colliders"])
    )
    assert list_members(other, includes=["/Other.collection:set", "/W/A"]) == ("A Wall", set())


def test_missing_member_is_noted():
    assert list_members(includes=["/Typo", "/Wall"]) == ("Wall", {"missing-target"})
