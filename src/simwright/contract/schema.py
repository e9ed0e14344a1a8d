"""The types of the contract table: schemas, columns and value types."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simwright.contract.units import DIMENSIONLESS, StageUnits, Unit

INSTANCE_PLACEHOLDER = "<inst>"
"""The placeholder for the instance name in the column names of a multiple-apply schema."""


class ValueType(NamedTuple):
    """A column's USD type and its NumPy representation."""

    usd_name: str
    dtype: Any
    element_shape: tuple[int, ...] = ()
    ragged: bool = False  # each prim holds an array of such values


BOOL = ValueType("bool", np.bool_)
INT = ValueType("int", np.int64)
FLOAT = ValueType("float", np.float32)
DOUBLE = ValueType("double", np.float64)
VECTOR = ValueType("float3", np.float32, (3,))
QUAT = ValueType("quatf", np.float32, (4,))
TOKEN = ValueType("token", object)
INT_ARRAY = ValueType("int[]", np.int32, ragged=True)
DOUBLE_ARRAY = ValueType("double[]", np.float64, ragged=True)
INT64_ARRAY = ValueType("int64[]", np.int64, ragged=True)
VECTOR_ARRAY = ValueType("float3[]", np.float32, (3,), ragged=True)
QUAT_ARRAY = ValueType("quath[]", np.float32, (4,), ragged=True)
REL = ValueType("rel", object, ragged=True)


class SiDefault(NamedTuple):
    """A default that is the same physical quantity on every stage, whatever its units."""

    value: float


@dataclass(frozen=True, eq=False)
class Column:
    """One attribute or relationship of one schema."""

    name: str
    type: ValueType
    fallback: Any = None  # what population writes when the schema is applied and nothing is authored
    unit: Unit = DIMENSIONLESS
    angular_unit: Unit | None = None  # the unit on a rotational axis, if it differs
    absent_default: Any = None  # what the parser uses when the column is absent, if that is not the fallback
    physx_default: Any = None  # what PhysX uses when the column is absent, where that is a known defect
    minimum: float = -math.inf  # values are clamped into [minimum, maximum]
    maximum: float = math.inf
    ignore_negative: bool = False  # a negative value is ignored
    allow_infinity: bool = False  # infinity is valid, as it also is in any column whose fallback is infinite
    tokens: tuple[str, ...] = ()  # the allowed tokens; any other gives the default of an absent column
    schema_optional: bool = False  # read by name, with or without its schema (B6)
    solver_tuning: bool = False  # tunes PhysX's solver, and has no effect in simwright's
    ignored: bool = False  # read only to record a note that it has no effect

    @property
    def key(self) -> str:
        """The name without its namespaces. A bound keeps its range's name, as in `ctrlRangeMin`."""
        namespace, _, key = self.name.rpartition(":")
        return namespace.rpartition(":")[2] + key.title() if key in ("min", "max") else key

    @property
    def is_infinity_valid(self) -> bool:
        return self.allow_infinity or (isinstance(self.fallback, float) and math.isinf(self.fallback))

    def get_full_name(self, instance: str = "") -> str:
        """Return the attribute name, with `instance` substituted for a multiple-apply schema."""
        return self.name.replace(INSTANCE_PLACEHOLDER, instance)

    def get_unit(self, angular: bool) -> Unit:
        """Return the unit on a rotational axis if `angular`, and else on a linear axis."""
        return self.angular_unit if angular and self.angular_unit else self.unit

    def get_default(self, stage: StageUnits, *, present: bool) -> Any:
        """Return the value, in stage units, of a column that is `present` but unauthored, or is absent."""
        value = self.fallback if present or self.absent_default is None else self.absent_default
        return value.value / self.unit.compute_si_factor(stage) if isinstance(value, SiDefault) else value


@dataclass(frozen=True, eq=False)
class Schema:
    """A prim type, or an API schema if its name ends in API."""

    name: str
    columns: tuple[Column, ...] = ()
    base: str = ""  # the API that must be on the same prim (B8), or the type whose columns this type shares
    applies_to: str = ""  # the prims that an API is for: "Xformable", "Joint" or a type's name; any if empty
    instance_names: tuple[str, ...] = ()  # the instance names of a multiple-apply API; "*" is any
    implicitly_applied: bool = False  # in a hand-filled store, its columns are read without it (B7)

    @property
    def is_api(self) -> bool:
        return self.name.endswith("API")

    @cached_property
    def columns_by_key(self) -> dict[str, Column]:
        return {column.key: column for column in self.columns}
