"""A run's folder, as its owner fills it."""

import shutil
from contextlib import suppress
from datetime import datetime

from scenebench.cluster.files import CHECKPOINTS, checkpoints, write_piece
from scenebench.paths import home
from scenebench.store import run_folder

_KEPT = 2  # checkpoints


def receive(run_id: str, key: str, name: str, offset: int, data: bytes, last: bool) -> None:
    write_piece(run_folder(run_id) / name, key, offset, data, last)
    for old in checkpoints(run_folder(run_id))[:-_KEPT] if last else ():
        old.unlink()


def newest_checkpoint(run_id: str) -> str | None:
    """By its path from the home."""
    found = checkpoints(run_folder(run_id))
    return found[-1].relative_to(home()).as_posix() if found else None


def prepare(run_id: str) -> None:
    """Create it, or remove what earlier attempts left half written."""
    folder = run_folder(run_id)
    with suppress(OSError):  # the attempt finds out when it sends a file
        folder.mkdir(parents=True, exist_ok=True)
    for path in (*folder.glob(f".{run_id}-*"), *folder.glob(f"{CHECKPOINTS}/.*")):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def log(run_id: str, line: str) -> None:
    stamped = f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}\n"
    append_to_log(run_id, stamped.encode(errors="backslashreplace"))


def append_to_log(run_id: str, data: bytes) -> None:
    if data:
        # A full disk may be why the run ended, and must not keep that from being stored.
        with suppress(OSError), (run_folder(run_id) / "log.txt").open("ab") as file:
            file.write(data)
