"""Read store columns as the contract specifies: gated by schema, validated, defaulted and converted to SI."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Array, Bools, Floats, Ints, Objects, to_object_array
from simwright.contract.lookup import JOINT_TYPES, ColumnDeclaration, get_declarations_by_name
from simwright.contract.schema import DOUBLE_ARRAY, Column, Schema
from simwright.contract.table import JOINT_SCHEMA, SCHEMAS
from simwright.contract.units import StageUnits, Unit
from simwright.diagnostics.builders import ABSENT_COLUMN
from simwright.diagnostics.note_type import NoteType
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.stage import NOT_FINITE, SOLVER_TUNING_IGNORED, UNKNOWN_TOKEN, VALUE_OUT_OF_RANGE
from simwright.errors import find_closest_match
from simwright.model.table_base import broadcast_constant
from simwright.model.unlimited import FLOAT_MAX_THRESHOLD, MAX_FINITE_VALUE
from simwright.store.store import SparseColumn, Store

MAX_VALUE_MAGNITUDE = 1e15  # of a length, angle or speed, so that its square fits a 32-bit float


def compute_schema_mask(store: Store, schema: Schema, instance: str = "") -> Bools:
    """Return, for each row of `store`, whether it has `schema` as its prim type or as an applied API."""
    if schema.is_api:
        return store.has_schema(f"{schema.name}:{instance}" if instance else schema.name)
    return store.is_type(*(JOINT_TYPES if schema.name == JOINT_SCHEMA else (schema.name,)))


class SchemaReader:
    """The columns of a store that take effect, each validated once. Substitutions are recorded in `notes`."""

    def __init__(self, store: Store, notes: NoteCollection | None = None) -> None:
        self.store, self.notes = store, NoteCollection() if notes is None else notes
        self.has_schema = cache(partial(compute_schema_mask, store))
        self.validated_columns: dict[
            tuple[Column, str, str], SparseColumn
        ] = {}  # by column, schema, instance
        self.unread_columns: dict[str, SparseColumn] = {}  # authored on prims that lack the schema (B6)
        for name, (rows, values) in store.columns.items():
            declarations = get_declarations_by_name().get(name, ())
            is_read = np.zeros(len(rows), bool)
            for declaration in declarations:
                mask = self._compute_readable_mask(declaration, rows)
                if mask.any():
                    column, cells = declaration.column, SparseColumn(rows[mask], values[mask])
                    key = column, declaration.schema.name, declaration.instance
                    self.validated_columns[key] = self._validate_cells(name, column, cells)
                is_read |= mask
            if declarations and not is_read.all():
                self.unread_columns[name] = SparseColumn(rows[~is_read], values[~is_read])
        if not store.resolved:
            self._note_absent_columns()

    def get_view(self, schema: str, rows: Ints, instance: str = "", angular: bool = False) -> SchemaView:
        """Return the columns of `schema` on `rows`. `angular` selects the units of a rotational axis."""
        return SchemaView(self, SCHEMAS[schema], rows, instance, angular)

    def _compute_readable_mask(self, declaration: ColumnDeclaration, rows: Ints) -> Bools:
        schema = declaration.schema
        is_implicit = schema.implicitly_applied and not self.store.resolved
        if schema.is_api and (declaration.column.schema_optional or is_implicit):
            return np.ones(len(rows), bool)
        return self.has_schema(schema, declaration.instance)[rows]

    def _validate_cells(self, name: str, column: Column, cells: SparseColumn) -> SparseColumn:
        """Replace unknown tokens, invalid numbers and out-of-range values, and record a note for each."""
        if column.type is DOUBLE_ARRAY:
            is_valid = np.array([(np.abs(values) < MAX_VALUE_MAGNITUDE).all() for values in cells.values])
            message = "{attribute} holds a number that is not usable, so it is ignored."
            self.notes.add(NOT_FINITE, self.store.path[cells.rows[~is_valid]], message, attribute=name)
            return SparseColumn(cells.rows[is_valid], cells.values[is_valid])
        if column.type.ragged:
            return cells
        paths, values = self.store.path[cells.rows], cells.values
        absent_default = column.get_default(self.store.units, present=False)

        def substitute_values(
            note_type: NoteType, mask: Bools, replacement: ArrayLike, reason: str, **fields: object
        ) -> Array:
            if not mask.any():
                return values
            is_invalid, result = mask.reshape(len(mask), -1).any(axis=1), values.copy()
            result[is_invalid] = np.broadcast_to(replacement, values.shape)[is_invalid]
            fields |= {"attribute": name, "authored": values[is_invalid], "effective": result[is_invalid]}
            self.notes.add(note_type, paths[is_invalid], "{attribute} is {authored}, " + reason, **fields)
            return result

        for token in sorted(set(values.tolist()) - set(column.tokens)) if column.tokens else ():
            match = find_closest_match(token, column.tokens)
            hint = f"Did you mean {match}?" if match else f"The choices are {', '.join(column.tokens)}."
            outcome = "{effective} is used" if absent_default else "it is ignored"
            reason = f"which is not a known token, so {outcome}. {{hint}}"
            replacement = to_object_array([absent_default])
            values = substitute_values(UNKNOWN_TOKEN, values == token, replacement, reason, hint=hint)
        if values.dtype.kind == "f":
            default = column.get_default(self.store.units, present=self.store.resolved)
            reason = "which is not a usable number, so it is ignored."
            values = substitute_values(NOT_FINITE, _is_invalid_number(column, values), default, reason)
        if column.ignore_negative:
            reason = "which is negative, so it is ignored."
            values = substitute_values(VALUE_OUT_OF_RANGE, values < 0, absent_default, reason)
        if (column.minimum, column.maximum) != (-math.inf, math.inf):
            clamped = np.clip(values, column.minimum, column.maximum).astype(values.dtype)
            reason = "which is out of range, so {effective} is used."
            values = substitute_values(VALUE_OUT_OF_RANGE, clamped != values, clamped, reason)
        if column.solver_tuning:
            message = "{attribute} tunes PhysX's solver, and has no effect in simwright's."
            self.notes.add(SOLVER_TUNING_IGNORED, paths, message, attribute=name, authored=values)
        return SparseColumn(cells.rows, values)

    def _note_absent_columns(self) -> None:
        """Note the columns that a hand-built store omits, if their default differs from USD's fallback."""
        store = self.store
        used_schemas = {
            name for signature in store.signatures for name in (signature.type, *signature.schemas)
        }
        for name, declarations in get_declarations_by_name().items():
            for schema, instance, column in (d for d in declarations if d.applied_name in used_schemas):
                if column.physx_default is not None:
                    message = "{attribute} is absent. simwright uses USD's default; PhysX uses {other}."
                elif column.absent_default is not None:
                    message = "{attribute} is absent, so it is `{effective}` and not USD's fallback, {other}."
                else:
                    continue
                rows = np.flatnonzero(self.has_schema(schema, instance))
                paths = store.path[rows[~store.read_column(name, rows)[0]]]
                fields = {"attribute": name, "effective": column.get_default(store.units, present=False)}
                other = column.fallback if column.physx_default is None else column.physx_default
                self.notes.add(ABSENT_COLUMN, paths, message, other=other, **fields)


