"""Starting a node's supervisor in a session of its own, and clearing up after it."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scenebench.errors import InputError, RunError

from .address import write_private
from .door import Remote
from .processes import end_followers
from .quiet import LOOPBACK, quiet_environment, restore_home
from .settings import NodeOptions, Settings, work_folder

# Ray puts sockets some 65 bytes below its folder, and a socket's path may have 103.
_LONGEST_TEMP_PATH = 20
_STARTING_SECONDS = 300
_OF_THE_AUTOSCALER = ("RAY_CLOUD_INSTANCE_ID", "RAY_NODE_TYPE_NAME")
_TUNING = {
    "RAY_enable_worker_prestart": "0",  # a run takes one worker, not one for each CPU
    "RAY_prestart_worker_first_driver": "0",
    "RAY_idle_worker_killing_time_threshold_ms": "86400000",  # the spare for the next run
    "RAY_worker_niceness": "0",  # on a busy host the owner would miss its heartbeats
    "RAY_health_check_timeout_ms": "3000",  # a node that is cut off is dead in half a minute
}


@contextmanager
def embedded_ray(desk: str, owner: str, cpus: int, gpus: int) -> Iterator[Remote]:
    """A private head that lives as long as the block, or as this process if that is killed.

    It is not this process's Ray: `ray.init` here would need a changed environment, take over the
    signals, and clash with a Ray that the caller already uses.
    """
    scratch = new_scratch()
    settings = Settings(
        role="embedded",
        options=NodeOptions(cpus=cpus, gpus=gpus, tied=True),
        scratch=scratch,
        log=scratch / "log",
        host=LOOPBACK,
        address=f"{LOOPBACK}:{free_port(LOOPBACK, 0)}",
        token=secrets.token_hex(32),
        desk=desk,
        owner=owner,
        database=database_variables(),
    )
    process = launch(settings)
    try:
        await_ready(process, settings)
        with Remote(settings.address, settings.token) as head:
            yield head
    finally:
        assert process.stdin is not None
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        kill(process, scratch)


def new_scratch() -> Path:
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_PATH or os.name == "nt"
    scratch = Path(tempfile.gettempdir() if short else "/tmp", f"sb-{secrets.token_hex(4)}")
    scratch.mkdir(mode=0o700)
    return scratch


def free_port(host: str, port: int) -> int:
    """`port`, or any if it is 0, once it and the next have been found free."""
    for _ in range(100):
        try:
            with socket.create_server((host, port)) as first:
                found: int = first.getsockname()[1]
                socket.create_server((host, found + 1)).close()
            return found
        except (OSError, OverflowError) as error:
            cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else "too high"
            if port:
                break
    raise InputError(
        f"Cannot listen on {host}, ports {port} and {port + 1}: {cause}. Check --host, or give "
        "another --port; 0 takes any that are free."
    )


def database_variables() -> dict[str, str]:
    """Those that only the owner gets. No run can then print a password."""
    names = "SCENEBENCH_DATABASE_URL", "PGPASSWORD"
    return {name: os.environ[name] for name in names if name in os.environ}


def launch(settings: Settings) -> subprocess.Popen[bytes]:
    settings.write()
    write_private(settings.scratch / "token", settings.token)
    start = "from scenebench.cluster.supervisor import main; main()"
    with settings.log.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", start, settings.scratch],
            stdin=subprocess.PIPE if settings.options.tied else subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=None if settings.role == "embedded" else settings.scratch,
            env=_environment(settings),
            start_new_session=True,  # marks Ray's processes as ours, and keeps Ctrl-C from them
        )


def await_ready(process: subprocess.Popen[bytes], settings: Settings) -> None:
    deadline = time.monotonic() + _STARTING_SECONDS
    while not (settings.scratch / "ready").exists():
        if process.poll() is not None or time.monotonic() > deadline:
            lines = settings.log.read_text(encoding="utf-8", errors="replace").splitlines()
            raise RunError("\n".join(["Ray did not start. Its log ends:", *lines[-12:]]))
        time.sleep(0.02)


def kill(process: subprocess.Popen[bytes], scratch: Path) -> None:
    end_followers(process.pid)
    process.kill()
    end_followers(process.pid)  # any that it was just starting
    process.wait()
    clear(scratch)


def clear(scratch: Path) -> None:
    for folder in (scratch, work_folder(scratch.name)):
        shutil.rmtree(folder, ignore_errors=True)


def _environment(settings: Settings) -> dict[str, str]:
    environment = _TUNING | quiet_environment("ray")
    environment |= {name: os.environ[name] for name in _OF_THE_AUTOSCALER if name in os.environ}
    environment |= {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(settings.scratch / "token"),
        "RAY_TMPDIR": str(settings.scratch),
        "SCENEBENCH_NODE": settings.key,
    }
    for name in database_variables():
        del environment[name]
    if settings.role == "embedded":  # its workers import what the submitter can
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in sys.path)
    if settings.options.autoscaling_config == Path.home() / "ray_bootstrap_config.yaml":
        # That file then names the provider, and the autoscaler needs the SSH key beside it.
        restore_home(environment)
    return environment
