"""The report of `diff`, as text and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from simwright.diffing.results import Diff, Difference
from simwright.formatting import format_count
from simwright.report.json_encoding import ReportEntry
from simwright.report.terminal import SEVERITY_STYLES, StyledLine

_MIN_PRINTED_DEVIATION_SI = 1e-4  # finer is solver noise


def build_diff_document(result: Diff) -> ReportEntry:
    """Return the JSON document of `result`."""
    return {
        "a": result.a,
        "b": result.b,
        "differences": [asdict(difference) for difference in result],
        "matches": [match._asdict() for match in result.matches],
        "step_responses": [
            asdict(response) | {"max_deviation": response.max_deviation} for response in result.step_responses
        ],
        "skipped": [item._asdict() for item in result.skipped],
    }


def iter_diff_lines(result: Diff) -> Iterator[StyledLine]:
    """Yield the differences under their paths, then what was not compared, and a summary."""
    yield [("A", "bold"), f"  {result.a}"]
    yield [("B", "bold"), f"  {result.b}"]
    differences_by_path: dict[str, list[Difference]] = defaultdict(list)
    for difference in result:
        differences_by_path[difference.path].append(difference)
    width = max((len(difference.quantity) for difference in result), default=0)
    for path, differences in differences_by_path.items():
        yield []
        yield [(path, "bold"), *_format_counterpart(path, differences[0].path_b)]
        for difference in differences:
            yield [
                "  ",
                (difference.quantity.ljust(width), SEVERITY_STYLES["warning"]),
                f"  {difference.message}",
            ]
    yield []
    for item in result.skipped:
        location = " ".join(filter(None, (item.file, item.path.removesuffix("/"))))
        yield [("skipped", SEVERITY_STYLES["info"]), f"  {location}: " if location else "  ", item.message]
    counts = Counter(match.kind for match in result.matches)
    body_count = format_count(counts["body"], "body", "bodies")
    yield [f"Matched {body_count} and {format_count(counts['joint'], 'joint')}."]
    for unit in dict.fromkeys(response.unit for response in result.step_responses):
        deviations = [response.max_deviation for response in result.step_responses if response.unit == unit]
        joint_count = format_count(
            len(deviations), f"driven {'revolute' if unit == 'rad' else 'prismatic'} joint"
        )
        bound = max(*deviations, _MIN_PRINTED_DEVIATION_SI)
        yield [f"The step responses of {joint_count} are within {bound:.2g} {unit}."]
    yield [
        (f"{format_count(len(result), 'difference')}.", SEVERITY_STYLES["error"])
        if result
        else (f"No differences{' in what was compared' * bool(result.skipped)}.", "bold green")
    ]


def _format_counterpart(path: str, path_b: str) -> StyledLine:
    """Return the name in B, if it is another."""
    name, name_b = path.rpartition("/")[2], path_b.rpartition("/")[2]
    return [(f"  (in B: {name_b})", "dim")] if name_b and name_b != name else []
