"""Notes, which a pipeline stage records when it substitutes, clamps, ignores or drops a value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Objects
from simwright.diagnostics.note_type import SEVERITIES, NoteType, Severity
from simwright.formatting import format_value


@dataclass(frozen=True, slots=True)
class Note:
    """One difference between what is authored on a prim and what is simulated."""

    kind: NoteType
    path: str
    message: str
    attribute: str = ""  # the attribute or schema concerned, if any
    authored: Any = None  # as in the file
    effective: Any = None  # the value used instead

    @property
    def code(self) -> str:
        return self.kind.code

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def severity(self) -> Severity:
        return self.kind.severity


class _NoteBatch(NamedTuple):
    """The arguments of one call of `NoteCollection.add`."""

    note_type: NoteType
    paths: Sequence[str] | Objects
    template: str
    fields: dict[str, Any]

    def iter_notes(self) -> Iterator[Note]:
        columns = {key: value.tolist() for key, value in self.fields.items() if isinstance(value, np.ndarray)}
        shared_texts = {key: format_value(value) for key, value in self.fields.items() if key not in columns}
        for index, path in enumerate(self.paths):
            row_values = {key: column[index] for key, column in columns.items()}
            row_texts = {key: format_value(value) for key, value in row_values.items()}
            message = self.template.format_map(shared_texts | row_texts)
            fields = self.fields | row_values
            details = fields.get("attribute", ""), fields.get("authored"), fields.get("effective")
            yield Note(self.note_type, path, message, *details)


class NoteCollection:
    """Notes, formatted lazily, so that recording costs the same for one prim or a million."""

    def __init__(self, *others: NoteCollection) -> None:
        self._batches: list[_NoteBatch] = [batch for other in others for batch in other._batches]

    def add(
        self, note_type: NoteType, paths: str | Sequence[str] | Objects, template: str, **fields: Any
    ) -> None:
        """Record a note for each path.

        `fields` fill the template's braces: a NumPy array gives one value per path, and anything else
        is shared. The fields `attribute`, `authored` and `effective` are also stored on the note. Text
        from the asset belongs in a field, never in the template.
        """
        if len(paths):
            self._batches.append(
                _NoteBatch(note_type, [paths] if isinstance(paths, str) else paths, template, fields)
            )

    def iter_by_type(self, *note_types: NoteType) -> Iterator[Note]:
        """Yield the notes whose type is one of `note_types`."""
        return (
            note for batch in self._batches if batch.note_type in note_types for note in batch.iter_notes()
        )

    def count_by_type(self) -> dict[NoteType, int]:
        """Return the number of notes of each type, most severe type first."""
        counts: dict[NoteType, int] = {}
        for batch in self._batches:
            counts[batch.note_type] = counts.get(batch.note_type, 0) + len(batch.paths)
        return dict(
            sorted(counts.items(), key=lambda item: (SEVERITIES.index(item[0].severity), item[0].code))
        )

    def __iter__(self) -> Iterator[Note]:
        return (note for batch in self._batches for note in batch.iter_notes())

    def __len__(self) -> int:
        return sum(len(batch.paths) for batch in self._batches)
