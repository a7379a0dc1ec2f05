from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import event, update

from scenebench.errors import InputError
from scenebench.records import ProtocolResult, Score
from scenebench.store import Spread, tables, writer
from tests.store.samples import USAGE, finished, new_run, queued, seed_group


@pytest.fixture
def ids(monkeypatch):
    names = iter(["aa11", "aa22", "bb11", "cc11"])
    monkeypatch.setattr(writer, "new_id", lambda: next(names))


def test_a_run_is_found_by_id_name_or_unique_prefix(store, ids):
    finished(store)
    finished(store, name="mine")
    finished(store, name="aa1")
    found = [store.find(reference).id for reference in ("aa11", "aa2", "mine", "aa1")]
    assert found == ["aa11", "aa22", "aa22", "bb11"]
    with pytest.raises(InputError, match=r"matches 2 runs.*aa11, aa22"):
        store.find("aa")
    for reference in ("", "%", "b_", "zz", "\0"):
        with pytest.raises(InputError, match="platform runs"):
            store.find(reference)


def test_a_name_passes_over_failures_but_never_chooses_between_finished_runs(store):
    (failure,) = seed_group(store, [None], name="mine")
    assert store.find("mine").id == failure.id
    run = finished(store, name="mine")
    assert store.find("mine") == run
    finished(store, name="mine")
    with pytest.raises(InputError, match="matches 2 runs"):
        store.find("mine")


def test_a_group_is_found_whole_and_sums_up_its_finished_runs(store):
    runs = seed_group(store, [10.0, None, 20.0, 30.0], name="seeds")
    for reference in ("seeds", runs[0].group, runs[0].group[:-1]):
        group = store.find_group(reference)
        assert [run.id for run in group.runs] == [run.id for run in runs]
    assert group.spreads("vote2cap")["cider@0.5"] == Spread(20.0, 10.0)
    assert store.find(runs[2].id).seed == 2
    with pytest.raises(InputError, match="group of seeds"):
        store.find("seeds")


def test_a_stale_heartbeat_reads_as_interrupted_until_the_next_one(store):
    finished(store)
    running, waiting = queued(store, [new_run(), new_run()])
    store.start(running.id, 1)
    with store._database.transaction() as connection:
        long_ago = datetime.now(UTC) - timedelta(minutes=1)
        connection.execute(update(tables.runs).values(heartbeat=long_ago))
    assert [run.status for run in store.runs()] == ["finished", "interrupted", "interrupted"]
    store.beat([running.id, waiting.id])
    assert [run.status for run in store.runs()] == ["finished", "running", "queued"]


def test_a_limit_never_splits_a_group(store):
    finished(store)
    expected = [run.id for run in (*seed_group(store, [1.0, 2.0, 3.0]), finished(store))]
    found = store.runs(limit=2, every_protocol=False)
    assert [run.id for run in found] == expected
    assert all(list(run.scores) == ["vote2cap"] for run in found)


def test_runs_are_ranked_only_with_their_like(store):
    finished(store, setting="layout")
    finished(store, evaluation_fingerprint="beef")
    scenes = [ProtocolResult("standard", (Score("accuracy", 90.0),), (), {})]
    store.record(new_run(task="scene-recognition"), scenes, USAGE, Path.touch)
    seed_group(store, [None], evaluation_fingerprint="never finished")
    alike = [finished(store, 40.0), finished(store, 50.0, method="other")]

    cohorts = store.cohorts()
    assert [len(store.ranked(c, store.protocols(c)[-1])) for c in cohorts] == [2, 1, 1, 1]
    assert (cohorts[1].task, store.protocols(cohorts[1])) == ("scene-recognition", ["standard"])
    assert store.protocols(cohorts[0]) == ["vote2cap", "strict"]
    for found, run in zip(store.ranked(cohorts[0], "strict"), alike, strict=True):
        assert found.scores == {"strict": run.scores["strict"]}


def test_listing_takes_two_statements_however_many_runs(store):
    seed_group(store, [1.0] * 10)
    statements = []
    event.listen(store._database.engine, "before_execute", lambda *call: statements.append(call))
    assert len(store.runs()) == 10
    assert len(statements) == 2
