"""Conversion of USD values to NumPy arrays, one column at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, Vt

from simwright.arrays import Array, Floats, Objects, to_object_array
from simwright.contract import schema
from simwright.contract.schema import ValueType
from simwright.store.column_conversion import cast_saturating

_NUMBER_TYPES = {bool, int, float}
_VECTOR_DTYPES = {Gf.Vec3f: np.float32, Gf.Vec3d: np.float64, Gf.Vec3h: np.float16, Gf.Vec3i: np.int32}
_QUAT_ARRAY_TYPES = {Gf.Quatf: Vt.QuatfArray, Gf.Quatd: Vt.QuatdArray, Gf.Quath: Vt.QuathArray}
_INT_ARRAY_TYPES = {Vt.IntArray, Vt.UIntArray, Vt.Int64Array, Vt.UInt64Array}
_ACCEPTED_TYPES: dict[ValueType, set[type]] = {
    schema.BOOL: {bool, int},
    schema.INT: _NUMBER_TYPES,
    schema.FLOAT: _NUMBER_TYPES,
    schema.DOUBLE: _NUMBER_TYPES,
    schema.TOKEN: {str},
    schema.VECTOR: set(_VECTOR_DTYPES),
    schema.QUAT: set(_QUAT_ARRAY_TYPES),
    schema.INT_ARRAY: _INT_ARRAY_TYPES,
    schema.INT64_ARRAY: _INT_ARRAY_TYPES,
    schema.DOUBLE_ARRAY: {Vt.DoubleArray, Vt.FloatArray, Vt.IntArray},
    schema.VECTOR_ARRAY: {Vt.Vec3fArray, Vt.Vec3dArray, Vt.Vec3hArray},
    schema.QUAT_ARRAY: set(_QUAT_ARRAY_TYPES.values()),
}
_LARGE_ARRAY_LENGTH = 1000
_WXYZ_INDICES = [3, 0, 1, 2]  # USD keeps a quaternion's real part last in memory


class ColumnReader:
    """Reads attribute values, and converts them to the type of one column."""

    def __init__(self, value_type: ValueType) -> None:
        self.value_type = value_type
        self._converted_arrays: dict[type, dict[bytes | int, Array]] = defaultdict(dict)
        self._large_arrays: dict[tuple[Sdf.PropertySpec, ...], Any] = {}  # by property stack

    def read_values(self, attributes: list[Usd.Attribute], time: Usd.TimeCode) -> list[Any]:
        """Read each attribute at `time`. A large array that many prims reference is read only once."""
        if not self.value_type.ragged:
            return list(map(Usd.Attribute.Get, attributes, repeat(time)))
        values, large_arrays, accepted_types = [], self._large_arrays, _ACCEPTED_TYPES[self.value_type]
        # Looking up a method on a USD object costs nearly as much as calling it.
        get_value, get_property_stack = Usd.Attribute.Get, Usd.Attribute.GetPropertyStack
        for attribute in attributes:
            if not large_arrays or (value := large_arrays.get(tuple(get_property_stack(attribute)))) is None:
                value = get_value(attribute, time)
                if type(value) in accepted_types and len(value) >= _LARGE_ARRAY_LENGTH:
                    # A time-varying value may differ between references, through layer offsets.
                    is_time_varying = attribute.ValueMightBeTimeVarying()
                    key = (attribute,) if is_time_varying else tuple(get_property_stack(attribute))
                    large_arrays[key] = value
            values.append(value)
        return values

    def is_accepted_type(self, python_type: type) -> bool:
        """Return whether `python_type` converts to the column's type, as `double` does to `float`."""
        return python_type in _ACCEPTED_TYPES[self.value_type]

    def convert_values(self, values: Sequence[Any]) -> Array:
        """Convert `values` of one accepted type. An overflow gives infinity, which the parser reports."""
        dtype, python_type = self.value_type.dtype, type(values[0])
        if self.value_type.ragged:
            return self._convert_shared_arrays(values, self._converted_arrays[python_type])
        if python_type in _VECTOR_DTYPES:
            components = np.frombuffer(b"".join(values), _VECTOR_DTYPES[python_type])
            return cast_saturating(components.reshape(-1, 3), dtype)
        if python_type in _QUAT_ARRAY_TYPES:
            return self._convert_array(_QUAT_ARRAY_TYPES[python_type](values))
        if python_type is str:
            return to_object_array(values)
        return cast_saturating(np.array(values, float), dtype)

    def _convert_shared_arrays(self, values: Sequence[Any], converted: dict[bytes | int, Array]) -> Objects:
        """Convert equal arrays to one object. `_large_arrays` keeps large ones alive, so ids are unique."""
        min_length = _LARGE_ARRAY_LENGTH if self._large_arrays else np.inf
        keys = [id(value) if len(value) >= min_length else bytes(value) for value in values]
        for key, value in dict(zip(keys, values, strict=True)).items():
            if key not in converted:
                converted[key] = self._convert_array(value)
        return to_object_array(map(converted.__getitem__, keys))

    def _convert_array(self, value: Any) -> Array:
        array = cast_saturating(np.asarray(value), self.value_type.dtype)
        return array.reshape(-1, 4)[:, _WXYZ_INDICES] if self.value_type.element_shape == (4,) else array


def map_with_fallback(function: Callable[[Any], Any], items: list[Any], fallback: Any) -> list[Any]:
    """Map `function` over `items`, with `fallback` where it raises `Tf.ErrorException`."""
    results: list[Any] = []
    pending = map(function, items)
    while len(results) < len(items):
        try:
            results.extend(pending)
        except Tf.ErrorException:
            results.append(fallback)
    return results


def to_matrix_array(values: Sequence[Gf.Matrix4d]) -> Floats:
    """Convert `values` to an (n, 4, 4) array."""
    return np.frombuffer(bytearray().join(values), np.float64).reshape(-1, 4, 4)


def to_python_value(value: Any) -> Any:
    """Convert a USD value: vectors and numeric arrays to NumPy arrays, and paths to strings."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {key: to_python_value(item) for key, item in value.items()}
    if isinstance(value, list | Vt.TokenArray | Vt.StringArray | Sdf.AssetPathArray):
        return tuple(map(to_python_value, value))
    if type(value) in _QUAT_ARRAY_TYPES:
        return ColumnReader(schema.QUAT).convert_values([value])[0]
    array = np.asarray(value) if type(value).__module__ in ("pxr.Gf", "pxr.Vt") else None
    return array if array is not None and array.dtype != object else str(value)
