"""Telling a submitter how its runs fare."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from scenebench.errors import RunError
from scenebench.records import Progress, Report
from scenebench.store import Held, Run

Announce = Callable[[str], None]

_BRIEF_WAIT = 10  # seconds, which are not worth a line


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


class Watcher:
    """Passes on every change, and the progress of one run at a time."""

    def __init__(self, titles: Mapping[str, str], report: Report, announce: Announce) -> None:
        self._titles, self.report, self.announce = titles, report, announce
        self._shown: str | None = None
        self._heard, self._reason = time.monotonic(), ""

    def hear(self, run_id: str, item: Progress | str) -> None:
        self._heard, self._reason = time.monotonic(), ""
        if isinstance(item, str):
            self._shown = None if self._shown == run_id else self._shown
            # The outcome gives a failure's cause, and the scores of a single run.
            line = "Failed." if item.startswith("Failed") else item
            if len(self._titles) > 1 or line not in ("Failed.", "Finished."):
                self.announce(f"Run {run_id}, {self._titles[run_id]}: {line}")
        elif self._shown in (None, run_id):
            self._shown = run_id
            self.report(item)

    def note_waiting(self, runs: Iterable[Held]) -> None:
        """Say why nothing happens, if that lasts."""
        reasons = [run.waiting for run in runs]
        lasts = time.monotonic() - self._heard > _BRIEF_WAIT
        if lasts and reasons and all(reasons) and reasons[0] != self._reason:
            self._reason = str(reasons[0])
            self.announce(f"Waiting for {self._reason}.")
