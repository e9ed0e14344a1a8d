"""Numba compilation and caching of kernels.

Kernels allocate nothing: their callers pass in every array. That lets Numba omit reference counting, which
makes them faster both to compile and to run.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc

from simwright.progress import report_status

_NUMBA_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"nsz", "nnan", "reassoc", "contract", "arcp"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
# With more than 4 threads, the Python code between kernels dominates.
MAX_KERNEL_THREAD_COUNT = min(int(numba.config.NUMBA_NUM_THREADS), 4)


# Numba compiles a function anew for each literal integer that may reach it, unless it is wrapped in this.
to_int64 = cast(Callable[[int], int], np.int64)
to_uint64 = cast(Callable[[int], int], np.uint64)  # as an index, it skips the negative index check
to_float32 = cast(Callable[[float], float], np.float32)


def _list_source_files(function: Any) -> set[str]:
    """Return the files of `function`, of the kernels it reaches, and of their `KERNEL_CONSTANT_FILES`."""
    files, namespaces = set(), [function.__globals__]
    for namespace in namespaces:
        if namespace["__file__"] not in files:
            files |= {namespace["__file__"], *namespace.get("KERNEL_CONSTANT_FILES", ())}
            callees = filter(numba.extending.is_jitted, namespace.values())
            namespaces += [callee.py_func.__globals__ for callee in callees]
    return files


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, but faster to load, aware of helpers in other files, and tolerant of I/O errors."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without initializing Numba's compiler, which takes a second and which kernels do not need."""
        try:
            compiled = self._load_overload(signature, context)
        except OSError, EOFError, pickle.UnpicklingError:
            with suppress(OSError):
                self.flush()
            compiled = None
        if compiled is None:
            report_status(f"compiling {self._py_func.__name__.lstrip('_')}, once per installation")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        report_status("")
        with suppress(OSError):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        files = sorted({__file__, *_list_source_files(self._py_func)})
        return super()._index_key(signature, codegen), *(zlib.crc32(Path(f).read_bytes()) for f in files)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk if it can be."""
    compiled = numba.njit(function, nogil=True, **_NUMBA_OPTIONS)
    with suppress(RuntimeError):  # neither the package directory nor the user's cache is writable
        compiled._cache = _KernelCache(function)
    return cast(F, compiled)


def kernel_helper[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, **_NUMBA_OPTIONS))


def compile_callback(
    function: Callable[..., Any], argument_types: tuple[Any, ...], return_type: Any = numba.void
) -> Any:
    """Compile and cache a function that C code calls, and return it as a `ctypes` function."""
    options = _NUMBA_OPTIONS | {"no_cfunc_wrapper": False}
    compiled = CFunc(function, (argument_types, return_type), {}, options)
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    compiled.compile()
    compiled.ctypes.owner = compiled  # which holds the machine code
    return compiled.ctypes
