"""Keeping a SQLite file to one host at a time. Over NFS its locks cannot be trusted.

Whoever has the file open keeps a note fresh beside it, which needs no lock.
"""

import random
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from scenebench.errors import InputError

LEASE_SECONDS = 45
_PATIENCE_SECONDS = 3  # the other host may run one short command


class StoreInUse(InputError):
    """Another host has the SQLite file open."""


def take_lease(file: Path) -> Callable[[], None]:
    """Claim `file` for this host, and return the function that gives it up."""
    note = file.with_suffix(".users") / f"{socket.gethostname()}.{uuid.uuid4().hex}"
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while other := _claim(note):
        note.unlink()
        if time.monotonic() > deadline:
            raise StoreInUse(
                f"{file} is open on {other}, and SQLite is not safe between hosts. Run this "
                f"command on {other}, or set SCENEBENCH_DATABASE_URL to use PostgreSQL."
            )
        time.sleep(random.uniform(0.1, 0.3))
    over = threading.Event()

    def renew() -> None:
        while not over.wait(LEASE_SECONDS / 9):
            with suppress(OSError):
                note.touch()

    def release() -> None:
        over.set()
        with suppress(OSError):
            note.unlink()

    threading.Thread(target=renew, name="lease", daemon=True).start()
    return release


def _claim(note: Path) -> str | None:
    """Leave the note, then name any other host that has a fresh one."""
    try:
        note.parent.mkdir(exist_ok=True)
        note.touch()
    except OSError:  # SQLite says what is wrong with the folder, or reads it all the same
        return None
    now = note.stat().st_mtime  # the file server's clock, which all hosts share
    for other in note.parent.iterdir():
        with suppress(OSError):  # given up meanwhile
            if now - other.stat().st_mtime > LEASE_SECONDS:
                other.unlink()
            elif other.stem != note.stem:
                return other.stem
    return None
