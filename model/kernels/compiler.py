"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime there is no reference counting, which would cost more than the arithmetic does.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))


def _widest(given: Any) -> Any:
    if isinstance(given, numba.types.Integer) and given != numba.uint64:
        return numba.int64
    return numba.float64 if isinstance(given, numba.types.Float) else numba.types.unliteral(given)


def _compiled_once(function: Function, **options: bool) -> Function:
    """numba would compile a function again for each width of number and each constant that it is called with."""
    dispatcher = numba.njit(no_cpython_wrapper=True, **options, **_OPTIONS)(function)
    for_types = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: for_types(tuple(map(_widest, given)), named)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return _compiled_once(function, forceinline=False)  # Left unsaid, it would be inherited from the first caller.


def inlined(function: Function) -> Function:
    """Compile a kernel into its callers. Passing the state to a call costs more than a small kernel does."""
    return _compiled_once(function, forceinline=True)


def shared(function: Function) -> Function:
    """Leave a function as it is for Python, and let kernels compile it into themselves."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without first importing all of numba's compiler, which takes half a second and which no kernel needs."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk with everything that it calls."""
    # numba names a cache file after the function and watches only that function's own file.
    function.__qualname__ += f"_{_SOURCES:08x}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # raised where neither the installation nor the user's cache folder is writable
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def _define_prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading the record ``array[index]`` into the processor's cache. It never faults, whatever the index."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], signature)
        for offset in [*range(0, array.dtype.size, 64), array.dtype.size - 1]:
            byte = builder.gep(builder.bitcast(address, byte_pointer), [word(offset)])
            builder.call(function, [byte, word(0), word(3), word(1)])  # to read, into every level, as data

    return numba.void(array, index), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_define_prefetch)
