"""The gradient of a batch's losses, which is the same however many workers share the batch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from scenebench.api import Losses
from scenebench.api.means import Watcher, watching_means

from . import workers


def backward(compute: Callable[[], Losses]) -> Losses:
    """Fill the gradients and return the losses: none if the batch has nothing to learn from."""
    losses = compute()
    return losses if _descend(losses, 1.0) else {}


def shared_backward(
    compute: Callable[[], Losses], weights: Sequence[nn.Parameter], share: float, compiled: bool
) -> Losses:
    """As `backward`, on a worker that holds this `share` of the batch's scenes.

    Not DistributedDataParallel, which averages the workers' means however many words each is
    over, and needs a backward pass on every worker. Nothing is exchanged within a pass either,
    since a worker whose scenes have no captions skips the stages that the others run.
    """
    means = _Means()
    watcher: Watcher = means.add
    if compiled:
        watcher = torch.compiler.disable(watcher)  # type: ignore[no-untyped-call]
    with watching_means(watcher):
        losses = compute()
    means.weigh(share)
    learned = _descend(losses, share)

    values = {name: share * loss.item() for name, loss in losses.items()} if learned else {}
    reached = {i for i, weight in enumerate(weights) if weight.grad is not None}
    totals: dict[str, float] = defaultdict(float)
    for their_values, theirs in workers.gather((values, frozenset(reached))):
        reached |= theirs
        for name, value in their_values.items():
            totals[name] += value
    # A weight that no worker reached keeps no gradient: a zero would still decay it.
    gradients = []
    for weight in (weights[i] for i in sorted(reached)):
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        gradients.append(weight.grad)
    if gradients:
        workers.add_up(gradients)
    return {name: torch.tensor(value, device=weights[0].device) for name, value in totals.items()}


def _descend(losses: Losses, scale: float) -> bool:
    loss = sum(losses.values(), start=torch.zeros(()))
    if loss.requires_grad:
        torch.autograd.backward(loss if scale == 1 else loss * scale)
    return loss.requires_grad


class _Means:
    """The results of `mean_over` in one forward pass, by their name and their turn under it."""

    def __init__(self) -> None:
        self._turns: Counter[str] = Counter()
        self._means: dict[tuple[str, int], tuple[Tensor, Tensor]] = {}

    def add(self, things: str, mean: Tensor, count: Tensor) -> None:
        self._turns[things] += 1
        self._means[things, self._turns[things]] = mean, count

    def weigh(self, share: float) -> None:
        """Have each count by this worker's share of its things, not by that of the scenes."""
        own = {key: float(count) for key, (_, count) in self._means.items()}
        everyone = workers.gather(own)
        for key, (mean, _) in self._means.items():
            if mean.requires_grad:
                total = sum(counts.get(key, 0) for counts in everyone)
                scale = max(own[key], 1) / max(total, 1) / share
                mean.register_hook(partial(torch.mul, scale))  # type: ignore[no-untyped-call]
