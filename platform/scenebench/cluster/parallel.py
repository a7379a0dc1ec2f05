"""Running one piece of work on several workers of Ray Train, joined by torch.distributed.

Each call is a Ray job of its own. What Ray Train reserves belongs to the job, so a caller that
was killed would else keep its GPUs for as long as the cluster lives.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from select import select
from typing import Any, cast

import ray
from ray import cloudpickle

from scenebench.errors import RunError
from scenebench.records import WorkerLost

__all__ = ["Raised", "Request", "WorkerLost", "in_parallel"]


@dataclass(frozen=True)
class Request:
    work: bytes  # pickled apart, so that only the workers import what it needs
    workers: int
    cpus: float
    gpus: float
    environment: dict[str, Any]
    inherited: dict[str, Any]  # the caller's own runtime environment
    address: str


class Raised(Exception):
    """Carries a worker's error through processes that may lack the modules to load it."""

    def unpack(self) -> BaseException:
        pickled, summary, trace = self.args
        try:
            error: BaseException = pickle.loads(pickled)
        except Exception:  # of a plugin's class
            error = RunError(summary)
        error.add_note(trace)
        return error


def in_parallel[T](
    work: Callable[[int], T],
    *,
    workers: int,
    cpus: float,
    gpus: float,
    environment: Mapping[str, Any] | None = None,
) -> T:
    """Call `work` with each rank, on `cpus` and `gpus` each, and return the first one's result.

    An error of one worker ends all, and is raised here. A death is raised as `WorkerLost`.
    `environment` is the workers' runtime environment. They work off their main thread.
    """
    context = ray.get_runtime_context()
    request = Request(
        cloudpickle.dumps(work),  # type: ignore[no-untyped-call]
        workers,
        cpus,
        gpus,
        dict(environment or {}),
        dict(context.runtime_env),
        context.gcs_address,
    )
    start = "from scenebench.cluster.train_driver import main; main()"
    command, pipe = [sys.executable, "-P", "-c", start], subprocess.PIPE
    reply = None
    with (
        suppress(BrokenPipeError, EOFError, pickle.UnpicklingError),  # the driver was killed
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as driver,
    ):
        assert driver.stdin is not None
        assert driver.stdout is not None
        pickle.dump(request, driver.stdin)
        driver.stdin.flush()
        # Not a blocking read: Ray cancels a task by an interrupt that no system call sees.
        while not select([driver.stdout], [], [], 0.2)[0]:
            pass
        reply = pickle.load(driver.stdout)
    if reply is None:
        raise WorkerLost("A worker of the run crashed, was killed or was cut off.")
    if isinstance(reply, Raised):
        raise reply.unpack()
    return cast(T, pickle.loads(reply))
