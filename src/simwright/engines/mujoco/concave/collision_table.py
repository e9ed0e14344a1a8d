"""Replacing the functions for SDF geoms in MuJoCo's global table of collision functions."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, cast

import mujoco
import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic

from simwright.engines.mujoco.native import LIBRARY

PROXY_TYPE = int(mujoco.mjtGeom.mjGEOM_SDF)  # MuJoCo allows it 50 contacts with any geom but a plane
_TYPE_COUNT = int(mujoco.mjtGeom.mjNGEOMTYPES)
_REPLACED_FUNCTIONS_SYMBOL = "simwright_replaced_collision_functions"  # cached code cannot hold an address
_replaced_functions = np.zeros(_TYPE_COUNT, np.int64)  # by the type of the first geom
binding.add_symbol(_REPLACED_FUNCTIONS_SYMBOL, _replaced_functions.ctypes.data)

ARGUMENT_TYPES = numba.int64, numba.int64, numba.int64, numba.int32, numba.int32, numba.float64


def _type_call_replaced_function(_: Any, geom_type: Any, arguments: Any) -> tuple[Any, Callable[..., Any]]:
    def generate_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function_type = ir.FunctionType(ir.IntType(32), list(map(context.get_value_type, ARGUMENT_TYPES)))
        table = ir.GlobalVariable(builder.module, ir.IntType(64), _REPLACED_FUNCTIONS_SYMBOL)
        function = builder.inttoptr(builder.load(builder.gep(table, values[:1])), function_type.as_pointer())
        return builder.call(
            function, [builder.extract_value(values[1], i) for i in range(len(ARGUMENT_TYPES))]
        )

    return numba.int32(numba.int32, numba.types.Tuple(ARGUMENT_TYPES)), generate_code


call_replaced_function = cast(Callable[[int, tuple[Any, ...]], int], intrinsic(_type_call_replaced_function))
"""In a kernel, call the function that the table had for a geom type against an SDF."""


class CollisionFunctions:
    """A context in which MuJoCo calls a C function for every pair whose second geom is of `PROXY_TYPE`.

    The table is replaced while any thread is inside the context, then restored.

    Args:
        function: A `ctypes` mjfCollision. For other models, it must use `call_replaced_function`.
    """

    def __init__(self, function: Any) -> None:
        self._function, self._lock, self._user_count = function, threading.Lock(), 0
        self._address = ctypes.cast(function, ctypes.c_void_p).value
        table = (ctypes.c_int64 * _TYPE_COUNT * _TYPE_COUNT).in_dll(LIBRARY, "mjCOLLISIONFUNC")
        self._column = np.ctypeslib.as_array(table)[:, PROXY_TYPE]

    def __enter__(self) -> None:
        with self._lock:
            if not self._user_count:
                _replaced_functions[:] = self._column
                self._column[:] = self._address
            self._user_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if not self._user_count:
                self._column[:] = _replaced_functions
