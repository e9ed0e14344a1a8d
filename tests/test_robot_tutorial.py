"""Each step of docs/robot-tutorial.md has the exit status that the page describes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from stage_helpers import run_cli

ROOT = Path(__file__).parent.parent


def test_the_arm_goes_from_limp_to_passing(tmp_path, monkeypatch):
    pytest.importorskip("simwright.engines.physx.engine")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "robot-tutorial.md").read_text("utf-8")
    commands = re.findall(r"^simwright (.*)", page, re.MULTILINE)
    assert [run_cli(*shlex.split(command)).exit_code for command in commands] == [1, 1, 0, 1, 0, 1, 0, 0, 0]
