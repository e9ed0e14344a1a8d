"""The findings of `check` as text."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from simwright.diagnostics.note_type import SEVERITIES
from simwright.formatting import format_count
from simwright.report.note_format import format_detail_line, format_note_lines
from simwright.report.terminal import (
    SEVERITY_STYLES,
    StyledLine,
    StyledSpan,
    format_error_line,
    print_count_table,
    print_styled_lines,
)
from simwright.rules.findings import (
    Finding,
    FindingGroup,
    Findings,
    UncheckedRule,
    count_by_severity,
    group_findings,
)
from simwright.rules.profiles import UNIMPLEMENTED_REASONS

if TYPE_CHECKING:
    from simwright.rules.fixing import Change, Fixed

_MAX_ENTRIES_PER_RULE = 5  # unless verbose


def print_asset_findings(result: Findings, verbose: bool = False) -> None:
    """Print a block for each rule with findings in `result`, then a summary line."""
    print_styled_lines(_iter_asset_lines(result, verbose, result.not_checked))


def print_library_findings(results: Iterable[Findings], verbose: bool = False) -> None:
    """Print each asset's findings as `results` yields them, then a table by rule and the totals."""
    finding_counts: Counter[tuple[str, str, str]] = Counter()  # by (severity, code, name)
    asset_counts: Counter[tuple[str, str, str]] = Counter()
    verdict_counts: Counter[str] = Counter()
    unimplemented_rules: set[UncheckedRule] = set()
    for result in results:
        unchecked_rules = [rule for rule in result.not_checked if rule.code not in UNIMPLEMENTED_REASONS]
        unimplemented_rules |= {*result.not_checked} - {*unchecked_rules}
        lines = list(_iter_asset_lines(result, verbose, unchecked_rules))
        print_styled_lines([[(result.asset, "bold underline")], *lines, []] if lines[1:] else lines)
        visible_findings = (finding for finding in result if verbose or finding.severity != "info")
        rule_counts = Counter((finding.severity, finding.code, finding.name) for finding in visible_findings)
        finding_counts.update(rule_counts)
        asset_counts.update(rule_counts.keys())
        verdict = "could not be checked" if result.error else "passed" if result.passed else "failed"
        verdict_counts[verdict] += 1

    if finding_counts:
        keys = sorted(finding_counts, key=lambda key: (SEVERITIES.index(key[0]), -asset_counts[key], key[1]))
        rows: list[StyledLine] = []
        for key in keys:
            counts = f"{asset_counts[key]:,}", f"{finding_counts[key]:,}"
            rows.append([(key[0], SEVERITY_STYLES[key[0]]), *key[1:], *counts])
        print_count_table(("severity", "code", "rule"), ("assets", "findings"), rows)
    totals = ", ".join(
        f"{count:,} {verdict}" for verdict, count in sorted(verdict_counts.items(), reverse=True)
    )
    summary: StyledLine = [(format_count(verdict_counts.total(), "asset"), "bold"), f": {totals}"]
    print_styled_lines([*_iter_unchecked_lines(sorted(unimplemented_rules)), summary])


def print_fix_report(fix_result: Fixed, verbose: bool = False) -> None:
    """Print the changes that `--fix` applied and withheld, then the remaining findings."""
    print_styled_lines(_iter_change_lines(("fixed", "bold green"), fix_result.changes, verbose))
    print_styled_lines(_iter_change_lines(("not fixed", "bold magenta"), fix_result.withheld, verbose))
    fixes = format_count(len(fix_result.changes), "fix", "fixes") if fix_result.changes else "no fixes"
    *finding_lines, _ = _iter_asset_lines(fix_result.left, verbose, fix_result.left.not_checked)
    summary = _iter_summary_spans(fix_result.left, verbose, "left for you: ")
    print_styled_lines([*finding_lines, ["wrote ", (fix_result.layer, "bold"), f" with {fixes}; ", *summary]])


