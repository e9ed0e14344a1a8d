"""The column store: a row for each prim, and for each attribute the rows that author it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simwright import limits
from simwright.arrays import Array, Bools, Floats, Ints, Objects, group_indices_by_key, to_object_array
from simwright.contract.lookup import BUILT_IN_API_SCHEMAS
from simwright.contract.units import StageUnits
from simwright.diagnostics.notes import NoteCollection
from simwright.errors import create_unknown_name_error


class PrimSignature(NamedTuple):
    """A prim's type, schemas and property names, without values. Many prims share one signature."""

    type: str = ""
    schemas: tuple[str, ...] = ()  # applied API schemas, as "Name" or "Name:instance"
    properties: tuple[str, ...] = ()  # names of all authored properties, in the contract or not
    xformable: bool = False
    gprim: bool = False
    instance: bool = False  # the root of a native instance


def expand_built_in_schemas(applied: Iterable[str]) -> tuple[str, ...]:
    """Return the `applied` API schemas, followed by their built-in API schemas."""
    names = list(applied)
    built_ins = [built_in for name in names for built_in in BUILT_IN_API_SCHEMAS.get(name, ())]
    return tuple(dict.fromkeys(names + built_ins))


class SparseColumn(NamedTuple):
    """The authored values of one column, in stage units.

    An array-valued column holds one NumPy array for each row, and a relationship a tuple of paths.
    Copies of a prim share those objects.
    """

    rows: Ints  # ascending
    values: Array

    def get_values(self, rows: Ints) -> tuple[Bools, Array]:
        """Return the mask of the `rows` that have a value, and those values."""
        if not len(self.rows):
            return np.zeros(len(rows), bool), self.values
        indices = self.rows[:-1].searchsorted(rows)  # a row past the last is compared with the last
        authored_mask = self.rows[indices] == rows
        return authored_mask, self.values.take(indices[authored_mask], axis=0)

    def select_rows(self, mask: Bools) -> SparseColumn:
        """Return the cells of the rows in `mask`, which covers the whole store."""
        cell_mask = mask[self.rows]
        return SparseColumn(self.rows[cell_mask], self.values[cell_mask])


