"""The report of `cook`, as text and JSON: one row per distinct mesh collider."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import isfinite
from typing import Any

from simwright.diagnostics.articulations import LOOP_IN_ARTICULATION
from simwright.diagnostics.joints import JOINT_NOT_MADE, JOINT_TARGET_MISSING, NOT_A_JOINT
from simwright.diagnostics.note_type import SEVERITIES
from simwright.diagnostics.notes import Note
from simwright.formatting import format_count, format_millimeters
from simwright.model.model import Model
from simwright.report.json_encoding import ReportEntry, build_note_entries
from simwright.report.note_format import format_detail_line, format_note_lines
from simwright.report.terminal import StyledLine, print_styled_lines
from simwright.shapes.measure import MeasuredCollider
from simwright.shapes.tables import Shapes

_MAX_ROW_COUNT = 60
_MAX_MESSAGES_PER_NOTE_TYPE = 3
_COLUMN_TITLES = ("kind", "pieces", "time", "error", "mean", "volume", "cavity")
_LEFT_ALIGNED_TITLES = ("kind", "cavity")
_JOINT_ERROR_TYPES = (JOINT_TARGET_MISSING, JOINT_NOT_MADE, NOT_A_JOINT, LOOP_IN_ARTICULATION)
_COOKING_ATTRIBUTE_PATTERN = re.compile(
    r"approximation|physx\w+Collision:|Physx\w+CollisionAPI|maxHullVertices"
)


def select_cooking_notes(model: Model, shapes: Shapes | None) -> list[Note]:
    """Return the parser's errors except those of joints and, with `shapes`, the notes on mesh cooking."""
    note_types = [
        note_type for note_type in model.notes.count_by_type() if note_type not in _JOINT_ERROR_TYPES
    ]
    error_types = [note_type for note_type in note_types if note_type.severity == "error"]
    notes = list(model.notes.iter_by_type(*error_types))
    if shapes:
        mesh_colliders = model.colliders.take_rows(model.colliders.recipe >= 0)
        paths = {*mesh_colliders.path.tolist(), *mesh_colliders.owner.tolist()}
        warning_types = [note_type for note_type in note_types if note_type.severity == "warning"]
        warnings = (note for note in model.notes.iter_by_type(*warning_types) if note.path in paths)
        notes += [note for note in warnings if _COOKING_ATTRIBUTE_PATTERN.search(note.attribute)]
        notes += shapes.notes
    return sorted(notes, key=lambda note: (SEVERITIES.index(note.severity), note.code, note.path))


def build_cook_document(
    asset_name: str,
    model: Model,
    rows: Sequence[MeasuredCollider],
    notes: Sequence[Note],
    **extra_fields: Any,
) -> ReportEntry:
    """Build the JSON document. `extra_fields` holds the tolerance and the baked layer's path."""
    colliders = [_build_collider_entry(model, row) for row in rows]
    return {"asset": asset_name, **extra_fields, "colliders": colliders, "notes": build_note_entries(notes)}


def _build_collider_entry(model: Model, row: MeasuredCollider) -> ReportEntry:
    paths, shape = row.paths, row.shape
    entry = {
        "path": paths[0],
        "paths": paths,
        "shape": row.recipe.shape if shape else None,
        "pieces": shape.pieces if shape else 0,
        "seconds": shape.seconds if shape else 0.0,
        "cached": bool(shape and shape.cached),
        **row.figures._asdict(),
        "hull_error": None,  # a key of format version 1
        "cavity_filled": bool(shape and shape.cavity),
        "cavity": (shape and shape.cavity) or None,
    }
    if row.visual_paths:
        entry["visual_paths"] = list(row.visual_paths)
    if row.within is not None:
        entry |= {"replaces": model.colliders.shape[row.colliders[0]], "within_tolerance": row.within}
        entry["resolution"] = dict(row.recipe.parameters).get("resolution")
        entry |= {"kept": row.is_kept, "visual_paths": list(row.visual_paths)}
        entry["merged_paths"] = model.colliders.path[row.merged_colliders.ravel()].tolist()
    return entry


def print_cook_report(
    asset_name: str,
    model: Model,
    rows: Sequence[MeasuredCollider],
    notes: Sequence[Note],
    tolerance: float | None = None,
) -> None:
    """Print the table of `rows`, advice and `notes`. `tolerance` is that of `--fit`, in metres."""
    collider_count = sum(len(row.colliders) + row.merged_colliders.size for row in rows)
    summary = format_count(collider_count, "mesh collider")
    if collider_count > len(rows):
        summary += f" of {format_count(len(rows), 'shape')}"
    if tolerance:
        summary += f", fitted to {format_millimeters(tolerance)}"
    if primitive_count := len(model.colliders) - collider_count:
        summary += f"; {format_count(primitive_count, 'primitive')} with nothing to cook"
    lines: list[StyledLine] = [[(asset_name, "bold"), ": ", summary]]
    if rows:
        worst_rows = sorted(rows, key=_rank_by_error, reverse=True)[:_MAX_ROW_COUNT]
        lines += [[], *_iter_table_lines(sorted(worst_rows, key=lambda row: row.colliders[0]))]
        if omitted_count := len(rows) - len(worst_rows):
            lines.append([f"and {omitted_count:,} more with smaller errors; --format json lists all"])
        legend = "error: the furthest that the collider and the mesh are apart. volume: of the mesh's."
        lines += [[], [(legend, "dim")], *([advice] for advice in _iter_advice(rows, tolerance))]
    if not len(model.colliders):
        lines.append(["Only a prim with PhysicsCollisionAPI collides: apply it to the meshes that should."])
    print_styled_lines([*lines, *_iter_note_lines(notes)], wrap=False)


