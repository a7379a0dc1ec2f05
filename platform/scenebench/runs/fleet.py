"""What an owner knows of its nodes: which are ending, and which lack what a run needs."""

import time
from dataclasses import replace

from scenebench.cluster.capacity import Node, room
from scenebench.cluster.orders import Needs, Order
from scenebench.cluster.places import Place

_RECHECK_SECONDS = 60  # a node may be given the data that it lacked
_AHEAD = 4  # offers beyond the free room: the next run starts at once, and an autoscaler sees them


class Fleet:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._nodes: list[Node] = []
        self._ending: set[str] = set()  # keys
        self._draining: frozenset[str] = frozenset()  # ids
        self._found: dict[tuple[Needs, str], tuple[str | None, float]] = {}  # the lack, and when
        self._prospects: dict[object, tuple[int, str]] = {}
        self.dead: frozenset[str] = frozenset()  # ids; a node that comes back has a new one
        self.closed = False  # the head itself is ending

    def refresh(self) -> list[Node]:
        known = {node.id for node in self._nodes}
        nodes = self._place.nodes()
        self.dead |= known - {node.id for node in nodes}
        self._draining |= {node.id for node in nodes if node.key in self._ending}
        self._nodes = [replace(n, state="draining") if self.is_draining(n.id) else n for n in nodes]
        self._prospects = {}
        return self._nodes

    def drain(self, key: str | None) -> None:
        if key is None:
            self.closed = True
        else:
            self._ending.add(key)
        self.refresh()

    def is_draining(self, node: str) -> bool:
        return self.closed or node in self._draining

    def note(self, needs: Needs, node: str, lack: str | None) -> None:
        self._found[needs, node] = lack, time.monotonic()

    def survey(self, needs: Needs) -> list[tuple[Node, str | None]]:
        """The nodes that take runs, each with what it lacks."""
        nodes = [node for node in self.refresh() if node.cpus and node.state == "up"]
        doubtful = [n for n in nodes if self._found.get((needs, n.id), ("unknown",))[0]]
        for node, lack in self._place.survey(needs, doubtful).items() if doubtful else ():
            self.note(needs, node, lack)
        return [(node, self._lack(needs, node)) for node in nodes]

    def avoided(self, needs: Needs) -> frozenset[str]:
        # With the dead, so that an offer which was on its way to one is made again.
        return self.dead | {n.id for n in self._nodes if n.state != "up" or self._lack(needs, n)}

    def prospect(self, order: Order) -> tuple[int, str]:
        """How many runs like this to have out at once, and what the rest wait for."""
        prospects = self._prospects
        if order.kind not in prospects:
            prospects[order.kind] = self._prospect(order)
        return prospects[order.kind]

    def _prospect(self, order: Order) -> tuple[int, str]:
        if self.closed:
            return 0, "its cluster's head, which is down"
        share = order.share
        large = [node for node in self._nodes if node.state == "up" and node.holds(share)]
        unfit = [node for node in large if self._lack(order.needs, node)]
        lacks = "; ".join(f"{node} {self._lack(order.needs, node)}" for node in unfit)
        if share.workers > 1 and unfit:  # Ray Train cannot be kept off a node
            return 0, f"every node to have what it needs: {lacks}"
        free = room([node for node in large if node not in unfit], share)
        # A run of several workers begins before it has them, so it is offered only if they exist.
        most = free + _AHEAD * (share.workers == 1)
        if free:
            return most, f"{share} to be free"
        return most, f"a node that can take it: {lacks}" if unfit else f"nodes to join: {share}"

    def _lack(self, needs: Needs, node: Node) -> str | None:
        lack, when = self._found.get((needs, node.id), (None, 0))
        return lack if time.monotonic() - when < _RECHECK_SECONDS else None
