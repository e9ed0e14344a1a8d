"""The types that fixers share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from simwright.diagnostics.notes import Note
from simwright.pipeline import Pipeline
from simwright.readers.prim_edits import PrimEdit


class Fix(NamedTuple):
    """The edits that resolve one finding."""

    note: Note
    description: str  # shown to the user
    edits: dict[str, PrimEdit]  # by prim path


class Fixer(NamedTuple):
    """A function `(asset, notes_to_fix, all_notes)` that yields fixes, and skips ambiguous notes."""

    function: Callable[[Pipeline, list[Note], list[Note]], Iterator[Fix]]

    @property
    def description(self) -> str:
        """The function's docstring on one line, which the manual pages of its rules show."""
        return " ".join((self.function.__doc__ or "").split())
