"""Progress on stderr: a bar in a terminal, and an occasional line in a file or a pipe."""

import sys
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from .terminal import plain

if TYPE_CHECKING:
    from scenebench.records import Progress

_SECONDS_BETWEEN_LINES = 15
_BRIEF = 1  # seconds; a quicker phase, such as finding all scans cached, leaves no line


class Meter:
    """Its `report` and `announce` are what `submit` takes under those names."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        from rich.console import Console
        from rich.live import Live

        self._clock = clock
        self._stream = sys.stderr  # kept, since a run in this process redirects it to its log
        console = Console(file=self._stream, markup=False, emoji=False, highlight=False)
        self._live = Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._animated = self._stream.isatty() and console.is_interactive
        self._first: Progress | None = None  # of the current phase
        self._started = self._due = 0.0
        self._loss = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def announce(self, line: str) -> None:
        self._first = None
        self._live.stop()
        print(plain(line), file=self._stream, flush=True)

    def report(self, progress: Progress) -> None:
        now = self._clock()
        first = self._first
        if first is None or first.phase != progress.phase or progress.done < first.done:
            first = self._first = progress
            self._started, self._due = now, now + _BRIEF
            self._loss = ""
        if progress.losses:
            self._loss = f", loss {sum(progress.losses.values()):.3f}"
        line = f"{progress.phase} {progress.done:,}/{progress.total:,}{self._loss}"
        elapsed = now - self._started
        if progress.done >= progress.total:
            self._first = None
            self._live.stop()
            if elapsed >= _BRIEF or self._loss:
                self.announce(f"{line}, took {_clock_time(elapsed)}")
            return
        if advanced := progress.done - first.done:
            line += f", {_clock_time(elapsed / advanced * (progress.total - progress.done))} left"
        if self._animated:
            self._draw(line, progress)
        elif now >= self._due:
            self._due = now + _SECONDS_BETWEEN_LINES
            print(plain(line), file=self._stream, flush=True)

    def _draw(self, line: str, progress: Progress) -> None:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(progress.total, progress.done, width=20), plain(line))
        self._live.start()
        self._live.update(row, refresh=True)


def _clock_time(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
