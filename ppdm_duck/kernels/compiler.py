"""Numba decorators for kernels, and intrinsics for instructions that Numba does not expose."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from ppdm_duck import progress
from ppdm_duck.kernels.cache import KernelCache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call from Python, without the GIL, and cache it on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # Without a writable cache directory, each process recompiles.
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline `function` into the kernels that call it. It must not allocate or return an array.

    This disables reference counting. Otherwise each call would atomically update the count of every
    array argument, in contention with other threads, at several times the cost of a search step.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(error_model="numpy", _nrt=False, **options)(function))


def _define_intrinsic[Function](emit: Callable[[Any, Any], Any]) -> Callable[[Function], Function]:
    """Inside kernels, replace a function of one argument by the LLVM code that `emit` builds."""

    def resolve_types(_: Any, operand: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            if isinstance(operand, numba.types.Array):
                value = context.make_array(operand)(context, builder, value).data
            return emit(builder, value)

        return numba.int64(operand), generate_code

    lowered = intrinsic(resolve_types)

    def register_overload(function: Function) -> Function:
        overload(function, strict=False)(lambda operand: lambda operand: lowered(operand))
        return function

    return register_overload


@_define_intrinsic(lambda builder, word: builder.ctpop(word))
def count_bits(word: np.uint64 | np.int64 | int) -> int:
    """Return the number of set bits in a 64-bit word."""
    return (int(word) % 2**64).bit_count()


@_define_intrinsic(lambda builder, word: builder.cttz(word, numba.core.cgutils.true_bit))
def find_lowest_bit(word: np.uint64 | np.int64 | int) -> int:
    """Return the index of the lowest set bit in a nonzero 64-bit word."""
    return (int(word) & -int(word)).bit_length() - 1


@_define_intrinsic(lambda builder, flag: builder.load_atomic(flag, "monotonic", 8))
def is_cancelled(flag: NDArray[np.int64]) -> int:
    """Read a flag that another thread sets. A plain read could be hoisted out of its loop."""
    return int(flag[0])


@cache
def _announce_compilation() -> None:
    progress.show_message("ppdm: compiling kernels for this machine; later runs reuse them.")


class _CompilationListener(event.Listener):  # type: ignore[misc]
    def on_start(self, compile_event: Any) -> None:
        if compile_event.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce_compilation()

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())
