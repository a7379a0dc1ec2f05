"""How every CPU kernel is compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_REVISION = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, and cache on disk. No fastmath: rounding decides ties."""
    # Numba watches only a kernel's own file, and would run a stale copy of what it calls in the
    # others. It files its cache under this name.
    function.__qualname__ += f"_{_REVISION}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into the kernels that call it: a call would cost more than these functions do."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))
