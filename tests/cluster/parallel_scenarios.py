"""Run by test_parallel.py, in a quiet environment: starts a Ray and prints how a scenario ends."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import ray
from ray.cluster_utils import Cluster

from tests.cluster.works import alive, wait_until

TINY = ["train.steps=4", "train.batch_size=2", "dataset.train_scenes=4", "dataset.val_scenes=3"]


def run(folder, rank):
    """Suspend a run and finish it, each worker in a folder of its own."""
    from scenebench.config import resolve
    from scenebench.records import Supervisor, Suspended
    from scenebench.runs.execute import execute
    from scenebench.runs.plan import plan_training

    plan, own, points = plan_training(resolve("more", "demo", TINY)), folder / str(rank), []
    own.mkdir()

    def stopping():
        return rank == 1 and any(point.phase == "training" for point in points)

    try:
        execute(plan, own, points.append, Supervisor(stopping=stopping))
    except Suspended as suspended:
        results = execute(plan, own, points.append)
        listeners = [c for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        return {
            "suspended": str(suspended),
            "steps": [point.done for point in points if point.phase == "training"],
            "predicted": [point.total for point in points if point.phase == "predicting"],
            "protocols": len(results),
            "listening": sorted({listener.laddr.ip for listener in listeners}),
        }


def trouble(scenario, folder, rank):
    from scenebench.engine import workers

    (folder / f"{rank}.pid").write_text(str(os.getpid()))
    workers.gather(None)
    if rank == 1:
        (folder / "joined").touch()
        if scenario == "error":
            return 1 / 0
        if scenario == "death":
            os._exit(1)
        time.sleep(600)
    return workers.gather(None)


def call(scenario, folder):
    from scenebench.cluster.parallel import in_parallel

    work = partial(run, folder) if scenario == "run" else partial(trouble, scenario, folder)
    try:
        return in_parallel(work, workers=2, cpus=1.0, gpus=1.0)
    except Exception as error:
        return [type(error).__name__, "\n".join([str(error), *getattr(error, "__notes__", [])])]


def main(scenario, folder):
    head = {"num_cpus": 2, "num_gpus": 2, "object_store_memory": 128 << 20, "no_monitor": True}
    head |= {"include_dashboard": False, "dashboard_port": 0, "dashboard_agent_listen_port": 0}
    ray.init(address=Cluster(initialize_head=True, head_node_args=head).address)
    pending = ray.remote(num_cpus=0, max_retries=0)(call).remote(scenario, folder)
    if scenario in ("cancel", "kill"):
        wait_until((folder / "joined").exists)
        ray.cancel(pending, force=scenario == "kill")
    try:
        outcome = ray.get(pending)
    except ray.exceptions.RayError as error:
        outcome = [type(error).__name__, ""]
    pids = [int(path.read_text()) for path in folder.glob("*.pid")]
    wait_until(lambda: not any(alive(p) for p in psutil.process_iter() if p.pid in pids))
    wait_until(lambda: ray.available_resources().get("GPU") == 2, 60)

    def trains(process):
        with suppress(psutil.Error):
            return re.search("train_driver|Controller|Cleaner", " ".join(process.cmdline()))

    wait_until(lambda: not any(map(trains, psutil.Process().children(recursive=True))), 60)
    (folder / "outcome.json").write_text(json.dumps(outcome))
    os._exit(0)  # the test ends Ray's processes


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
