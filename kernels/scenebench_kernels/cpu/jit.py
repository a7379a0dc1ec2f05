"""How every CPU kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, and cache on disk. No fastmath: rounding decides ties."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Compile into the kernels that call it: a call would cost more than these functions do."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))
