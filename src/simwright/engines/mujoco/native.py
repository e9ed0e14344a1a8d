"""Access to MuJoCo's C structures from Numba, and the installation of a compiled callback."""

import ctypes
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import mujoco
import numba
import numpy as np
from mujoco.introspect import ast_nodes, structs
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from simwright.arrays import Array

_LIBRARY_PATTERNS = "libmujoco.*", "mujoco.dll"
_SCALAR_FORMATS = {"int": "i4", "float": "f4", "mjtNum": "f8", "mjtByte": "u1", "mjtBool": "u1", "char": "u1"}
_SCALAR_FORMATS |= dict.fromkeys(("mjtSize", "size_t", "uintptr_t", "uint64_t"), "i8")


def _convert_c_type(c_type: Any) -> np.dtype[Any]:
    """Return the dtype of a type of `mujoco.introspect`. A pointer becomes its address."""
    if isinstance(c_type, ast_nodes.PointerType):
        return np.dtype("i8")
    if isinstance(c_type, ast_nodes.ArrayType):
        return np.dtype((_convert_c_type(c_type.inner_type), c_type.extents))
    name = getattr(c_type, "name", None)
    if name in _SCALAR_FORMATS:
        return np.dtype(_SCALAR_FORMATS[name])
    fields = (structs.STRUCTS[name] if name else c_type).fields
    return np.dtype([(field.name, _convert_c_type(field.type)) for field in fields], align=True)


def create_struct_dtype(struct_name: str, field_names: str) -> np.dtype[Any]:
    """Return the layout of a C structure, with only the space-separated `field_names` visible."""
    return cast(np.dtype[Any], _convert_c_type(ast_nodes.ValueType(struct_name))[field_names.split()])


def _get_field_offset(struct_name: str, field_name: str) -> int:
    return int(cast(Any, create_struct_dtype(struct_name, field_name).fields)[field_name][1])


MJ_MODEL = create_struct_dtype(
    "mjModel",
    """nuserdata ntree body_rootid body_margin body_geomadr body_geomnum geom_type geom_size geom_dataid
    geom_margin geom_rbound mesh_vertadr mesh_vertnum mesh_vert body_weldid body_dofadr body_dofnum
    dof_parentid geom_aabb geom_contype geom_conaffinity""",
)
MJ_DATA = create_struct_dtype(
    "mjData",
    """ncon nefc nisland time userdata qpos qvel qfrc_applied xfrc_applied qfrc_bias mocap_pos mocap_quat xpos
    xquat geom_xpos geom_xmat subtree_com cvel ten_length tree_asleep contact efc_type efc_id efc_vel efc_aref
    efc_diagA efc_D efc_R efc_frictionloss map_efc2iefc iefc_D iefc_R iefc_frictionloss efc_pos
    qfrc_passive cdof island_nv""",
)
SOLVER_OFFSET_BYTES = _get_field_offset("mjModel", "opt") + _get_field_offset("mjOption", "solver")
MJ_CONTACT = create_struct_dtype("mjContact", "dist pos frame friction mu geom efc_address")


def _type_view_array(_: Any, address: Any, dtype: Any) -> tuple[Any, Callable[..., Any]]:
    array_type = numba.types.Array(dtype.dtype, 1, "C")

    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        item_size = context.get_abi_sizeof(context.get_data_type(array_type.dtype))
        stride, length = (context.get_constant(numba.intp, value) for value in (item_size, 0))
        data = builder.inttoptr(arguments[0], array.data.type)
        populate_array(array, data=data, shape=[length], strides=[stride], itemsize=stride, meminfo=None)
        return array._getvalue()

    return array_type(numba.int64, dtype), generate_code


view_array = cast(Callable[[int, Any], Array], intrinsic(_type_view_array))
"""In a kernel, return the memory at an address as an array of a dtype. It has no length, so only index it."""


LIBRARY = ctypes.CDLL(
    next(path for name in _LIBRARY_PATTERNS for path in Path(mujoco.__file__).parent.glob(name))
)


class GlobalCallbacks:
    """A context in which MuJoCo's global callbacks are replaced, for as long as any thread is inside it.

    Args:
        functions: A `ctypes` function for the name of each callback. It must leave other models unaffected.
    """

    def __init__(self, **functions: Any) -> None:
        self._functions, self._lock, self._user_count = functions, threading.Lock(), 0
        self._pointers = [ctypes.c_void_p.in_dll(LIBRARY, name) for name in functions]
        self._other_addresses = [
            ctypes.cast(function, ctypes.c_void_p).value for function in functions.values()
        ]

    def __enter__(self) -> None:
        with self._lock:
            if not self._user_count:
                self._swap_addresses()
            self._user_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if not self._user_count:
                self._swap_addresses()

    def _swap_addresses(self) -> None:
        addresses = self._other_addresses
        for index, pointer in enumerate(self._pointers):
            pointer.value, addresses[index] = addresses[index], pointer.value
