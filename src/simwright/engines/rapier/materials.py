"""Combine the material properties that Rapier lacks or gets wrong, for contact modification (B93)."""

from collections.abc import Callable
from operator import mul
from typing import NamedTuple

from simwright.contract.table import COMBINE_MODES
from simwright.model.model import Model

_COMBINE_FUNCTIONS: tuple[Callable[[float, float], float], ...] = (lambda a, b: (a + b) / 2, min, mul, max)


class CombinedMaterial(NamedTuple):
    """The properties of a contact. Each is 0 or False if Rapier's own handling is correct."""

    static_friction: float
    has_restitution: bool


class MaterialCombiner(dict[tuple[int, int], CombinedMaterial]):
    """The `CombinedMaterial` of each pair of rows of `model.materials`, computed on first access."""

    def __init__(self, model: Model) -> None:
        self.table = table = model.materials
        modified_mask = (table.static_friction > table.dynamic_friction) | (table.restitution > 0)
        self.needs_contact_modification: list[bool] = modified_mask.tolist()  # by material

    def __missing__(self, pair: tuple[int, int]) -> CombinedMaterial:
        table, rows = self.table, list(pair)

        combine = _COMBINE_FUNCTIONS[max(map(COMBINE_MODES.index, table.friction_combine[rows]))]
        static_friction = combine(*table.static_friction[rows].tolist())
        has_static_friction = static_friction > combine(*table.dynamic_friction[rows].tolist())
        self[pair] = CombinedMaterial(
            static_friction * has_static_friction, bool(table.restitution[rows].any())
        )
        return self[pair]
