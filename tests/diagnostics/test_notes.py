import numpy as np

from simwright.diagnostics.note_type import NoteType
from simwright.diagnostics.notes import NoteCollection

INFO_TYPE = NoteType("SW901", "example-info", "info", "", "")
ERROR_TYPE = NoteType("SW902", "example-error", "error", "", "")


def test_array_fields_are_per_path_and_other_fields_are_shared():
    notes = NoteCollection()
    notes.add(
        INFO_TYPE,
        ["/a", "/b"],
        "{authored} is now {effective}",
        authored=np.array([1.5, -0.0]),
        effective=True,
    )
    assert [(note.path, note.message, note.authored) for note in notes] == [
        ("/a", "1.5 is now true", 1.5),
        ("/b", "0 is now true", 0),
    ]


def test_field_values_are_not_interpreted_as_templates():
    notes = NoteCollection()
    notes.add(INFO_TYPE, "/a", "The token is {authored}.", authored="{effective.__class__}")
    assert next(iter(notes)).message == "The token is {effective.__class__}."


def test_counts_are_sorted_by_severity():
    first, second = NoteCollection(), NoteCollection()
    first.add(INFO_TYPE, ["/a", "/b"], "")
    second.add(ERROR_TYPE, "/c", "")
    second.add(INFO_TYPE, [], "")
    assert list(NoteCollection(first, second).count_by_type().items()) == [(ERROR_TYPE, 1), (INFO_TYPE, 2)]
