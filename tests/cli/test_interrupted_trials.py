"""An interrupted or timed-out `simwright test` reports the verdicts that it reached."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import library_jobs
from browser_helpers import decode_page_data
from stage_helpers import make_usda, run_cli
from trial_assets import make_box_body

SELECT_ARGUMENTS = "--select", "calm_start,stands,holds"
HANGING_MAIN_SCRIPT = (
    "import signal, library_jobs, simwright.cli.test, simwright.cli.app;"
    "signal.signal(signal.SIGINT, signal.default_int_handler);"
    "simwright.cli.test.TrialJob = library_jobs.HangingTrialJob; simwright.cli.app.main()"
)


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("first", "hangs", "last"):
        Path(f"{name}.usda").write_text(make_usda(make_box_body("Block")))


def summarize_entries(report):
    return {
        entry["asset"]: ([trial["verdict"] for trial in entry["trials"]], entry.get("not_reached"))
        for entry in json.loads(report)["assets"]
    }


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("path", "signal_name"), [("hangs.usda", "SIGTERM"), (".", "SIGINT"), (".", "SIGTERM")]
)
def test_a_signal_keeps_the_verdicts_reached(path, signal_name):
    command = [
        sys.executable,
        "-c",
        HANGING_MAIN_SCRIPT,
        "test",
        path,
        *SELECT_ARGUMENTS,
        "-j1",
        "--format",
        "json",
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(library_jobs.__file__).parent)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, start_new_session=True, **streams) as process:
        assert process.stderr.readline() == "waiting\n"
        # As `timeout` does: to the process, and then to its group.
        process.send_signal(getattr(signal, signal_name))
        os.killpg(process.pid, getattr(signal, signal_name))
        report, errors = process.communicate(timeout=60)

    expected = {"hangs.usda": (["pass"], ["stands", "holds"])}
    if path == ".":
        expected["first.usda"] = ["pass", "pass", "skipped"], None
        expected["last.usda"] = [], ["calm_start", "stands", "holds"]
    assert (process.returncode, summarize_entries(report)) == (130, expected)
    assert "hangs.usda: interrupted" in errors and "Traceback" not in errors


def test_a_timeout_keeps_the_verdicts_reached(monkeypatch):
    monkeypatch.setattr("simwright.cli.test.TrialJob", library_jobs.HangingTrialJob)
    result = run_cli("test", "hangs.usda", *SELECT_ARGUMENTS, "--timeout", "6")
    assert result.exit_code == 2
    assert "stopped after 6 s" in result.stderr
    assert result.stdout.startswith("pass calm_start")
    assert "not reached stands, holds\n\nhangs.usda: 1 passed, 2 not reached" in result.stdout


def test_every_format_has_the_verdicts_and_names_the_trials_not_reached(monkeypatch):
    def raise_interrupt(context):
        raise KeyboardInterrupt

    monkeypatch.setattr("simwright.trials.static_stability.run_static_stability", raise_interrupt)
    junit, page = (
        run_cli("test", "first.usda", *SELECT_ARGUMENTS, "--format", name) for name in ("junit", "html")
    )
    assert (junit.exit_code, page.exit_code) == (130, 130)
    (suite,) = ElementTree.fromstring(junit.stdout)
    errors = {case.get("name"): case.find("error") is not None for case in suite.iter("testcase")}
    assert errors == {"calm_start": False, "stands": True, "holds": True}
    assets, _, results = decode_page_data(page.stdout)["tables"]
    assert [row[0]["text"] for row in assets["rows"]] == ["incomplete"]
    verdicts = {row[2]: row[0]["text"] for row in results["rows"]}
    assert verdicts == {"calm_start": "pass", "stands": "not reached", "holds": "not reached"}
