"""A Ray that lives as long as one submit.

Its driver is a process of its own. `ray.init` in the submitter would need a changed environment,
take over its signals, and clash with a Ray that the caller already uses.
"""

import os
import pickle
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from scenebench.errors import RunError
from scenebench.records import Progress, Report

from .grant import Grant
from .messages import Done, Failed, Job, receive, send
from .processes import end_followers
from .quiet import quiet_environment
from .work import Runner

# Ray puts sockets some 65 bytes below its folder, and a socket's path may have 103.
_LONGEST_TEMP_PATH = 20


@contextmanager
def embedded_ray(granted: Grant) -> Iterator[Runner]:
    """Start a private Ray, and yield a runner that gives each piece of work a new worker."""
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_PATH or os.name == "nt"
    folder = Path(tempfile.mkdtemp(prefix="sb-", dir=None if short else "/tmp"))
    try:
        with _driver(folder, granted) as (jobs, replies):

            def run[T](work: Callable[[Report], T], log: Path, report: Report) -> T:
                real = {name: os.environ.get(name) for name in ("HOME", "USERPROFILE")}
                with suppress(BrokenPipeError):  # the missing reply tells of it
                    send(jobs, Job(pickle.dumps(work), log, real, sys.path))
                while isinstance(reply := receive(replies), Progress):
                    report(reply)
                if isinstance(reply, Done):
                    return cast(T, pickle.loads(reply.result))
                if isinstance(reply, Failed):
                    raise RunError(reply.error)
                with log.open("ab") as file:
                    file.write((folder / "driver.log").read_bytes())
                raise RunError("Ray stopped, or did not start. --in-process runs without it.")

            yield run
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _driver(folder: Path, granted: Grant) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    start = "from scenebench.cluster.driver import main; main()"
    with (folder / "driver.log").open("wb") as log:
        driver = subprocess.Popen(
            [sys.executable, "-P", "-c", start, folder, str(granted.cpus), str(granted.gpus)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_environment(folder, granted),
            start_new_session=True,  # marks Ray's processes as ours, and keeps Ctrl-C from them
        )
    assert driver.stdin is not None
    assert driver.stdout is not None
    try:
        yield driver.stdin, driver.stdout
    finally:
        # The driver cleans up when its input closes, as it also does if this process is killed.
        with suppress(BrokenPipeError):
            driver.stdin.close()
        end_followers(driver.pid)
        driver.kill()
        end_followers(driver.pid)  # any that it was just starting
        driver.wait()
        driver.stdout.close()


def _environment(folder: Path, granted: Grant) -> dict[str, str]:
    (token := folder / "token").write_text(secrets.token_hex(32), encoding="ascii")
    token.chmod(0o600)
    environment = quiet_environment("ray") | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token),
        "RAY_TMPDIR": str(folder),
        # One run at a time needs two workers, not one for each CPU.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
        # Ray would set the first from a task's CPUs only after NumPy has read it.
        "OMP_NUM_THREADS": str(granted.cpus),
        "NUMBA_NUM_THREADS": str(granted.cpus),
    }
    if not granted.gpus:
        environment["CUDA_VISIBLE_DEVICES"] = ""
    environment.pop("SCENEBENCH_DATABASE_URL", None)  # only the submitter writes the store
    return environment
