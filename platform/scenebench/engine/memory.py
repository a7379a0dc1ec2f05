"""A run's memory: the C allocator's settings, and running out of it."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """Have this process reuse large blocks.

    glibc returns each to the system when it is freed. A training step on a CPU then spends
    a third of its time faulting in the pages that the step before it gave back.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def weights_within(limit: int) -> Iterator[None]:
    """Raise `MemoryError` once the modules built here hold more bytes than this.

    A weight is counted before it is filled. The system grants more memory than it has, and kills
    the process that then uses it.
    """
    total, thread = 0, threading.get_ident()

    def count(module: nn.Module, name: str, weight: nn.Parameter | None) -> None:
        nonlocal total
        if weight is not None and threading.get_ident() == thread:  # the hook is global
            total += weight.nbytes
            if total > limit:
                raise MemoryError

    with register_module_parameter_registration_hook(count):
        yield


def is_out_of_memory(error: BaseException) -> bool:
    """Of the host's. torch has no class for it, nor for a size past 64 bits."""
    signs = ("can't allocate memory", "size calculation overflowed", "Overflow when unpacking long")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
