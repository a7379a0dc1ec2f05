import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from scenebench.cluster.work import perform
from scenebench.errors import RunError
from scenebench.records import Progress, silent
from scenebench.runs.owner import Order, carry_out
from scenebench.store import open_store
from tests.cluster.works import alive, wait_until
from tests.store.samples import USAGE, new_run, results


@contextmanager
def here():
    yield perform


def succeed(folder, report):
    report(Progress("training", 1, 1, {"caption": 2.0}))
    return results(), USAGE


def diverge(folder, report):
    report(Progress("training", 7, 9, {"caption": 1e30}))
    raise RunError("The loss caption is NaN at step 8.")


def carry(*works, place=None):
    with open_store() as store:
        orders = [Order(new_run(seed=seed), work) for seed, work in enumerate(works)]
        return carry_out(store, orders, place or here(), silent, print)


def stored():
    with open_store() as store:
        return store.runs()


def test_a_failed_seed_is_stored_with_its_log_and_the_others_go_on():
    with pytest.raises(RunError, match=r"NaN at step 8\.\nIts log: platform logs") as caught:
        carry(diverge, succeed)
    bad, good = runs = stored()
    assert caught.value.runs == runs
    assert (bad.status, bad.step, bad.scores) == ("failed", 7, {})
    assert bad.error == "The loss caption is NaN at step 8."
    assert "Traceback" in bad.log.read_text()
    assert (good.status, good.attempt, good.group) == ("finished", 1, bad.group)
    with open_store() as store:
        assert [point.losses for point in store.curves(good.id)] == [{"caption": 2.0}]


@pytest.mark.parametrize(
    ("number", "raised", "cause"),
    [(signal.SIGINT, KeyboardInterrupt, "Ctrl-C"), (signal.SIGTERM, SystemExit, "SIGTERM")],
)
def test_a_signal_interrupts_the_current_run_and_the_waiting_ones(number, raised, cause):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(raised):
            carry(succeed, lambda folder, report: signal.raise_signal(number), succeed)
    finally:
        signal.signal(signal.SIGINT, previous)
    runs = stored()
    assert [run.status for run in runs] == ["finished", "interrupted", "interrupted"]
    assert f"Interrupted: Stopped by {cause}." in runs[1].log.read_text()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_signal_whose_exception_is_dropped_still_stops_the_run():
    def work(folder, report):
        with suppress(KeyboardInterrupt):  # as Python does in a finaliser
            signal.raise_signal(signal.SIGTERM)
        return succeed(folder, report)

    with pytest.raises(SystemExit):
        carry(work)
    assert stored()[0].status == "interrupted"


def test_no_run_is_left_waiting_when_its_place_cannot_be_set_up():
    @contextmanager
    def full_disk():
        raise OSError(28, "No space left on device")
        yield

    with pytest.raises(RunError, match="No space left"):
        carry(succeed, succeed, place=full_disk())
    assert [run.status for run in stored()] == ["failed", "failed"]


SUBMITTER = """
import signal, sys
from scenebench.cluster import Grant, embedded_ray
from scenebench.records import silent
from scenebench.runs.owner import Order, carry_out
from scenebench.store import open_store
from tests.cluster.works import hang
from tests.store.samples import new_run

signal.signal(signal.SIGINT, signal.default_int_handler)
with open_store() as store:
    order = Order(new_run(name=sys.argv[1]), hang)
    carry_out(store, [order], embedded_ray(Grant(1, 0)), silent, print)
"""


def test_submitters_on_ray_end_all_of_their_own_processes_and_none_of_the_others():
    def run_of(number):
        return next((run for run in stored() if run.name == number.name), None)

    def advances(number):
        step = (run := run_of(number)) and run.step
        wait_until(lambda: (run := run_of(number)) and run.step != step)

    with ExitStack() as stack:
        submitters = {}
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
            command = [sys.executable, "-c", SUBMITTER, number.name]
            submitters[number] = stack.enter_context(subprocess.Popen(command))
            stack.callback(submitters[number].kill)
        for number, submitter in submitters.items():
            advances(number)
            started = psutil.Process(submitter.pid).children(recursive=True)
            raylet = next(process for process in started if process.name() == "raylet")
            scratch = Path(raylet.environ()["RAY_TMPDIR"])
            started.append(psutil.Process(int((run_of(number).folder / "orphan").read_text())))

            submitter.send_signal(number)
            submitter.wait(60)
            if number == signal.SIGKILL:
                wait_until(lambda: not any(map(alive, started)), 30)  # noqa: B023
            else:
                assert run_of(number).status == "interrupted"
            assert not any(map(alive, started))
            assert not scratch.exists()
    assert submitters[signal.SIGTERM].returncode == 143
