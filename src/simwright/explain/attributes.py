"""The effective value of each attribute of a prim, from the contract table and the notes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simwright.contract.actuation import NEWTON_ACTUATOR
from simwright.contract.lookup import (
    ANGULAR_INSTANCES,
    ColumnDeclaration,
    get_declarations_by_name,
    get_prim_declarations,
)
from simwright.contract.other_simulators import UNSIMULATED_ATTRIBUTES, get_attribute_readers
from simwright.contract.schema import SiDefault
from simwright.contract.simulators import ALL_SIMULATORS, NEWTON
from simwright.diagnostics.notes import Note
from simwright.explain.facts import Fact, UnconvertedFact, format_column_value
from simwright.explain.robots import format_readers
from simwright.formatting import format_name_list, format_number, format_value
from simwright.model.schema_reader import SchemaReader
from simwright.pipeline import Pipeline

_HIDDEN_COLUMNS = ("material:binding:stronger", "material:binding:physicsStronger", "metadata:inactiveIds")
_MAX_PARAMETER_COUNT = 10  # a longer array is shown by its length
_ANGULAR_JOINT_TYPES = ("PhysicsRevoluteJoint", "PhysicsSphericalJoint", "PhysicsJoint")


class AttributeExplainer:
    """Looks up authored values, their layers and their notes. `row` is always a row of the store."""

    def __init__(self, asset: Pipeline) -> None:
        self.asset, self.store = asset, asset.model.store
        self._reader = SchemaReader(self.store)
        self._authored_values: dict[str, dict[int, Any]] = {}
        self._effective_values: dict[tuple[ColumnDeclaration, int], dict[int, Any]] = {}
        layers = asset.source.list_layer_files()
        self._single_layer_name = layers[0].name if len(layers) == 1 else ""

    @cached_property
    def notes_by_path(self) -> dict[str, list[Note]]:
        """The asset's notes, by prim path."""
        notes = defaultdict(list)
        for note in self.asset.notes:
            notes[note.path].append(note)
        return dict(notes)

    def get_authored_value(self, row: int, name: str) -> Any:
        """Return the attribute `name` as it is authored, or None."""
        if name not in self._authored_values:
            column = self.store.columns.get(name)
            pairs = zip(column.rows.tolist(), column.values.tolist(), strict=True) if column else ()
            self._authored_values[name] = dict(pairs)
        return self._authored_values[name].get(row)

    def explain_attribute(self, section: str, row: int, name: str, effective: str, *reasons: str) -> Fact:
        """Return the fact on one attribute. Its reason starts with its layer, if it is authored."""
        value, path = self.get_authored_value(row, name), self.store.path[row]
        if value is None:
            return Fact(section, name, "", effective, "; ".join(filter(None, reasons)) or "default")
        site = None if self._single_layer_name else self.asset.source.find_authoring_site(path, name)
        layer_name = Path(site.layer).name if site else self._single_layer_name
        origin = f"in {layer_name}" if layer_name else "authored"
        origin += f", on {site.path}" if site and site.path != path else ""
        why = "; ".join(filter(None, (origin, *reasons)))
        is_actuator = self.store.signatures[self.store.signature[row]].type == NEWTON_ACTUATOR
        read_by = format_readers(get_attribute_readers(name) & (NEWTON if is_actuator else ALL_SIMULATORS))
        return Fact(section, name, _format_authored_value(value), effective, why, read_by)

    def iter_remaining_facts(
        self, row: int, explained_names: set[str], include_defaults: bool
    ) -> Iterator[Fact]:
        """Yield a fact for each contract attribute of the prim that is not in `explained_names`."""
        signature = self.store.signatures[self.store.signature[row]]
        declarations = get_prim_declarations(signature.type, signature.schemas)
        notes = self.notes_by_path.get(self.store.path[row], ())
        note_reasons = {note.attribute: f"see {note.code}" for note in notes if note.severity != "info"}
        for name, declaration in declarations.items():
            if not include_defaults and name not in self.store.columns:
                continue
            is_authored, column = self.get_authored_value(row, name) is not None, declaration.column
            hides_default = (
                column.solver_tuning or column.schema_optional or column.ignored or column.type.ragged
            ) or name.startswith("mjc:")
            is_shown = is_authored or (include_defaults and not hides_default)
            if not is_shown or name in explained_names or name in _HIDDEN_COLUMNS:
                continue
            if column.ignored:
                fact_type, effective, why = Fact, "no effect", ""
            elif column.type.ragged:
                fact_type, effective, why = UnconvertedFact, "as authored", ""
            else:
                fact_type, (effective, why) = (
                    Fact,
                    self._describe_effective_value(row, declaration, is_authored),
                )
            why = note_reasons.get(name, why)
            yield fact_type(*self.explain_attribute(declaration.applied_name, row, name, effective, why))
        for name in signature.properties:
            if name not in declarations and ":" in name and name in get_declarations_by_name():
                schema_name = get_declarations_by_name()[name][-1].applied_name
                fact = self.explain_attribute("Not read", row, name, "no effect", f"it needs {schema_name}")
                yield fact._replace(read_by="")
        for name in filter(UNSIMULATED_ATTRIBUTES.__contains__, signature.properties):
            if (value := self.asset.source.get_authored_value(self.store.path[row], name)) is not None:
                read_by = format_readers(get_attribute_readers(name))
                yield Fact("Not simulated", name, _format_authored_value(value), "no effect", "", read_by)

    def _describe_effective_value(
        self, row: int, declaration: ColumnDeclaration, is_authored: bool
    ) -> tuple[str, str]:
        """Return the attribute's SI value as text, and the reason for it."""
        column, instance = declaration.column, declaration.instance
        signature_index = int(self.store.signature[row])
        prim_type = self.store.signatures[signature_index].type
        is_angular = instance in ANGULAR_INSTANCES if instance else prim_type in _ANGULAR_JOINT_TYPES
        if (key := (declaration, signature_index)) not in self._effective_values:
            rows = np.flatnonzero(self.store.signature == signature_index)
            values = self._reader.get_view(declaration.schema.name, rows, instance, is_angular)[column.key]
            self._effective_values[key] = dict(zip(rows.tolist(), values.tolist(), strict=True))
        value, unit = self._effective_values[key][row], column.get_unit(is_angular)
        factor = unit.compute_si_factor(self.store.units)
        if column.solver_tuning:
            why = "tunes PhysX's solver only"
        elif not is_authored:
            why = "default, the same in any units" if isinstance(column.fallback, SiDefault) else ""
        elif factor == 1 or not np.any(value):
            why = ""
        else:
            why = f"× {format_number(factor)} from {'degrees' if unit.degree_exponent else 'stage units'}"
        return "unset" if _is_unset(column.key, value) else format_column_value(value, unit.si_symbol), why


def _is_unset(key: str, value: Any) -> bool:
    """Return whether `value` is the sentinel, 0 or -inf, that the column `key` uses for "not set"."""
    if key in ("limitStiffness", "limitDamping"):
        return bool(value == -np.inf)
    if key in ("mass", "density"):
        return bool(value == 0)
    return (isinstance(value, list) or key.endswith("Offset")) and bool(np.isneginf(value).all())


def _format_authored_value(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.dtype == np.float64 and value.ndim == 1 and len(value) <= _MAX_PARAMETER_COUNT:
            return format_value(value.tolist())
        return f"[{len(value):,} values]"
    return (format_name_list(value) or "no targets") if isinstance(value, tuple) else format_value(value)
