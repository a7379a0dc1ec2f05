import json

import pytest

import scenebench
from scenebench.errors import InputError
from scenebench.runs import series
from scenebench.store import open_store
from tests.store.samples import finished, seed_group

SHRUNK = ["train.steps=2", "dataset.train_scenes=4", "dataset.val_scenes=2"]


def test_seeds_train_as_a_group_whose_runs_can_be_evaluated_again():
    lines = []
    first, second = scenebench.submit(
        "more",
        "demo",
        overrides=[*SHRUNK, "seed=5"],
        seeds=2,
        in_process=True,
        announce=lines.append,
    )
    again = scenebench.evaluate(second.id, in_process=True)

    assert [(run.seed, run.status) for run in (first, second)] == [(5, "finished"), (6, "finished")]
    assert first.group == second.group is not None
    assert first.marks == ("synthetic data",)
    assert first.peak_memory > 100e6  # torch alone takes more
    assert len(json.loads((first.folder / "predictions.json").read_text())) == 2
    assert (again.origin, again.parent, again.group) == ("evaluated", second.id, None)
    assert again.scores == second.scores
    with open_store() as store:
        details = store.details(second.id)
        assert store.curves(first.id)[-1].losses != store.curves(second.id)[-1].losses
        assert store.details(again.id).training_ids == details.training_ids
    assert len(details.training_ids) == 4
    assert details.spec["config"]["seed"] == 6
    assert details.provenance["plugins"]["slgc"]["source"]
    assert "torch" in details.provenance["libraries"]
    assert details.notes
    assert all(f"Note: {note}" in lines for note in details.notes)


def test_a_finished_run_is_reused_only_while_spec_code_and_data_are_the_same(monkeypatch):
    lines = []

    def submit(*overrides, **options):
        changes = [*SHRUNK, "train.steps=0", *overrides]
        options |= {"overrides": changes, "in_process": True, "announce": lines.append}
        return [run.id for run in scenebench.submit("votenet", "demo", **options)]

    (first,) = submit(name="first")
    assert submit(name="second") == [first]
    assert lines[-1].startswith(f"Run {first}, seed 0: reused")
    seeds = submit(seeds=2)
    assert seeds[0] == first
    assert submit(seeds=2) == seeds
    with open_store() as store:
        assert [run.id for run in store.find_group("second").runs] == [first]
        assert [run.id for run in store.find_group(store.find(first).group).runs] == seeds

    others = submit(rerun=True) + submit("train.learning_rate=0.5") + submit("dataset.seed=1")
    monkeypatch.setattr("scenebench.runs.queueing.code_digest", lambda: "edited")
    others += submit() + submit()  # the first of these ran other code than was submitted
    assert len({*seeds, *others}) == 7


def test_a_sweep_over_training_options_is_planned_once_and_runs_each_value(monkeypatch):
    planned, plan = [], series.plan_training
    monkeypatch.setattr(series, "plan_training", lambda *given: planned.append(1) or plan(*given))
    sweep = {"overrides": SHRUNK[1:], "sweeps": ["train.steps=1,2"], "in_process": True}
    runs = scenebench.submit("votenet", "demo", **sweep)
    with open_store() as store:
        assert [store.curves(run.id)[-1].total for run in runs] == [1, 2]
    assert planned == [1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"plugin": "mroe"}, "mroe"),
        ({"overrides": ["train.stesp=2"]}, "stesp"),
        ({"seeds": 0}, "--seeds 0"),
        ({"seeds": 2, "overrides": [f"seed={2**31 - 1}"]}, "largest seed"),
        ({"gpus": 999}, "--gpus 999"),
        ({"overrides": [*SHRUNK, "train.device=xpu"]}, "no xpu device"),
        ({"detach": True}, "needs a cluster"),
        ({"workers": 2, "in_process": True}, "needs Ray"),
        ({"workers": 2, "overrides": [*SHRUNK, "train.batch_size=1"]}, "cannot share a batch"),
        ({"time_limit": 0}, "leaves no time"),
        ({"address": "http://127.0.0.1:8265"}, "not the address of a head"),
        ({"name": "a\nb"}, "control characters"),
        ({"from_run": "absent"}, "No run"),
        ({"from_run": "from a file"}, "no weights"),
        ({"from_run": "broken"}, "status is failed"),
    ],
)
def test_bad_input_starts_no_ray_and_stores_nothing(change, message, monkeypatch):
    monkeypatch.setattr("scenebench.runs.venues.embedded_ray", pytest.fail)
    with open_store() as store:
        finished(store, name="from a file", origin="scored")
        seed_group(store, [None], name="broken")
        with pytest.raises(InputError, match=message):
            scenebench.submit(**{"plugin": "more", "config": "demo"} | change)
        assert store.count() == 2
