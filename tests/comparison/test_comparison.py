import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import simwright
from simulation_prims import (
    format_velocity,
    make_box_body,
    make_fixed_base,
    make_floor,
    make_revolute_joint,
    make_sphere_body,
)
from simwright.comparison.scenarios import create_scenarios
from simwright.engines.protocol import DivergenceError
from simwright.engines.registry import load_engine
from stage_helpers import load_prims, run_cli

pytest.importorskip("simwright.engines.physx.engine")
CASE_DIRECTORY = Path(__file__).parents[1] / "data" / "physx"
ENGINES = ("rapier", "physx")


def compare_case(name, seconds=2):
    return simwright.load(CASE_DIRECTORY / f"{name}.usda").compare_engines(ENGINES, seconds)


def load_driven_arm(*lines):
    joint = make_revolute_joint("J", "Base", "Arm", *lines, axis="Z", apis=["PhysicsDriveAPI:angular"])
    return load_prims(make_fixed_base(), make_box_body("Arm", (0, 0, 0)), joint)


@pytest.mark.parametrize(
    "case, path, rule_name",
    [
        ("stiff_arm_sags", "/World/L5", "sags-in-physx"),
        ("small_parts_tunnel_through_table", "/World/Part2", "tunnels-in-physx"),
        ("static_friction_near_its_limit", "/World/B", "slips-in-physx"),
        ("tall_stack_falls", "/World/B19", "stack-falls-in-physx"),
    ],
)
def test_a_physx_failure_is_a_disagreement_with_its_finding(case, path, rule_name):
    comparison = compare_case(case)
    (item,) = [item for item in comparison.disagreements if (item.path, item.quantity) == (path, "position")]
    assert not comparison.passed and item.scenario == "authored" and item.finding.name == rule_name


def test_an_overshoot_is_a_disagreement_although_the_final_states_agree():
    (item,) = compare_case("saturated_drive_overshoots").disagreements
    assert item.quantity == "joint_range" and np.degrees(item.difference) == approx(12.1, abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_tumbling_bodies_are_chaotic_and_no_disagreement(seed):
    generator = np.random.default_rng(seed)
    boxes = [
        make_box_body(
            f"B{i}",
            (*generator.uniform(-0.2, 0.2, 2).tolist(), 0.5 + 0.45 * i),
            format_velocity(angular_degrees=generator.uniform(-400, 400, 3).tolist()),
            size=generator.uniform(0.08, 0.25, 3).tolist(),
        )
        for i in range(4)
    ]
    comparison = load_prims(make_floor(), *boxes).compare_engines(ENGINES)
    assert comparison.passed and comparison.chaotic_paths


def test_free_fall_agrees_despite_the_integrators_offset():
    assert load_prims(make_sphere_body("B", (0, 0, 0))).compare_engines(ENGINES, ground=False).passed


def test_a_drive_is_stepped_away_from_its_near_limit_and_the_runs_are_exposed():
    asset = load_driven_arm(
        "float drive:angular:physics:stiffness = 1\nfloat drive:angular:physics:damping = 0.1",
        "float physics:lowerLimit = -38\nfloat physics:upperLimit = 2",
    )
    comparison = asset.compare_engines(seconds=1)
    assert comparison.passed and comparison.compared_names == ["mujoco", "rapier", "physx"]
    for name, trajectory in comparison.trajectories["drive_step"].items():
        assert np.degrees(trajectory.joint_position["/J"][-1]) == approx(-40 / 4, abs=0.2), name


def test_only_a_drive_with_gains_gets_a_scenario():
    assert list(create_scenarios(load_driven_arm().model)) == ["authored"]
    model = load_driven_arm("float drive:angular:physics:damping = 1").model
    assert create_scenarios(model)["drive_step"].axes.target_velocity.tolist() == [1]


def test_a_divergence_is_a_disagreement(monkeypatch):
    def raise_divergence(*_):
        raise DivergenceError(0, 0.0, "its state is no longer finite")

    monkeypatch.setattr(load_engine("physx"), "step", raise_divergence)
    (item,) = load_prims(make_sphere_body("B", (0, 0, 1))).compare_engines(ENGINES).disagreements
    assert (item.path, item.quantity, item.values) == ("/B", "divergence", {"rapier": None, "physx": 0})


def test_the_command_reports_json_and_text():
    arguments = "compare", CASE_DIRECTORY / "stiff_arm_sags.usda", "--engines", "rapier,physx", "--seconds", 2
    result = run_cli(*arguments, "--format", "json")
    document = json.loads(result.stdout)
    first = document["disagreements"][0]
    assert result.exit_code == 1 and [engine["name"] for engine in document["engines"]] == list(ENGINES)
    assert (first["path"], first["quantity"]) == ("/World/L5", "position")
    assert first["values"]["rapier"][2] - first["values"]["physx"][2] == approx(0.03734 - 0.00002, abs=2e-4)
    assert "/World/L5  It ends 37.3 mm lower in physx than in rapier." in run_cli(*arguments).stdout


def test_an_engine_that_cannot_run_the_asset_is_skipped_unless_it_is_named():
    arguments = "compare", CASE_DIRECTORY / "heavy_chain_stretches.usda", "--seconds", 0.2
    result = run_cli(*arguments, "--format", "json")
    assert result.exit_code == 0 and json.loads(result.stdout)["engines"][2]["skipped"].startswith(
        "/World/J1"
    )
    result = run_cli(*arguments, "--engines", "rapier,physx")
    assert result.exit_code == 2 and "/World/J1" in result.stderr
    assert not compare_case("heavy_chain_stretches", 0.2).passed


@pytest.mark.parametrize(
    "options, message",
    [
        (["--engines", "physx"], "at least two"),
        (["--engines", "rapier,phyxs"], "did you mean physx"),
        (["--seconds", "0.001"], "less than one step"),
        (["--seconds", "inf"], "seconds"),
    ],
)
def test_bad_options_are_refused(options, message):
    result = run_cli("compare", CASE_DIRECTORY / "tall_stack_falls.usda", *options)
    assert result.exit_code == 2 and message in result.stderr


def test_an_asset_without_a_dynamic_body_is_refused():
    with pytest.raises(simwright.InputError, match="no dynamic body"):
        load_prims(make_floor()).compare_engines()
