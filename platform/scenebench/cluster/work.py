"""Doing one piece of work in the current process, be it the submitter or a Ray worker."""

import io
import logging
import math
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO, cast

from scenebench.errors import InputError, RunError
from scenebench.records import Progress, Report, Suspended, WorkerLost


def perform[T](
    work: Callable[[Report], T], log: Path, report: Report, echo: TextIO | None = None
) -> T:
    """Call `work` with its prints, log records and traceback going to `log`."""
    with log.open("a", buffering=1, encoding="utf-8", errors="backslashreplace") as file:
        output = cast(TextIO, _Tee(file, echo)) if echo else file
        with redirect_stdout(output), redirect_stderr(output), _logging_to(file):
            try:
                return work(throttled(report))
            except Suspended, WorkerLost:
                raise
            except (Exception, SystemExit) as error:  # a plugin may call sys.exit
                with suppress(OSError):  # a full disk may be the cause
                    traceback.print_exc(file=file)
                ours = isinstance(error, InputError | RunError)
                raise RunError(f"{'' if ours else f'{type(error).__name__}: '}{error}") from error


def throttled(report: Report, seconds: float = 0.2) -> Report:
    """Drop reports that come quickly and add nothing: not a phase's first or last, no losses."""
    phase, sent = "", -math.inf

    def forward(progress: Progress) -> None:
        nonlocal phase, sent
        matters = progress.losses or progress.phase != phase or progress.done >= progress.total
        if matters or time.monotonic() - sent >= seconds:
            phase, sent = progress.phase, time.monotonic()
            report(progress)

    return forward


class _Tee(io.TextIOBase):
    def __init__(self, file: TextIO, echo: TextIO) -> None:
        self._file, self._echo = file, echo

    def write(self, text: str) -> int:
        if not self._file.closed:  # a library may keep hold of this stream after the run
            self._file.write(text)
        self._echo.write(text)
        self._echo.flush()
        return len(text)

    def fileno(self) -> int:
        return self._file.fileno()


@contextmanager
def _logging_to(file: TextIO) -> Iterator[None]:
    handler = logging.StreamHandler(file)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    root = logging.getLogger()
    level = root.level
    root.addHandler(handler)
    root.setLevel(min(level, logging.INFO))
    try:
        yield
    finally:
        root.removeHandler(handler)
        root.setLevel(level)
