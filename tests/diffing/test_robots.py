"""Converted robots differ from their sources only in what the converters dropped or invented."""

import pytest
from pytest import approx

from mechanisms import list_corpus_robots
from simwright import diff

MASSLESS_FRAMES = {("mass", ""), ("center_of_mass", ""), ("inertia", "")}  # each weighs 1 kg in USD
KEYFRAME = {("missing", "keyframe")}
EXPECTED_BY_ROBOT = {
    "2f85": set(),
    "xarm7": KEYFRAME,
    "barkour": MASSLESS_FRAMES,
    "t1": KEYFRAME,
    "shadow": set(),
    "tidybot": set(),
    "cassie": KEYFRAME
    | {("missing", "collider"), ("collision_filter", "collides_with")},  # an ellipsoid; contype
    "so100": set(),
    "husky": MASSLESS_FRAMES,
}


@pytest.mark.parametrize("name", EXPECTED_BY_ROBOT)
def test_robot_differs_from_its_source_only_in_what_was_lost(corpus, name):
    usd, source = list_corpus_robots(corpus)[name]
    result = diff(source, usd)
    assert {(item.quantity, item.attribute) for item in result} == EXPECTED_BY_ROBOT[name]
    assert result.skipped == []
    assert bool(result.step_responses) == (name not in ("cassie", "so100", "husky"))  # those have no gains
    for item in result:
        if item.quantity == "mass":
            assert item.b - item.a == approx({"barkour": 2, "husky": 4}[name], abs=1e-4)
