"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime there is no reference counting, which would cost more than the arithmetic does.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a kernel into its callers. Passing the state to a call costs more than a small kernel does."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk with everything that it calls."""
    # numba names a cache file after the function and watches only that function's own file.
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def _define_prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading ``array[index]`` into the processor's cache. It never faults, whatever the index."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], signature)
        builder.call(function, [builder.bitcast(address, byte_pointer), word(0), word(3), word(1)])

    return numba.void(array, index), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_define_prefetch)
