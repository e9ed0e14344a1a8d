"""JUnit XML, which CI servers show as test results."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from simwright.report.terminal import escape_control_characters

_INVALID_XML_PATTERN = re.compile("[\ud800-\udfff\ufffe\uffff]")
_OUTCOMES_BY_TOTAL_ATTRIBUTE = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class JUnitTestCase(NamedTuple):
    """One test case. Its strings may hold any character."""

    name: str
    outcome: Literal["pass", "failure", "error", "skipped"] = "pass"
    message: str = ""
    detail_lines: Sequence[str] = ()


class JUnitTestSuite(NamedTuple):
    """The tests of one asset."""

    name: str
    cases: Sequence[JUnitTestCase]
    properties: Sequence[tuple[str, str]] = ()  # names and values


def iter_junit_xml(name: str, suites: Iterable[JUnitTestSuite]) -> Iterator[str]:
    """Yield the XML document in one chunk per suite, so that a long run is never held in memory."""
    root = ElementTree.tostring(_create_element("testsuites", name=name), "unicode")
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{root.removesuffix(" />")}>\n'
    for suite in suites:
        totals = {
            key: sum(case.outcome == outcome for case in suite.cases)
            for key, outcome in _OUTCOMES_BY_TOTAL_ATTRIBUTE.items()
        }
        element = _create_element("testsuite", name=suite.name, tests=len(suite.cases), **totals)
        if suite.properties:
            ElementTree.SubElement(element, "properties").extend(
                [_create_element("property", name=key, value=value) for key, value in suite.properties]
            )
        element.extend([_create_case_element(suite.name, case) for case in suite.cases])
        ElementTree.indent(element, level=1)
        yield f"  {ElementTree.tostring(element, 'unicode')}\n"
    yield "</testsuites>\n"


def _create_case_element(suite_name: str, case: JUnitTestCase) -> ElementTree.Element:
    element = _create_element("testcase", classname=suite_name, name=case.name)
    is_passed = case.outcome == "pass"
    tag, attributes = ("system-out", {}) if is_passed else (case.outcome, {"message": case.message})
    detail = _create_element(tag, **attributes)
    detail.text = "\n".join(map(_sanitize_text, case.detail_lines or [case.message]))
    if detail.text or not is_passed:
        element.append(detail)
    return element


def _create_element(tag: str, /, **attributes: object) -> ElementTree.Element:
    return ElementTree.Element(tag, {key: _sanitize_text(str(value)) for key, value in attributes.items()})


def _sanitize_text(text: str) -> str:
    """Return `text` as one line without the characters that XML forbids even when escaped."""
    return _INVALID_XML_PATTERN.sub("\ufffd", escape_control_characters(text))
