from itertools import combinations, product

import numpy as np
import pytest

from parser_prims import (
    CENTIMETER_HEADER,
    assert_allclose,
    list_note_names,
    make_api,
    make_articulation_root,
    make_body,
    make_cube_collider,
    make_joint,
    make_scene,
    make_typed_prim,
    make_xform,
)
from stage_helpers import load_prims

REPORT = "PhysxContactReportAPI"
CUBES = [make_cube_collider(name) for name in "ABCD"]


def make_filtered_pairs_api(*targets):
    return make_api("PhysicsFilteredPairsAPI", filteredPairs=list(targets))


def make_collision_group(name, members, filtered=(), *parts, **values):
    includes, others = [f"/{member}" for member in members], [f"/{group}" for group in filtered]
    return make_typed_prim(
        "PhysicsCollisionGroup", name, *parts, includes=includes, filteredGroups=others, **values
    )


def list_filtered_pairs(model):
    """Return the pairs of CUBES that collision groups filter, such as "AB"."""
    group_rows, filtered_pairs = model.colliders.group, set()
    for a, b in combinations(range(len(group_rows)), 2):
        if model.groups.is_filtered(group_rows[a], group_rows[b]):
            assert model.groups.is_filtered(group_rows[b], group_rows[a])
            filtered_pairs.add("ABCD"[a] + "ABCD"[b])
    return filtered_pairs


def list_collider_paths(model, colliders):
    return list(model.colliders.path[colliders])


def test_b109_a_pair_is_between_colliders_bodies_or_subtrees():
    model = load_prims(
        make_body(
            "A",
            make_filtered_pairs_api("/B", "/Things"),
            make_cube_collider(),
            make_body("Nested", make_cube_collider()),
        ),
        make_body(
            "B",
            make_cube_collider("One", make_filtered_pairs_api("/A/Shape")),
            make_cube_collider("Two"),
            make_body("Nested", make_cube_collider()),
        ),
        make_xform("Things", make_cube_collider("Wall"), make_body("C", make_cube_collider())),
    ).model
    table = model.filtered_pairs
    assert [list_collider_paths(model, rows) for rows in table.colliders] == [["/A/Shape"], ["/B/One"]]
    assert [list_collider_paths(model, rows) for rows in table.others] == [
        ["/B/One", "/B/Two", "/Things/C/Shape", "/Things/Wall"],
        ["/A/Shape"],
    ]
    assert list_note_names(model.notes) == {}


def test_b109_an_articulation_selects_all_its_links():
    robot = make_xform(
        "R",
        *make_articulation_root(make_filtered_pairs_api("/Wall")),
        make_body("A", make_cube_collider()),
        make_joint("Fixed", "J", "/R/A", "/Tool"),
    )
    model = load_prims(robot, make_body("Tool", make_cube_collider()), make_cube_collider("Wall")).model
    assert list_collider_paths(model, model.filtered_pairs.colliders[0]) == ["/R/A/Shape", "/Tool/Shape"]


def test_b109_a_filter_on_another_prim_or_with_a_missing_target_is_noted():
    model = load_prims(
        make_xform("G", make_filtered_pairs_api("/A"), make_cube_collider()),
        make_cube_collider("A", make_filtered_pairs_api("/Typo")),
        make_xform("Idle", make_filtered_pairs_api()),
    ).model
    assert list_note_names(model.notes) == {"filter-on-other-prim": ["/G"], "missing-target": ["/A"]}


@pytest.mark.parametrize(("inverted", "expected"), [(False, {"AB", "AC", "BC"}), (True, set())])
def test_b111_either_group_may_list_the_other_or_itself(inverted, expected):
    world = make_scene(make_api("PhysxSceneAPI", invertCollisionGroupFilter=inverted))
    model = load_prims(
        world, *CUBES, make_collision_group("G", "AB", "G"), make_collision_group("H", "C", "G")
    ).model
    assert (list_filtered_pairs(model), list_note_names(model.notes)) == (expected, {})


def test_b111_with_the_scenes_filter_inverted_unlisted_groups_do_not_collide():
    world = make_scene(make_api("PhysxSceneAPI", invertCollisionGroupFilter=True))
    assert list_filtered_pairs(
        load_prims(world, *CUBES, make_collision_group("G", "AB", "H"), make_collision_group("H", "C")).model
    ) == {"AB"}


def test_b110_a_collider_obeys_all_its_groups():
    groups = (
        make_collision_group("G", "A"),
        make_collision_group("H", "A"),
        make_collision_group("I", "B", "G"),
        make_collision_group("J", "C", "H"),
    )
    model = load_prims(*CUBES, *groups).model
    assert (list_filtered_pairs(model), list_note_names(model.notes)) == (
        {"AB", "AC"},
        {"collider-in-several-groups": ["/A"]},
    )


def test_b112_an_inverted_group_collides_only_with_those_listed():
    model = load_prims(
        *CUBES,
        make_collision_group("G", "A", "H", invertFilteredGroups=True),
        make_collision_group("H", "B"),
        make_collision_group("I", "C"),
    ).model
    assert (list_filtered_pairs(model), list_note_names(model.notes)) == (
        {"AC", "AD"},
        {"group-option-ignored-by-physx": ["/G"]},
    )


