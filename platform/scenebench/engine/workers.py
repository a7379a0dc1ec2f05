"""The processes that share one run: those of torch.distributed, or else this one alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, distributed

from scenebench.records import WorkerLost


def count() -> int:
    return distributed.get_world_size() if _joined() else 1


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def share[Item](items: Sequence[Item]) -> Sequence[Item]:
    """This worker's part of what all of them hold."""
    return items[rank() :: count()]


def gather[Value](value: Value) -> list[Value]:
    """Every worker's value, by rank. Like the functions below, it waits for all of them."""
    if count() == 1:
        return [value]
    values: list[Any] = [None] * count()
    with _connected():
        distributed.all_gather_object(values, value)
    return values


def gather_on_first[Value](value: Value) -> list[Value]:
    """As `gather`, for large values: the other workers get none."""
    if count() == 1:
        return [value]
    values: list[Any] = [] if rank() else [None] * count()
    with _connected():
        distributed.gather_object(value, values or None)
    return values


def from_first[Value](make: Callable[[], Value]) -> Value:
    """Call `make` on the first worker alone, and give all of them its result."""
    if count() == 1:
        return make()
    box: list[Any] = [None if rank() else make()]
    with _connected():
        distributed.broadcast_object_list(box)
    return box[0]  # type: ignore[no-any-return]


def add_up(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor by its sum over the workers, in one exchange."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    sizes = [tensor.numel() for tensor in tensors]
    with _connected():
        distributed.all_reduce(flat)
    for tensor, total in zip(tensors, torch.split(flat, sizes), strict=True):
        tensor.copy_(total.view_as(tensor))


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # gloo has no class for a closed connection
        raise WorkerLost(f"Another worker of this run is gone: {error}") from error
