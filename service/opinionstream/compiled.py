"""Numba, with this project's options and with types that mypy can follow."""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    # Numba names its cache files after the function, and notices edits to its own file only.
    function.__qualname__ += f"_{_checksum_with_imports(function.__module__):08x}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """A step of a kernel that runs per byte or per feature, where a call would cost too much.

    It may not allocate, which spares it the reference counting of its array arguments.
    """
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


@cache
def _checksum_with_imports(module_name: str) -> int:
    """Covers a module's source, and that of the modules of this package it takes names from."""
    module = sys.modules[module_name]
    origins = {str(getattr(value, "__module__", "")) for value in vars(module).values()}
    checksum = zlib.crc32(Path(inspect.getfile(module)).read_bytes())
    for origin in origins - {module_name}:
        if origin.startswith(f"{__package__}."):
            checksum += _checksum_with_imports(origin)
    return checksum % 2**32


def _prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for_reading, every_cache_level, as_data = word(0), word(3), word(1)
        builder.call(hint, [address, for_reading, every_cache_level, as_data])

    return numba.void(array, index), generate


prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""Start loading `array.flat[index]` into the cache. Any index is safe."""
