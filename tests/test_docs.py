"""The manual's examples run, its links resolve, and its reference pages are complete."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from simwright import limits
from stage_helpers import run_cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_FENCE_PATTERN = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES_WITH_EXAMPLES = [page for page in PAGES if CODE_FENCE_PATTERN.search(page.read_text("utf-8"))]


@pytest.fixture(scope="module")
def demo_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    assert run_cli("demo", directory).exit_code == 0
    shutil.copytree(ROOT / "examples", directory / "examples")
    return directory


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, demo_directory, tmp_path, monkeypatch):
    shutil.copytree(demo_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = []
    for language, code in CODE_FENCE_PATTERN.findall(page.read_text("utf-8")):
        if language == "python":
            script.append(code)
            continue
        for line in filter(None, code.replace("\\\n", "").splitlines()):
            command = shlex.join(shlex.split(line, comments=True)).replace("'>'", ">")
            script.append(f"assert subprocess.run({command!r}, shell=True).returncode in (0, 1), {command!r}")
    # Run in a subprocess, since an example may register a rule.
    Path("page.py").write_text("\n".join(["import subprocess", *script]), "utf-8")
    result = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_links_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_input_limit_is_documented():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    input_limits = [limit for limit in vars(limits).values() if isinstance(limit, limits.InputLimit)]
    assert input_limits and [limit for limit in input_limits if f"| {limit.max_count:,} |" not in page] == []


def test_every_cited_behaviour_is_documented():
    page = (ROOT / "docs" / "behaviours.md").read_text("utf-8")
    documented_numbers = re.findall(r"^\*\*B(\d+)\*\*", page, re.MULTILINE)
    assert documented_numbers == [str(number) for number in range(1, 156)]
    citation_pattern = re.compile(r"(?:\bB|(?<=_)b)([1-9]\d*)(?![^\W_])")  # as in "(B3)" and "test_b3_"
    files = [*PAGES, *(ROOT / "src").rglob("*.py"), *(ROOT / "tests").rglob("*.py")]
    citations = {
        (file, number) for file in files for number in citation_pattern.findall(file.read_text("utf-8"))
    }
    assert len(citations) > len(documented_numbers)
    assert [(file, number) for file, number in citations if number not in documented_numbers] == []
