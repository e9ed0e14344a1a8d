"""The notes on belts that only a running simulation can record."""

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np

from simwright.diagnostics.conveyors import SURFACE_PIVOT_STAYS_BEHIND
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import BELT_DIFFERS_IN_PHYSX
from simwright.model.model import Model


class SurfaceNote(Enum):
    """A situation of a surface velocity that the user is told about."""

    SLEEPING_BODIES = auto()
    FREE_BODY = auto()
    TWO_SURFACES = auto()
    NORMAL_VELOCITY = auto()
    STATIONARY_PIVOT = auto()


_MESSAGES = {
    SurfaceNote.SLEEPING_BODIES: "This belt starts under sleeping bodies, which PhysX would leave asleep.",
    SurfaceNote.FREE_BODY: "This moving surface is on a free body. PhysX may drive other free bodies on it "
    "backwards, depending on which of the two it created first.",
    SurfaceNote.TWO_SURFACES: "This moving surface touches another. PhysX adds their velocities instead of "
    "subtracting them.",
    SurfaceNote.NORMAL_VELOCITY: "A body touches this surface where its velocity is along the normal, "
    "as at a belt's end. PhysX would push the body off or pull it in; here only friction acts.",
    SurfaceNote.STATIONARY_PIVOT: "This turntable has moved, but its surface still rotates about its initial "
    "position.",
}


class BeltNoteRecorder:
    """Adds each `SurfaceNote` to `notes`, at most once for a row of `model.bodies`."""

    def __init__(self, model: Model, notes: NoteCollection) -> None:
        self._model, self._notes = model, notes
        self._noted_bodies: dict[SurfaceNote, set[int]] = {note: set() for note in SurfaceNote}

    def record_note(self, note: SurfaceNote, bodies: Iterable[int]) -> None:
        """Record `note` on some rows of `model.bodies`."""
        new_bodies = sorted(set(bodies) - self._noted_bodies[note])
        self._noted_bodies[note].update(new_bodies)
        note_type = (
            SURFACE_PIVOT_STAYS_BEHIND if note is SurfaceNote.STATIONARY_PIVOT else BELT_DIFFERS_IN_PHYSX
        )
        self._notes.add(note_type, self._model.bodies.path[new_bodies], _MESSAGES[note])

    def record_free_surfaces(self, running_bodies: Iterable[int]) -> None:
        """Record a note on those of `running_bodies`, whose surfaces move, that are dynamic and not fixed."""
        bodies = self._model.bodies
        fixed_base_mask = np.append(self._model.articulations.base_joint >= 0, False)[bodies.articulation]
        free_mask = (bodies.motion == "dynamic") & ~fixed_base_mask
        self.record_note(SurfaceNote.FREE_BODY, (body for body in running_bodies if free_mask[body]))
