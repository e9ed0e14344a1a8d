"""Files written by the last release still open, and today's reports have every key that its reports had."""

import json
import shutil
from pathlib import Path

import pytest

import simwright
from simwright.settings import PathIgnore, load_settings
from stage_helpers import run_cli

COMMANDS_BY_REPORT = {
    "check.json": "check cell.usda",
    "explain.json": "explain cell.usda",
    "cook.json": "cook cell.usda",
    "run.json": "run cell.usda --seconds 0.25",
    "test.json": "test fixed.usda --select holds,belt_carries",
}


@pytest.fixture(autouse=True)
def released_directory(corpus, tmp_path, monkeypatch):
    """Run each test in a copy of the released files."""
    for file in (corpus / "released" / "d03c0d2").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    monkeypatch.chdir(tmp_path)


def collect_key_paths(value, prefix=""):
    """Return the path of every key in a JSON value, such as `.assets[].findings[].code`."""
    if isinstance(value, list):
        return set().union(*(collect_key_paths(item, f"{prefix}[]") for item in value))
    if isinstance(value, dict):
        children = {f"{prefix}.{key}": child for key, child in value.items()}
        return set(children).union(*(collect_key_paths(child, path) for path, child in children.items()))
    return set()


@pytest.mark.parametrize(("report_name", "command"), COMMANDS_BY_REPORT.items(), ids=COMMANDS_BY_REPORT)
def test_json_report_has_every_released_key(report_name, command):
    released_report = json.loads(Path(report_name).read_text("utf-8"))
    report = json.loads(run_cli(*command.split(), "--format", "json").stdout)
    assert report["format_version"] == released_report["format_version"]
    released_keys = collect_key_paths(released_report)
    assert any("[]" in key for key in released_keys)
    assert released_keys - collect_key_paths(report) == set()


def test_csv_starts_with_the_released_columns():
    assert run_cli("run", "cell.usda", "--seconds", 0.05, "--csv", "new.csv").exit_code == 0
    released_columns, columns = (
        Path(name).read_text("utf-8").splitlines()[0].split(",") for name in ("motion.csv", "new.csv")
    )
    assert columns[: len(released_columns)] == released_columns


def test_released_settings_load():
    settings = load_settings("settings.toml")
    assert (settings.profile, settings.ignore, settings.strict) == ("prop", ("RB.007", "UN"), True)
    assert settings.test.ignore == ("slope_drop",)
    assert settings.per_path_ignores == (
        PathIgnore("", "/World/Decor", ("SW",)),
        PathIgnore("legacy/*.usda", "", ("RB.011",)),
    )
    findings = simwright.load("cell.usda").check(settings=settings)
    assert "mesh-becomes-hull" in [finding.name for finding in findings]


@pytest.mark.parametrize("layer", ["fixed.usda", "baked.usda"])
def test_released_fix_and_bake_load_without_findings(layer):
    asset = simwright.load(layer)
    assert asset.model.bodies.path.tolist() == simwright.load("cell.usda").model.bodies.path.tolist()
    assert list(asset.check()) == []


def test_released_animation_loads_with_its_time_samples():
    assert simwright.load("motion.usda").source.has_animated_transform(["/Cell/Parcel1"]).all()
