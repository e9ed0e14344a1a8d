"""The engine and the step rate of the trials, and the simulation that a mechanism's joints share."""

import json
from importlib import metadata
from xml.etree import ElementTree

import pytest

import simwright
from simwright.engines.features import Feature
from simwright.engines.rapier.engine import RapierEngine
from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim, make_usda, run_cli
from trial_assets import make_box_body, make_grasp_line, make_serial_arm, run_single_trial

GRASPABLE_BLOCK = make_box_body("Block", (0.06,) * 3, make_grasp_line((-0.05, 0, 0), (0.05, 0, 0)))


@pytest.mark.parametrize("engine", ["mujoco", "rapier"])
@pytest.mark.parametrize("step_rate", [50, 330])
def test_block_passes_at_any_step_rate(engine, step_rate):
    results = load_prims(make_box_body("Block")).test(engine=engine, step_rate=step_rate)
    assert (results.passed, results.engine) == (True, engine)


@pytest.mark.parametrize("step_rate", [0, 5, float("nan"), "fast"])
def test_unusable_step_rate_is_refused(step_rate):
    with pytest.raises(simwright.InputError, match="step rate"):
        load_prims(make_box_body("Block")).test(step_rate=step_rate)


def test_fixture_that_the_engine_lacks_is_a_skip(monkeypatch):
    monkeypatch.setattr(RapierEngine, "features", RapierEngine.features - {Feature.STANDALONE_JOINT})
    result = run_single_trial("grasp_and_lift", GRASPABLE_BLOCK, engine="rapier")
    assert result.verdict == "skipped"
    assert "a joint outside an articulation, which this trial's fixture needs" in result.message


def test_every_format_names_the_engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "block.usda").write_text(make_usda(make_box_body("Block")))
    (tmp_path / "simwright.toml").write_text('engine = "rapier"')
    arguments, version = ("test", "block.usda", "--select", "calm_start"), metadata.version("rapier3d")
    assert f"1 passed in rapier {version}" in run_cli(*arguments).stdout
    trial = json.loads(run_cli(*arguments, "--format", "json").stdout)["assets"][0]["trials"][0]
    assert trial["engine"] == {"name": "rapier", "version": version}
    junit = ElementTree.fromstring(run_cli(*arguments, "--format", "junit", "--engine", "mujoco").stdout)
    assert junit.find("testsuite/properties/property").get("value").startswith("mujoco ")


def test_stored_result_is_not_reused_for_another_engine(tmp_path):
    (tmp_path / "block.usda").write_text(make_usda(make_box_body("Block")))
    for engine in ("rapier", "mujoco"):
        result = run_cli("test", tmp_path, "--select", "calm_start", "--jobs", 1, "--engine", engine)
        assert f"in {engine}" in result.stdout


@pytest.mark.parametrize("articulated", [True, False])
def test_failure_after_other_joints_has_its_own_time_and_replay(articulated):
    arm = make_serial_arm((1e5, 3e3), (1e5, 3e3), (10, 10), articulated=articulated)
    result, expected = (
        run_single_trial("state_accuracy", robot) for robot in (arm, make_serial_arm((10, 10)))
    )
    assert (result.verdict, result.path) == ("fail", "/Robot/Joint2")
    assert (result.measured, result.time) == pytest.approx((expected.measured, expected.time), rel=0.02)
    assert result.replay.times[-1] == pytest.approx(result.time)


@pytest.mark.parametrize("engine", ["mujoco", "rapier"])
@pytest.mark.parametrize(
    ("shape", "verdict"), [("Capsule", "fail"), ("Cylinder", "pass"), ("Sphere", "pass")]
)
def test_unstable_equilibrium_does_not_stand(engine, shape, verdict):
    prop = make_prim(
        shape, "Prop", [RIGID_BODY_API, COLLISION_API], "double radius = 0.03", "double height = 0.1"
    )
    assert run_single_trial("stands", prop, engine=engine).verdict == verdict
