"""Convert a caller's values to store columns: validate their type and shape, and copy them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from simwright.arrays import Array, Objects, to_object_array
from simwright.contract.schema import REL, TOKEN, ValueType
from simwright.errors import InputError

_ACCEPTED_DTYPE_KINDS = {"b": ("b", "booleans"), "i": ("iu", "integers"), "f": ("iuf", "numbers")}


class WrongTypeError(InputError, TypeError):
    """A value has a type that its column cannot hold."""


def to_column_array(label: str, value_type: ValueType, value: Any, count: int) -> Array:
    """Return a column of `count` rows, from `count` values or one shared value. Errors name `label`."""
    if value_type is TOKEN:
        return _validate_strings(label, _broadcast_rows(label, value, isinstance(value, str), count))
    if value_type is REL:
        rows = _broadcast_rows(label, value, isinstance(value, str), count)
        return to_object_array(_validate_targets(label, row) for row in rows)
    if value_type.ragged:
        return _to_ragged_column(label, value_type, value, count)
    array = _to_numeric_array(label, value_type, value)
    if array.shape not in (value_type.element_shape, (count, *value_type.element_shape)):
        expected_shape = (
            f"{(count, *value_type.element_shape)}, or {value_type.element_shape or 'one value'} for all"
        )
        raise InputError(f"{label} has shape {array.shape}, but needs {expected_shape}")
    return np.broadcast_to(array, (count, *value_type.element_shape))


def _broadcast_rows(label: str, value: Any, is_shared: bool, count: int) -> list[Any]:
    if is_shared:
        return [value] * count
    if not np.iterable(value):
        raise WrongTypeError(f"{label} cannot be a single {type(value).__name__}")
    rows = list(value)
    if len(rows) != count:
        raise InputError(f"{label} has {len(rows)} rows, but needs one for each of the {count} paths")
    return rows


def _validate_strings(label: str, values: Sequence[Any]) -> Objects:
    if not np.iterable(values) or not all(isinstance(value, str) for value in values):
        raise WrongTypeError(f"{label} needs strings")
    return to_object_array(map(str, values))


def _validate_targets(label: str, values: str | Sequence[Any]) -> tuple[str, ...]:
    targets = tuple(_validate_strings(label, [values] if isinstance(values, str) else values))
    for target in targets:
        if not target.startswith("/"):
            raise InputError(f"{label}: {target!r} is not a prim path, such as /World/Box_1")
    return targets


def _to_numeric_array(label: str, value_type: ValueType, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{label} has rows of different lengths") from None
    dtype = np.dtype(value_type.dtype)
    accepted_kinds, description = _ACCEPTED_DTYPE_KINDS[dtype.kind]
    if array.size and array.dtype.kind not in accepted_kinds:
        raise WrongTypeError(f"{label} needs {description}, not {array.dtype}")
    return cast_saturating(array, dtype).copy()


def cast_saturating(array: Array, dtype: Any) -> Array:
    """Cast `array` to `dtype`. Overflow saturates instead of wrapping, so that the parser reports it."""
    if array.dtype == dtype:
        return array
    if np.dtype(dtype).kind == "i":
        max_magnitude = min(np.iinfo(dtype).max, 2**53)
        array = np.nan_to_num(array.astype(float)).clip(-max_magnitude, max_magnitude)
    with np.errstate(over="ignore"):
        return array.astype(dtype)


def _to_ragged_column(label: str, value_type: ValueType, value: Any, count: int) -> Objects:
    """Return an array for each prim. Prims that are given the same array object share one copy of it."""
    rows = _broadcast_rows(label, value, _is_single_array(value, len(value_type.element_shape) + 1), count)
    rows_by_id = {id(row): row for row in rows}
    copies = {key: _to_numeric_array(label, value_type, row) for key, row in rows_by_id.items()}
    for array in copies.values():
        if array.size and (not array.ndim or array.shape[1:] != value_type.element_shape):
            expected_shape = ", ".join(map(str, ("n", *value_type.element_shape)))
            raise InputError(f"{label} has an array of shape {array.shape}, but needs ({expected_shape})")
    reshaped = {key: array.reshape(-1, *value_type.element_shape) for key, array in copies.items()}
    return to_object_array(reshaped[id(row)] for row in rows)


def _is_single_array(value: Any, depth: int) -> bool:
    """Return whether `value` is empty or numbers nested `depth` deep, rather than one array per prim."""
    if isinstance(value, Collection) and np.iterable(value) and not len(value):
        return True
    for _ in range(depth):
        if not isinstance(value, Collection) or not np.iterable(value):
            return False
        value = next(iter(value), ())
    return not np.iterable(value)
