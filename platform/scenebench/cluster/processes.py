"""Ending the processes of one node, and no others."""

import os
import sys
import time
from contextlib import suppress

import psutil


def end_followers(leader: int, scratch: str | None = None) -> None:
    """Kill what the session leader `leader` started, however indirectly, and wait until it is gone.

    Neither a process group nor parenthood finds them all: Ray gives each worker a group of its
    own, and an orphan has no parent to be found by. Where the leader is long gone its id may be
    another's: then give the node's `scratch` folder, which its processes have in their environment.
    """
    deadline = time.monotonic() + 10  # one stuck in the kernel dies when it comes out
    while (found := followers(leader, scratch)) and time.monotonic() < deadline:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def followers(leader: int, scratch: str | None = None) -> list[psutil.Process]:
    descendants = set()
    with suppress(psutil.NoSuchProcess):
        descendants = {child.pid for child in psutil.Process(leader).children(recursive=True)}
    found = []
    for pid in set(psutil.pids()) - {0, leader}:
        with suppress(psutil.Error, OSError):
            if pid in descendants or (sys.platform != "win32" and os.getsid(pid) == leader):
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
    return found if scratch is None or any(_has(process, scratch) for process in found) else []


def _has(process: psutil.Process, scratch: str) -> bool:
    with suppress(psutil.Error):  # not all do: a worker's title overwrites its environment
        return process.environ().get("RAY_TMPDIR") == scratch
    return False
