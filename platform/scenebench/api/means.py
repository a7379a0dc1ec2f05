"""Losses that are means over words, boxes or points, and stay so when workers share a batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

Watcher = Callable[[str, Tensor, Tensor], None]  # what is counted, the mean, the count

_watchers: list[Watcher] = []


def mean_over(things: str, total: Tensor, count: Tensor | int) -> Tensor:
    """`total / count` for a loss, or `total` if there are none of the `things`, such as "words".

    With `--workers`, its gradient is that of the mean over the things of all workers. Any other
    loss is taken for a mean over scenes. A loss that only some batches have needs a name for its
    `things` that no other loss uses.
    """
    count = torch.as_tensor(count)
    mean = total / count.clamp(min=1)
    for watch in _watchers:
        watch(things, mean, count)
    return mean


@contextmanager
def watching_means(watcher: Watcher) -> Iterator[None]:
    """For the engine: show `watcher` each result of `mean_over`."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)
