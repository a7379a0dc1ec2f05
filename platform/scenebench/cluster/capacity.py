"""What a run asks for, and whether a cluster's nodes could ever give it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scenebench.errors import InputError

_LEAST_CPUS = 0.01
_MOST_CPUS = 8  # by default, for a run without a GPU


@dataclass(frozen=True)
class Share:
    """The CPUs and GPUs of each of a run's workers."""

    cpus: float
    gpus: float
    workers: int = 1

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def __str__(self) -> str:
        counts = (self.cpus, "CPU"), (self.gpus, "GPU")
        each = " and ".join(f"{n:g} {unit}{'s' * (n > 1)}" for n, unit in counts if n)
        return each if self.workers == 1 else f"{self.workers} workers with {each} each"


@dataclass(frozen=True, kw_only=True)
class Node:
    id: str
    name: str
    ip: str
    cpus: float
    gpus: float
    free_cpus: float = 0
    free_gpus: float = 0
    key: str = ""  # by which the process that started it knows it
    state: str = "up"  # or "draining"

    def __str__(self) -> str:
        return f"{self.name} ({self.ip})"

    def holds(self, share: Share) -> int:
        """How many such workers fit on it at once."""
        by_cpus = int(round(self.cpus / share.cpus, 3))
        if not share.gpus:
            return by_cpus
        # A fraction comes out of a single GPU.
        by_gpus = self.gpus * int(round(1 / share.gpus, 3)) or self.gpus // share.gpus
        return min(by_cpus, int(by_gpus))


@dataclass(frozen=True, kw_only=True)
class Wish:
    """What the user asked for. None leaves it to the cluster's size."""

    cpus: int | None = None
    gpus: float | None = None
    workers: int = 1

    def __post_init__(self) -> None:
        gpus = self.gpus or 0
        if not (gpus == 0 or 0.01 <= gpus < 1 or (gpus >= 1 and float(gpus).is_integer())):
            raise InputError(
                f"--gpus {gpus:g} cannot be met. Give a whole number, or a fraction from 0.01 to 1."
            )
        for option, count in (("--cpus", self.cpus), ("--workers", self.workers)):
            if count is not None and count < 1:
                raise InputError(f"{option} {count} cannot be met. Give 1 or more.")

    def share_of(self, nodes: Sequence[Node], *, alone: bool = False) -> Share:
        """By default a GPU if there is one, with its part of the node's CPUs.

        A run that is `alone` on the nodes takes all their CPUs.
        """
        nodes = [node for node in nodes if node.cpus]
        if self.gpus is None and not nodes:
            raise InputError(
                "The cluster has no node to run on yet, so it is not known whether they have GPUs. "
                "Give --gpus 1 or --gpus 0."
            )
        gpus = min(1, max(node.gpus for node in nodes)) if self.gpus is None else self.gpus
        if alone:
            parts = [node.cpus / self.workers for node in nodes]
        elif gpus:
            parts = [node.cpus * gpus / node.gpus for node in nodes if node.gpus >= gpus]
        else:
            parts = [min(node.cpus / self.workers, _MOST_CPUS) for node in nodes]
        part = min(parts, default=1)
        cpus = int(part) if part >= 1 else max(_LEAST_CPUS, math.floor(part * 100) / 100)
        return Share(self.cpus or cpus, gpus, self.workers)


def room(nodes: Sequence[Node], share: Share) -> int:
    """How many such runs fit on the nodes at once."""
    return sum(node.holds(share) for node in nodes) // share.workers


def refuse_too_large(nodes: Sequence[Node], share: Share, where: str) -> None:
    """Ray would let such a request wait for ever."""
    if not room(nodes, share):
        sizes = [str(Share(node.cpus, node.gpus)) for node in nodes if node.cpus]
        has = ", ".join(f"{sizes.count(size)} with {size}" for size in dict.fromkeys(sizes))
        raise InputError(
            f"A request for {share} cannot be met by the nodes of {where}: {has or 'none'}. "
            "Lower --gpus, --cpus or --workers, or add a node."
        )
