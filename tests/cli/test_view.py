import json
import tempfile
import webbrowser
from pathlib import Path

import pytest
from click.testing import _NamedTextIOWrapper

from browser_helpers import decode_page_data
from stage_helpers import COLLISION_API, RIGID_BODY_API, make_prim, make_usda, run_cli


@pytest.fixture
def asset_path(tmp_path):
    path = tmp_path / "my box 箱.usda"
    path.write_text(make_usda(make_prim("Cube", "Box", (RIGID_BODY_API, COLLISION_API), position=(0, 0, 2))))
    return path


def test_playback_defaults_to_five_seconds(asset_path, tmp_path):
    page = tmp_path / "out" / "page.html"
    assert run_cli("view", asset_path, "-o", page).stdout.strip() == str(page)
    assert decode_page_data(page.read_text())["playback"]["times"][-1] == pytest.approx(5)
    assert "three.js authors" in page.read_text()  # the bundle keeps its licence notice
    result = run_cli("view", asset_path, "-o", page, "--seconds", 0, "--format", "json")
    assert json.loads(result.stdout)["page"] == str(page)
    assert decode_page_data(page.read_text())["playback"] is None


@pytest.mark.parametrize(("is_terminal", "has_output"), [(True, False), (True, True), (False, False)])
def test_browser_opens_only_at_a_terminal_without_output_option(
    asset_path, tmp_path, monkeypatch, is_terminal, has_output
):
    opened_urls = []
    monkeypatch.setattr(webbrowser, "open", opened_urls.append)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        _NamedTextIOWrapper, "isatty", lambda stream: is_terminal and stream.name == "<stdout>"
    )
    page = Path(
        run_cli(
            "view", asset_path, "--seconds", 0, *["-o", tmp_path / "page.html"] * has_output
        ).stdout.strip()
    )
    assert page.exists()
    assert opened_urls == [page.as_uri()] * (is_terminal and not has_output)


def test_the_input_is_never_overwritten(asset_path):
    original_bytes = asset_path.read_bytes()
    assert run_cli("view", asset_path, "-o", asset_path).exit_code == 2
    assert asset_path.read_bytes() == original_bytes


def test_an_unreadable_asset_writes_nothing(tmp_path):
    result = run_cli("view", tmp_path / "missing.usda", "-o", tmp_path / "page.html")
    assert result.exit_code == 2
    assert "missing.usda" in result.stderr
    assert not list(tmp_path.iterdir())


def test_ignored_rules_apply_to_simulation_notes(asset_path, tmp_path):
    def collect_finding_codes(*options):
        run_cli("view", asset_path, "-o", tmp_path / "page.html", "--seconds", 0.1, *options)
        return {
            finding["code"] for finding in decode_page_data((tmp_path / "page.html").read_text())["findings"]
        }

    (settings := tmp_path / "quiet.toml").write_text('ignore = ["ground-added"]')
    all_codes = collect_finding_codes()
    assert all_codes - collect_finding_codes("--settings", settings) == {"SW301"}
    assert all_codes - collect_finding_codes("--ignore", "SW301,RB.011") == {"SW301", "RB.011"}
    assert "PMT.001" in collect_finding_codes("--profile", "prop") - all_codes
