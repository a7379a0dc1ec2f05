import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest

from scenebench.cluster.processes import followers
from scenebench.errors import RunError
from scenebench.store import open_store
from tests.cluster import works
from tests.cluster.works import alive, carry, wait_until


def test_one_ray_outlives_failures_and_then_leaves_nothing(tmp_path, monkeypatch):
    # One test, since each start of Ray takes seconds.
    (deep := tmp_path / ("deep" * 30)).mkdir()
    monkeypatch.setenv("SCENEBENCH_HOME", str(deep))
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:9")
    monkeypatch.setenv("PGPASSWORD", "s3cret")
    before = set(psutil.Process().children(recursive=True))

    with pytest.raises(RunError) as caught:
        carry(works.chatter, works.divide, works.crash, partial(works.count, crash_at=3), retries=1)
    good, wrong, crashing, recovered = caught.value.runs

    assert not any(map(alive, set(psutil.Process().children(recursive=True)) - before))
    _, environment = pickle.loads((good.folder / "seen").read_bytes())
    assert not Path(environment["RAY_TMPDIR"]).exists()
    assert list((deep / "work").iterdir()) == []
    assert (environment["HOME"], environment["OMP_NUM_THREADS"]) == (os.environ["HOME"], "1")
    assert "s3cret" not in str(environment)
    for part in ("printed", "warned", "INFO plugin: logged", "native"):
        assert part in good.log.read_text()
    with open_store() as store:
        steps = [point.done for point in store.curves(good.id) if point.phase == "fitting"]
    assert steps == list(range(100, 1001, 100))

    assert (wrong.status, wrong.attempt) == ("failed", 1)  # the user's error is not retried
    assert wrong.error == "ZeroDivisionError: division by zero"
    assert "return 1 / 0" in wrong.log.read_text()
    assert (crashing.status, crashing.attempt, crashing.retries) == ("failed", 2, 1)
    assert crashing.log.read_text().count("last words") == 2
    assert (recovered.attempt, recovered.scores["vote2cap"][0].value) == (2, 3)


SUBMITTER = """
import signal, sys
from functools import partial
from tests.cluster.works import carry, hang

signal.signal(signal.SIGINT, signal.default_int_handler)
carry(partial(hang, orphan=sys.argv[2]), facts={"name": sys.argv[1]})
"""


def test_submitters_end_all_of_their_own_processes_and_none_of_the_others(tmp_path):
    def run_of(number):
        with open_store() as store:
            return next((run for run in store.runs() if run.name == number.name), None)

    def advances(number):
        step = (run := run_of(number)) and run.step
        wait_until(lambda: (run := run_of(number)) and run.step != step)

    with ExitStack() as stack:
        submitters = {}
        for number in (signal.SIGKILL, signal.SIGTERM):
            command = [sys.executable, "-c", SUBMITTER, number.name, tmp_path / number.name]
            submitters[number] = stack.enter_context(subprocess.Popen(command))
            stack.callback(submitters[number].kill)
        for number, submitter in submitters.items():
            advances(number)
            started = psutil.Process(submitter.pid).children(recursive=True)
            started += (raylets := [p for p in followers(started[0].pid) if p.name() == "raylet"])
            scratch = Path(raylets[0].environ()["RAY_TMPDIR"])
            started.append(psutil.Process(int((tmp_path / number.name).read_text())))

            submitter.send_signal(number)
            submitter.wait(60)
            if number == signal.SIGKILL:
                wait_until(lambda: not any(map(alive, started)), 30)  # noqa: B023
            else:
                assert run_of(number).status == "interrupted"
            assert not any(map(alive, started))
            assert not scratch.exists()
    assert submitters[signal.SIGTERM].returncode == 143
