"""Every declared note type."""

from simwright.diagnostics import (
    articulations,
    bodies,
    builders,
    colliders,
    contacts,
    conveyors,
    joints,
    meshes,
    robots,
    shapes,
    simulation,
    stage,
)
from simwright.diagnostics.note_type import NoteType

_MODULES_BY_HEADING = {
    "Reading the stage": stage,
    "Scenes and bodies": bodies,
    "Colliders": colliders,
    "Mesh colliders": meshes,
    "Materials, filters and contact reports": contacts,
    "Conveyors": conveyors,
    "Joints": joints,
    "Articulations": articulations,
    "Converted robots": robots,
    "Stores built from arrays": builders,
    "Cooking and mass properties": shapes,
    "While simulating": simulation,
}

NOTE_TYPES_BY_HEADING = {
    heading: [value for value in vars(module).values() if isinstance(value, NoteType)]
    for heading, module in _MODULES_BY_HEADING.items()
}
"""The note types under each heading of the manual."""

NOTE_TYPES_BY_CODE = {
    note_type.code: note_type for note_types in NOTE_TYPES_BY_HEADING.values() for note_type in note_types
}
