import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from stage_helpers import (
    COLLISION_API,
    DATA_DIRECTORY,
    MASS_API,
    RIGID_BODY_API,
    make_prim,
    make_usda,
    run_cli,
)

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schemas/check.schema.json").read_text("utf-8"))
VALID_BODY = make_prim(
    "Cube", "Box", [RIGID_BODY_API, COLLISION_API, MASS_API], "double size = 0.1", "float physics:mass = 1"
)
MASSLESS_BODY = make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API])
CONTROL_CHARACTER_COLLIDER = make_prim(
    "Mesh", "Odd", [COLLISION_API, "PhysicsMeshCollisionAPI"], r'token physics:approximation = "<b>\x1b\n::%"'
)
PLUGIN_SOURCE = '''
import simwright

@simwright.rule("ACME001", "error", "rename it")
def no_box(asset, report):
    """No body is called Box."""
    report([path for path in asset.model.bodies.path if path.endswith("/Box")], "It is called Box.")
'''


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("valid.usda").write_text(make_usda(VALID_BODY))
    Path("faulty one.usda").write_text(make_usda(CONTROL_CHARACTER_COLLIDER, MASSLESS_BODY))
    Path("empty.usda").write_text("")
    shutil.copy(DATA_DIRECTORY / "cases/one_fault_in_many_instances.usda", "wedges.usda")


