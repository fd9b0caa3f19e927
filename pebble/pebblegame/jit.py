"""The one way in which this project compiles an inner loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from pebblegame.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a kernel once for each width of integer that it is called with.
wide = cast(Callable[[Any], int], np.int64)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with numba on first use, cached on disk and free of the interpreter lock."""

    # No kernel is called through a C pointer, and that wrapper is a tenth of the time to compile.
    options |= {"nogil": True, "no_cfunc_wrapper": True}

    def decorate(plain: Function) -> Function:
        compiled = numba.njit(**options)(plain)
        # With no writable folder at all, the kernel is compiled anew in each process.
        with suppress(RuntimeError):
            compiled._cache = KernelCache(plain, options)
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)


# Kernels that allocate nothing go without reference counts. Numba has only its private
# `_nrt` for that; with the counts, which its pruning leaves in, they take up to twice as long.
outer = kernel(_nrt=False, error_model="numpy")
inner = kernel(_nrt=False, error_model="numpy", no_cpython_wrapper=True)
# LLVM inlines these. Numba's own inlining compiles sooner, but slows the LASSO by 15 to 65%.
inlined = kernel(_nrt=False, error_model="numpy", no_cpython_wrapper=True, forceinline=True)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    """In a kernel, start to load `array[row]` into the cache. Any row is safe to ask for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(builder.extract_value(view.strides, 0), index)
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for_reading, into_all_levels, as_data = word(0), word(3), word(1)
        builder.call(function, [address, for_reading, into_all_levels, as_data])
        return context.get_dummy_value()

    return numba.void(array, row), emit
