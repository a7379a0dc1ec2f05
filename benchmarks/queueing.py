"""What the queue adds to a run on a warm cluster, and how long a large detached submit takes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from unittest.mock import patch
from urllib.request import ProxyHandler, Request, build_opener

import scenebench
from scenebench.cluster.launching import free_port
from scenebench.paths import cache_folder
from scenebench.runs.desk import reach
from tests.cluster.conftest import ROOT, Machine
from tests.cluster.works import carry, succeed

from .timing import Comparison

SMALLEST = ROOT / "tests" / "cluster" / "smallest.yaml"
REPEATS = 7
PEER = "an empty job through Ray's Jobs API, on the same head"


def comparisons(data: Path | None) -> Iterator[Comparison]:
    with _cluster() as (machine, jobs_port):
        job = partial(_job, jobs_port, machine.token.read_text())
        rounds = [
            (_seconds(job), _seconds(partial(carry, succeed, address=None)), _real_overhead())
            for _ in range(1 + REPEATS)
        ]
        theirs, empty, real = map(statistics.median, zip(*rounds[1:], strict=True))
        yield _row("An empty run, from its submit until the submitter has it", empty, PEER, theirs)
        remark = "from queued to finished, less the run's own wall time and a bare `import torch`"
        yield _row("The overhead of the smallest real run", real, PEER, theirs, remark=remark)

        rates = ",".join(f"{n}e-3" for n in range(1, 11))
        submit = ["submit", "more", "demo", f"--sweep=train.learning_rate={rates}", "--seeds=10"]
        machine.run("submit", "more", "demo", "--set=train.steps=0").check_returncode()  # its data
        start = time.perf_counter()
        done = machine.run(*submit, "--detach", "--json")
        seconds = time.perf_counter() - start
        assert len(done.stdout.splitlines()) == 100, done.stderr
        work = "`submit --detach` of 100 demo runs: ten rates, ten seeds"
        yield _row(work, seconds, "the limit", 10, target=1, remark="whole command")


@contextmanager
def _cluster() -> Iterator[tuple[Machine, int]]:
    with tempfile.TemporaryDirectory() as home:
        machine, port = Machine(Path(home)), free_port("127.0.0.1", 0)
        jobs = ["--include-dashboard=true", f"--dashboard-port={port}"]
        jobs += [f"--dashboard-agent-listen-port={port + 1}"]
        path = os.pathsep.join(map(str, (ROOT, _jobs_libraries())))
        try:
            machine.up("--port=0", "--", *jobs, PYTHONPATH=path)
            with patch.dict(os.environ, SCENEBENCH_HOME=home, RAY_ADDRESS="auto"):
                yield machine, port
        finally:
            machine.run("cluster", "down", "--grace=0")


def _jobs_libraries() -> Path:
    """The Jobs API needs `ray[default]`. Kept apart, so that the tests run without, as users do."""
    folder = cache_folder("ray-default") / metadata.version("ray")
    if not folder.exists():
        wanted = [r.split(";")[0] for r in metadata.requires("ray") if 'extra == "default"' in r]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, *wanted]
        subprocess.run(pip, check=True)
    return folder


def _job(port: int, token: str) -> None:
    def call(path: str, body: dict[str, str] | None = None) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = Request(f"http://127.0.0.1:{port}/api/jobs/{path}", data, headers)
        with build_opener(ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    job = call("", {"entrypoint": f"{sys.executable} -c pass"})["submission_id"]
    while (status := call(job)["status"]) != "SUCCEEDED":
        assert status in ("PENDING", "RUNNING"), status
        time.sleep(0.05)


def _real_overhead() -> float:
    time.sleep(3)
    (run,) = scenebench.submit("more", SMALLEST, rerun=True, announce=lambda line: None)
    with reach() as desk:
        (attempt,) = desk.store.attempts(run.id)
    timed = "import time; s = time.perf_counter(); import torch; print(time.perf_counter() - s)"
    # After what a spare worker has loaded, or those imports would be taken off as well.
    torch = float(subprocess.check_output([sys.executable, "-c", f"import numpy, ray; {timed}"]))
    return (attempt.ended - run.created).total_seconds() - run.wall_seconds - torch


def _seconds(call) -> float:
    time.sleep(3)  # for what the last one left going, such as a spare worker's start
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _row(
    work: str, ours: float, peer: str, theirs: float, target: float = 2, remark: str = ""
) -> Comparison:
    times = {"ours": ours, "theirs": theirs, "unit": "s", "ratio": theirs / ours}
    return Comparison(work=work, peer=peer, target=target, remark=remark, **times)
