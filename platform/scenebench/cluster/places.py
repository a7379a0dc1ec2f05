"""Where an owner has its attempts carried out."""

import queue
import socket
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from scenebench.records import Report

from .capacity import Node
from .orders import End, Link, Needs, Order, Seat, Stopped
from .worker import attend, begin, ending

Ended = Callable[[str, End], None]


class Place(Protocol):
    def nodes(self) -> list[Node]: ...

    def offer(self, key: str, order: Order, avoid: Collection[str], ended: Ended) -> None:
        """Have a worker `begin` under this key once there is room, on no node to `avoid`."""

    def withdraw(self, key: str, seat: Seat | None) -> None:
        """Take the offer back. If it has a seat, kill its worker where that can be done."""

    def salvage(self, key: str, node: str, offset: int) -> bytes:
        """Clear up after a dead worker, and return its log from `offset` on."""

    def survey(self, needs: Needs, nodes: Sequence[Node]) -> dict[str, str | None]:
        """By id, what each of the nodes lacks. Those that do not answer are left out."""


class ThisProcess:
    """No Ray: the caller's thread does the work, so that a debugger can stop in it."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._offers: queue.SimpleQueue[tuple[str, Ended] | None] = queue.SimpleQueue()

    def nodes(self) -> list[Node]:
        return [self._node]

    def offer(self, key: str, order: Order, avoid: Collection[str], ended: Ended) -> None:
        self._offers.put((key, ended))

    def withdraw(self, key: str, seat: Seat | None) -> None:
        """Its worker stops when it next hears from the owner."""

    def salvage(self, key: str, node: str, offset: int) -> bytes:
        return b""

    def survey(self, needs: Needs, nodes: Sequence[Node]) -> dict[str, str | None]:
        return {}

    def wake(self) -> None:
        """Let `work` return, if it only waits."""
        self._offers.put(None)

    def work(
        self, link: Link, scratch: Callable[[str], Path], report: Report, patience: float
    ) -> None:
        """Carry out the next offer, if one comes within `patience` seconds."""
        import torch

        try:
            offer = self._offers.get(timeout=patience)
        except queue.Empty:
            return
        if offer is None:
            return
        key, ended = offer
        if (job := begin(link, key, Seat(self._node.id, socket.gethostname()))) is None:
            ended(key, Stopped())
            return
        # This process has the hub's cache of its user, and has read its settings.
        job = replace(job, order=replace(job.order, pretrained={}))
        with ExitStack() as restore:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(job.order.share.threads)
            do = partial(attend, link, job, self._node.id, scratch(key))
            ended(key, ending(partial(do, tap=report, echo=sys.stderr)))
