"""The desk of a head, which has an owner behind it."""

import threading
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from scenebench.cluster.capacity import Node
from scenebench.cluster.orders import Needs
from scenebench.cluster.places import Place
from scenebench.cluster.settings import Settings
from scenebench.records import Progress
from scenebench.store import Held, Run, Store, open_store
from scenebench.store.lease import LEASE_SECONDS, StoreInUse

from .desk import Desk
from .owner import Owner

OPEN_HEAD = f"{__name__}:open_head"  # as `Settings.desk` takes it


@dataclass(frozen=True)
class Cluster:
    owner: str  # its name in the store
    elastic: bool
    nodes: list[Node]


class Head(Desk):
    def __init__(
        self, store: Store, place: Place, name: str, term: str, *, elastic: bool = False
    ) -> None:
        super().__init__(store)
        self._name, self._elastic, self._term = name, elastic, term
        self.link = Owner(store, name, place, self._notify)
        self._news: deque[tuple[int, str, Progress | str]] = deque(maxlen=2000)
        self._numbers = count(time.time_ns())  # a later head's news follows this one's
        self._fresh = threading.Condition()

    def changed(self) -> None:
        self.link.wake()
        super().changed()

    def cluster(self) -> Cluster:
        return Cluster(self._name, self._elastic, self.link.fleet.refresh())

    def survey(self, needs: Needs) -> list[tuple[Node, str | None]]:
        return self.link.fleet.survey(needs)

    def queue(self) -> list[tuple[Run, tuple[str, ...]]]:
        """The runs under way, each with the ids of the GPUs that it holds."""
        runs = self.store.these([run.id for run in self.store.held(self._name)])
        gpus = self.link.gpus_in_use()
        return [(run, gpus.get(run.id, ())) for run in runs]

    def held(self, run_ids: Collection[str]) -> list[Held]:
        """Those of the runs that it still owns."""
        return [run for run in self.store.held(self._name) if run.id in run_ids]

    def mark(self) -> int:
        """A number that all news from now on comes after."""
        return next(self._numbers)

    def news(
        self, run_ids: Collection[str], after: int, patience: float
    ) -> list[tuple[int, str, Progress | str]]:
        """What these runs have reported since the item numbered `after`. Waits for some."""

        def found() -> list[tuple[int, str, Progress | str]]:
            return [item for item in self._news if item[0] > after and item[1] in run_ids]

        with self._fresh:
            return self._fresh.wait_for(found, patience)

    # What the supervisors of the nodes call.

    def term(self) -> str:
        """New with each start of Ray's head. Its nodes stay when only this owner starts again."""
        return self._term

    def drain(self, node_key: str | None) -> bool:
        return self.link.drain(node_key)

    def close(self) -> None:
        self.link.close()
        self.store.close()

    def _notify(self, run_id: str, item: Progress | str) -> None:
        with self._fresh:
            self._news.append((next(self._numbers), run_id, item))
            self._fresh.notify_all()


def await_store() -> None:
    """Refuse a store that a head could not use. A killed head's hold on it takes time to lapse."""
    deadline = time.monotonic() + LEASE_SECONDS
    while True:
        try:
            with open_store():
                return
        except StoreInUse:
            if time.monotonic() > deadline:
                raise


@contextmanager
def open_head(place: Place, settings: Settings) -> Iterator[Head]:
    """What the actor does."""
    with open_store() as store:
        head = Head(store, place, settings.owner, settings.key, elastic=settings.options.elastic)
        with head.link.working():
            yield head
