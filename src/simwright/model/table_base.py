"""The base class of model tables: a frozen dataclass whose fields are arrays of equal length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from simwright.arrays import Array, Bools, Ints, Objects, to_object_array

_MAX_ROW_COUNT = 2**31


def define_column(default: Any, refers: str = "") -> Any:
    """Return a field that is `default` on every row unless given. `refers` names the table it indexes."""
    return field(default=None, metadata={"default": default, "refers": refers})


def broadcast_constant(value: Any, dtype: DTypeLike | None) -> Array:
    """Return `value` as a read-only column longer than any table. Slicing is faster than broadcasting."""
    return np.broadcast_to(np.asarray(value, dtype), (_MAX_ROW_COUNT, *np.shape(value)))


def find_unique_rows(columns: Sequence[Array]) -> tuple[Ints, Ints]:
    """Return the first row of each distinct combination of `columns`, and each row's index into those."""
    labels = np.zeros(len(columns[0]), np.int64)
    for values in columns:
        if len(values) and (values != values[0]).any():
            value_labels = np.unique(values, return_inverse=True)[1]
            labels = np.unique(labels * len(labels) + value_labels, return_inverse=True)[1]
    first_rows = np.unique(labels, return_index=True)[1]
    rank_by_label = np.argsort(np.argsort(first_rows))
    return np.sort(first_rows), rank_by_label[labels]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Table:
    """A table of a model. A column given as one value is broadcast to all rows, and takes no memory.

    Treat the arrays as read-only, and use `dataclasses.replace` to change a table.
    """

    path: Objects = field(default_factory=lambda: to_object_array([]))

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", np.asarray(self.path, object))
        row_count, columns = len(self), vars(self)
        for name, default in self._get_default_columns().items():
            values = default[:row_count]
            if columns[name] is not None:
                given = np.asarray(columns[name], default.dtype)
                values = given if given.shape == values.shape else np.broadcast_to(given, values.shape)
            columns[name] = values

    @classmethod
    @cache
    def _get_default_columns(cls) -> dict[str, Array]:
        defaults = {column.name: column.metadata["default"] for column in fields(cls)[1:]}
        return {
            name: broadcast_constant(value, object if isinstance(value, str) else None)
            for name, value in defaults.items()
        }

    def __len__(self) -> int:
        return len(self.path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows of {', '.join(f.name for f in fields(self))}>"

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each path; the first row if several have the same path."""
        return dict(zip(self.path[::-1].tolist(), range(len(self) - 1, -1, -1), strict=True))

    def take_rows(self, rows: Ints | Bools) -> Self:
        """Return a table of `rows`. The caller must remap other tables' indices into this one."""
        path, columns = self.path[rows], {}
        for name in self._get_default_columns():
            values = getattr(self, name)
            is_sliceable_constant = not values.strides[0] and len(path) <= len(values)
            columns[name] = values[: len(path)] if is_sliceable_constant else values[rows]
        return type(self)(path=path, **columns)

    @classmethod
    def concatenate_rows(cls, tables: Sequence[Self], offsets: Sequence[Mapping[str, int]] = ()) -> Self:
        """Concatenate `tables`. `offsets[i]` maps a table name to the shift of table i's indices into it."""
        if len(tables) == 1 and not offsets:
            return tables[0]
        if not tables:
            return cls()
        columns = {}
        for column in fields(cls):
            parts = [getattr(table, column.name) for table in tables]
            if offsets and (target := column.metadata.get("refers")):
                parts = list(map(_shift_indices, parts, (offset[target] for offset in offsets), strict=True))
            columns[column.name] = np.concatenate(parts)
        return cls(**columns)


def _shift_indices(indices: Ints | Objects, offset: int) -> Ints | Objects:
    if not offset:  # rows that share one array keep sharing it
        return indices
    if indices.dtype == object:
        return to_object_array(None if index_list is None else index_list + offset for index_list in indices)
    return np.where(np.asarray(indices, np.int64) < 0, -1, indices + offset)
