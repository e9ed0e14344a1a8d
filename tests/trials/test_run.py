import math

import pytest

import simwright
from simwright.formatting import format_quantity
from simwright.rules.catalog import load_rules
from simwright.trials.candidate_rules import list_candidate_rules
from simwright.trials.catalog import TRIALS
from simwright.trials.results import FailureKind, TrialMetric, aggregate_results, create_passed_result
from simwright.trials.run import require_verdict, run_trials
from stage_helpers import load_prims, make_prim
from trial_assets import make_box_body, run_single_trial


def test_every_failure_kind_has_registered_candidate_rules():
    for kind in FailureKind:
        codes = {note_type.code for note_type in list_candidate_rules(kind)}
        assert codes and codes <= load_rules().keys()


def test_divergence_names_body_and_reason(monkeypatch):
    def raise_divergence(simulation, seconds):
        raise simwright.SimulationError("the pose is not finite", path="/Block", asset_name="block.usda")

    monkeypatch.setattr(simwright.Simulation, "run", raise_divergence)
    result = run_single_trial("calm_start", make_box_body("Block"))
    assert (result.verdict, result.path, result.message) == ("fail", "/Block", "the pose is not finite")


@pytest.mark.parametrize("arc", ["references = @./gone.usda@", "references = </Nothing>"])
def test_asset_with_missing_part_gets_no_verdict(arc):
    with pytest.raises(simwright.InputError, match="cannot test"):
        load_prims(make_box_body("Block"), make_prim("Xform", "Lid", metadata=arc)).test()


def test_run_with_every_trial_skipped_has_no_verdict():
    asset = load_prims(make_box_body("Block"))
    assert require_verdict(run_trials(asset, select="calm_start,mimic")).passed
    with pytest.raises(simwright.InputError, match="none of the selected trials applies"):
        require_verdict(run_trials(asset, select="grasp_and_lift,mimic"))


def test_none_selects_and_ignores_nothing():
    results = load_prims(make_box_body("Block")).test(select=None, ignore=None)
    assert [result.name for result in results] == list(TRIALS)


def test_quantities_are_plain_decimals_with_angles_in_degrees():
    quantities = [(1e-7, "m"), (-1e-7, "m"), (0.00002, "m"), (1234.5, "m/s"), (math.pi / 6, "rad"), (20, "")]
    assert [format_quantity(*quantity) for quantity in quantities] == [
        "0 m",
        "0 m",
        "0.00002 m",
        "1230 m/s",
        "30°",
        "20",
    ]


def test_pass_with_least_margin_is_reported():
    results = [
        create_passed_result(path, "", TrialMetric(depth, 0.1, "m"))
        for path, depth in (("/A", 0.01), ("/B", 0.09), ("/C", 0))
    ]
    assert aggregate_results(results, "props").path == "/B"


@pytest.mark.parametrize(
    ("asset", "trial", "measured"),
    [
        ("newton/ant.usda", "full_range_sweep", 0.74),
        ("space_robotics_bench/leo_rover.usdc", "drive_gains", 2.59),
    ],
)
def test_corpus_robot_tracking_errors_match_mujoco(corpus, asset, trial, measured):
    result = simwright.load(corpus / "assets" / asset).test(select=trial)[trial]
    assert (result.verdict, math.degrees(result.measured)) == ("fail", pytest.approx(measured, rel=0.05))


def test_corpus_props_rest_unless_center_of_mass_is_outside(corpus):
    expected = {"openusd/usdPhysicsBoxOnQuad.usda": "fail", "orbit_surgical/needle.usd": "pass"}
    for asset, verdict in expected.items():
        assert simwright.load(corpus / "assets" / asset).test(select="ground")[1].verdict == verdict
