import json

import pytest

from stage_helpers import run_cli


@pytest.mark.parametrize("name", ["RB.011", "rb.011", "nested-rigid-body-mass"])
def test_manual_page_has_example_help_fix_and_check_condition(name):
    text = run_cli("rule", name).stdout
    assert text.startswith("error RB.011 nested-rigid-body-mass\n")
    assert all(part in text for part in ("+    float physics:mass = 2", "help: ", "fix: ", "checked: "))


def test_a_prefix_lists_its_rules():
    assert [line.split()[0] for line in run_cli("rule", "GR.00").stdout.splitlines()[1:]] == [
        f"GR.00{number}" for number in (1, 2, 3, 4)
    ]


def test_json_holds_both_examples():
    (entry,) = json.loads(run_cli("rule", "SW001", "--format", "json").stdout)["rules"]
    assert "convexDecomposition" in entry["good"] and "convexDecomposition" not in entry["bad"]


@pytest.mark.parametrize("name, cause", [("RB.0111", "did you mean RB.011"), ("RV.001", "never checked")])
def test_a_code_with_no_page_is_refused_with_the_cause(name, cause):
    result = run_cli("rule", name)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_word_lists_the_rules_that_mention_it():
    text = run_cli("rule", "Belt").stdout
    assert "SW414 slippery-belt" in text and "SW001" not in text
