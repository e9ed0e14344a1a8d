"""Every page's examples are run, so these also test each note of the parser and the cookers."""

from contextlib import suppress
from pathlib import Path

import pytest

import simwright
from rule_examples import create_example_asset
from simwright.diagnostics.catalog import NOTE_TYPES_BY_CODE, NOTE_TYPES_BY_HEADING
from simwright.engines.features import UnsupportedFeatureError
from simwright.engines.registry import list_installed_engines
from simwright.rules.catalog import load_rules
from simwright.rules.manual import create_manual_page
from simwright.rules.runner import check_asset
from stage_helpers import run_cli

RULES = list(load_rules().values())


def iter_simulation_notes(rule, asset):
    """Yield the rule's notes from each installed engine that runs the asset."""
    for engine in list_installed_engines():
        with suppress(UnsupportedFeatureError):
            yield from (
                note for note in asset.simulate(seconds=0.2, engine=engine).notes if note.code == rule.code
            )


def list_rule_findings(rule, file):
    asset = simwright.load(file)
    if rule.needs == "simulation":
        return list(iter_simulation_notes(rule, asset))
    findings = check_asset(asset, select=rule.code)
    assert not findings.not_checked
    return [finding for finding in findings if finding.code == rule.code]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.code)
def test_only_the_failing_example_is_reported(rule, tmp_path):
    page = create_manual_page(rule)
    assert list_rule_findings(
        rule, create_example_asset(tmp_path / "bad", page.format_example(is_fixed=False))
    )
    assert not list_rule_findings(
        rule, create_example_asset(tmp_path / "good", page.format_example(is_fixed=True))
    )


def test_rule_codes_and_names_are_unique():
    assert sum(map(len, NOTE_TYPES_BY_HEADING.values())) == len(NOTE_TYPES_BY_CODE)
    assert len({rule.name for rule in RULES}) == len(RULES)


def test_the_reference_page_is_current():
    committed_page = (Path(__file__).parents[2] / "docs/rules.md").read_text(encoding="utf-8")
    assert committed_page == run_cli("rule", "--format", "markdown").stdout, (
        "simwright rule --format markdown > docs/rules.md"
    )
