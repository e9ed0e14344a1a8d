import pytest

from simwright.testing import assert_fails, assert_passes
from stage_helpers import RIGID_BODY_API, load_prims, make_prim, make_stage
from trial_assets import make_box_body, make_cube_collider

BODY_WITHOUT_COLLIDER = make_prim(
    "Xform", "Ghost", RIGID_BODY_API, make_cube_collider("Look", (0.1,) * 3, ())
)


def test_assert_passes_returns_the_results():
    assert assert_passes(make_stage(make_box_body("Block")), ignore="slope")["stands"].verdict == "pass"


def test_assert_passes_reports_the_failure_and_its_cause():
    with pytest.raises(
        AssertionError, match=r"(?s)ground_drop: /Ghost went .*likely cause: .*body-without-collider"
    ):
        assert_passes(load_prims(BODY_WITHOUT_COLLIDER), "ground_drop")


def test_assert_passes_rejects_skipped_trials():
    with pytest.raises(AssertionError, match="skipped mimic"):
        assert_passes(load_prims(make_box_body("Block")), "stands", "mimic")
    with pytest.raises(AssertionError, match="no dynamic body"):
        assert_passes(load_prims(make_cube_collider("Wall", (1, 1, 1))))


def test_assert_fails_requires_a_failure():
    assert assert_fails(load_prims(BODY_WITHOUT_COLLIDER), "ground_drop").path == "/Ghost"
    with pytest.raises(AssertionError, match="did not fail"):
        assert_fails(load_prims(make_box_body("Block")), "ground_drop")
