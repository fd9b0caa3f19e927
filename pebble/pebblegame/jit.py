"""The one way in which this project compiles an inner loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with numba on first use, cached on disk and free of the interpreter lock."""

    def decorate(plain: Function) -> Function:
        compiled = numba.njit(nogil=True, **options)(plain)
        # With no writable folder at all, the kernel is compiled anew in each process.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)
