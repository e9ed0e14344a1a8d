import json

import simwright
from stage_helpers import run_cli


def test_demo_reports_and_fixes_the_finding_and_lists_its_files(tmp_path):
    result = run_cli("demo", tmp_path)
    assert result.exit_code == 0
    assert (
        "mesh-becomes-hull" in result.stdout and str(tmp_path / "cell.html") in result.stdout.splitlines()[-1]
    )

    def compute_min_parcel_height(file):
        positions = simwright.load(tmp_path / file).simulate(6).position
        return min(positions[f"/Cell/Parcel{number}"][-1, 2] for number in range(1, 5))

    rim_height = 0.45
    assert (
        compute_min_parcel_height("fixed.usda") < rim_height / 2
        and compute_min_parcel_height("cell.usda") > rim_height
    )

    second_result = run_cli("demo", tmp_path, "--format", "json")
    assert sorted(json.loads(second_result.stdout)["files"]) == sorted(map(str, tmp_path.iterdir()))


def test_demo_does_not_overwrite_user_files(tmp_path):
    (tmp_path / "fixed.usda").write_text("mine")
    result = run_cli("demo", tmp_path)
    assert result.exit_code == 2 and "fixed.usda" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_demo_keeps_an_edited_output_unless_forced(tmp_path):
    assert run_cli("demo", tmp_path).exit_code == 0
    with (tmp_path / "fixed.usda").open("a") as stream:
        stream.write('over "MyEdit" {}\n')
    result = run_cli("demo", tmp_path)
    assert (result.exit_code, result.stdout) == (2, "") and "--force" in result.stderr
    assert "MyEdit" in (tmp_path / "fixed.usda").read_text()
    assert run_cli("demo", tmp_path, "--force").exit_code == 0
    assert "MyEdit" not in (tmp_path / "fixed.usda").read_text()