def _rank_by_error(row: MeasuredCollider) -> tuple[bool, float]:
    """Return a sort key that is highest for uncooked shapes and filled cavities, then for large errors."""
    return not row.shape or bool(row.shape.cavity), row.figures.error if isfinite(row.figures.error) else 0


def _iter_table_lines(rows: Sequence[MeasuredCollider]) -> Iterator[StyledLine]:
    """Yield the table. The long path column is last, so that the others align in a narrow terminal."""
    cells = [_COLUMN_TITLES, *map(_format_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def pad_cells(values: Sequence[str]) -> dict[str, str]:
        return {
            title: (text.ljust if title in _LEFT_ALIGNED_TITLES else text.rjust)(width) + "  "
            for title, text, width in zip(_COLUMN_TITLES, values, widths, strict=True)
        }

    yield [("".join(pad_cells(_COLUMN_TITLES).values()) + "collider", "bold")]
    for row, values in zip(rows, cells[1:], strict=True):
        styles = {"cavity": "yellow", "error": "red" if row.within is False else ""}
        spans = [(text, styles.get(title, "")) for title, text in pad_cells(values).items()]
        copy_count = len(row.colliders) - 1
        suffix = f" and {format_count(copy_count, 'copy', 'copies')}" if copy_count else ""
        yield [*spans, row.paths[0], (suffix + _describe_fit(row), "dim")]


def _describe_fit(row: MeasuredCollider) -> str:
    """Return a fitted row's suffix: its merged colliders, whether it is kept, and its visible meshes."""
    details = []
    if merged_count := row.merged_colliders.shape[1]:
        details.append(f"with {format_count(merged_count, 'other collider')}")
    if row.is_kept:
        details.append("as authored")
    if row.visual_paths:
        first_path, *other_paths = row.visual_paths
        others = f" and {len(other_paths):,} more" if other_paths else ""
        details.append(f"against the visible {first_path.rpartition('/')[2]}{others}")
    return "".join(f", {detail}" for detail in details)


def _format_cells(row: MeasuredCollider) -> tuple[str, ...]:
    shape, metrics = row.shape, row.figures
    if not shape:
        return ("not cooked", *"-" * (len(_COLUMN_TITLES) - 1))
    shape_label = row.recipe.shape.replace("_", " ").replace("convex decomposition", "decomposition")
    if row.within is not None:
        shape_label = shape_label.removeprefix("bounding ")
    if resolution := dict(row.recipe.parameters).get("resolution"):
        shape_label += f" {resolution}"
    return (
        shape_label,
        f"{shape.pieces:,}",
        "cached" if shape.cached else f"{shape.seconds:.{2 if shape.seconds >= 0.1 else 3}f} s",
        format_millimeters(metrics.error),
        format_millimeters(metrics.mean_error),
        f"{metrics.volume_ratio:,.0%}" if isfinite(metrics.volume_ratio) else "-",
        "filled" if shape.cavity else "-",
    )


def _iter_advice(rows: Sequence[MeasuredCollider], tolerance: float | None) -> Iterator[str]:
    if unfitted_count := sum(row.within is False for row in rows):
        shapes = format_count(unfitted_count, "shape")
        yield f"Nothing is within the tolerance for {shapes}, so the closest is shown."
    if not tolerance and (filled_count := sum(bool(row.shape and row.shape.cavity) for row in rows)):
        yield (
            f"Nothing can enter the cavity of {format_count(filled_count, 'shape')}. "
            "Add --fit 2mm, or another tolerance, to find colliders that are closer."
        )


def _iter_note_lines(notes: Sequence[Note]) -> Iterator[StyledLine]:
    for note_type, type_notes in groupby(notes, lambda note: note.kind):
        notes_by_message = defaultdict(list)
        for note in type_notes:
            notes_by_message[note.message].append(note)
        groups = list(notes_by_message.values())
        for group in groups[:_MAX_MESSAGES_PER_NOTE_TYPE]:
            yield []
            yield from format_note_lines(group[0], group[0].path, len(group))
        if omitted_count := sum(map(len, groups[_MAX_MESSAGES_PER_NOTE_TYPE:])):
            yield [f"  and {omitted_count:,} more"]
        yield format_detail_line("help", note_type.help)
