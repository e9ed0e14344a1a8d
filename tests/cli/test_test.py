import json
from xml.etree import ElementTree

import pytest
from pxr import Usd, UsdGeom

from simwright.trials.catalog import TRIALS
from stage_helpers import RIGID_BODY_API, make_prim, make_usda, run_cli
from trial_assets import make_box_body, make_cube_collider

BODY_WITHOUT_COLLIDER = make_prim(
    "Xform", "Ghost", RIGID_BODY_API, make_cube_collider("Look", (0.1,) * 3, ())
)


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.usda").write_text(make_usda(make_box_body("Block")))
    (tmp_path / "ghost & co.usda").write_text(make_usda(BODY_WITHOUT_COLLIDER))
    return tmp_path


def test_valid_prop_passes_and_lists_skipped_trials(working_directory):
    result = run_cli("test", "good.usda")
    assert result.exit_code == 0
    assert all(name in result.stdout for name in TRIALS)
    assert f"5 passed, {len(TRIALS) - 5} skipped in mujoco" in result.stdout
    assert "not a SimReady certification" in result.stdout


def test_failure_has_measurements_and_a_probable_cause(working_directory):
    result = run_cli("test", "ghost & co.usda", "--select", "ground_drop", "--format", "json")
    document = json.loads(result.stdout)
    ((trial,),) = [entry["trials"] for entry in document["assets"]]
    assert (result.exit_code, document["format_version"]) == (1, 1)
    assert "certification" in document["notice"]
    assert (trial["name"], trial["verdict"], trial["threshold"], trial["unit"]) == (
        "ground_drop",
        "fail",
        0.1,
        "m",
    )
    assert trial["measured"] > 0.1
    assert trial["time"] == pytest.approx((2 * 0.3 / 9.81) ** 0.5, abs=0.02)
    assert trial["finding"]["name"] == "body-without-collider"
    assert trial["finding"]["layer"] == "ghost & co.usda"


def test_library_report_has_a_table_and_isolates_unreadable_assets(working_directory):
    (working_directory / "broken.usda").write_text("#usda 1.0\ndef {")
    (working_directory / "partial.usda").write_text(
        make_usda(make_box_body("Block"), header="subLayers = [@./gone.usda@]")
    )
    options = ".", "--select", "ground", "--jobs", "1"
    text, xml = run_cli("test", *options), run_cli("test", *options, "--format", "junit")
    assert (text.exit_code, xml.exit_code) == (2, 2)
    assert ["ground_drop", "1", "1", "0"] in [line.split() for line in text.stdout.splitlines()]
    assert "4 assets: 1 passed, 1 failed, 2 could not be tested" in text.stdout
    assert "gone.usda" in text.stdout
    assert "Reused the results of 2 unchanged assets" in xml.stderr
    suites = {
        suite.get("name"): (suite.get("failures"), suite.get("errors"))
        for suite in ElementTree.fromstring(xml.stdout)
    }
    expected = {"broken": ("0", "1"), "ghost & co": ("2", "0"), "good": ("0", "0"), "partial": ("0", "1")}
    assert suites == {f"{name}.usda": counts for name, counts in expected.items()}


def test_saved_animation_plays_the_fall_and_is_not_discovered_as_an_asset(working_directory):
    assert run_cli("test", "ghost & co.usda", "--select", "ground_drop", "--save", ".").exit_code == 1
    stage = Usd.Stage.Open("ghost & co.ground_drop.usda")
    body, end_time_code = UsdGeom.Xformable(stage.GetPrimAtPath("/Ghost")), stage.GetEndTimeCode()
    fall_distance = -body.ComputeLocalToWorldTransform(end_time_code).ExtractTranslation()[2]
    assert fall_distance == pytest.approx(
        9.81 / 2 * (end_time_code / stage.GetTimeCodesPerSecond()) ** 2, rel=0.02
    )
    assert any(prim.GetName() == "Floor" for prim in stage.Traverse())

    report = json.loads(run_cli("test", ".", "--select", "calm", "--format", "json", "--jobs", "1").stdout)
    assert [entry["asset"] for entry in report["assets"]] == ["ghost & co.usda", "good.usda"]


def test_save_does_not_replace_a_user_file_without_force(working_directory):
    user_file = working_directory / "ghost & co.ground_drop.usda"
    user_file.write_text(make_usda(make_box_body("Mine")))
    arguments = "test", "ghost & co.usda", "--select", "calm_start,ground_drop", "--save", "."
    refused = run_cli(*arguments)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "--force" in refused.stderr and "Mine" in user_file.read_text()
    assert run_cli(*arguments, "--force").exit_code == 1
    assert "Mine" not in user_file.read_text()
    assert run_cli(*arguments).exit_code == 1


def test_a_selected_trial_must_apply_to_at_least_one_asset(working_directory):
    (working_directory / "ghost & co.usda").write_text(make_usda(make_cube_collider("Wall", (1, 1, 1))))
    assert run_cli("test", ".", "--select", "stands", "-j1").exit_code == 0
    for arguments in (
        [".", "--select", "mimic", "-j1"],
        ["good.usda", "--select", "mimic"],
        ["ghost & co.usda"],
    ):
        result = run_cli("test", *arguments)
        assert result.exit_code == 2
        assert "none of the selected trials applies" in result.stderr


def test_a_directory_with_only_recordings_is_an_error(working_directory):
    run_cli("test", "ghost & co.usda", "--select", "ground_drop", "--save", "failures")
    for command in ("check", "test"):
        result = run_cli(command, "failures", "-j1")
        assert result.exit_code == 2
        assert "no assets in failures" in result.stderr


def test_the_page_holds_a_replay_for_each_failure(working_directory):
    page = run_cli(
        "test", "ghost & co.usda", "--select", "ground_drop,stands,calm_start", "--format", "html"
    ).stdout
    assert page.count('"data-replay-') == 2


def test_settings_select_trials_and_variants_are_applied(working_directory):
    (working_directory / "simwright.toml").write_text(
        '[test]\nselect = ["ground"]\nignore = ["ground_stability"]'
    )
    variants = f'"solid" {{\n{make_box_body("Block")}}}\n"hollow" {{\n{BODY_WITHOUT_COLLIDER}}}'
    variant_set = f'variantSet "kind" = {{\n{variants}\n}}'
    metadata = 'variants = {string kind = "solid"}\nprepend variantSets = "kind"'
    (working_directory / "both.usda").write_text(
        make_usda(make_prim("Xform", "Prop", (), variant_set, metadata=metadata))
    )
    assert "1 passed in " in run_cli("test", "both.usda").stdout
    assert run_cli("test", "both.usda", "--variant", "kind=hollow").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good.usda", "--select", "hols"], "did you mean holds?"),
        (["good.usda", "--select", "holds", "--ignore", "holds"], "none to run"),
        (["absent.usda"], "absent.usda"),
        (["good.usda", "--timeout", "0"], "--timeout"),
        (["ghost & co.usda", "--save", "good.usda"], "cannot write"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(working_directory, arguments, message):
    result = run_cli("test", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
