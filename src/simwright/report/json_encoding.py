"""JSON encoding shared by all reports."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simwright.arrays import Array
from simwright.diagnostics.notes import Note

FORMAT_VERSION = 1

type ReportEntry = dict[str, Any]
"""One JSON object of a report, such as an asset, a trial, a body or a note."""


def to_json_value(value: Any) -> Any:
    """Return `value` with NumPy types converted to Python types and non-finite floats to None."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    return to_json_value(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value


def format_json_document(document: Mapping[str, Any]) -> str:
    """Serialize `document` as strict JSON, with `format_version` added."""
    return json.dumps({"format_version": FORMAT_VERSION, **to_json_value(document)}, allow_nan=False)


def convert_columns_to_entries(**columns: Array) -> list[ReportEntry]:
    """Transpose `columns` of equal length into one entry per row."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def build_note_entries(notes: Iterable[Note]) -> list[ReportEntry]:
    """Return the JSON entries of `notes`, sorted by path and code."""
    return [
        {key: getattr(note, key) for key in ("code", "name", "severity", "path", "message")}
        for note in sorted(notes, key=lambda note: (note.path, note.code))
    ]
