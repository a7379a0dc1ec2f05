"""What a job of the sbatch script runs.

Each job joins the cluster with what Slurm granted it. Whichever finds no head starts one beside
its node, so any job may end at any time and another takes the queue over.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any

from scenebench.paths import home

from .slurm import WARNING_SECONDS

_PLATFORM = [sys.executable, "-P", "-m", "scenebench"]
_POLL_SECONDS = 5
_HEADLESS_SECONDS = 300  # well over the time for which a dead head keeps its claim on the store


class Job:
    def __init__(self, idle_seconds: float, submission: Sequence[str]) -> None:
        self.idle_seconds = idle_seconds
        self.id = os.environ["SLURM_JOB_ID"]
        self.host = socket.gethostname()
        self.gpus = os.environ.get("SLURM_GPUS_ON_NODE", "0")
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self.stopping = threading.Event()
        self.out_of_time = False

        self.submitted = home() / "cluster" / f"slurm-{self.id}.submitted"
        first = os.environ.get("SLURM_ARRAY_TASK_ID") == os.environ.get("SLURM_ARRAY_TASK_MIN")
        again = "SLURM_RESTART_COUNT" in os.environ and self.submitted.exists()
        self.submission = submission if first and not again else []

    def run(self) -> int:
        """Serve until stopped or idle, and return the job's exit status."""
        try:
            status = self._serve()
            requeue = self.out_of_time and (bool(self.submission) or self._has_work())
        finally:
            self.stop()
            for node in self.nodes.values():
                node.wait()
        if requeue:
            print("The wall time is near: requeuing this job.", flush=True)
            return subprocess.call(["scontrol", "requeue", self.id])
        return status

    def stop(self) -> None:
        """Have this job's runs checkpoint, and with its head all runs."""
        self.stopping.set()
        for node in list(self.nodes.values()):
            node.send_signal(signal.SIGUSR1)

    def _serve(self) -> int:
        answered = busy = time.monotonic()
        while not self.stopping.is_set() and not self.out_of_time:
            if (cluster := _status()) is None:
                if time.monotonic() - answered > _HEADLESS_SECONDS:
                    print("No head started. The messages above say why.", file=sys.stderr)
                    return 1
                self._keep("up", "--port=0", "--cpus=0", "--gpus=0")
                busy = time.monotonic()
            else:
                answered = time.monotonic()
                cpus = os.environ["SLURM_CPUS_ON_NODE"]
                self._keep("join", "auto", f"--cpus={cpus}", f"--gpus={self.gpus}")
                if self.submission and any(node["cpus"] for node in cluster["nodes"]):
                    if status := subprocess.call(
                        [*_PLATFORM, "submit", "--detach", *self.submission]
                    ):
                        return status
                    self.submitted.touch()
                    self.submission, busy = [], time.monotonic()
                if self._is_needed(cluster):
                    busy = time.monotonic()
                elif answered - busy > self.idle_seconds:
                    print(f"No run for {self.idle_seconds:g} s: ending this job.", flush=True)
                    return 0
            self.stopping.wait(_POLL_SECONDS)
        return 0

    def _keep(self, command: str, *options: str) -> None:
        """Start a node, unless this job has it. The store lets only one head start."""
        if not self._has(command) and not self.stopping.is_set():
            if command == "up":
                print("Starting a head. If another job is first, this one joins it.", flush=True)
            common = [f"--host={_own_address()}", "--block", f"--grace={WARNING_SECONDS - 30}"]
            self.nodes[command] = subprocess.Popen(
                [*_PLATFORM, "cluster", command, *options, *common]
            )

    def _has(self, command: str) -> bool:
        return command in self.nodes and self.nodes[command].poll() is None

    def _is_needed(self, cluster: dict[str, Any]) -> bool:
        hosts = {run["node"] for run in cluster["runs"] if run["status"] == "running"}
        return self.host in hosts or (bool(hosts) and self._has("up"))

    def _has_work(self) -> bool:
        cluster = _status()  # None if the head's job ran out of time first
        return cluster is None or bool(cluster["runs"])


def _own_address() -> str:
    address = socket.gethostbyname(socket.gethostname())
    if not ip_address(address).is_loopback:
        return address
    # As on Debian. Take the one that leads to the login node; connecting this socket sends nothing.
    with socket.socket(type=socket.SOCK_DGRAM) as route:
        route.connect((os.environ["SLURM_SUBMIT_HOST"], 9))
        return str(route.getsockname()[0])


def _status() -> dict[str, Any] | None:
    answer = subprocess.run([*_PLATFORM, "cluster", "status", "--json"], capture_output=True)
    return None if answer.returncode else json.loads(answer.stdout)


def main() -> int:
    os.environ.pop("RAY_ADDRESS", None)  # sbatch hands on the login node's environment
    job = Job(float(sys.argv[1]), sys.argv[2:])
    if job.gpus == "0":  # where Slurm does not fence devices, it would see other jobs' GPUs
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

    def at_wall_time(*_: object) -> None:
        job.out_of_time = True

    def at_termination() -> None:
        signal.sigwait([signal.SIGTERM])
        job.stop()  # Slurm itself requeues a job that it pre-empts

    # Slurm sends SIGTERM to all of a job's processes at once. They inherit this mask, so Ray lives
    # to carry the checkpoints.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    threading.Thread(target=at_termination, daemon=True).start()
    signal.signal(signal.SIGUSR1, at_wall_time)
    return job.run()


if __name__ == "__main__":
    sys.exit(main())
