"""Where a submit's runs are carried out, and staying with them until they end."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from scenebench.cluster.address import LOCAL, find_head
from scenebench.cluster.capacity import Share, Wish, refuse_too_large, room
from scenebench.cluster.door import NoAnswer
from scenebench.cluster.grant import grant, this_machine
from scenebench.cluster.launching import embedded_ray
from scenebench.cluster.orders import Needs
from scenebench.cluster.places import ThisProcess
from scenebench.errors import InputError, RunError
from scenebench.records import Progress, Report
from scenebench.store import run_folder

from . import folders
from .desk import Desk, reach, reach_head
from .head import OPEN_HEAD, Head
from .interruptions import Terminated, signals_as_exceptions
from .owner import HEARTBEAT_SECONDS, Owner
from .watching import Announce, Watcher

_LONGEST_SILENCE = 600  # seconds that a submitter waits for a head to come back


class OnCluster:
    """The head owns the runs, so they outlive this process."""

    durable = True

    def __init__(self, address: str, head: Head, *, detach: bool) -> None:
        self._address, self.desk, self._detach = address, head, detach
        self._cluster = head.cluster()
        self.owner = self._cluster.owner

    def share(self, wish: Wish) -> Share:
        nodes = [node for node in self._cluster.nodes if node.state == "up"]
        share = wish.share_of(nodes)
        if not self._cluster.elastic:
            refuse_too_large(nodes, share, f"the cluster at {self._address}")
        return share

    def check(self, share: Share, needs: Needs, announce: Announce) -> None:
        """Name the nodes that lack something, and refuse a run that the others cannot take."""
        found = [(node, lack) for node, lack in self.desk.survey(needs) if node.holds(share)]
        if not (lacks := [f"{node} {lack}" for node, lack in found if lack]):
            return
        fit = [node for node, lack in found if not lack]
        if share.workers > 1 or not (room(fit, share) or self._cluster.elastic):
            raise InputError(
                f"The cluster cannot take this run: {'; '.join(lacks)}. Give the nodes the "
                "packages of this machine, and its data under the same paths."
            )
        for lack in lacks:
            announce(f"Note: {lack}, so it is left out.")

    def carry_out(
        self, share: Share, run_ids: Sequence[str], enqueue: Callable[[], None], watcher: Watcher
    ) -> None:
        mark = self.desk.mark()
        enqueue()
        self.desk.changed()
        count = "1 run" if len(run_ids) == 1 else f"{len(run_ids)} runs"
        watcher.announce(f"Queued {count} on the cluster at {self._address}, for {share}")
        if self._detach:
            return
        try:
            _follow(self.desk, run_ids, watcher, mark, _LONGEST_SILENCE)
        except KeyboardInterrupt:
            watcher.announce("The runs go on. `platform cancel RUN` ends one, or a group.")
            raise
        except InputError as error:
            raise RunError(f"{error} The runs stay in the queue.") from error


class Here:
    """This process answers for the runs: they end with it."""

    durable = False

    def __init__(self, desk: Desk, *, in_process: bool) -> None:
        self.desk, self._in_process = desk, in_process
        self.owner = secrets.token_hex(8)

    def share(self, wish: Wish) -> Share:
        return grant(wish, in_process=self._in_process)

    def check(self, share: Share, needs: Needs, announce: Announce) -> None:
        """What the submitter has, its workers have."""

    def carry_out(
        self, share: Share, run_ids: Sequence[str], enqueue: Callable[[], None], watcher: Watcher
    ) -> None:
        """A failure stops one of the runs, an interruption all."""
        where = "in this process" if self._in_process else "on an embedded Ray"
        watcher.announce(f"Running {where}, on {share}")
        store = self.desk.store
        with signals_as_exceptions(watcher.report) as report:
            enqueue()
            try:
                self.desk.changed()
                if self._in_process:
                    self._work(run_ids, watcher, report)
                else:
                    self._embed(run_ids, watcher)
            except KeyboardInterrupt as stop:
                cause = stop.signal.name if isinstance(stop, Terminated) else "Ctrl-C"
                for run_id in store.abandon(self.owner, "interrupted", f"Stopped by {cause}."):
                    folders.log(run_id, f"Interrupted: Stopped by {cause}.")
                    watcher.announce(
                        f"Run {run_id} was stopped by {cause}. To go on: platform resume {run_id}"
                    )
                raise
            except Exception as error:
                with suppress(InputError):  # the store may be what failed
                    store.abandon(self.owner, "failed", f"{type(error).__name__}: {error}")
                if isinstance(error, InputError | OSError):  # a full disk, a dead Ray: not a bug
                    raise RunError(f"The run could not go on. {error}") from error
                raise

    def _embed(self, run_ids: Sequence[str], watcher: Watcher) -> None:
        here = this_machine()
        with embedded_ray(OPEN_HEAD, self.owner, int(here.cpus), int(here.gpus)) as head:
            _follow(cast(Head, head), run_ids, watcher, after=0, patience=10)

    def _work(self, run_ids: Sequence[str], watcher: Watcher, report: Report) -> None:
        place, store = ThisProcess(this_machine()), self.desk.store

        def notify(run_id: str, item: Progress | str) -> None:
            if isinstance(item, str):
                watcher.hear(run_id, item)
                place.wake()

        def scratch(key: str) -> Path:
            return run_folder(key.partition("-")[0]) / f".{key}"

        owner = Owner(store, self.owner, place, notify)
        with owner.working():
            while True:
                with suppress(InputError):  # a store that is briefly away need not end a run
                    if not store.held(self.owner):
                        return
                place.work(owner, scratch, report, HEARTBEAT_SECONDS)


Venue = OnCluster | Here


@contextmanager
def venue_of(address: str | None, *, in_process: bool, detach: bool) -> Iterator[Venue]:
    if in_process and (detach or address not in (None, LOCAL)):
        raise InputError("--in-process runs here and now. Leave out --address and --detach, or it.")
    if head := find_head(LOCAL if in_process else address):
        with reach_head(head) as desk:
            yield OnCluster(head, desk, detach=detach)
    elif detach:
        raise InputError("--detach needs a cluster. Start one first with: platform cluster up")
    else:
        with reach(LOCAL) as own:
            yield Here(own, in_process=in_process)


def _follow(
    head: Head, run_ids: Collection[str], watcher: Watcher, after: int, patience: float
) -> None:
    """Return once the runs have ended. The head may be silent for `patience` seconds."""
    left = set(run_ids)
    checked = heard = time.monotonic()
    silent = False
    while left:
        try:
            news = head.news(left, after, 1.0)
            after = news[-1][0] if news else after
            for _, run_id, item in news:
                watcher.hear(run_id, item)
            due = time.monotonic() - checked >= HEARTBEAT_SECONDS
            if due or any(isinstance(item, str) for *_, item in news):
                held = {run.id: run for run in head.held(left)}
                for _, run_id, item in head.news(left - held.keys(), after, 0):
                    watcher.hear(run_id, item)
                left, checked = set(held), time.monotonic()
                watcher.note_waiting(held.values())
            heard, silent = time.monotonic(), False
        except InputError as error:  # the head or its store
            if time.monotonic() - heard > patience and isinstance(error, NoAnswer):
                raise
            if not silent:
                watcher.announce(f"Waiting for it to come back: {error}")
            silent = True
            time.sleep(1)
