"""The owner of runs: it alone starts their attempts and writes what becomes of them.

The same class serves a cluster's head, an embedded Ray and `--in-process`. The store is the
record: all that an owner holds in memory may be lost, and the next one takes up the rows.
"""

import logging
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from scenebench.cluster.files import read_piece
from scenebench.cluster.orders import Done, End, Failed, Job, Lost, Order, Seat, Stopped, Unfit
from scenebench.cluster.places import Place
from scenebench.errors import InputError
from scenebench.records import Progress
from scenebench.store import UNDER_WAY, Held, Store, Usage, run_folder
from scenebench.store.connection import StoreAway

from . import folders
from .card import CARD, Card
from .fleet import Fleet
from .outcome import Outcome

Notify = Callable[[str, Progress | str], None]  # of a run, by id: its progress, or a change

HEARTBEAT_SECONDS = 2.0
_OVERTIME_SECONDS = 60  # to checkpoint at the time limit, before the worker is killed
_PAUSE_SECONDS = 3  # after a loss, so that a full disk does not take all retries at once


@dataclass(eq=False)
class _Ticket:
    """An offer to the place, and the attempt that comes of it."""

    run: Held
    order: Order
    key: str
    avoid: frozenset[str]
    seat: Seat | None = None  # once it has begun
    begun: float = 0
    nodes: set[str] = field(default_factory=set)  # of all its workers
    reports: list[Progress] = field(default_factory=list)  # not yet in the store
    logged: int = 0  # bytes of its first worker's log
    end: End | None = None  # kept until the store has it
    seconds: float = 0  # that it took

    @property
    def attempt(self) -> int:
        return self.run.attempt + 1

    @property
    def overtime(self) -> float:
        """The seconds since its run passed the time limit. Negative if it has not."""
        if self.seat is None or self.order.time_limit is None:
            return -1
        spent = (self.run.wall_seconds or 0) - self.order.spent + time.monotonic() - self.begun
        return spent - self.order.time_limit


