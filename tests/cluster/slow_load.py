"""500 runs from eight submitters at once, starting on an empty store."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scenebench.runs.desk import reach

SHARES = [63, 63, 63, 63, 62, 62, 62, 62]
SMALLEST = Path(__file__).with_name("smallest.yaml")

QUEUER = """
import json, sys
from tests.cluster.works import carry, succeed

for run in carry(*[succeed] * int(sys.argv[1]), address=sys.argv[2]):
    print(json.dumps({"run": run.id}))
"""


def at_once(commands):
    """The ids of the runs that the commands print."""
    with ThreadPoolExecutor(len(commands)) as pool:
        done = list(pool.map(lambda each: subprocess.run(**each, capture_output=True), commands))
    for submitter in done:
        assert submitter.returncode == 0, submitter.stderr[-2000:]
        assert "locked" not in submitter.stderr
    return [json.loads(line)["run"] for submitter in done for line in submitter.stdout.splitlines()]


def check(address, submitted):
    with reach(address) as desk:
        runs = desk.store.runs()
        assert sorted(run.id for run in runs) == sorted(submitted)
        assert Counter((run.status, run.attempt) for run in runs) == {("finished", 1): sum(SHARES)}
        for run in runs:
            log = desk.read_log(run.id, 0).decode()
            assert (log.count("Attempt"), log.count("Finished."), bool(run.scores)) == (1, 1, True)


def test_eight_owners_of_real_runs_share_one_store(database, machine, monkeypatch):
    """Each submitter writes the database itself, and the first must create it."""
    submit = ["submit", "more", SMALLEST, "--in-process", "--rerun", "--json", "--cpus=1"]
    submitted = at_once([machine.command(*submit, f"--seeds={count}") for count in SHARES])
    monkeypatch.setenv("SCENEBENCH_HOME", str(machine.home))
    check("local", submitted)


def test_one_head_serves_eight_submitters(database, machine):
    """The runs are empty: 500 workers would take half an hour to import torch on two cores."""
    address = machine.up("--port=0", "--cpus=4")
    commands = [
        {"args": [sys.executable, "-c", QUEUER, str(count), address], "text": True}
        for count in SHARES
    ]
    check(address, at_once(commands))
    assert "locked" not in next(machine.home.glob("cluster/*.log")).read_text()
