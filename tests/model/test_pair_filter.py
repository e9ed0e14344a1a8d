from itertools import combinations

import pytest

from parser_prims import make_api, make_articulation_root, make_body, make_cube_collider, make_joint
from simwright.model.pair_filter import PairFilter
from stage_helpers import load_prims


def list_pairs(predicate):
    return [f"{'ABC'[a]}{'ABC'[b]}" for a, b in combinations(range(3), 2) if predicate(a, b)]


def create_pair_filter(root_apis, *joints):
    bodies = [make_body(name, make_cube_collider(), *root_apis * (name == "A")) for name in "ABC"]
    return PairFilter(load_prims(*bodies, *joints).model)


def test_joints_filter_unless_collision_is_enabled_and_filtered_pairs_always():
    pair_filter = create_pair_filter(
        (make_api("PhysicsFilteredPairsAPI", filteredPairs="/C"),),
        make_joint("Revolute", "AB", "/A", "/B"),
        make_joint("Revolute", "BC", "/C", "/B", collisionEnabled=True),
    )
    assert list_pairs(pair_filter.is_jointed) == list_pairs(pair_filter.is_allowed) == ["AB", "BC"]
    assert list_pairs(pair_filter.is_joint_filtered) == ["AB"]
    assert list_pairs(pair_filter.can_collide) == ["BC"]
    assert not pair_filter.can_collide(1, 1)


@pytest.mark.parametrize(("self_collision", "expected"), [(True, ["AC"]), (False, [])])
def test_b147_non_adjacent_links_collide_only_with_self_collision(self_collision, expected):
    root_apis = make_articulation_root(make_api("PhysxArticulationAPI", enabledSelfCollisions=self_collision))
    joints = make_joint("Revolute", "AB", "/A", "/B"), make_joint("Revolute", "BC", "/B", "/C")
    assert list_pairs(create_pair_filter(root_apis, *joints).can_collide) == expected