def test_b112_merged_groups_share_their_filters():
    merged = (
        make_collision_group("G", "A", "I", mergeGroup="one"),
        make_collision_group("H", "B", mergeGroup="one"),
    )
    model = load_prims(*CUBES, *merged, make_collision_group("I", "C")).model
    assert (list_filtered_pairs(model), list_note_names(model.notes)) == (
        {"AC", "BC"},
        {"group-option-ignored-by-physx": ["/G", "/H"]},
    )


@pytest.mark.parametrize("seed", range(60))
def test_random_groups_filter_as_a_dense_matrix_does(seed):
    generator, names = np.random.default_rng(seed), "GHIJK"
    is_member, is_listed = generator.random((5, 4)) < 0.3, generator.random((5, 5)) < 0.35
    is_inverted = generator.random(5) < generator.choice([0, 0.3, 0.9])
    is_merged, scene_inverted = generator.random(5) < 0.3, bool(seed % 2)
    prims = [
        make_collision_group(
            name,
            np.array(list("ABCD"))[is_member[index]],
            np.array(list(names))[is_listed[index]],
            invertFilteredGroups=bool(is_inverted[index]),
            mergeGroup="merged" * int(is_merged[index]),
        )
        for index, name in enumerate(names)
    ]
    model = load_prims(
        make_scene(make_api("PhysxSceneAPI", invertCollisionGroupFilter=scene_inverted)), *CUBES, *prims
    ).model

    merged_index, no_group = np.where(is_merged, 5, np.arange(5)), 6
    matrix = np.zeros((7, 7), bool)
    for index in range(5):
        matrix[merged_index[index]] |= np.isin(range(7), merged_index[is_listed[index]]) ^ is_inverted[index]
    matrix |= matrix.T
    matrix[:no_group, :no_group] ^= scene_inverted
    groups_by_collider = [merged_index[is_member[:, cube]].tolist() or [no_group] for cube in range(4)]
    expected = {
        "ABCD"[first] + "ABCD"[second]
        for first, second in combinations(range(4), 2)
        if any(matrix[pair] for pair in product(groups_by_collider[first], groups_by_collider[second]))
    }
    assert list_filtered_pairs(model) == expected


@pytest.mark.parametrize("scene_inverted", [False, True])
def test_table_of_inverted_groups_is_linear_in_their_count(scene_inverted):
    count = 300
    prims = [make_cube_collider(f"C{index}") for index in range(count)]
    prims += [
        make_collision_group(
            f"G{index}", [f"C{index}"], [f"G{index}"], invertFilteredGroups=not scene_inverted
        )
        for index in range(count)
    ]
    prims += [make_collision_group("All", [f"C{index}" for index in range(count)], ["All"] * scene_inverted)]
    table = load_prims(
        make_scene(make_api("PhysxSceneAPI", invertCollisionGroupFilter=scene_inverted)), *prims
    ).model.groups
    assert sum(map(len, [*table.filtered, *table.unfiltered, *table.members])) <= 4 * count


def test_b116_reports_work_on_a_body_a_static_collider_or_a_whole_articulation():
    links = (
        make_body("A", *make_articulation_root(make_api(REPORT)), make_cube_collider()),
        make_body("B", make_cube_collider()),
        make_joint("Fixed", "J", "/A", "/B"),
    )
    model = load_prims(
        *links,
        make_body("C", make_api(REPORT), make_cube_collider()),
        make_body("D", make_cube_collider("Shape", make_api(REPORT))),
        make_cube_collider("E", make_api(REPORT)),
    ).model
    table = model.contact_reports
    assert [list_collider_paths(model, rows) for rows in table.colliders] == [
        ["/A/Shape", "/B/Shape"],
        ["/C/Shape"],
        ["/E"],
    ]
    assert list(table.partners) == [None] * 3
    assert list_note_names(model.notes) == {"contact-report-silent": ["/D/Shape"]}


def test_b116_a_list_of_partners_that_names_nothing_reports_nothing():
    lists = {"A": [], "B": ["/Typo"], "C": ["/A"]}
    model = load_prims(
        *(make_cube_collider(name, make_api(REPORT, reportPairs=targets)) for name, targets in lists.items())
    ).model
    assert [list_collider_paths(model, rows) for rows in model.contact_reports.partners] == [[], [], ["/A"]]
    assert list_note_names(model.notes) == {"contact-report-silent": ["/A", "/B"]}


def test_b117_the_threshold_is_a_force_and_an_authored_1_counts():
    reports = (
        make_cube_collider("A", make_api(REPORT)),
        make_cube_collider("B", make_api(REPORT, threshold=1)),
        make_cube_collider("C", make_api(REPORT, threshold=500)),
    )
    model = load_prims(*reports, header=CENTIMETER_HEADER).model
    assert_allclose(model.contact_reports.threshold, [1, 0.01, 5])
    assert (list_note_names(model.notes), list_note_names(load_prims(*reports).model.notes)) == (
        {"report-threshold-of-one": ["/B"]},
        {},
    )
