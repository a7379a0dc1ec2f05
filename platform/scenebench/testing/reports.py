"""What the checks found, and how a check says that it failed."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

_LIBRARIES = ("scenebench", "scenebench_kernels", "torch", "numpy", "contextlib")


class FaultError(Exception):
    def __init__(self, expected: str, came: str, fix: str) -> None:
        super().__init__(expected, came, fix)
        self.expected, self.came, self.fix = expected, came, fix


class NotApplicableError(Exception):
    """The check can tell nothing about this plugin, for the reason given."""


@dataclass(frozen=True)
class Outcome:
    check: str
    status: Literal["passed", "failed", "skipped"]
    expected: str | None = None  # these three where it failed
    came: str | None = None
    fix: str | None = None
    reason: str | None = None  # why it was skipped

    def __str__(self) -> str:
        line = f"  {'FAILED' if self.status == 'failed' else self.status:8}{self.check}"
        if self.status != "failed":
            return f"{line}: {self.reason}" if self.reason else line
        parts = {"Expected:": self.expected, "Came:": self.came, "Fix:": self.fix}
        return "\n".join([line, *(f"{'':10}{label:10}{text}" for label, text in parts.items())])


@dataclass(frozen=True)
class Report:
    """The checks of one thing that a plugin offers; for a stage or a method, in one modality."""

    kind: str
    name: str
    modality: str | None
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> tuple[str, ...]:
        return tuple(outcome.check for outcome in self.outcomes if outcome.status == "failed")

    def __str__(self) -> str:
        where = f", on synthetic {self.modality}s" if self.modality else ""
        return "\n".join([f"{self.name} ({self.kind}{where})", *map(str, self.outcomes)])


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], object]
    after: tuple[str, ...] = ()  # checks whose faults would show here again, and mislead


def run_checks(checks: Iterable[Check]) -> tuple[Outcome, ...]:
    outcomes: list[Outcome] = []
    for check in checks:
        failed = [o.check for o in outcomes if o.status == "failed" and o.check in check.after]
        try:
            if failed:
                raise NotApplicableError(f"mend `{failed[0]}` first")
            check.run()
        except FaultError as fault:
            outcomes.append(Outcome(check.name, "failed", fault.expected, fault.came, fault.fix))
        except NotApplicableError as reason:
            outcomes.append(Outcome(check.name, "skipped", reason=str(reason)))
        else:
            outcomes.append(Outcome(check.name, "passed"))
    return tuple(outcomes)


@contextmanager
def attempting(what: str, fix: str, *, allow: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn whatever the plugin's code raises into a fault that names its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (FaultError, NotApplicableError, *allow)):
            raise
        came = f"{type(error).__name__}: {error}".rstrip(": ")
        places = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
        ]
        raise FaultError(f"no error {what}", came + "".join(places[-1:]), fix) from error


@contextmanager
def given(circumstance: str, fix: str | None = None) -> Iterator[None]:
    """Add to a fault the input that brought it out, and perhaps a remedy that suits it better."""
    try:
        yield
    except FaultError as fault:
        raise FaultError(
            f"{fault.expected}, {circumstance}", fault.came, fix or fault.fix
        ) from None
