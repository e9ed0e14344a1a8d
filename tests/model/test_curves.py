import numpy as np
import pytest

from parser_prims import assert_allclose
from simwright.model.curves import sample_curve

ZIGZAG = np.array([(0, 0, 0), (6, 0, 0), (6, 6, 0), (12, 6, 0), (12, 12, 6), (0, 12, 0)], float)


def test_b107_linear_curves_have_tangents_and_no_centres():
    curve = sample_curve([ZIGZAG[:3], ZIGZAG[[2, 2, 3]]], "linear", "nonperiodic")
    assert_allclose(curve.tangents, [(1, 0, 0), (0, 1, 0), (1, 0, 0)])
    assert np.isnan(curve.centers).all()


def test_b107_the_centres_of_a_quarter_circle_are_its_own():
    handle = 4 / 3 * np.tan(np.pi / 8)
    points = 2 * np.array([(1, 0, 0), (1, handle, 0), (handle, 1, 0), (0, 1, 0)]) + (5, 0, 1)
    curve = sample_curve([points], "bezier", "nonperiodic")
    assert np.linalg.norm(curve.centers - (5, 0, 1), axis=1).max() < 0.025 * 2
    assert_allclose(np.linalg.norm(curve.ends - (5, 0, 1), axis=1), np.full(96, 2), 3e-4)


def test_b107_a_straight_cubic_has_no_centres():
    assert np.isnan(
        sample_curve([np.outer([0, 1, 3, 7], (1.0, 2.0, 3.0))], "bezier", "nonperiodic").centers
    ).all()


@pytest.mark.parametrize(
    ("basis", "wrap", "count", "segments", "start", "end"),
    [
        ("bezier", "nonperiodic", 4, 1, (0, 0, 0), (12, 6, 0)),
        ("bezier", "periodic", 6, 2, (0, 0, 0), (0, 0, 0)),
        ("bspline", "nonperiodic", 4, 1, (5, 1, 0), (7, 5, 0)),
        ("bspline", "periodic", 4, 4, (5, 1, 0), (5, 1, 0)),
        ("bspline", "pinned", 4, 3, (0, 0, 0), (12, 6, 0)),
        ("catmullRom", "nonperiodic", 5, 2, (6, 0, 0), (12, 6, 0)),
        ("catmullRom", "pinned", 2, 1, (0, 0, 0), (6, 0, 0)),
    ],
)
def test_b108_cubic_curves_are_sampled_96_times_a_segment(basis, wrap, count, segments, start, end):
    curve = sample_curve([ZIGZAG[:count]], basis, wrap)
    assert len(curve.starts) == 96 * segments
    assert_allclose([curve.starts[0], curve.ends[-1]], [start, end])
    assert_allclose(curve.starts[1:], curve.ends[:-1])


@pytest.mark.parametrize(
    ("basis", "points"), [("linear", ZIGZAG[:1]), ("bspline", ZIGZAG[:3]), ("bezier", np.zeros((4, 3)))]
)
def test_b108_too_few_points_give_no_curve(basis, points):
    assert sample_curve([points], basis, "nonperiodic") is None
