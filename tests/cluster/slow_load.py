"""Hundreds of runs from eight submitters at once, starting on an empty store.

SCENEBENCH_TEST_LOAD gives both cases another number of runs.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scenebench.runs.desk import reach

SMALLEST = Path(__file__).with_name("smallest.yaml")

QUEUER = """
import json, sys
from tests.cluster.works import carry, succeed

for run in carry(*[succeed] * int(sys.argv[1]), address=sys.argv[2]):
    print(json.dumps({"run": run.id}))
"""


def shares(default):
    total = int(os.environ.get("SCENEBENCH_TEST_LOAD", default))
    return [len(range(submitter, total, 8)) for submitter in range(8)]


def at_once(commands):
    """The ids of the runs that the commands print."""
    with ThreadPoolExecutor(len(commands)) as pool:
        done = list(pool.map(lambda each: subprocess.run(**each, capture_output=True), commands))
    for submitter in done:
        assert submitter.returncode == 0, submitter.stderr[-2000:]
        assert "locked" not in submitter.stderr
    return [json.loads(line)["run"] for submitter in done for line in submitter.stdout.splitlines()]


def check(address, submitted, total):
    with reach(address) as desk:
        runs = desk.store.runs()
        assert sorted(run.id for run in runs) == sorted(submitted)
        assert Counter((run.status, run.attempt) for run in runs) == {("finished", 1): total}
        for run in runs:
            log = desk.read_log(run.id, 0).decode()
            assert (log.count("Attempt"), log.count("Finished."), bool(run.scores)) == (1, 1, True)


def test_eight_owners_of_real_runs_share_one_store(database, machine, monkeypatch):
    """Each submitter writes the database itself, and the first must create it."""
    submit = ["submit", "more", SMALLEST, "--in-process", "--rerun", "--json", "--cpus=1"]
    counts = shares(500)
    submitted = at_once([machine.command(*submit, f"--seeds={count}") for count in counts])
    monkeypatch.setenv("SCENEBENCH_HOME", str(machine.home))
    check("local", submitted, sum(counts))


def test_one_head_serves_eight_submitters(database, machine):
    """Fewer runs, and empty ones: each takes a new process, which has to import Ray."""
    address, counts = machine.up("--port=0", "--cpus=4"), shares(200)
    commands = [
        {"args": [sys.executable, "-c", QUEUER, str(count), address], "text": True}
        for count in counts
    ]
    check(address, at_once(commands), sum(counts))
    assert "locked" not in next(machine.home.glob("cluster/*.log")).read_text()
