"""The results of `check` for one asset."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from simwright.diagnostics.note_type import SEVERITIES, Severity


class Finding(NamedTuple):
    """One violation of a rule on one prim. The path `/` stands for the whole stage."""

    code: str
    name: str
    severity: Severity
    path: str
    message: str
    help: str
    source: str  # the prim spec to edit, which differs from `path` inside an instance or a reference
    layer: str  # the file that holds `source`, derived from the asset's path as given; empty if there is none


class UncheckedRule(NamedTuple):
    """A rule that neither passed nor failed."""

    code: str
    reason: str


@dataclass(frozen=True)
class Findings(Sequence[Finding]):
    """An asset's findings, sorted by prim path."""

    asset: str
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[UncheckedRule, ...] = ()
    error: str = ""  # why the asset could not be checked at all

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | Sequence[Finding]:
        return self.findings[index]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    @property
    def passed(self) -> bool:
        """Whether the asset was read and has no error-level finding."""
        return not self.error and all(finding.severity != "error" for finding in self)

    def to_json(self) -> dict[str, Any]:
        """Return the asset's entry in the JSON report."""
        if self.error:
            return {"asset": self.asset, "error": self.error}
        return {
            "asset": self.asset,
            "findings": [finding._asdict() for finding in self],
            "not_checked": [entry._asdict() for entry in self.not_checked],
        }


def count_by_severity(findings: Iterable[Finding]) -> dict[Severity, int]:
    """Return the number of `findings` of each severity, most severe first."""
    counts = Counter(finding.severity for finding in findings)
    return {severity: counts[severity] for severity in SEVERITIES}


class FindingGroup(NamedTuple):
    """The findings that one prim spec causes through instances and references."""

    first_finding: Finding
    occurrence_count: int

    @property
    def location_label(self) -> str:
        """The first finding's prim path, followed by `occurrence_count` if it exceeds 1."""
        suffix = f" ({self.occurrence_count:,} instances)" if self.occurrence_count > 1 else ""
        return self.first_finding.path + suffix


def group_findings(findings: Iterable[Finding]) -> list[FindingGroup]:
    """Group the `findings` that share a code, severity, layer and source prim."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    counts = Counter[tuple[str, str]]()
    for finding in findings:
        counts[finding.code, finding.path] += 1
        ordinal = counts[finding.code, finding.path]  # a rule's findings on one prim stay separate
        key = finding.code, finding.severity, finding.layer, finding.source, ordinal
        groups.setdefault(key, []).append(finding)
    return [FindingGroup(group[0], len(group)) for group in groups.values()]