@dataclass(eq=False, repr=False)
class Store:
    """Prims as columns. Fill one from USD with `simwright.load`, or from arrays with `PrimBatch`."""

    units: StageUnits = field(default_factory=StageUnits)
    path: Objects = field(default_factory=lambda: to_object_array([]))
    signature: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # indices into `signatures`
    signatures: list[PrimSignature] = field(default_factory=list)
    local: Floats = field(default_factory=lambda: np.zeros((0, 4, 4)))  # local to parent, as in USD
    resets: Bools = field(default_factory=lambda: np.zeros(0, bool))  # the resetXformStack flag
    columns: dict[str, SparseColumn] = field(default_factory=dict)
    resolved: bool = False  # as from USD: an applied schema's unauthored columns are present, at fallback
    notes: NoteCollection = field(default_factory=NoteCollection)

    def __len__(self) -> int:
        return len(self.path)

    def __repr__(self) -> str:
        return f"<Store: {len(self)} prims, {len(self.columns)} columns>"

    def copy(self) -> Store:
        """Return a copy that later writes to this store do not affect."""
        mutable_fields = ("signature", "signatures", "local", "resets", "columns")
        copies: dict[str, Any] = {name: getattr(self, name).copy() for name in mutable_fields}
        return replace(self, notes=NoteCollection(self.notes), **copies)

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each path."""
        return dict(zip(self.path.tolist(), range(len(self)), strict=True))

    def find_rows(self, paths: Iterable[str]) -> Ints:
        """Return the row of each path, or -1."""
        return np.fromiter(map(self.index.get, paths, repeat(-1)), np.int64)

    def list_rows_by_path(self, mask: Bools) -> Ints:
        """Return the rows in `mask`, sorted by path (B10)."""
        rows = np.flatnonzero(mask)
        paths = self.path[rows].tolist()
        return rows[sorted(range(len(rows)), key=paths.__getitem__)]

    # Types, schemas and values

    def match_signatures(self, predicate: Callable[[PrimSignature], object]) -> Bools:
        """Return the mask of the rows whose signature satisfies `predicate`."""
        return self._expand_to_rows([bool(predicate(signature)) for signature in self.signatures])

    def _expand_to_rows(self, flags: list[bool]) -> Bools:
        """Expand one flag per signature to a mask with one per row."""
        return np.array(flags)[self.signature] if any(flags) else np.zeros(len(self.signature), bool)

    def is_type(self, *types: str) -> Bools:
        return self._expand_to_rows([signature.type in types for signature in self.signatures])

    def has_schema(self, schema: str) -> Bools:
        """Return the mask of the rows that have the API schema "Name" or "Name:instance" applied."""
        return self._expand_to_rows([schema in signature.schemas for signature in self.signatures])

    def has_authored_value(self, name: str) -> Bools:
        """Return the mask of the rows that author the property `name`, in the contract or not."""
        return self._expand_to_rows([name in signature.properties for signature in self.signatures])

    def get_type_names(self, rows: Ints) -> Objects:
        """Return the type name of each of `rows`."""
        return to_object_array(signature.type for signature in self.signatures)[self.signature[rows]]

    def read_column(self, name: str, rows: Ints) -> tuple[Bools, Array]:
        """Return the mask of the `rows` that author column `name`, and their values."""
        if name not in self.columns:
            return np.zeros(len(rows), bool), np.zeros(0)
        return self.columns[name].get_values(rows)

    # Hierarchy and transforms

    @cached_property
    def parent(self) -> Ints:
        """Each row's parent, or -1. The parent of a point instance, `/Instancer[3]`, is its instancer."""
        return self.find_rows([p[: p.rfind("[" if p[-1] == "]" else "/")] for p in self.path.tolist()])

    @cached_property
    def rows_by_depth(self) -> list[Ints]:
        """The rows at each depth, roots first."""
        return [rows for _, rows in group_indices_by_key(self.depth)]

    @cached_property
    def depth(self) -> Ints:
        """Each row's ancestor count."""
        ancestors = np.append(self.parent, -1)  # a sentinel row, which index -1 selects
        depth = (ancestors >= 0).astype(np.int32)
        while (ancestors >= 0).any():  # pointer jumping: each iteration doubles the distance
            depth, ancestors = depth + depth[ancestors], ancestors[ancestors]
        return depth[:-1]

    def find_self_or_ancestor(self, mask: Bools) -> Ints:
        """Return, for each row, the nearest row at or above it that is in `mask`, or -1."""
        nearest_rows = np.where(mask, np.arange(len(self)), -1)
        for rows in self.rows_by_depth[1:] if mask.any() else ():
            nearest_rows[rows] = np.where(mask[rows], rows, nearest_rows[self.parent[rows]])
        return nearest_rows

    def find_ancestor(self, mask: Bools) -> Ints:
        """Return, for each row, its nearest proper ancestor that is in `mask`, or -1."""
        return np.where(self.parent < 0, -1, self.find_self_or_ancestor(mask)[self.parent])

    def find_topmost_ancestor(self, mask: Bools) -> Ints:
        """Return, for each row, the topmost row at or above it that is in `mask`, or -1."""
        return self.find_self_or_ancestor(mask & (self.find_ancestor(mask) < 0))

    def create_row_mask(self, rows: Ints | Sequence[int]) -> Bools:
        """Return a mask over the store that is true at `rows`. Entries of -1 are ignored."""
        mask = np.zeros(len(self) + 1, bool)
        mask[np.asarray(rows, np.int64)] = True
        return mask[:-1]

    def is_instance_proxy(self) -> Bools:
        """Return the mask of instance proxies: the prims below the root of a native instance."""
        return self.find_ancestor(self.match_signatures(lambda signature: signature.instance)) >= 0

    @cached_property
    def world_transforms(self) -> Floats:
        """Each row's (4, 4) local-to-world matrix, in stage units (B34). It may not be finite."""
        world = self.local.copy()
        with np.errstate(all="ignore"):
            for rows in self.rows_by_depth[1:]:
                rows = rows[~self.resets[rows]]
                world[rows] = self.local.take(rows, axis=0) @ world.take(self.parent[rows], axis=0)
        return world

    # Editing

    def write_column(self, name: str, rows: Ints, values: Array) -> None:
        """Write `values` to column `name` at `rows`, keeping its values at the other rows."""
        if name in self.columns:
            column = self.columns[name]
            retained_mask = ~self.create_row_mask(rows)[column.rows]
            rows = np.concatenate([column.rows[retained_mask], rows])
            values = np.concatenate([column.values[retained_mask], values])
        order = rows.argsort(kind="stable")
        self.columns[name] = SparseColumn(rows[order], values.take(order, axis=0))

    def add_prims(self, paths: Iterable[str], signature: PrimSignature) -> None:
        """Add a row with the identity transform for each new path. Its parent must exist or be in `paths`."""
        first_row, new_paths = len(self), list(dict.fromkeys(paths))
        limits.MAX_PRIMS.validate_count(first_row + len(new_paths))
        self.index.update(zip(new_paths, count(first_row)))
        self.path = np.concatenate([self.path, to_object_array(new_paths)])
        self.signature = np.concatenate([self.signature, np.zeros(len(new_paths), np.int64)])
        self.local = np.concatenate([self.local, np.broadcast_to(np.eye(4), (len(new_paths), 4, 4))])
        self.resets = np.concatenate([self.resets, np.zeros(len(new_paths), bool)])
        self.set_signature(np.arange(first_row, len(self)), signature)
        self._invalidate_cached("parent", "depth", "rows_by_depth", "world_transforms")

    def set_signature(self, rows: Ints, signature: PrimSignature) -> None:
        """Set the signature of `rows`."""
        if signature not in self.signatures:
            self.signatures.append(signature)
        self.signature[rows] = self.signatures.index(signature)

    def set_local_transforms(self, rows: Ints, local: ArrayLike, resets: ArrayLike) -> None:
        """Set the local matrices and the resetXformStack flags of `rows`."""
        self.local[rows], self.resets[rows] = local, resets
        self._invalidate_cached("world_transforms")

    def delete(self, paths: str | Iterable[str], columns: Iterable[str] = ()) -> None:
        """Remove columns from prims, or remove whole prims (B17).

        Args:
            paths: The prim paths.
            columns: Attribute names, such as "physics:mass". With none, the prims and all their
                descendants are removed.

        Raises:
            InputError: A path or a column is not in the store.
        """
        paths = [paths] if isinstance(paths, str) else list(paths)
        names = [columns] if isinstance(columns, str) else list(columns)
        if missing := [path for path in paths if path not in self.index]:
            raise create_unknown_name_error("prim", missing[0], self.index)
        if missing := [name for name in names if name not in self.columns]:
            raise create_unknown_name_error("column", missing[0], self.columns)
        rows = self.find_rows(paths)
        if names:
            self._drop_columns(rows, names)
        else:
            self._retain_rows(self.find_self_or_ancestor(self.create_row_mask(rows)) < 0)

    def _drop_columns(self, rows: Ints, names: list[str]) -> None:
        for name in names:
            self.columns[name] = self.columns[name].select_rows(~self.create_row_mask(rows))
        for signature_index, indices in group_indices_by_key(self.signature[rows]):
            signature = self.signatures[signature_index]
            properties = tuple(name for name in signature.properties if name not in names)
            self.set_signature(rows[indices], signature._replace(properties=properties))

    def _retain_rows(self, mask: Bools) -> None:
        new_rows = np.cumsum(mask) - 1
        for name, column in self.columns.items():
            rows, values = column.select_rows(mask)
            self.columns[name] = SparseColumn(new_rows[rows], values)
        self.path, self.signature = self.path[mask], self.signature[mask]
        self.local, self.resets = self.local[mask], self.resets[mask]
        self._invalidate_cached("index", "parent", "depth", "rows_by_depth", "world_transforms")

    def _invalidate_cached(self, *property_names: str) -> None:
        for name in property_names:
            self.__dict__.pop(name, None)