def _is_invalid_number(column: Column, values: Floats) -> Bools:
    """Gains and limits may be any finite float. Lengths, angles and speeds are below MAX_VALUE_MAGNITUDE."""
    if column.is_infinity_valid:
        return np.isnan(values)
    has_lower_bound = column.ignore_negative or column.minimum > -math.inf
    return ~(np.abs(values) < (math.inf if has_lower_bound else MAX_VALUE_MAGNITUDE))


@dataclass(frozen=True)
class SchemaView:
    """One schema's columns on some rows. A column's `key` is the last component of its attribute name."""

    reader: SchemaReader
    schema: Schema
    rows: Ints
    instance: str = ""
    angular: bool = False

    @property
    def is_applied(self) -> Bools:
        return self.reader.has_schema(self.schema, self.instance)[self.rows]

    def get_attribute_name(self, key: str) -> str:
        """Return the namespaced USD attribute name of the column `key`."""
        return self.schema.columns_by_key[key].get_full_name(self.instance)

    def is_authored(self, key: str) -> Bools:
        """Return whether each row has an authored value that takes effect."""
        return self._read_authored_values(key)[0]

    def is_present(self, key: str) -> Bools:
        """Return whether each row has the column: authored, or populated from USD at its fallback (B3)."""
        return self.is_authored(key) | (self.is_applied & self.reader.store.resolved)

    def get_ragged_values(self, key: str) -> Objects:
        """Return each row's array in stage units, or its relationship targets, or None."""
        is_authored, values = self._read_authored_values(key)
        result = np.full(len(self.rows), None, object)
        result[is_authored] = values
        return result

    def get_first_targets(self, key: str) -> Objects:
        """Return the path of each row's first relationship target, or ""."""
        return to_object_array([paths[0] if paths else "" for paths in self.get_ragged_values(key).tolist()])

    def get_raw_values(self, key: str) -> Array:
        """Return the values in stage units and degrees. The result is read-only."""
        return self._read_values(key, None)

    def __getitem__(self, key: str) -> Array:
        """Return the values in SI units and radians. The result is read-only."""
        return self._read_values(key, self.schema.columns_by_key[key].get_unit(self.angular))

    def _read_authored_values(self, key: str) -> tuple[Bools, Array]:
        column = self.schema.columns_by_key[key]
        cells = self.reader.validated_columns.get((column, self.schema.name, self.instance))
        return (np.zeros(len(self.rows), bool), np.zeros(0)) if cells is None else cells.get_values(self.rows)

    def _read_values(self, key: str, unit: Unit | None) -> Array:
        """Return a value for each row. A column of defaults is one broadcast value, and takes no memory."""
        column, store, row_count = self.schema.columns_by_key[key], self.reader.store, len(self.rows)
        result = _get_default_column(column, store.units, unit, False)[:row_count]
        if column.absent_default is not None and store.resolved:
            fallback = _get_default_column(column, store.units, unit, True)[:row_count]
            result = np.where(self.is_applied, fallback, result)
        is_authored, values = self._read_authored_values(key)
        if len(values):
            result = result.copy()
            result[is_authored] = _convert_to_si(column, values, store.units, unit)
        return result


@lru_cache(maxsize=4096)
def _get_default_column(column: Column, units: StageUnits, unit: Unit | None, present: bool) -> Array:
    dtype = float if column.type.dtype is np.float32 else column.type.dtype
    value = np.array(column.get_default(units, present=present), dtype)
    return broadcast_constant(_convert_to_si(column, value, units, unit), dtype)


def _convert_to_si(column: Column, values: Array, units: StageUnits, unit: Unit | None) -> Array:
    if unit is None or values.dtype.kind != "f":
        return values
    values = values.astype(float)
    unlimited = np.copysign(np.inf if column.is_infinity_valid else MAX_FINITE_VALUE, values)
    return np.where(np.abs(values) < FLOAT_MAX_THRESHOLD, values * unit.compute_si_factor(units), unlimited)
