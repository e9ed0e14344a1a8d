"""The text layout of a note or a finding, shared by `check`, `explain`, `cook` and `run`."""

from typing import TYPE_CHECKING

from simwright.report.terminal import SEVERITY_STYLES, StyledLine

if TYPE_CHECKING:
    from simwright.diagnostics.notes import Note
    from simwright.rules.findings import Finding


def format_note_lines(note: Note | Finding, location: str, occurrence_count: int = 1) -> list[StyledLine]:
    """Return the heading `SEVERITY CODE NAME  LOCATION and N more` and the indented message."""
    severity = note.severity, SEVERITY_STYLES[note.severity]
    heading: StyledLine = [severity, " ", (note.code, "bold"), f" {note.name}"]
    suffix = f" and {occurrence_count - 1:,} more" if occurrence_count > 1 else ""
    location_spans: StyledLine = ["  ", (location, "cyan"), (suffix, "dim")] if location else []
    return [[*heading, *location_spans], [f"  {note.message}"]]


def format_detail_line(label: str, text: str) -> StyledLine:
    """Return an indented line such as `help: TEXT`."""
    return ["  ", (f"{label}:", "green"), f" {text}"]