def run_subprocess(*arguments, flags=()):
    command = [sys.executable, *flags, "-m", "simwright", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def check_as_json(*arguments):
    parsed = json.loads(run_cli("check", *arguments, "--format", "json").stdout)
    jsonschema.validate(parsed, SCHEMA)
    return parsed["assets"]


def find_box_line_number():
    return 1 + Path("faulty one.usda").read_text().splitlines().index('def Cube "Box" (')


def test_valid_asset_prints_one_line():
    result = run_cli("check", "valid.usda")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("valid.usda: no problems found") and result.stdout.count("\n") == 1


@pytest.mark.parametrize(
    "arguments, status",
    [
        (["wedges.usda"], 1),
        (["wedges.usda", "--ignore", "RB.011"], 0),
        (["wedges.usda", "--ignore", "RB.011", "--strict"], 1),
        (["valid.usda", "--strict"], 0),
        (["empty.usda"], 2),
        (["valid.usda", "--select", "XY"], 2),
        (["valid.usda", "--select", "SW072", "--ignore", "SW"], 2),
        (["valid.usda", "--select", "RV.001"], 2),
        (["valid.usda", "--fix", "wedges.usda"], 2),
        (["valid.usda", "--fix", "wedges.usda", "--force"], 0),
        (["valid.usda", "--fix", "valid.usda", "--force"], 2),
        (["valid.usda", "--fix", "out.usda", "--changed"], 2),
        (["valid.usda", "--profile", "props"], 2),
        (["valid.usda", "--fix", "valid.usda"], 2),
        (["valid.usda", "wedges.usda", "--fix", "out.usda"], 2),
    ],
)
def test_the_exit_status(arguments, status):
    result = run_cli("check", *arguments)
    assert result.exit_code == status and bool(result.stderr) == (status == 2)


def test_instanced_finding_is_shown_once_with_count_and_edit_location():
    lines = run_cli("check", "wedges.usda", "--select", "SW001").stdout.splitlines()
    assert lines[0] == "warning SW001 mesh-becomes-hull  /World/Wedge_0/Shape (4 instances)"
    assert lines[2].startswith("  help: set physics:approximation")
    assert lines[3:] == ["  edit: /Wedge/Shape in wedges.usda", "", "wedges.usda: 4 warnings"]


def test_long_list_is_truncated_in_text_and_complete_in_json():
    Path("many.usda").write_text(make_usda(*(MASSLESS_BODY.replace("Box", f"Box{i}") for i in range(1200))))
    assert "and 1,195 more" in run_cli("check", "many.usda").stdout
    assert run_cli("check", "many.usda", "--select", "RB.011", "-v").stdout.count("/Box") == 1200
    paths = [finding["path"] for finding in check_as_json("many.usda", "--select", "RB.011")[0]["findings"]]
    assert paths == sorted(f"/Box{i}" for i in range(1200))


def test_json_matches_schema_for_valid_invalid_and_unreadable_assets():
    empty, faulty, valid = check_as_json("valid.usda", "faulty one.usda", "empty.usda", "--profile", "prop")
    assert empty.keys() == {"asset", "error"} and valid["asset"] == "valid.usda"
    assert ("RB.011", "error", "/Box") in [
        (finding["code"], finding["severity"], finding["path"]) for finding in faulty["findings"]
    ]
    assert "RV.001" in [entry["code"] for entry in faulty["not_checked"]]


def test_junit_outcomes_for_errors_unchecked_rules_and_unreadable_assets():
    report = run_cli(
        "check", "faulty one.usda", "empty.usda", "--select", "RB.011,SW009,RV.001", "--format", "junit"
    )
    empty, faulty = ElementTree.fromstring(report.stdout)
    assert empty.get("errors") == "1"
    outcomes = {case.get("name").split()[0]: [element.tag for element in case] for case in faulty}
    assert outcomes == {"read": [], "RB.011": ["failure"], "SW009": ["system-out"], "RV.001": ["skipped"]}


def test_github_format_has_one_command_per_finding_group():
    first, second = run_cli(
        "check", "faulty one.usda", "--select", "RB.011,SW009", "--format", "github"
    ).stdout.splitlines()
    assert first.startswith(
        f"::error file=faulty one.usda,line={find_box_line_number()},title=RB.011 nested-rigid-body-mass::"
    )
    assert second.startswith("::warning ") and r"<b>\x1b\n::%25" in second


def test_control_characters_from_an_asset_are_escaped():
    assert r"<b>\x1b\n::%" in run_cli("check", "faulty one.usda").stdout


def test_directory_report_ends_with_a_table_and_totals():
    result = run_cli("check", ".")
    assert result.exit_code == 2
    assert result.stdout.splitlines()[-1] == "4 assets: 1 passed, 2 failed, 1 could not be checked"
    assert "error RB.011 nested-rigid-body-mass 2 5" in " ".join(result.stdout.split())


def test_fix_reports_changes_and_remaining_findings_and_is_deterministic():
    result = run_cli("check", "faulty one.usda", "--fix", "out.usda")
    assert result.exit_code == 1
    assert "fixed RB.011 nested-rigid-body-mass\n  /Box: authored its computed mass, 8000 kg" in result.stdout
    assert result.stdout.endswith(
        "wrote out.usda with 1 fix; left for you: 1 error, 1 warning (1 info, shown by --verbose)\n"
    )
    layer = Path("out.usda").read_bytes()
    assert check_as_json("faulty one.usda", "--fix", "out.usda")[0]["fix"]["changes"][0]["path"] == "/Box"
    assert Path("out.usda").read_bytes() == layer


def test_the_settings_file_is_read_and_options_override_it():
    Path("simwright.toml").write_text('ignore = ["SW"]\n[per-path-ignores]\n"wedges.*" = ["RB.011"]\n')
    assert check_as_json("wedges.usda")[0]["findings"] == []
    assert [finding["code"] for finding in check_as_json("faulty one.usda")[0]["findings"]] == ["RB.011"]
    assert len(check_as_json("wedges.usda", "--select", "SW001")[0]["findings"]) == 4
    Path("simwright.toml").write_text('ignore = ["RB.099"]')
    assert "simwright.toml: no rule 'RB.099'" in run_cli("check", "valid.usda").stderr


def test_plugin_rule_runs_in_workers_and_has_a_manual_page():
    Path("acme.py").write_text(PLUGIN_SOURCE)
    result = run_subprocess(
        "check", "valid.usda", "wedges.usda", "--plugin", "acme.py", "--select", "ACME", "-j", "2"
    )
    assert result.returncode == 1 and "error ACME001 no-box  /Box" in result.stdout
    assert "No body is called Box." in run_subprocess("rule", "ACME001", "--plugin", "acme.py").stdout


def test_a_selected_rule_must_run_on_at_least_one_asset():
    Path("acme.py").write_text(
        f'{PLUGIN_SOURCE}    if "valid" in asset.name:\n        raise simwright.NotChecked("no data")'
    )
    shutil.copy("valid.usda", "valid copy.usda")
    arguments = "check", "--plugin", "acme.py", "--select", "ACME", "-j1", "valid.usda"
    results = [
        run_subprocess(*arguments, *extra_paths) for extra_paths in ([], ["valid copy.usda"], ["wedges.usda"])
    ]
    assert [result.returncode for result in results] == [2, 2, 0]
    assert all("could run (ACME001: no data)" in result.stderr for result in results[:2])


def test_result_is_not_reused_after_plugin_data_changes():
    Path("acme.py").write_text(PLUGIN_SOURCE.replace('"/Box"', 'open("name.txt").read()'))
    for name, expected_status in (("/Ball", 0), ("/Box", 1)):
        Path("name.txt").write_text(name)
        result = run_subprocess("check", "valid.usda", "--timeout", "60", "--plugin", "acme.py")
        assert result.returncode == expected_status


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "valid.usda", "--plugin", "missing.py"],
        ["check", "valid.usda", "--settings", "unknown_rule.toml"],
        ["check", "../valid.usda"],
        ["test", "../dangling.usda", "--settings", "../empty.usda"],
        ["test", "../dangling.usda", "--settings", "../empty.usda", "--timeout", "60", "--format", "json"],
    ],
)
def test_an_error_holds_no_absolute_path(arguments, tmp_path, monkeypatch):
    Path("unknown_rule.toml").write_text('ignore = ["RB.099"]')
    Path("dangling.usda").write_text(
        make_usda(make_prim("Xform", "Part", metadata="references = @./valid.usda@</Gone>"))
    )
    if arguments[1].startswith("../"):
        shutil.copy("unknown_rule.toml", "simwright.toml")
        Path("subdirectory").mkdir()
        monkeypatch.chdir("subdirectory")
    result = run_cli(*arguments)
    assert result.exit_code == 2
    assert str(tmp_path) not in result.output


def test_the_default_profile_never_loads_the_heavy_cookers():
    shutil.copy(DATA_DIRECTORY / "cases/concave_collider_keeps_its_cavity.usda", "cavity.usda")
    result = run_subprocess("check", "cavity.usda", flags=["-X", "importtime"])
    assert "SW411" in result.stdout and "numba" not in result.stderr and "rapier" not in result.stderr


def test_the_pre_commit_hook_runs_check_on_usd_files():
    hook = dict(re.findall(r"(\w+): (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text()))
    files = [name for name in ("valid.usda", "wedges.usda", "notes.md") if re.search(hook["files"], name)]
    assert (
        "2 assets: 1 passed, 1 failed"
        in run_cli(*hook["entry"].partition("simwright ")[2].split(), *files).stdout
    )


def test_strict_settings_fail_a_warning_in_a_report_for_ci():
    arguments = "check", "wedges.usda", "--select", "SW001", "--format", "junit"
    assert "<failure" not in run_cli(*arguments).stdout
    Path("strict.toml").write_text("strict = true")
    assert "<failure" in run_cli(*arguments, "--settings", "strict.toml").stdout
