import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from parser_prims import make_articulation_root, make_body, make_joint, make_xform
from stage_helpers import load_prims


def select_root_link(links, edges, *others):
    """Return the root link and base joint of an articulation whose API is on a prim above all of it."""
    joints = (make_joint("Fixed", f"J{i}", a and f"/R/{a}", f"/R/{b}") for i, (a, b) in enumerate(edges))
    model = load_prims(make_xform("R", *make_articulation_root(), *links, *joints, *others)).model
    (link,), (base,) = model.articulations.root, model.articulations.base_joint
    return model.bodies.path[link].removeprefix("/R/"), model.joints.path[base] if base >= 0 else None


def test_b143_the_world_joint_of_the_highest_scoring_link_is_the_root():
    assert select_root_link(map(make_body, "ABC"), ["AB", "BC", (None, "C")]) == ("C", "/R/J2")
    assert select_root_link(map(make_body, "ABC"), ["AB", "BC", (None, "A"), (None, "B")]) == ("B", "/R/J3")


def test_b143_an_excluded_joint_outscores_an_ordinary_one():
    excluded = make_joint("Fixed", "Out", "/R/A", "/R/C", excludeFromArticulation=True)
    assert select_root_link(map(make_body, "ABC"), ["AB", "BC", (None, "B"), (None, "C")], excluded) == (
        "C",
        "/R/J3",
    )


def test_b143_a_link_above_all_the_others_is_the_root():
    assert select_root_link(
        [make_body("A", make_body("B", make_body("C")))], [("A", "A/B"), ("A/B", "A/B/C")]
    ) == (
        "A",
        None,
    )
    assert select_root_link(
        [make_body("A", make_body("B")), make_body("Ab")], [("A", "A/B"), ("A/B", "Ab")]
    ) == (
        "A/B",
        None,
    )


@pytest.mark.parametrize("seed", range(12))
def test_b143_otherwise_the_root_is_the_most_central_link_with_most_joints(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 14))
    edges = rng.permutation(count)[np.array([(rng.integers(max(i - 3, 0), i), i) for i in range(1, count)])]
    eccentricity = shortest_path(
        coo_array((np.ones(count - 1), edges.T), (count, count)).toarray(), directed=False
    ).max(axis=1)
    expected_root = min(range(count), key=lambda link: (eccentricity[link], -(edges == link).sum(), link))
    names = [f"L{link:02}" for link in range(count)]
    assert select_root_link(map(make_body, names), [(names[a], names[b]) for a, b in edges]) == (
        names[expected_root],
        None,
    )
