import re
from pathlib import Path

from simwright.rules.catalog import load_rules


def test_every_code_in_the_differences_page_is_a_rule():
    page = (Path(__file__).parents[2] / "docs" / "differences.md").read_text(encoding="utf-8")
    documented_codes = set(re.findall(r"SW\d{3}", page))
    assert documented_codes and documented_codes <= {rule.code for rule in load_rules().values()}
