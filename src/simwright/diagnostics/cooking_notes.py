"""Notes without a prim path. A cooker records them, and the caller that knows the prims collects them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from simwright.diagnostics.note_type import NoteType


class CookingNote(NamedTuple):
    """A note on something that a cooker changed or omitted."""

    kind: NoteType
    message: str


_active_notes: ContextVar[list[CookingNote] | None] = ContextVar("cooking_notes", default=None)


def record_cooking_note(note_type: NoteType, message: str) -> None:
    """Record a note, if this thread is collecting and has no note of `note_type` yet."""
    notes = _active_notes.get()
    if notes is not None and all(note.kind != note_type for note in notes):
        notes.append(CookingNote(note_type, message))


@contextmanager
def collect_cooking_notes() -> Iterator[list[CookingNote]]:
    """Yield a list that receives the cooking notes recorded inside the block."""
    notes: list[CookingNote] = []
    with _active_notes.set(notes):
        yield notes