def _iter_asset_lines(
    result: Findings, verbose: bool, unchecked_rules: Sequence[UncheckedRule]
) -> Iterator[StyledLine]:
    if result.error:
        yield format_error_line(result.error)
        return
    findings_by_rule: dict[tuple[int, str, str], list[Finding]] = {}
    for finding in result:
        if verbose or finding.severity != "info":
            key = SEVERITIES.index(finding.severity), finding.code, finding.help
            findings_by_rule.setdefault(key, []).append(finding)
    for key in sorted(findings_by_rule):
        yield from _iter_rule_lines(group_findings(findings_by_rule[key]), verbose)
    yield from _iter_unchecked_lines(unchecked_rules)
    yield [(result.asset, "bold"), ": ", *_iter_summary_spans(result, verbose)]


def _iter_rule_lines(groups: list[FindingGroup], verbose: bool) -> Iterator[StyledLine]:
    """Yield the finding groups of one rule: the first in full, and of the others only what differs."""
    first = groups[0].first_finding
    yield from format_note_lines(first, groups[0].location_label)
    yield format_detail_line("help", first.help)
    if first.layer:
        yield format_detail_line("edit", _format_edit_location(first))
    for group in islice(groups, 1, None if verbose else _MAX_ENTRIES_PER_RULE):
        finding = group.first_finding
        message = f": {finding.message}" if finding.message != first.message else ""
        has_other_source = finding.layer and (finding.layer != first.layer or finding.source != finding.path)
        edit_hint = f" (edit {_format_edit_location(finding)})" if has_other_source else ""
        yield ["  ", ("also:", "dim"), " ", (group.location_label, "cyan"), edit_hint, message]
    yield from _iter_block_footer(len(groups), verbose)


def _iter_change_lines(
    label: tuple[str, str], changes: Iterable[Change], verbose: bool
) -> Iterator[StyledLine]:
    lines_by_rule: dict[tuple[str, str], list[StyledLine]] = {}
    for code, name, path, change in changes:
        lines_by_rule.setdefault((code, name), []).append(["  ", (path, "cyan"), f": {change}"])
    for (code, name), entries in sorted(lines_by_rule.items()):
        yield [label, " ", (code, "bold"), f" {name}"]
        yield from entries[: None if verbose else _MAX_ENTRIES_PER_RULE]
        yield from _iter_block_footer(len(entries), verbose)


def _format_edit_location(finding: Finding) -> str:
    """Return the layer to edit, relative to the current directory, after the prim's path if it differs."""
    prim_prefix = "" if finding.source == finding.path else f"{finding.source} in "
    return prim_prefix + finding.layer.removeprefix(f"{os.getcwd()}{os.sep}")  # noqa: PTH109


def _iter_block_footer(entry_count: int, verbose: bool) -> Iterator[StyledLine]:
    """Yield the count of truncated entries, if any, and a blank line."""
    if not verbose and entry_count > _MAX_ENTRIES_PER_RULE:
        yield [(f"  and {entry_count - _MAX_ENTRIES_PER_RULE:,} more (--verbose lists them)", "dim")]
    yield []


def _iter_unchecked_lines(entries: Iterable[UncheckedRule]) -> Iterator[StyledLine]:
    codes_by_reason: dict[str, list[str]] = {}
    for code, reason in entries:
        codes_by_reason.setdefault(reason, []).append(code)
    for reason, codes in codes_by_reason.items():
        yield [("not checked", "bold magenta"), f" {', '.join(codes)}: {reason}"]


def _iter_summary_spans(result: Findings, verbose: bool, prefix: str = "") -> Iterator[StyledSpan]:
    error_count, warning_count, info_count = count_by_severity(result).values()
    counts_by_noun = {"error": error_count, "warning": warning_count}
    problem_counts = [format_count(count, noun) for noun, count in counts_by_noun.items() if count]
    if problem_counts:
        yield prefix + ", ".join(problem_counts), SEVERITY_STYLES["error" if error_count else "warning"]
    else:
        yield "no problems found", "green"
    if result.not_checked:
        yield f", {format_count(len(result.not_checked), 'rule')} not checked"
    if info_count:
        yield f", {info_count:,} info" if verbose else f" ({info_count:,} info, shown by --verbose)", "dim"
