"""An attempt as a Ray task."""

import os
import shutil
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import ray
from ray.exceptions import RayError, RayTaskError

from scenebench.records import WorkerLost

from .files import PIECE
from .orders import End, Job, Link, Seat, Stopped
from .quiet import restore_home
from .settings import work_folder
from .worker import LOG, attend, begin, ending


class _Owner:
    """Calls the owner's methods through its actor."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: object) -> Any:
            try:
                # Not ray.get, which lends this run's CPUs to another run while it waits.
                return self._actor.call.remote(name, *arguments).future().result()
            except RayTaskError:  # the method's own
                raise
            except RayError as error:
                raise WorkerLost("Its worker lost the head.") from error

        return call


def attempt(actor: Any, key: str) -> End:
    if (job := begin(cast(Link, _Owner(actor)), key, _seat())) is None:
        return Stopped()
    share, work = job.order.share, partial(_work, actor, job)
    if share.workers == 1:
        return ending(partial(work, 0))

    from .parallel import in_parallel

    return ending(partial(in_parallel, work, **vars(share)))


def salvage(key: str, offset: int) -> bytes:
    """Clear up after a worker that died, and return the end of its log."""
    rest = b""
    with suppress(FileNotFoundError), (_folder(key, 0) / LOG).open("rb") as log:
        log.seek(offset)
        rest = log.read()[-PIECE:]
    shutil.rmtree(_folder(key, 0), ignore_errors=True)
    return rest


def _work(actor: Any, job: Job, rank: int) -> object:
    from threadpoolctl import threadpool_limits

    restore_home()
    share = job.order.share
    os.environ["OMP_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = str(share.threads)
    threadpool_limits(share.threads)  # for the libraries that have read those already
    if not share.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    (folder := _folder(job.key, rank)).mkdir(parents=True, exist_ok=True)
    with (folder / LOG).open("ab") as log:  # for what native code and child processes print
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    return attend(cast(Link, _Owner(actor)), job, _seat().node, folder, rank=rank)


def _seat() -> Seat:
    gpus = tuple(map(str, ray.get_gpu_ids()))
    return Seat(ray.get_runtime_context().get_node_id(), socket.gethostname(), gpus)


def _folder(key: str, rank: int) -> Path:
    return work_folder(os.environ.get("SCENEBENCH_NODE", "ray")) / f"{key}-{rank}"
