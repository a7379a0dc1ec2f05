"""The calls into Ray: starting it, and running a job as a task."""

import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import ray
from ray.cluster_utils import Cluster
from ray.exceptions import RayError

from scenebench.errors import RunError
from scenebench.records import Progress

from .grant import Grant
from .messages import Done, Failed, Job
from .work import perform


class Mailbox:
    """The actor that workers report to."""

    def __init__(self) -> None:
        self._reports: list[Progress] = []

    def put(self, progress: Progress) -> None:
        self._reports.append(progress)

    def take(self) -> list[Progress]:
        reports, self._reports = self._reports, []
        return reports


def start_ray(granted: Grant) -> Any:
    """Start a new Ray, never joining one, and return the handle of its `Mailbox`."""
    # Not a bare `ray.init`: it takes the fixed port of another Ray's agent, and posts its events
    # to the fixed port of another Ray's dashboard.
    head = {
        "num_cpus": granted.cpus,
        "num_gpus": granted.gpus,
        "object_store_memory": 256 << 20,  # only plans and scores pass through it
        "include_dashboard": False,
        "dashboard_port": 0,
        "dashboard_agent_listen_port": 0,
        "no_monitor": True,  # there is nothing to autoscale
    }
    cluster = Cluster(initialize_head=True, head_node_args=head)
    ray.init(address=cluster.address, log_to_driver=False)
    return ray.remote(num_cpus=0)(Mailbox).remote()


def run_job(job: Job, granted: Grant, mailbox: Any) -> Iterator[Progress | Done | Failed]:
    """Yield the job's progress, then how it ended."""
    # A worker serves one call, so that each run has a peak memory and a random state of its own.
    task = ray.remote(num_cpus=granted.cpus, num_gpus=granted.gpus, max_retries=0, max_calls=1)
    pending = task(_work).remote(job, mailbox)
    ended = False
    while not ended:
        ended = bool(ray.wait([pending], timeout=0.25)[0])
        yield from ray.get(mailbox.take.remote())
    try:
        yield ray.get(pending)
    except RayError as error:
        with job.log.open("a", encoding="utf-8") as log:
            traceback.print_exc(file=log)
        yield Failed(
            f"The worker crashed, was killed or ran out of memory ({type(error).__name__})."
        )


def _work(job: Job, mailbox: Any) -> Done | Failed:
    for name, value in job.environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    sys.path[:] = job.import_path
    with job.log.open("ab") as log:  # for what native code and child processes print
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    last: list[Any] = []

    def post(progress: Progress) -> None:
        last[:] = [mailbox.put.remote(progress)]

    try:
        result = perform(lambda report: pickle.loads(job.work)(report), job.log, post)
    except RunError as error:
        return Failed(str(error))
    finally:
        ray.get(last)  # calls arrive in order, so now all have
    return Done(pickle.dumps(result))
