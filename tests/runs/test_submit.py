import json

import pytest

import scenebench
from scenebench.errors import InputError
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
