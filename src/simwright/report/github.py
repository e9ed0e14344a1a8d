"""The findings of `check` as the workflow commands that GitHub Actions shows as annotations."""

from collections.abc import Iterable, Iterator

from simwright.report.repository import find_repository_root, format_repository_path
from simwright.report.source_locations import find_annotation_location
from simwright.report.terminal import escape_control_characters
from simwright.rules.findings import Findings, group_findings

_COMMANDS_BY_SEVERITY = {"error": "error", "warning": "warning", "info": "notice"}


def iter_github_annotations(results: Iterable[Findings], verbose: bool = False) -> Iterator[str]:
    """Yield a line per finding group. Info is omitted unless `verbose`: GitHub shows few annotations."""
    for result in results:
        root = find_repository_root(result.asset)
        asset_path = format_repository_path(result.asset, root)
        if result.error:
            yield _format_command(
                "error", [result.error], file=asset_path, title="simwright could not check this"
            )
        for group in group_findings(finding for finding in result if verbose or finding.severity != "info"):
            finding = group.first_finding
            file, line = find_annotation_location(result.asset, finding)
            lines = [f"{group.location_label}: {finding.message}", f"help: {finding.help}"]
            title = f"{finding.code} {finding.name}"
            path = format_repository_path(file, root)
            yield _format_command(
                _COMMANDS_BY_SEVERITY[finding.severity], lines, file=path, line=line, title=title
            )
        if result.not_checked:
            lines = [f"{code}: {reason}" for code, reason in result.not_checked]
            yield _format_command("notice", lines, file=asset_path, title="not checked")


def _format_command(name: str, lines: list[str], **properties: object) -> str:
    pairs = (
        f"{key}={_escape_data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {','.join(pairs)}::{'%0A'.join(map(_escape_data, lines))}\n"


def _escape_data(text: str) -> str:
    return escape_control_characters(text).replace("%", "%25")
