"""The findings of `check` as JSON and as JUnit XML, written one asset at a time."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from simwright.report.json_encoding import format_json_document
from simwright.rules.findings import Finding, FindingGroup, Findings, group_findings

if TYPE_CHECKING:
    from simwright.report.junit import JUnitTestSuite

_FINDINGS_PER_BATCH = 500  # serialized in one json.dumps call


def iter_findings_json(results: Iterable[Findings], **extra_fields: Any) -> Iterator[str]:
    """Yield the document of `schemas/check.schema.json` in chunks, with `extra_fields` in each entry."""
    yield format_json_document({"assets": []}).removesuffix("]}")
    for index, result in enumerate(results):
        yield ", " if index else ""
        if result.error:
            yield json.dumps(result.to_json())
            continue
        yield f'{{"asset": {json.dumps(result.asset)}, "findings": ['
        for start in range(0, len(result), _FINDINGS_PER_BATCH):
            batch = json.dumps([finding._asdict() for finding in result[start : start + _FINDINGS_PER_BATCH]])
            yield f"{', ' if start else ''}{batch[1:-1]}"
        trailing_fields = {"not_checked": [rule._asdict() for rule in result.not_checked], **extra_fields}
        yield f"], {json.dumps(trailing_fields)[1:]}"
    yield "]}\n"


def iter_findings_junit(results: Iterable[Findings]) -> Iterator[str]:
    """Yield JUnit XML with a suite per asset and a case per rule with findings. Only errors fail."""
    from simwright.report.junit import iter_junit_xml

    return iter_junit_xml("simwright check", map(_create_test_suite, results))


def _create_test_suite(result: Findings) -> JUnitTestSuite:
    from simwright.report.junit import JUnitTestCase, JUnitTestSuite

    findings_by_rule: dict[str, list[Finding]] = {}
    for finding in result:
        findings_by_rule.setdefault(f"{finding.code} {finding.name}", []).append(finding)
    cases = [JUnitTestCase("read", "error", result.error) if result.error else JUnitTestCase("read")]
    for name, findings in sorted(findings_by_rule.items()):
        groups = group_findings(findings)
        lines = [_format_group(group) for group in groups]
        lines += [f"help: {help_text}" for help_text in dict.fromkeys(finding.help for finding in findings)]
        if error_group := next((group for group in groups if group.first_finding.severity == "error"), None):
            cases.append(JUnitTestCase(name, "failure", _format_group(error_group), lines))
        else:
            cases.append(JUnitTestCase(name, detail_lines=lines))
    cases += [JUnitTestCase(code, "skipped", reason) for code, reason in result.not_checked]
    return JUnitTestSuite(result.asset, cases)


def _format_group(group: FindingGroup) -> str:
    return f"{group.first_finding.severity} {group.location_label}: {group.first_finding.message}"
