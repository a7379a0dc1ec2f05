from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scenebench.errors import InputError
from scenebench.records import Progress
from scenebench.store import Entry, new_id
from tests.store.samples import USAGE, finished, new_run, results


def enqueue(store, durable=False, **facts):
    entry = Entry(id=new_id(), run=new_run(**facts), terms={"work": "abc"})
    store.enqueue([entry], "owner", durable)
    return entry.id


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.sampled_from(["advance", "finish", "requeue", "stop", "start"]), max_size=4))
def test_nothing_that_a_stale_attempt_writes_changes_the_run(store, writes):
    run_id = enqueue(store)
    store.start(run_id, 1, "gpu1")
    store.requeue(run_id, 1, "lost", retry=True, seconds=2)
    store.start(run_id, 2, "gpu2", ["3"])
    before = store.find(run_id), store.attempts(run_id)
    stale = {
        "advance": lambda: store.advance(run_id, 1, [Progress("training", 1, 2, {"a": 1})]),
        "finish": lambda: store.finish(run_id, 1, results(), USAGE),
        "requeue": lambda: store.requeue(run_id, 1, "lost", retry=True),
        "stop": lambda: store.stop(run_id, 1, "failed", "late"),
        "start": lambda: store.start(run_id, 1),
    }
    for write in writes:
        stale[write]()
    assert (store.find(run_id), store.attempts(run_id)) == before

    assert store.finish(run_id, 2, results(), USAGE)
    run = store.find(run_id)
    assert (run.retries, run.node, run.wall_seconds) == (1, "gpu2", 2 + USAGE.wall_seconds)
    assert [(a.gpus, a.outcome) for a in store.attempts(run_id)] == [
        ([], "lost"),
        (["3"], "Finished."),
    ]


def test_an_attempt_that_was_requeued_cannot_finish_before_the_next_starts(store):
    store.start(run_id := enqueue(store), 1)
    store.requeue(run_id, 1, "lost", retry=False)
    assert not store.finish(run_id, 1, results(), USAGE)
    assert store.find(run_id).status == "queued"


def test_only_a_run_without_a_live_owner_can_be_taken_over(store, monkeypatch):
    store.start(run_id := enqueue(store), 1)
    with pytest.raises(InputError, match="under way"):
        store.resume({run_id: {}}, "other")
    monkeypatch.setattr("scenebench.store.writer.STALE_AFTER", timedelta(0))
    store.resume({run_id: {"work": "new"}}, "other")
    assert (store.held("owner"), store.is_current(run_id, 1)) == ([], False)
    assert [run.id for run in store.held("other")] == [run_id]
    assert store.terms() == {run_id: {"work": "new"}}


def test_a_clusters_queue_waits_for_the_next_head_and_keeps_its_parents(store, monkeypatch):
    parent = finished(store)
    own, clusters = enqueue(store), enqueue(store, durable=True, parent=parent.id)
    for module in ("reader", "writer"):
        monkeypatch.setattr(f"scenebench.store.{module}.STALE_AFTER", timedelta(0))
    assert [run.status for run in store.these([own, clusters])] == ["interrupted", "queued"]
    with pytest.raises(InputError, match=f"platform cancel {clusters}"):
        store.delete([parent.id, own])
    assert (store.count(), parent.folder.exists()) == (3, True)
    store.cancel([clusters])
    store.delete([parent.id, own])
    assert ([run.id for run, _ in store.listing()], parent.folder.exists()) == ([clusters], False)
