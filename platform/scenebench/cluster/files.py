"""Files that travel in pieces, and parcels: files that are named by their content."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from scenebench.paths import home, replacing

PIECE = 4 << 20
CHECKPOINTS = "checkpoints"  # within a run's folder
_SPARED_SECONDS = 3600  # a parcel arrives before the run that needs it is stored


def pieces(file: BufferedIOBase) -> Iterator[tuple[int, bytes, bool]]:
    """Each piece's offset and bytes, and whether it is the last. An empty file has one."""
    while True:
        offset, data = file.tell(), file.read(PIECE)
        yield offset, data, len(data) < PIECE
        if len(data) < PIECE:
            return


def read_piece(name: str, offset: int) -> bytes:
    """Of a file of this home, named by its path from there."""
    with (home() / name).open("rb") as file:
        file.seek(offset)
        return file.read(PIECE)


def write_piece(target: Path, sender: str, offset: int, data: bytes, last: bool) -> None:
    """`target` appears whole, and on the disk, with the last piece."""
    partial = target.with_name(f".{sender}.{target.name}")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("r+b" if offset else "wb") as file:
            file.seek(offset)
            file.write(data)
            if last:
                file.flush()
                os.fsync(file.fileno())
        if last:
            partial.replace(target)
    except OSError:
        partial.unlink(missing_ok=True)
        raise


def download(read: Callable[[str, int], bytes], name: str, target: Path) -> None:
    """Fetch the file that `read`, another host's `read_piece`, knows as `name`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as partial, partial.open("wb") as file:
        while file.write(read(name, file.tell())) == PIECE:
            pass


def checkpoints(folder: Path) -> list[Path]:
    """Those of a run's folder, oldest first."""
    return sorted((folder / CHECKPOINTS).glob("step-*"))


def digest_of(file: BufferedIOBase) -> str:
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return digest


def parcel_name(digest: str) -> str:
    return f"parcels/{digest}"


def keep_parcel(digest: str) -> bool:
    """Spare a parcel from the next sweep. False if there is none."""
    with suppress(FileNotFoundError):
        os.utime(home() / parcel_name(digest))
        return True
    return False


def sweep_parcels(needed: Callable[[], Collection[str]]) -> None:
    def old(path: Path) -> bool:
        return time.time() - path.stat().st_mtime > _SPARED_SECONDS

    with suppress(FileNotFoundError):  # another process sweeps too
        if candidates := list(filter(old, (home() / "parcels").iterdir())):
            kept = needed()
            for path in candidates:
                if path.name not in kept and old(path):
                    path.unlink()
