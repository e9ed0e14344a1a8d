"""Rewrite the table of the engines' features in docs/differences.md. It needs the `physx` extra."""

import re
from pathlib import Path

from simwright.engine_names import ENGINE_NAMES
from simwright.engines.features import FEATURE_TABLE
from simwright.engines.registry import load_engine

PAGE_PATH = Path(__file__).parent.parent / "docs" / "differences.md"
TABLE_PATTERN = re.compile(r"^\| The asset uses \|.*\n(\|.*\n)*", re.MULTILINE)


def format_feature_table():
    """Return a Markdown table with a row for each feature and a column for each engine."""
    adapters = [load_engine(name) for name in ENGINE_NAMES]
    rows = [["The asset uses", *(f"`{name}`" for name in ENGINE_NAMES)], ["---"] * (1 + len(adapters))]
    for feature, spec in FEATURE_TABLE.items():
        cells = [
            "yes"
            if feature in adapter.features
            else "approximated"
            if feature in adapter.approximated_features
            else "no"
            for adapter in adapters
        ]
        rows.append([spec.description, *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def render_page():
    """Return the page's text with a current table."""
    page, count = TABLE_PATTERN.subn(lambda _: format_feature_table(), PAGE_PATH.read_text("utf-8"))
    assert count == 1, f"{PAGE_PATH} must have one feature table"
    return page


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), "utf-8")
