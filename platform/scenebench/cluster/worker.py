"""One worker's part in an attempt, be it a Ray worker or the submitter.

It works in a folder of its own, and the owner copies from there. So the nodes need no shared
disk, and an attempt that was given up cannot touch the files of the next.
"""

import errno
import logging
import os
import pickle
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from scenebench.errors import InputError, RunError
from scenebench.paths import cache_folder, home
from scenebench.records import Progress, Report, Supervisor, Suspended, WorkerLost, silent

from .files import CHECKPOINTS, PIECE, download, parcel_name, pieces
from .orders import Assignment, Done, End, Failed, Job, Link, Lost, Seat, Stopped
from .work import perform

LOG = "log.txt"
_BEAT_SECONDS = 0.5


class Undelivered(RunError):
    """The head could not keep a file."""


def begin(link: Link, key: str, seat: Seat) -> Job | None:
    while True:
        try:
            return link.begin(key, seat)
        except InputError:  # the store is away
            time.sleep(1)


def ending(call: Callable[[], object]) -> End:
    """How `call`, which attends to a job, ends."""
    try:
        return Done(call())
    except Suspended:
        return Stopped()
    except (WorkerLost, OSError) as error:  # the work's own errors have become `RunError`s
        return Lost(str(error))
    except RunError as error:
        full = any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))
        return Lost(str(error)) if full else Failed(str(error))


def attend(
    link: Link,
    job: Job,
    node: str,
    folder: Path,
    *,
    rank: int = 0,
    tap: Report = silent,
    echo: TextIO | None = None,
) -> object:
    """Do the job in `folder`, which is then removed. Raises `RunError` or `Suspended`."""
    own, parent = folder / "run", folder / "parent"
    reports: list[Progress] = []
    stop = threading.Event()
    sent: set[Path] = set()

    def report(progress: Progress) -> None:
        if rank == 0:
            reports.append(progress)
        tap(progress)

    def send(path: Path) -> None:
        name = path.relative_to(own).as_posix()
        with path.open("rb") as file:
            for piece in pieces(file):
                if refusal := link.write(job.key, name, *piece):
                    raise Undelivered(f"The head could not keep {name}: {refusal}")
        sent.add(path)

    def saved(path: Path) -> None:
        sent.discard(path)
        try:
            send(path)
        except Undelivered as error:  # the last one is tried again below
            logging.getLogger(__name__).warning("%s", error)

    def work(report: Report) -> object:
        for name, target in ((job.checkpoint, own), (job.parent_checkpoint, parent)):
            if name and rank == 0:
                download(link.read, name, path := target / CHECKPOINTS / Path(name).name)
                sent.add(path)
        if job.order.pretrained:
            _lay_out_hub(link, job, folder / "hub")
        result = pickle.loads(_parcel(link, job.order.work, folder).read_bytes())(
            Assignment(
                seed=job.seed,
                folder=own,
                parent=job.parent,
                parent_folder=parent,
                report=report,
                supervisor=Supervisor(saved, stop.is_set),
                share=job.order.share,
            )
        )
        for path in sorted(set(own.rglob("*")) - sent):
            if rank == 0 and path.is_file():
                send(path)
        return result

    def beat(log: bytes) -> None:
        told = reports[:]
        if link.tell(job.key, node, rank, told, log):
            stop.set()
        del reports[: len(told)]

    try:
        own.mkdir(parents=True, exist_ok=True)
        with _beating(folder / LOG, beat):
            return perform(work, folder / LOG, report, echo)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _beating(log: Path, beat: Callable[[bytes], None]) -> Iterator[None]:
    """Call `beat` from a thread with what the log has gained, and last of all with the rest."""
    over = threading.Event()
    log.touch()

    def keep_beating() -> None:
        with log.open("rb") as file:
            while not over.wait(_BEAT_SECONDS):
                beat(file.read(PIECE))
            for _, data, _ in pieces(file):
                beat(data)

    thread = threading.Thread(target=keep_beating, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _parcel(link: Link, digest: str, keep_in: Path) -> Path:
    if (path := home() / parcel_name(digest)).exists():  # this is the head's home
        return path
    if not (path := keep_in / digest).exists():
        download(link.read, parcel_name(digest), path)
    return path


def _lay_out_hub(link: Link, job: Job, hub: Path) -> None:
    """Let Hugging Face's client find what the submitter fetched, and look no further."""
    for name, digest in job.order.pretrained.items():
        (hub / name).parent.mkdir(parents=True, exist_ok=True)
        (hub / name).symlink_to(_parcel(link, digest, cache_folder("parcels")))
    os.environ |= {"HF_HUB_CACHE": str(hub), "HF_HUB_OFFLINE": "1"}
