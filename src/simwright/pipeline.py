"""The lazy pipeline of an asset: Store → Model → Shapes → Masses, each computed on first use."""

from functools import cached_property
from typing import TYPE_CHECKING

from simwright.diagnostics.notes import NoteCollection
from simwright.errors import LimitError
from simwright.store.source import Source
from simwright.store.store import Store

if TYPE_CHECKING:
    from simwright.model.model import Model
    from simwright.shapes.tables import Masses, Shapes


class Pipeline:
    """The data that rules, trials and reports read. `Asset` adds the user-facing methods."""

    def __init__(self, store: Store, source: Source | None = None) -> None:
        self.store = store
        self.source = source or Source()

    @property
    def name(self) -> str:
        """The asset's name in reports: its file path, as it was given."""
        return self.source.name

    @cached_property
    def model(self) -> Model:
        """The parsed model. Parsing cooks no mesh."""
        from simwright.model.parse import parse_model

        try:
            return parse_model(self.store)
        except LimitError as error:  # the parser names the prim, but does not know its file
            raise LimitError(f"{self.name}: {error}") from error

    @cached_property
    def shapes(self) -> Shapes:
        """The cooked shapes of all mesh colliders."""
        from simwright.shapes.cook import cook_shapes

        return cook_shapes(self.model, asset_name=self.name)

    @cached_property
    def masses(self) -> Masses:
        """Each body's mass properties (mass, centre of mass, inertia), from the cooked shapes."""
        from simwright.shapes.mass_properties import compute_mass_properties

        return compute_mass_properties(self.model, self.shapes)

    @property
    def notes(self) -> NoteCollection:
        """The notes from reading, parsing, cooking and computing mass properties."""
        return NoteCollection(self.model.notes, self.shapes.notes, self.masses.notes)
