"""A trajectory as one CSV table in long format, for a spreadsheet or a data frame."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simwright.arrays import Floats
from simwright.files import AnyPath, write_output
from simwright.progress import track_progress
from simwright.simulation.trajectory import Trajectory

CSV_HEADER = "time,path,x,y,z,qw,qx,qy,qz,vx,vy,vz,wx,wy,wz,joint_position,joint_velocity"
_BODY_VALUES_FORMAT = ",%.10g" * 3 + ",%.7g" * 10 + ",,"
_AXIS_VALUES_FORMAT = "," * 13 + ",%.7g" * 2
_ROW_PATTERN = re.compile(rb'[-+.\de]+,(?:[^",]*+|(?:"[^"]*+")+)(?:,[-+.\deinfa]*+){15}\r\n')


class TrajectoryCsvFormat:
    """Recognizes a table by its header and the syntax of its rows: CSV has no comment to hold a checksum."""

    def diagnose_conflict(self, file: Path) -> str | None:
        """Return why a new table must not replace the existing `file`, or None if it may."""
        header = f"{CSV_HEADER}\r\n".encode()
        with file.open("rb") as stream:
            if stream.read(len(header)) != header:
                return "it is not a trajectory table as simwright writes it"
            is_unedited = all(map(_ROW_PATTERN.fullmatch, stream))
            return None if is_unedited else "it was edited after simwright wrote it"

    def mark_file(self, file: Path) -> None:
        """Do nothing: the header identifies the file."""


def write_csv(trajectory: Trajectory, path: AnyPath, *, force: bool = False) -> None:
    """Write a row for each frame of each non-static body, then of each joint axis, in SI units."""
    input_files = trajectory.source.list_input_files()
    with (
        write_output(path, TrajectoryCsvFormat(), input_files, force=force) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(CSV_HEADER + "\r\n")
        file.writelines(_iter_track_chunks(trajectory))


def _iter_track_chunks(trajectory: Trajectory) -> Iterator[str]:
    times = trajectory.times
    rows = np.flatnonzero(trajectory.model.bodies.motion[trajectory.template] != "static")
    body_tracks = (
        (row, np.column_stack([field[:, column] for field in states]))
        for batch, states in trajectory.batches(rows)
        for column, row in enumerate(batch)
    )
    for row, values in track_progress(body_tracks, "Writing CSV", len(rows)):
        lifetime = slice(trajectory.born[row], trajectory.removed[row])
        yield _format_track(trajectory.path[row], _BODY_VALUES_FORMAT, times[lifetime], values[lifetime])
    for row, name in enumerate(trajectory.axis_names):
        values = np.column_stack([trajectory.axis_position[:, row], trajectory.axis_velocity[:, row]])
        yield _format_track(name, _AXIS_VALUES_FORMAT, times, values)


def _format_track(name: str, values_format: str, times: Floats, values: Floats) -> str:
    row_format = "%.9g," + _escape_cell(name).replace("%", "%%") + values_format + "\r\n"
    return (row_format * len(times)) % tuple(np.column_stack([times, values]).ravel().tolist())


def _escape_cell(text: str) -> str:
    """Quote `text` as one CSV cell that no spreadsheet evaluates as a formula."""
    text = "'" + text if re.match(r"\s*[=+\-@]", text) else text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\s]', text) else text
