"""Work for Ray's workers, which must be able to import it."""

import logging
import os
import subprocess
import sys
import time

import psutil

from scenebench.records import Progress


def chatter(report):
    print("printed")
    print("warned", file=sys.stderr)
    logging.getLogger("plugin").info("logged")
    for step in range(1, 1001):
        report(Progress("training", step, 1000, {"loss": 1.0} if step % 100 == 0 else {}))
    return os.getpid(), dict(os.environ)


def write_natively(report):
    os.write(1, b"native\n")
    return os.getpid()


def divide(report):
    return 1 / 0


def crash(report):
    print("last words")
    os._exit(1)


def hang(folder, report):
    # An orphan, as a plugin's own helper process might become.
    subprocess.run(f"sleep 600 & echo $! > '{folder}/orphan'", shell=True, check=True)
    step = 0
    while True:
        report(Progress("training", step := step + 1, 10**6))
        time.sleep(0.25)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return value
