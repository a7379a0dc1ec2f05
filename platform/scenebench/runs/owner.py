"""The life of a submit's runs. Their owner alone writes their state to the store."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from types import FrameType

from scenebench.cluster import Runner
from scenebench.errors import InputError, RunError
from scenebench.records import Progress, ProtocolResult, Report
from scenebench.store import Ending, NewRun, Run, Store, Usage

from .card import Card

Outcome = tuple[Sequence[ProtocolResult], Usage]

_HEARTBEAT_SECONDS = 2.0


@dataclass(frozen=True)
class Order:
    """A run to store, and the picklable work that fills its folder."""

    run: NewRun
    work: Callable[[Path, Report], Outcome]
    variant: str = ""  # the orders of one variant are its seeds, and form a group


class RunsFailed(RunError):
    """Some of a submit's runs failed. `runs` has all of them, as stored."""

    def __init__(self, runs: Sequence[Run]) -> None:
        super().__init__(
            "\n".join(
                f"Run {run.id} {run.status}: {run.error}\nIts log: platform logs {run.id}"
                for run in runs
                if run.status != "finished"
            )
        )
        self.runs = runs


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, raised like Ctrl-C so that no `except Exception` swallows it."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.signal = signal.Signals(number)


def carry_out(
    store: Store,
    orders: Sequence[Order],
    place: AbstractContextManager[Runner],
    report: Report,
    announce: Callable[[str], None],
) -> list[Run]:
    """Queue the runs and do them in turn. A failure stops one of them, an interruption all."""
    with _signals_as_exceptions(report) as report:
        groups = groupby(orders, key=lambda order: order.variant)
        runs = [run for _, seeds in groups for run in store.queue([each.run for each in seeds])]
        owner = _Owner(store, runs)
        try:
            with owner.beating(), place as runner:
                for run, order in zip(runs, orders, strict=True):
                    announce(
                        f"Run {run.id}, seed {run.seed}" + (order.variant and f": {order.variant}")
                    )
                    owner.attempt(run, order, runner, report)
        except KeyboardInterrupt as stop:
            cause = stop.signal.name if isinstance(stop, Terminated) else "Ctrl-C"
            for run_id in owner.abandon("interrupted", f"Stopped by {cause}."):
                announce(f"Run {run_id} was stopped by {cause}, and is stored as interrupted.")
            raise
        except Exception as error:
            with suppress(InputError):  # the store may be what failed
                owner.abandon("failed", f"{type(error).__name__}: {error}")
            if isinstance(error, InputError | OSError):  # a full disk, a lost database: not a bug
                raise RunError(f"The run could not go on. {error}") from error
            raise
    ended = [store.find(run.id) for run in runs]
    if any(run.status != "finished" for run in ended):
        raise RunsFailed(ended)
    return ended


class _Owner:
    def __init__(self, store: Store, runs: Sequence[Run]) -> None:
        self._store = store
        self._attempts = {run.id: run.attempt for run in runs}  # of the runs yet to end
        self._unsaved: list[Progress] = []
        self._current = runs[0]
        self._saving = threading.Lock()

    def attempt(self, run: Run, order: Order, runner: Runner, report: Report) -> None:
        def relay(progress: Progress) -> None:
            self._unsaved.append(progress)
            report(progress)

        self._current = run
        run.folder.mkdir(parents=True, exist_ok=True)
        attempt = run.attempt + 1
        self._store.start(run.id, attempt)
        self._attempts[run.id] = attempt
        _log(run, f"Attempt {attempt} started.")
        try:
            results, usage = runner(partial(order.work, run.folder), run.log, relay)
        except RunError as error:
            self._stop(run, "failed", str(error))
        else:
            self._save()
            Card.of(run, order.run.spec).write()
            self._store.finish(run.id, attempt, results, usage)
            del self._attempts[run.id]
            _log(run, "Finished.")

    def abandon(self, status: Ending, reason: str) -> list[str]:
        """End the runs that have not ended, and return their ids."""
        left = list(self._attempts)
        if self._current.id in left:
            self._stop(self._current, status, reason)
        for run_id, attempt in self._attempts.items():
            self._store.stop(run_id, attempt, status, reason)
        return left

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Save progress and heartbeats from a thread, so that neither holds up the other."""
        over = threading.Event()

        def beat() -> None:
            while not over.wait(_HEARTBEAT_SECONDS):
                with suppress(InputError):  # a database that is briefly away need not end a run
                    self._save()
                    self._store.beat(list(self._attempts))

        thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _stop(self, run: Run, status: Ending, reason: str) -> None:
        self._save()
        self._store.stop(run.id, self._attempts.pop(run.id), status, reason)
        _log(run, f"{status.capitalize()}: {reason}")

    def _save(self) -> None:
        with self._saving:
            if reports := self._unsaved[:]:
                self._store.advance(self._current.id, self._attempts[self._current.id], reports)
                del self._unsaved[: len(reports)]


def _log(run: Run, line: str) -> None:
    # A full disk may be why the run ended, and must not keep that from being stored.
    with suppress(OSError), run.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
        log.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}\n")


@contextmanager
def _signals_as_exceptions(report: Report) -> Iterator[Report]:
    """Raise `Terminated` on the signals that would end the process, then exit as they would.

    Python drops an exception raised inside a finaliser, so the yielded report raises it again.
    """
    received: list[int] = []

    def terminate(number: int, frame: FrameType | None) -> None:
        received.append(number)
        raise Terminated(number)

    def watchful(progress: Progress) -> None:
        if received:
            raise Terminated(received[0])
        report(progress)

    fatal = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    taken = [each for each in fatal if signal.getsignal(each) == signal.SIG_DFL]  # not under nohup
    if threading.current_thread() is not threading.main_thread():
        taken = []
    for each in taken:
        signal.signal(each, terminate)
    try:
        yield watchful
    except Terminated as stop:
        raise SystemExit(128 + stop.signal) from None
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
