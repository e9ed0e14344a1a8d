"""The findings of `check` as SARIF 2.1.0, which code-scanning services read."""

import gzip
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from simwright.report.json_encoding import ReportEntry
from simwright.report.repository import find_repository_root, format_repository_path
from simwright.report.source_locations import find_annotation_location
from simwright.report.terminal import print_status
from simwright.rules.catalog import load_rules
from simwright.rules.findings import Finding, FindingGroup, Findings, group_findings
from simwright.version import __version__

SARIF_SCHEMA_URL = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS_BY_SEVERITY = {"error": "error", "warning": "warning", "info": "note"}
MAX_RESULT_COUNT = 25_000  # GitHub rejects a run with more
MAX_GZIP_BYTES = 9_500_000  # GitHub rejects an upload above 10 MB, and compressors differ
_MAX_DESCRIPTION_CHARACTERS = 1024  # GitHub's limit for a rule


class _SeverityQueue:
    """Keeps the most severe `MAX_RESULT_COUNT` results or notifications, and counts them all."""

    def __init__(self) -> None:
        self._entries: dict[str, list[ReportEntry]] = {level: [] for level in _LEVELS_BY_SEVERITY.values()}
        self.counts: Counter[str] = Counter()

    def add_entry(self, entry: ReportEntry) -> None:
        self.counts[entry["level"]] += 1
        if self.counts[entry["level"]] <= MAX_RESULT_COUNT:
            self._entries[entry["level"]].append(entry)

    def select_entries(self, max_count: int) -> list[ReportEntry]:
        return list(chain.from_iterable(self._entries.values()))[:max_count]

    def describe_omitted(self, max_count: int, noun: str) -> Iterator[str]:
        omitted_counts = self.counts - Counter(entry["level"] for entry in self.select_entries(max_count))
        if omitted_counts:
            levels = ", ".join(f"{count:,} {level}" for level, count in sorted(omitted_counts.items()))
            yield (
                f"To stay within GitHub's limits, this SARIF log leaves out the {omitted_counts.total():,} "
                f"least severe of {self.counts.total():,} {noun} ({levels}). --format json lists them all."
            )


def iter_findings_sarif(results: Iterable[Findings]) -> Iterator[str]:
    """Yield a log with one run, within GitHub's limits. The log and standard error state any omissions."""
    findings_by_code: dict[str, Finding] = {}
    entries, notifications = _SeverityQueue(), _SeverityQueue()
    for result in results:
        root = find_repository_root(result.asset)
        for notification in _iter_notifications(result, root):
            notifications.add_entry(notification)
        for group in group_findings(result):
            findings_by_code.setdefault(group.first_finding.code, group.first_finding)
            entries.add_entry(_build_result(result.asset, group, root))

    max_count = MAX_RESULT_COUNT
    while True:
        omissions = [
            *entries.describe_omitted(max_count, "results"),
            *notifications.describe_omitted(max_count, "notifications"),
        ]
        warnings = [{"level": "warning", "message": _build_message(omission)} for omission in omissions]
        log_notifications = warnings + notifications.select_entries(max_count)
        log = _format_log(entries.select_entries(max_count), log_notifications, findings_by_code)
        is_within_limit = len(log) <= MAX_GZIP_BYTES or len(gzip.compress(log.encode(), 6)) <= MAX_GZIP_BYTES
        if is_within_limit or max_count == 1:
            break
        max_count = max_count * 2 // 3
    for omission in omissions:
        print_status(f"warning: {omission}")
    yield log


def _format_log(
    entries: list[ReportEntry], notifications: list[ReportEntry], findings_by_code: dict[str, Finding]
) -> str:
    codes = dict.fromkeys(entry["ruleId"] for entry in entries)
    rules = [_build_rule_descriptor(findings_by_code[code]) for code in codes]
    driver = {"name": "simwright", "version": __version__, "rules": rules}
    is_successful = all(notification["level"] != "error" for notification in notifications)
    invocation = {"executionSuccessful": is_successful, "toolExecutionNotifications": notifications}
    run = {"results": entries, "tool": {"driver": driver}, "invocations": [invocation]}
    return json.dumps({"$schema": SARIF_SCHEMA_URL, "version": "2.1.0", "runs": [run]}) + "\n"


def _build_result(asset: str, group: FindingGroup, root: Path) -> ReportEntry:
    finding = group.first_finding
    file, line = find_annotation_location(asset, finding)
    artifact = _build_artifact_location(file, root)
    physical_location = {"artifactLocation": artifact, "region": {"startLine": line}}
    logical_locations = [{"fullyQualifiedName": finding.path, "kind": "element"}]
    return {
        "ruleId": finding.code,
        "level": _LEVELS_BY_SEVERITY[finding.severity],
        "message": _build_message(f"{group.location_label}: {finding.message} Help: {finding.help}"),
        "locations": [{"physicalLocation": physical_location, "logicalLocations": logical_locations}],
        "occurrenceCount": group.occurrence_count,
    }


def _build_rule_descriptor(finding: Finding) -> ReportEntry:
    rule = load_rules().get(finding.code)
    summary = {"shortDescription": {"text": rule.summary[:_MAX_DESCRIPTION_CHARACTERS]}} if rule else {}
    manual = {"markdown": rule.manual_markdown} if rule else {}
    return {"id": finding.code, "name": finding.name, **summary, "help": {"text": finding.help, **manual}}


def _iter_notifications(result: Findings, root: Path) -> Iterator[ReportEntry]:
    artifact = _build_artifact_location(Path(result.asset), root)
    locations = [{"physicalLocation": {"artifactLocation": artifact}}]
    if result.error:
        yield {"level": "error", "message": _build_message(result.error), "locations": locations}
    if result.not_checked:
        text = "; ".join(f"{code}: {reason}" for code, reason in result.not_checked)
        yield {"level": "note", "message": _build_message(f"Not checked. {text}"), "locations": locations}


def _build_artifact_location(file: Path, root: Path) -> dict[str, str]:
    return {"uri": quote(format_repository_path(file, root), errors="surrogateescape")}


def _build_message(text: str) -> dict[str, str]:
    """Build a plain-text message, with square brackets escaped so that viewers do not render links."""
    return {"text": text.replace("[", r"\[").replace("]", r"\]")}
