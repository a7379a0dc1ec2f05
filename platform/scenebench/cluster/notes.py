"""The notes that say which nodes a home has started. Many hosts may share that home."""

import json
import os
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from scenebench.paths import home, replacing

FRESH_SECONDS = 45  # a node touches its note every second


def folder() -> Path:
    return home() / "cluster"


def head_file() -> Path:
    return folder() / "head.json"


def own_file(role: str, suffix: str = "json") -> Path:
    """Of this host's "head" or "node". Slurm jobs that share a host each have their own."""
    parts = socket.gethostname(), os.environ.get("SLURM_JOB_ID"), role
    return folder() / f"{'-'.join(filter(None, parts))}.{suffix}"


@dataclass(frozen=True, kw_only=True)
class Note:
    address: str  # of the head
    token_file: str | None
    host: str
    pid: int  # of the supervisor, which leads the session of the node's processes
    scratch: str  # in the environment of each of them, which tells them from later ones

    def write(self, path: Path) -> None:
        with replacing(path) as partial:
            partial.write_text(json.dumps(asdict(self)), encoding="utf-8")

    def is_running(self) -> bool:
        """Whether the supervisor is. Only its own host can tell."""
        import psutil

        with suppress(psutil.Error):
            return self.scratch in psutil.Process(self.pid).cmdline()
        return False


def read_note(path: Path) -> Note | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return Note(**json.loads(path.read_bytes()))
    return None


def live_head() -> Note | None:
    """The head of this home, on whichever host."""
    if (note := read_note(head_file())) is None:
        return None
    if note.host == socket.gethostname():
        return note if note.is_running() else None
    with suppress(FileNotFoundError):
        if time.time() - head_file().stat().st_mtime < FRESH_SECONDS:
            return note
    return None
