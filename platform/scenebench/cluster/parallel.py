"""Running one piece of work on several workers of Ray Train, joined by torch.distributed.

Ray Train only places, starts, watches and ends them. Its checkpoints need a shared disk, and its
retries would go behind the back of the run's owner, so neither is used.
"""

import os
import pickle
import signal
import socket
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any, cast

import fsspec
import psutil
import ray
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray import cloudpickle, train
from ray.exceptions import RayError
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from scenebench.errors import RunError
from scenebench.records import WorkerLost

__all__ = ["WorkerLost", "in_parallel"]

# One worker may wait for another to fill a cache. It is Ray that notices a dead one.
_PATIENCE = timedelta(days=7)


class _Raised(Exception):
    """Carries an error through Ray Train's controller, which may lack the modules to load it."""


def in_parallel[T](
    work: Callable[[int], T],
    *,
    workers: int,
    cpus: int,
    gpus: float,
    environment: Mapping[str, Any] | None = None,
) -> T:
    """Call `work` with each rank, on `cpus` and `gpus` each, and return the first one's result.

    An error of one worker ends all, and is raised here. A death is raised as `WorkerLost`.
    `environment` is the workers' runtime environment. They work off their main thread.
    """
    trainer = DataParallelTrainer(
        partial(_serve, cloudpickle.dumps(work), cpus, gpus),
        scaling_config=train.ScalingConfig(
            num_workers=workers, use_gpu=gpus > 0, resources_per_worker={"CPU": cpus, "GPU": gpus}
        ),
        run_config=train.RunConfig(
            storage_path="/unused",
            storage_filesystem=PyFileSystem(FSSpecHandler(fsspec.filesystem("memory"))),
            failure_config=train.FailureConfig(max_failures=0, max_preemption_failures=0),
            worker_runtime_env=dict(environment or {}),
        ),
    )
    try:
        with _own_interrupts():
            result = trainer.fit()
    except (train.TrainingFailedError, RayError) as error:
        raise _cause(error) from None
    return cast(T, pickle.loads(result.return_value))


def _cause(error: Exception) -> BaseException:
    """A worker's own error, if there is one: the others then only saw it go."""
    failures = error.worker_failures if isinstance(error, train.WorkerGroupError) else {}
    for rank, failure in sorted(failures.items()):
        if isinstance(failure, _Raised):
            pickled, summary, trace = failure.args
            try:
                raised: BaseException = pickle.loads(pickled)
            except Exception:  # of a plugin's class
                raised = RunError(summary)
            if not isinstance(raised, WorkerLost):
                raised.add_note(f"On worker {rank}:\n{trace}")
                return raised
    lost = WorkerLost("A worker of the run crashed, was killed or was cut off.")
    lost.add_note(str(error))
    return lost


def _serve(work: bytes, cpus: int, gpus: float) -> bytes:
    import torch

    torch.set_num_threads(max(1, cpus))
    context = train.get_context()
    rank = context.get_world_rank()
    # NCCL refuses two workers on one GPU. Gloo takes their gradients through the host.
    direct = gpus >= 1 and torch.cuda.is_available() and torch.distributed.is_nccl_available()
    _join(rank, context.get_world_size(), "cpu:gloo,cuda:nccl" if direct else "gloo")
    try:
        return pickle.dumps(pickle.loads(work)(rank))
    except (Exception, SystemExit) as error:  # a plugin may call sys.exit
        try:
            pickled = pickle.dumps(error)
        except Exception:
            pickled = b""
        summary = f"{type(error).__name__}: {error}"
        raise _Raised(pickled, summary, traceback.format_exc()) from None


def _join(rank: int, size: int, backend: str) -> None:
    """Meet the others on the address that Ray uses, which is loopback for one machine.

    TorchTrainer would listen on every address, and have gloo use the one that the host's name
    resolves to: on Debian, a loopback address that no other node can reach.
    """
    from torch import distributed

    host = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(each.address == host for each in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={interface}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    server = None if rank else socket.create_server((host, 0), family=family)
    host, port = broadcast_from_rank_zero(server and server.getsockname()[:2])
    store = distributed.TCPStore(
        host, port, size, is_master=not rank, master_listen_fd=server.detach() if server else None
    )
    distributed.init_process_group(
        backend, store=store, rank=rank, world_size=size, timeout=_PATIENCE
    )


@contextmanager
def _own_interrupts() -> Iterator[None]:
    """`fit` takes SIGINT for good, and turns it into an exit of the whole process."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
