"""Ending a submit in good order when a signal asks it to."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from scenebench.records import Progress, Report


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, raised like Ctrl-C so that no `except Exception` swallows it."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.signal = signal.Signals(number)


@contextmanager
def signals_as_exceptions(report: Report) -> Iterator[Report]:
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
