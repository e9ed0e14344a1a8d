"""The report of `export`, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from simwright.formatting import format_count, format_name_list
from simwright.report.json_encoding import ReportEntry
from simwright.report.terminal import SEVERITY_STYLES, StyledLine
from simwright.writers.export.results import Exported


def build_export_document(asset_name: str, result: Exported) -> ReportEntry:
    """Return the JSON document of `result`, an export of the asset `asset_name`."""
    losses = [loss._asdict() for loss in result.losses]
    return {
        "asset": asset_name,
        "file": result.file,
        "format": result.format,
        "side_files": result.side_files,
        "losses": losses,
    }


def iter_export_lines(result: Exported) -> Iterator[StyledLine]:
    """Yield what was written, then each kind of loss with the prims that it affects."""
    side_files = result.side_files
    suffix = (
        f", and {format_count(len(side_files), 'mesh', 'meshes')} in {Path(side_files[0]).parent}"
        if side_files
        else ""
    )
    yield [f"Wrote {result.file}{suffix}"]
    names_by_loss: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path, quantity, message in result.losses:
        names_by_loss[quantity, message].append(path.rpartition("/")[2])
    if names_by_loss:
        yield []
        yield [(f"What this {result.format.upper()} file does not hold:", "bold")]
    width = max((len(quantity) for quantity, _ in names_by_loss), default=0)
    for (quantity, message), names in names_by_loss.items():
        subjects = format_name_list(filter(None, names), 3)
        yield [
            "  ",
            (quantity.ljust(width), SEVERITY_STYLES["warning"]),
            f"  {message}",
            (f"  ({subjects})" * bool(subjects), "dim"),
        ]
