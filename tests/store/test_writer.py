import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scenebench.errors import InputError
from scenebench.records import Progress
from scenebench.store import Details
from tests.store.samples import USAGE, finished, new_run, queued, results


def test_a_run_comes_back_as_it_was_stored(store):
    details = Details(
        spec={"train": {"clip": math.inf}, "stages": ["a", "b"]},
        provenance={"hardware": {"cpus": 2}},
        notes=("é",),
        training_ids=frozenset({"scene1", "scene2"}),
    )
    name = "Robert'); DROP TABLE runs; -- 100%"
    new = new_run(name=name, origin="scored", seed=2**40, **vars(details))
    run = store.record(new, results(), USAGE, lambda path: path.write_text("{}"))

    assert (run.name, run.status, run.seed) == (name, "finished", 2**40)
    assert (run.wall_seconds, run.peak_memory) == (1.5, 5_000_000_000)
    assert store.details(run.id) == details
    assert [path.name for path in run.folder.iterdir()] == ["predictions.json"]
    for found, given in zip(store.results(run.id), results(), strict=True):
        assert (found.protocol, found.scores) == (given.protocol, given.scores)
        assert found.notes == given.notes
        np.testing.assert_equal(found.items, given.items)


def unstorable():
    first, second = results()
    return first, replace(second, items={"objects": np.array([{}], dtype=object)})


def test_a_failed_final_write_leaves_neither_scores_nor_a_finished_run(store):
    (run,) = queued(store, [new_run()])
    store.start(run.id, 1)
    with pytest.raises(ValueError, match="pickle"):
        store.finish(run.id, 1, unstorable(), USAGE)
    assert store.find(run.id).status == "running"
    assert store.results(run.id) == ()


def test_a_failed_record_leaves_neither_a_run_nor_a_folder(store, home):
    with pytest.raises(ValueError, match="pickle"):
        store.record(new_run(), unstorable(), USAGE, Path.touch)
    assert store.count() == 0
    assert list((home / "runs").iterdir()) == []


def test_a_stale_attempt_changes_nothing(store):
    (run,) = queued(store, [new_run()])
    assert [store.start(run.id, attempt) for attempt in (1, 1, 2)] == [True, False, True]
    before = store.find(run.id)

    store.advance(run.id, 1, [Progress("training", 5, 9, {"loss": 1.0})])
    store.stop(run.id, 1, "failed", "late")
    assert not store.finish(run.id, 1, results(), USAGE)
    assert store.find(run.id) == before
    assert store.curves(run.id) == []


def test_a_finished_run_stays_finished(store):
    run = finished(store)
    store.stop(run.id, run.attempt, "interrupted", "Ctrl-C")
    store.beat([run.id])
    assert store.find(run.id) == run


def test_progress_keeps_the_last_place_and_the_newest_point_of_each_step(store):
    (run,) = queued(store, [new_run()])
    store.start(run.id, 1)
    points = [Progress("training", step, 20, {"caption": step / 2}) for step in (2, 10)]
    store.advance(run.id, 1, [Progress("training", 10, 20, {"caption": 99.0})])
    store.advance(run.id, 1, [*points, Progress("predicting", 1, 4)])

    run = store.find(run.id)
    assert (run.phase, run.step, run.steps) == ("predicting", 1, 4)
    assert store.curves(run.id) == points


def test_any_error_text_can_be_stored(store):
    (run,) = queued(store, [new_run()])
    store.stop(run.id, 0, "failed", "a\0b\udcff")
    assert store.find(run.id).error == "a\\0b\\udcff"


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 201])
def test_a_name_that_cannot_be_typed_again_is_refused(store, name):
    with pytest.raises(InputError, match="name"):
        finished(store, name=name)
    assert store.count() == 0
