"""The time and the peak memory of a new process, with a store of its own."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# Not getrusage: a child's peak starts from that of its parent.
_REPORT = """
import atexit, sys
def report():
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
atexit.register(report)
"""
PLATFORM = "from scenebench.cli import main; main()"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str  # stdout, then stderr

    def json(self) -> object:
        return json.loads(self.output.splitlines()[0])


def run_python(home: Path, code: str, *arguments: object, status: int = 0) -> Cost:
    """Raises unless the process ends with `status`."""
    places = {"SCENEBENCH_HOME": str(home), "SCENEBENCH_CACHE": "", "SCENEBENCH_DATABASE_URL": ""}
    command = [sys.executable, "-c", _REPORT + code, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | places, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != status:
        raise AssertionError(f"{arguments} ended with {done.returncode}: {done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout + done.stderr)
