"""The Ray job of one data-parallel attempt. It ends when its input closes.

Ray Train only places, starts, watches and ends the workers. Its checkpoints need a shared disk,
and its retries would go behind the back of the run's owner, so neither is used.
"""

import os
import pickle
import socket
import threading
import traceback
from datetime import timedelta
from functools import partial
from typing import Any

import fsspec
import psutil
import ray
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray import train
from ray.exceptions import RayError
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from scenebench.records import WorkerLost

from .parallel import Raised, Request

# One worker may wait for another to fill a cache. It is Ray that notices a dead one.
_PATIENCE = timedelta(days=7)


class _Trainer(DataParallelTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """Without the cleaner, an actor that outlives a killed job unless there is a dashboard."""
        callbacks = super()._create_default_callbacks()
        return [c for c in callbacks if type(c).__name__ != "PlacementGroupCleanerCallback"]


def main() -> None:
    """Read a `Request`, and write the pickled result or a `Raised`."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Ray prints
    request: Request = pickle.load(requests)

    def listen() -> None:
        requests.read()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    ray.init(request.address, runtime_env=request.inherited, log_to_driver=False)
    pickle.dump(_fit(request), replies)
    replies.flush()
    os._exit(0)


def _fit(request: Request) -> bytes | Raised | None:
    """None if a worker was lost."""
    resources = {"CPU": request.cpus, "GPU": request.gpus}
    trainer = _Trainer(
        partial(_serve, request.work, request.cpus, request.gpus),
        scaling_config=ScalingConfig(
            num_workers=request.workers, use_gpu=request.gpus > 0, resources_per_worker=resources
        ),
        run_config=RunConfig(  # type: ignore[arg-type]
            storage_path="/unused",
            storage_filesystem=PyFileSystem(FSSpecHandler(fsspec.filesystem("memory"))),
            failure_config=FailureConfig(max_failures=0, max_preemption_failures=0),
            worker_runtime_env=request.environment,
        ),
    )
    try:
        result: Any = trainer.fit()
    except (train.TrainingFailedError, RayError) as error:
        traceback.print_exc()
        failures = error.worker_failures if isinstance(error, train.WorkerGroupError) else {}
        return next((f for _, f in sorted(failures.items()) if isinstance(f, Raised)), None)
    return bytes(result.return_value)


def _serve(work: bytes, cpus: float, gpus: float) -> bytes:
    import torch

    torch.set_num_threads(max(1, int(cpus)))
    context = train.get_context()
    rank = context.get_world_rank()
    # NCCL refuses two workers on one GPU. Gloo takes their gradients through the host.
    direct = gpus >= 1 and torch.cuda.is_available() and torch.distributed.is_nccl_available()
    _join(rank, context.get_world_size(), "cpu:gloo,cuda:nccl" if direct else "gloo")
    try:
        return pickle.dumps(pickle.loads(work)(rank))
    except WorkerLost:  # not the cause, which another worker has
        raise
    except (Exception, SystemExit) as error:  # a plugin may call sys.exit
        try:
            pickled = pickle.dumps(error)
        except Exception:
            pickled = b""
        summary = f"{type(error).__name__}: {error}"
        raise Raised(pickled, summary, f"On worker {rank}:\n{traceback.format_exc()}") from None


def _join(rank: int, size: int, backend: str) -> None:
    """Meet the others on the address that Ray uses, which is loopback for one machine.

    TorchTrainer would listen on every address, and have gloo use the one that the host's name
    resolves to: on Debian, a loopback address that no other node can reach.
    """
    from torch import distributed

    host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
    for interface, addresses in psutil.net_if_addrs().items():
        if any(each.address == host for each in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={interface}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    server = None if rank else socket.create_server((host, 0), family=family)
    host, port = broadcast_from_rank_zero(server and server.getsockname()[:2])
    store = distributed.TCPStore(  # type: ignore[attr-defined]
        host, port, size, is_master=not rank, master_listen_fd=server.detach() if server else None
    )
    distributed.init_process_group(
        backend, store=store, rank=rank, world_size=size, timeout=_PATIENCE
    )