class Owner:
    def __init__(self, store: Store, name: str, place: Place, notify: Notify) -> None:
        self._store, self._name, self._place, self._notify = store, name, place, notify
        self.fleet = Fleet(place)
        self._orders: dict[str, Order] = {}
        self._tickets: dict[str, _Ticket] = {}  # by key
        self._paused: dict[str, tuple[float, str]] = {}  # by run: until when, and why
        self._writing = threading.RLock()  # held to write the store or to change the tickets
        self._wake = threading.Event()
        self._beaten = 0.0
        self._over = False

    @contextmanager
    def working(self) -> Iterator[None]:
        thread = threading.Thread(target=self._work, name="owner", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.close()

    def close(self) -> None:
        """Store what can still be stored, and write nothing afterwards."""
        with self._writing:
            if not self._over:
                self._over = True
                with suppress(InputError, OSError):
                    self._save_progress()
                    self._settle_all()
            self._tickets.clear()
        self.wake()

    def wake(self) -> None:
        """Look at the store now, since it has changed."""
        self._wake.set()

    def drain(self, node_key: str | None) -> bool:
        """Stop the runs of a node, or all, and start no more there. True once that is done."""
        self.fleet.drain(node_key)
        self.wake()
        with self._writing:
            return not any(map(self._is_drained, self._tickets.values()))

    def gpus_in_use(self) -> dict[str, tuple[str, ...]]:
        return {t.run.id: t.seat.gpus for t in list(self._tickets.values()) if t.seat}

    # The `Link` that workers call.

    def begin(self, key: str, seat: Seat) -> Job | None:
        with self._writing:
            if (ticket := self._tickets.get(key)) is None or self.fleet.is_draining(seat.node):
                return None
            run = ticket.run
            if not self._store.start(run.id, ticket.attempt, seat.host, seat.gpus):
                return None
            ticket.seat, ticket.begun, ticket.nodes = seat, time.monotonic(), {seat.node}
            folders.prepare(run.id)
            checkpoint = folders.newest_checkpoint(run.id)
        gpus = f", GPU {' and '.join(seat.gpus)}" if seat.gpus else ""
        source = ", from its last checkpoint" if checkpoint else ""
        self._announce(run.id, f"Attempt {ticket.attempt} started on {seat.host}{gpus}{source}.")
        return Job(
            key=key,
            order=ticket.order,
            seed=run.seed,
            parent=run.parent,
            checkpoint=checkpoint,
            parent_checkpoint=run.parent and folders.newest_checkpoint(run.parent),
        )

    def tell(self, key: str, node: str, rank: int, reports: Sequence[Progress], log: bytes) -> bool:
        if (ticket := self._tickets.get(key)) is None:
            return True
        ticket.nodes = ticket.nodes | {node}
        ticket.reports += reports
        ticket.logged += 0 if rank else len(log)
        folders.append_to_log(ticket.run.id, log)
        for progress in reports:
            self._notify(ticket.run.id, progress)
        return ticket.overtime >= 0 or self._is_drained(ticket)

    def read(self, name: str, offset: int) -> bytes:
        return read_piece(name, offset)

    def write(self, key: str, name: str, offset: int, data: bytes, last: bool) -> str | None:
        with self._writing:
            ticket, current = self._tickets.get(key), True
            if ticket and last:
                with suppress(InputError):  # nobody else can take the run while the store is away
                    current = self._store.is_current(ticket.run.id, ticket.attempt)
            if ticket is None or not current:
                return "this attempt was given up."
            try:
                folders.receive(ticket.run.id, key, name, offset, data, last)
            except OSError as error:
                return f"{error.strerror}."
        return None

    # What follows happens in the owner's own thread, but for `_ended`.

    def _work(self) -> None:
        trouble = None
        while True:
            self._wake.clear()
            try:
                with self._writing:
                    if self._over:
                        return
                    self._tick()
                trouble = None
            except Exception as error:  # above all a store that is away, which ends no run
                if trouble != (trouble := str(error)):
                    unforeseen = not isinstance(error, InputError | OSError)
                    logging.getLogger(__name__).warning("%s", error, exc_info=unforeseen)
                time.sleep(1)
            self._wake.wait(HEARTBEAT_SECONDS)

    def _tick(self) -> None:
        due = time.monotonic() - self._beaten >= HEARTBEAT_SECONDS
        if due:
            self._save_progress()
        self._settle_all()
        held = self._store.held(self._name)
        if due and held:
            self._store.beat([run.id for run in held])
            self._beaten = time.monotonic()
        self.fleet.refresh()
        self._hand_out(self._reconcile(held))

    def _save_progress(self) -> None:
        for ticket in self._tickets.values():
            self._save(ticket)

    def _save(self, ticket: _Ticket) -> None:
        if reports := ticket.reports[:]:
            try:
                self._store.advance(ticket.run.id, ticket.attempt, reports)
            except StoreAway:
                raise
            except Exception as error:  # trying again would hold up every other run for good
                folders.log(ticket.run.id, f"Some of its progress was not stored. {error}")
            del ticket.reports[: len(reports)]

    def _reconcile(self, held: Sequence[Held]) -> list[Held]:
        """Make the tickets agree with the store, and return the runs that may be started."""
        rows = {run.id: run for run in held}
        new = self._store.terms(ids) if (ids := rows.keys() - self._orders.keys()) else {}
        self._orders = {
            i: self._orders.get(i) or Order.from_json(new[i])
            for i in rows.keys() - (ids - new.keys())
        }
        for ticket in list(self._tickets.values()):
            run = rows.get(ticket.run.id)
            state = ("running", ticket.attempt) if ticket.seat else ("queued", ticket.run.attempt)
            if run is None or (run.status, run.attempt) != state:  # as when it was cancelled
                self._drop(ticket)
            elif ticket.overtime > _OVERTIME_SECONDS and ticket.end is None:
                self._place.withdraw(ticket.key, ticket.seat)
                self._end(ticket, Stopped())
            elif ticket.nodes & self.fleet.dead and ticket.end is None:
                # Ray would say so only when its connection to the worker times out, in minutes.
                self._place.withdraw(ticket.key, ticket.seat)
                self._end(ticket, Lost("Its node died or was cut off."))
        ticketed = {ticket.run.id for ticket in self._tickets.values()}
        queued = []
        for run in (run for run in held if run.id in self._orders):
            if run.status == "running" and run.id not in ticketed:
                reason = "Its owner ended before it did."
                self._store.requeue(run.id, run.attempt, reason, retry=False)
                self._announce(run.id, f"Queued again: {reason}")
                self.wake()
            elif run.status == "queued" and run.parent and not _may_finish(run.parent_status):
                error = f"It starts from run {run.parent}, which is {run.parent_status or 'gone'}."
                self._store.stop(run.id, run.attempt, "failed", error)
                self._announce(run.id, f"Failed: {error}")
                self.wake()
            elif run.status == "queued":
                queued.append(run)
        return queued

    def _hand_out(self, queued: Sequence[Held]) -> None:
        """Offer the oldest runs to the place, and note what each waits for."""
        for ticket in list(self._tickets.values()):
            moved = self.fleet.closed or ticket.avoid != self.fleet.avoided(ticket.order.needs)
            if ticket.seat is None and moved:
                self._drop(ticket)
        now = time.monotonic()
        self._paused = {i: pause for i, pause in self._paused.items() if pause[0] > now}
        offered = {ticket.run.id for ticket in self._tickets.values()}
        out = Counter(ticket.order.kind for ticket in self._tickets.values())
        reasons = defaultdict(list)
        for run in queued:
            order = self._orders[run.id]
            most, reason = self.fleet.prospect(order)
            if run.parent_status in UNDER_WAY:
                reason = f"run {run.parent}, which it starts from"
            elif run.id in self._paused:
                reason = f"another attempt. {self._paused[run.id][1].rstrip('.')}"
            elif run.id not in offered and out[order.kind] < most:
                out[order.kind] += 1
                self._offer(run, order)
            if reason != run.waiting:
                reasons[reason].append(run.id)
        for reason, run_ids in reasons.items():
            self._store.explain(run_ids, reason)

    def _offer(self, run: Held, order: Order) -> None:
        key, avoid = f"{run.id}-{secrets.token_hex(4)}", self.fleet.avoided(order.needs)
        self._place.offer(key, order, avoid, self._ended)
        self._tickets[key] = _Ticket(run, order, key, avoid)

    def _drop(self, ticket: _Ticket) -> None:
        del self._tickets[ticket.key]
        self._place.withdraw(ticket.key, ticket.seat)
        if ticket.seat:
            self._orders.pop(ticket.run.id, None)  # it may be resumed under other terms
            self._announce(ticket.run.id, f"Attempt {ticket.attempt} was called off.")

    def _ended(self, key: str, end: End) -> None:
        with self._writing:  # which `_offer` holds until the ticket is there
            ticket = self._tickets.get(key)
        if ticket is None or ticket.end is not None:
            return
        if isinstance(end, Lost) and ticket.seat:
            last_words = self._place.salvage(key, ticket.seat.node, ticket.logged)
            folders.append_to_log(ticket.run.id, last_words)
        self._end(ticket, end)

    def _end(self, ticket: _Ticket, end: End) -> None:
        ticket.seconds, ticket.end = time.monotonic() - ticket.begun, end
        self.wake()

    def _settle_all(self) -> None:
        for ticket in list(self._tickets.values()):
            if (end := ticket.end) is None:
                continue
            self._save(ticket)
            line = self._settle(ticket, end)
            del self._tickets[ticket.key]
            self._orders.pop(ticket.run.id, None)
            if line:
                self._announce(ticket.run.id, line)

    def _settle(self, ticket: _Ticket, end: End) -> str | None:
        """Write how an attempt ended, and return that in words."""
        run, order = ticket.run, ticket.order
        if isinstance(end, Unfit):
            self.fleet.note(order.needs, end.node, end.lack)
        elif isinstance(end, Lost):
            self._paused[run.id] = time.monotonic() + _PAUSE_SECONDS, end.reason
        if ticket.seat is None or not self._store.is_current(run.id, ticket.attempt):
            return None
        if isinstance(end, Done):
            try:
                Card.of(self._store.find(run.id), self._store.details(run.id).spec).write()
            except OSError as error:
                return self._settle(ticket, Lost(f"Its record was not written: {error.strerror}."))
            got: Outcome = end.result
            usage = Usage(got.wall_seconds, got.peak_memory)
            try:
                self._store.finish(
                    run.id, ticket.attempt, got.results, usage, got.provenance, got.identity
                )
            except StoreAway:
                raise
            except Exception as error:  # as in `_save`
                (run_folder(run.id) / CARD).unlink(missing_ok=True)
                return self._settle(ticket, Failed(f"Its results were not stored. {error}"))
            return "Finished."
        if isinstance(end, Failed):
            error_text = end.error
        elif ticket.overtime >= 0:
            error_text = (
                f"It reached its time limit of {order.time_limit:g} s. To go on from its last "
                f"checkpoint: platform resume {run.id}"
            )
        else:
            lost = isinstance(end, Lost) and not self._is_drained(ticket)
            reason = end.reason if isinstance(end, Lost) and lost else "Its node was asked to end."
            if not lost or run.retries < order.retries:
                self._store.requeue(
                    run.id, ticket.attempt, reason, retry=lost, seconds=ticket.seconds
                )
                retry = f"retry {run.retries + 1} of {order.retries}" if lost else "no retry spent"
                return f"Queued again, {retry}: {reason}"
            error_text = f"{reason} No retry is left. To try again: platform resume {run.id}"
        self._store.stop(run.id, ticket.attempt, "failed", error_text, ticket.seconds)
        return f"Failed: {error_text}"

    def _is_drained(self, ticket: _Ticket) -> bool:
        return any(map(self.fleet.is_draining, ticket.nodes))

    def _announce(self, run_id: str, line: str) -> None:
        folders.log(run_id, line)
        self._notify(run_id, line)


def _may_finish(status: str | None) -> bool:
    return status == "finished" or status in UNDER_WAY
