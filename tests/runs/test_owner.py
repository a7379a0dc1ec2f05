"""The owner of `--in-process`. A head's is the same: tests/cluster has what needs Ray."""

import errno
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest
import torch

from scenebench.cluster.capacity import Share
from scenebench.errors import InputError, RunError
from scenebench.records import Progress
from scenebench.runs import control, folders
from scenebench.store import Store, open_store
from scenebench.store.connection import StoreAway
from tests.cluster import works
from tests.cluster.works import count, succeed, wait_until
from tests.store.conftest import database, postgresql  # noqa: F401

carry = partial(works.carry, in_process=True)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr("scenebench.runs.owner.HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr("scenebench.runs.owner._PAUSE_SECONDS", 0)
    monkeypatch.setattr("scenebench.cluster.worker._BEAT_SECONDS", 0.02)


def diverge(given):
    given.report(Progress("training", 7, 9, {"caption": 1e30}))
    raise RunError("The loss caption is NaN at step 8.")


def leave(given):
    sys.exit(3)


def send(given, number, dropped=False):
    with suppress(KeyboardInterrupt if dropped else ()):  # as Python does in a finaliser
        signal.raise_signal(number)
    return succeed(given)


def count_threads(given):
    return succeed(given, torch.get_num_threads())


def stored():
    with open_store() as store:
        return store.runs()


def test_a_failed_run_is_stored_with_its_log_and_the_others_go_on():
    with pytest.raises(RunError, match=r"NaN at step 8\.\nIts log: platform logs") as caught:
        carry(diverge, leave, succeed)
    bad, left, good = runs = stored()
    assert caught.value.runs == runs
    assert (bad.status, bad.attempt, bad.step, bad.scores) == ("failed", 1, 7, {})
    assert (bad.error, left.error) == ("The loss caption is NaN at step 8.", "SystemExit: 3")
    assert "Traceback" in bad.log.read_text()
    assert (good.status, good.attempt) == ("finished", 1)
    assert {path.name for path in good.folder.iterdir()} == {
        "log.txt",
        "run.json",
        "predictions.json",
    }
    with open_store() as store:
        assert [point.losses for point in store.curves(good.id)] == [{"caption": 2.0}]


def name_twice(given):
    given.report(Progress("no\0phase\udc80", 1, 1))
    outcome = succeed(given)
    return replace(outcome, results=[replace(r, scores=r.scores * 2) for r in outcome.results])


def test_results_that_the_store_refuses_fail_their_run_and_hold_up_no_other(database):  # noqa: F811
    with pytest.raises(RunError, match=r"(?i)results were not stored.*unique"):
        carry(name_twice, succeed)
    bad, good = stored()
    assert (bad.status, good.status) == ("failed", "finished")
    assert not (bad.folder / "run.json").exists()


def test_a_run_is_not_resumed_before_the_run_that_it_starts_from():
    with pytest.raises(RunError):
        carry(diverge)
    (parent,) = stored()
    with pytest.raises(RunError):
        carry(succeed, facts={"parent": parent.id})
    heir = stored()[1]
    with pytest.raises(InputError, match=f"is failed. First: platform resume {parent.id}"):
        control.resume(heir.id, in_process=True)
    control.delete(parent.id)
    with pytest.raises(InputError, match="which was deleted"):
        control.resume(heir.id, in_process=True)


def test_output_goes_to_the_log_and_stderr_but_never_to_stdout(capsys):
    (run,) = carry(works.chatter)
    out, err = capsys.readouterr()
    assert ("printed" in out, err.endswith("printed\nwarned\n")) == (False, True)
    assert "printed\nwarned\n" in run.log.read_text()


def test_torch_has_the_granted_threads_for_the_run_alone():
    before = torch.get_num_threads()
    (run,) = carry(count_threads, share=Share(before + 1, 0))
    assert (run.scores["vote2cap"][0].value, torch.get_num_threads()) == (before + 1, before)


@pytest.mark.parametrize(
    ("number", "dropped", "raised", "cause"),
    [
        (signal.SIGINT, False, KeyboardInterrupt, "Ctrl-C"),
        (signal.SIGTERM, False, SystemExit, "SIGTERM"),
        (signal.SIGTERM, True, SystemExit, "SIGTERM"),
    ],
)
def test_a_signal_interrupts_the_current_run_and_the_waiting_ones(number, dropped, raised, cause):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(raised):
            carry(succeed, partial(send, number=number, dropped=dropped), succeed)
    finally:
        signal.signal(signal.SIGINT, previous)
    runs = stored()
    assert [run.status for run in runs] == ["finished", "interrupted", "interrupted"]
    assert f"Interrupted: Stopped by {cause}." in runs[1].log.read_text()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_no_run_is_left_waiting_when_ray_cannot_be_set_up(monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("scenebench.runs.venues.embedded_ray", full_disk)
    with pytest.raises(RunError, match="No space left"):
        works.carry(succeed, succeed)
    assert [run.status for run in stored()] == ["failed", "failed"]


def test_a_run_checkpoints_at_its_time_limit_and_resumes_from_there(tmp_path):
    with pytest.raises(RunError, match=r"time limit of 0\.3 s") as caught:
        carry(partial(count, gate=tmp_path / "gate"), time_limit=0.3)
    (run,) = caught.value.runs
    assert (run.status, run.retries) == ("failed", 0)
    assert len(list((run.folder / "checkpoints").iterdir())) == 2
    (tmp_path / "gate").touch()
    (resumed,) = control.resume(run.id, in_process=True)
    assert (resumed.status, resumed.attempt, resumed.error) == ("finished", 2, None)
    assert f"stopped at {resumed.scores['vote2cap'][0].value:g}\n" in run.log.read_text()
    with pytest.raises(InputError, match="nothing to resume"):
        control.resume(run.id, in_process=True)


def test_another_process_can_cancel_a_run_and_the_next_one_goes_on():
    def cancel():
        control.cancel(wait_until(lambda: [run for run in stored() if run.step])[0].id)

    (thread := threading.Thread(target=cancel)).start()
    with pytest.raises(RunError, match="cancelled"):
        carry(count, succeed)
    thread.join()
    assert [run.status for run in stored()] == ["cancelled", "finished"]


@pytest.mark.parametrize("write", ["start", "advance", "finish", "held", "is_current"])
def test_a_store_that_is_away_for_a_while_loses_nothing(write, monkeypatch):
    real, calls = getattr(Store, write), []

    def flaky(*arguments):
        calls.append(write)
        if len(calls) == 1:
            raise StoreAway("The store cannot be used.")
        return real(*arguments)

    monkeypatch.setattr(Store, write, flaky)
    (run,) = carry(succeed)
    assert (run.status, run.attempt, run.step) == ("finished", 1, 1)
    assert len(calls) > 1


def test_a_full_disk_at_the_owner_costs_a_retry_and_not_the_run(monkeypatch):
    real, refusals = folders.receive, [OSError(errno.ENOSPC, "No space left on device")]

    def receive(*arguments):
        if refusals:
            raise refusals.pop()
        real(*arguments)

    monkeypatch.setattr(folders, "receive", receive)
    (run,) = carry(succeed)
    assert (run.status, run.attempt, run.retries) == ("finished", 2, 1)


def test_a_run_whose_parent_is_gone_fails_and_says_so():
    with pytest.raises(RunError, match="starts from run a123, which is gone"):
        carry(succeed, facts={"parent": "a123"})
