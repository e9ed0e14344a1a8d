"""The results of `test` as text, JSON and JUnit XML, from each asset's entry in the JSON report."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from simwright.formatting import format_count
from simwright.report.json_encoding import ReportEntry, format_json_document
from simwright.report.note_format import format_detail_line
from simwright.report.terminal import (
    SEVERITY_STYLES,
    StyledLine,
    format_error_line,
    print_count_table,
    print_styled_lines,
)
from simwright.trials.catalog import TRIALS
from simwright.trials.results import DISCLAIMER, VERDICTS

if TYPE_CHECKING:
    from simwright.report.junit import JUnitTestSuite

_VERDICT_STYLES = {"pass": "bold green", "fail": SEVERITY_STYLES["error"], "skipped": "dim"}
_VERDICT_LABELS = {"pass": "passed", "fail": "failed", "skipped": "skipped"}
_ASSET_STATUS_LABELS = _VERDICT_LABELS | {
    "skipped": "had no trial that applies",
    "error": "could not be tested",
}
_TRIAL_NAME_WIDTH = max(map(len, TRIALS))


def get_asset_status(entry: ReportEntry) -> str:
    """Return "error", "fail", "pass", or "skipped" if no trial applied to the asset."""
    verdicts = set() if "error" in entry else {trial["verdict"] for trial in entry["trials"]}
    return next((verdict for verdict in ("fail", "pass", "skipped") if verdict in verdicts), "error")


def format_engine(trials: list[ReportEntry]) -> str:
    """Return the name and version of the engine that ran one asset's `trials`, or "" if they name none."""
    engine = trials[0].get("engine") if trials else None
    return "{name} {version}".format_map(engine) if engine else ""


def print_asset_trials(entry: ReportEntry) -> None:
    """Print every trial of one asset, then a summary line."""
    lines = _iter_trial_lines(entry, entry["trials"])
    print_styled_lines([*lines, [], _format_asset_summary(entry), [(DISCLAIMER, "dim")]])


def print_library_trials(entries: Iterable[ReportEntry], verbose: bool = False) -> None:
    """Print each asset's failures, or with `verbose` all its trials, then a table by trial and the totals."""
    status_counts = Counter[str]()
    verdict_counts_by_trial: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        status_counts[get_asset_status(entry)] += 1
        trials = entry.get("trials", [])
        for trial in trials:
            verdict_counts_by_trial[trial["name"]][trial["verdict"]] += 1
        if not verbose and "error" not in entry:
            trials = [trial for trial in trials if trial["verdict"] == "fail"]
        heading = format_error_line(entry["error"]) if "error" in entry else _format_asset_summary(entry)
        print_styled_lines([heading, *(["  ", *line] for line in _iter_trial_lines(entry, trials))])
    if verdict_counts_by_trial:
        rows: list[StyledLine] = []
        for name, counts in verdict_counts_by_trial.items():
            cells = [(f"{counts[key]:,}", _VERDICT_STYLES[key] if counts[key] else "dim") for key in VERDICTS]
            rows.append([name, *cells])
        print_count_table(["trial"], (_VERDICT_LABELS[verdict] for verdict in VERDICTS), rows)
    totals = [
        f"{status_counts[key]:,} {label}" for key, label in _ASSET_STATUS_LABELS.items() if status_counts[key]
    ]
    summary: StyledLine = [(format_count(status_counts.total(), "asset"), "bold"), f": {', '.join(totals)}"]
    print_styled_lines([summary, [(DISCLAIMER, "dim")]])


def _iter_trial_lines(entry: ReportEntry, trials: list[ReportEntry]) -> Iterator[StyledLine]:
    """Yield the `trials` that ran, the skipped ones grouped by reason, and those `entry` did not reach."""
    skipped_names_by_reason = defaultdict(list)
    for trial in trials:
        verdict, name, message = trial["verdict"], trial["name"], trial["message"]
        if verdict == "skipped":
            skipped_names_by_reason[message].append(name)
            continue
        padded_name = name.ljust(_TRIAL_NAME_WIDTH)
        yield [(verdict, _VERDICT_STYLES[verdict]), " ", (padded_name, "bold"), f"  {message}"]
        yield from (format_detail_line(label, text) for label, text in _iter_trial_details(trial))
    for reason, names in skipped_names_by_reason.items():
        yield [(f"skipped {', '.join(names)}  {reason}", _VERDICT_STYLES["skipped"])]
    if unreached_names := entry.get("not_reached"):
        yield [("not reached", "bold magenta"), f" {', '.join(unreached_names)}"]


def _iter_trial_details(trial: ReportEntry) -> Iterator[tuple[str, str]]:
    if finding := trial.get("finding"):
        yield "likely cause", "{code} {name} at {path}: {message}".format_map(finding)
        yield "help", finding["help"]
    if trial.get("animation"):
        yield "saved", trial["animation"]


def _format_asset_summary(entry: ReportEntry) -> StyledLine:
    verdict_counts = Counter(trial["verdict"] for trial in entry["trials"])
    counts = {_VERDICT_LABELS[verdict]: verdict_counts[verdict] for verdict in VERDICTS}
    counts["not reached"] = len(entry.get("not_reached", ()))
    totals = ", ".join(f"{count} {label}" for label, count in counts.items() if count)
    style = _VERDICT_STYLES.get(get_asset_status(entry), _VERDICT_STYLES["fail"])
    engine = format_engine(entry["trials"])
    return [(entry["asset"], "bold"), ": ", (totals, style), f" in {engine}" if engine else ""]


def iter_trials_json(entries: Iterable[ReportEntry]) -> Iterator[str]:
    """Yield the JSON document in one chunk per asset."""
    yield format_json_document({"notice": DISCLAIMER, "assets": []}).removesuffix("]}")
    yield from (f"{', ' if index else ''}{json.dumps(entry)}" for index, entry in enumerate(entries))
    yield "]}\n"


def iter_trials_junit(entries: Iterable[ReportEntry]) -> Iterator[str]:
    """Yield JUnit XML with a suite per asset and a case per trial."""
    from simwright.report.junit import iter_junit_xml

    return iter_junit_xml(f"simwright test. {DISCLAIMER}", map(_create_test_suite, entries))


def _create_test_suite(entry: ReportEntry) -> JUnitTestSuite:
    from simwright.report.junit import JUnitTestCase, JUnitTestSuite

    if "trials" not in entry:
        return JUnitTestSuite(entry["asset"], [JUnitTestCase("read", "error", entry["error"])])
    cases = []
    for trial in entry["trials"]:
        outcome: Any = "failure" if trial["verdict"] == "fail" else trial["verdict"]
        lines = [trial["message"], *map(": ".join, _iter_trial_details(trial))]
        cases.append(JUnitTestCase(trial["name"], outcome, trial["message"], lines))
    for name in entry.get("not_reached", ()):
        cases.append(JUnitTestCase(name, "error", f"not reached: {entry['error']}"))
    if "error" in entry and not entry["not_reached"]:
        cases.append(JUnitTestCase("finish", "error", entry["error"]))
    engine = format_engine(entry["trials"])
    return JUnitTestSuite(entry["asset"], cases, [("engine", engine)] if engine else [])
