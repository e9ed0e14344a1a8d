"""The report of `simwright compare`."""

from collections import defaultdict
from collections.abc import Iterator

from simwright.comparison.results import MIN_ENGINE_COUNT, Comparison, Disagreement
from simwright.formatting import format_count, format_name_list
from simwright.report.json_encoding import ReportEntry
from simwright.report.terminal import SEVERITY_STYLES, StyledLine

_MAX_GROUP_LINE_COUNT = 6
_SCENARIO_TITLES = {"authored": "As authored", "drive_step": "With the drive targets stepped"}


def build_comparison_document(comparison: Comparison) -> ReportEntry:
    """Build the JSON document."""
    return {
        "asset": comparison.asset,
        "seconds": comparison.seconds,
        "engines": [
            {key: value for key, value in engine._asdict().items() if value} for engine in comparison.engines
        ],
        "scenarios": list(comparison.trajectories),
        "disagreements": [
            item._asdict() | {"finding": item.finding and item.finding._asdict()}
            for item in comparison.disagreements
        ],
        "chaotic": comparison.chaotic_paths,
    }


def iter_comparison_lines(comparison: Comparison) -> Iterator[StyledLine]:
    """Yield the text report: the skipped engines, the disagreements grouped by cause, and a summary."""
    for engine in comparison.engines:
        if engine.skipped:
            yield [(f"skipped {engine.name}", SEVERITY_STYLES["warning"]), f"  {engine.skipped}"]
    names = comparison.compared_names
    if len(names) < MIN_ENGINE_COUNT:
        return
    groups = defaultdict(list)
    for item in comparison.disagreements:
        groups[item.scenario, item.finding and item.finding.code].append(item)
    for (scenario, _), items in groups.items():
        yield [(f"{_SCENARIO_TITLES[scenario]}:", "bold")]
        yield from _iter_group_lines(items)
        yield []
    if paths := comparison.chaotic_paths:
        yield [("Chaotic, so differences are expected: ", "dim"), format_name_list(paths)]
    engines = f"{', '.join(names[:-1])} and {names[-1]}"
    duration = f"{comparison.seconds:g} s"
    if comparison.disagreements:
        count = format_count(len(comparison.disagreements), "disagreement")
        yield [
            f"{comparison.asset}: ",
            (count, SEVERITY_STYLES["error"]),
            f" between {engines} in {duration}",
        ]
    else:
        yield [f"{comparison.asset}: ", (f"{engines} agree", "bold green"), f" for {duration}"]


def _iter_group_lines(items: list[Disagreement]) -> Iterator[StyledLine]:
    for item in items[:_MAX_GROUP_LINE_COUNT]:
        yield ["  ", (item.path, "bold"), f"  {item.message}"]
    if (omitted_count := len(items) - _MAX_GROUP_LINE_COUNT) > 0:
        yield [(f"  and {omitted_count:,} more, which --format json lists", "dim")]
    if finding := items[0].finding:
        yield [("  probable cause: ", "bold"), f"{finding.code} {finding.name}  {finding.path}"]
        yield [f"    {finding.message}"]
        yield [f"    help: {finding.help}"]
