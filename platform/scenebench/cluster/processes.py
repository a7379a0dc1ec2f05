"""Ending the processes of one embedded Ray, and no others."""

import os
import sys
import time
from contextlib import suppress

import psutil


def end_followers(leader: int) -> None:
    """Kill what the session leader `leader` started, however indirectly, and wait until it is gone.

    Neither a process group nor parenthood finds them all: Ray gives each worker a group of its
    own, and an orphan has no parent to be found by.
    """
    deadline = time.monotonic() + 10  # one stuck in the kernel dies when it comes out
    while (followers := _followers(leader)) and time.monotonic() < deadline:
        for process in followers:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def _followers(leader: int) -> list[psutil.Process]:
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
    return found
