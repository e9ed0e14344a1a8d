"""The state that the stages of the parser share."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from simwright.arrays import Bools, Ints, Objects, to_object_array
from simwright.contract.table import RIGID_BODY_API, SCHEMAS
from simwright.diagnostics.note_type import NoteType
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.stage import BAD_TRANSFORM, MISSING_TARGET
from simwright.geometry import DecomposedTransforms, decompose_transforms
from simwright.model.schema_reader import MAX_VALUE_MAGNITUDE, SchemaReader, SchemaView
from simwright.store.store import Store


@dataclass
class ParseContext:
    """A store being parsed. Each array has one entry per row of the store."""

    store: Store
    notes: NoteCollection
    simulated_mask: Bools  # false in instancer prototypes, deformables and dropped bodies
    template_row: Ints  # the prototype row that a point instance's row was copied from, or the row itself
    body_index: Ints = field(init=False)  # the body that owns the row, or -1

    @cached_property
    def reader(self) -> SchemaReader:
        return SchemaReader(self.store, self.notes)

    @property
    def meters_per_unit(self) -> float:
        return self.store.units.meters_per_unit

    def get_view(self, schema: str, rows: Ints, instance: str = "", angular: bool = False) -> SchemaView:
        return self.reader.get_view(schema, rows, instance, angular)

    def has_schema(self, schema: str) -> Bools:
        """Return the mask of rows with a prim type or single-apply API schema. Do not modify the result."""
        return self.reader.has_schema(SCHEMAS[schema], "")

    @cached_property
    def scene_rows(self) -> Ints:
        """The row of the simulated PhysicsScene, or no row. Of several, it is the one with most bodies."""
        rows = self.list_rows_with_schema("PhysicsScene")
        if len(rows) < 2:
            return rows
        bodies = self.get_view(RIGID_BODY_API, np.flatnonzero(self.has_schema(RIGID_BODY_API)))
        body_counts = Counter(bodies.get_first_targets("simulationOwner").tolist())
        body_counts[self.store.path[rows[0]]] += body_counts[""]
        return rows[[np.argmax([body_counts[path] for path in self.store.path[rows]])]]

    def list_rows_with_schema(self, schema: str) -> Ints:
        """Return the simulated rows with a prim type or an API schema, sorted by path."""
        return self.store.list_rows_by_path(self.has_schema(schema) & self.simulated_mask)

    def add_note(
        self, note_type: NoteType, rows: Ints, mask: Bools | np.bool_ | bool, template: str, **fields: Any
    ) -> None:
        """Record a note on `rows[mask]`. An array in `fields` has one value per entry of `rows`."""
        if len(rows) and np.count_nonzero(mask):  # faster than `any` on few rows
            mask = np.broadcast_to(mask, rows.shape)
            fields = {key: v[mask] if isinstance(v, np.ndarray) else v for key, v in fields.items()}
            self.notes.add(note_type, self.store.path[rows[mask]], template, **fields)

    def note_missing_targets(self, rows: Ints, name: str, targets: Objects) -> None:
        """Record a note for each of `targets` of the relationship `name` that is not an active prim."""
        missing = [
            (row, path)
            for row, paths in zip(rows.tolist(), targets, strict=True)
            for path in paths or ()
            if path != "/" and path.partition(".")[0] not in self.store.index
        ]
        owner_rows = np.array([row for row, _ in missing], np.int64)
        paths = to_object_array(path for _, path in missing)
        message = "{attribute} names {authored}, which is not an active prim, so it is ignored."
        self.add_note(MISSING_TARGET, owner_rows, True, message, attribute=name, authored=paths)

    @cached_property
    def valid_transform_mask(self) -> Bools:
        """For each row, whether its world matrix is finite and has a norm below MAX_VALUE_MAGNITUDE."""
        matrices = self.store.world_transforms
        return np.asarray(np.einsum("nij,nij->n", matrices, matrices) < MAX_VALUE_MAGNITUDE**2)

    def filter_valid_transforms(self, rows: Ints) -> Ints:
        """Return those of `rows` that have a valid transform, and record a note on the others."""
        message = "Its transform is not finite, exceeds 1e15 or cannot be read, so it is left out."
        self.add_note(BAD_TRANSFORM, rows, ~self.valid_transform_mask[rows], message)
        return rows[self.valid_transform_mask[rows]]

    def decompose_world_transforms(self, rows: Ints) -> DecomposedTransforms:
        """Return the world pose, in metres, and the world scale of `rows`, whose transforms must be valid."""
        frames = decompose_transforms(self.store.world_transforms[rows])
        return frames._replace(position=frames.position * self.meters_per_unit)
