"""What the submitter and its Ray's driver send each other, over a pipe that only they hold."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Job:
    work: bytes  # pickled apart, so that only the worker imports what it needs
    log: Path
    environment: dict[str, str | None]  # the submitter's values of what the head overrides
    import_path: list[str]


@dataclass(frozen=True)
class Done:
    result: bytes  # pickled


@dataclass(frozen=True)
class Failed:
    error: str


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def receive(pipe: IO[bytes]) -> object | None:
    """The next message, or None once the other side is gone."""
    try:
        message: object = pickle.load(pipe)
    except EOFError, pickle.UnpicklingError:
        return None
    return message
