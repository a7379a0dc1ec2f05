"""Self-critical runs and runs on a hidden split, from their submission to what readers see."""

import json

import pytest

import scenebench
from scenebench.config import resolve
from scenebench.errors import InputError
from scenebench.runs.compare import compare
from scenebench.runs.export import export
from scenebench.runs.plan import plan_training
from scenebench.store import open_store
from tests.cli.conftest import platform  # noqa: F401 (a fixture)
from tests.store.samples import finished

ROOMS = ["train.steps=2", "dataset.train_scenes=4", "dataset.val_scenes=2"]
IMAGES = [f"dataset.{side}_images=12" for side in ("train", "val", "test")]
REWARDED = ["train.self_critical=true", "train.samples=2", "search.max_words=6"]


def submit(*overrides, **keywords):
    changes = [*ROOMS, *overrides]
    return scenebench.submit("more", "demo", overrides=changes, in_process=True, **keywords)[0]


def test_the_mark_of_self_critical_training_passes_to_every_descendant(platform):  # noqa: F811
    base = submit("detector=gt-boxes")
    tuned = submit("detector=gt-boxes", *REWARDED, from_run=base.id)
    child = submit("detector=gt-boxes", from_run=tuned.id)
    evaluated = scenebench.evaluate(child.id, in_process=True)

    marked = ["self-critical" in run.marks for run in (base, tuned, child, evaluated)]
    assert marked == [False, True, True, True]
    with open_store() as store:
        assert list(store.curves(tuned.id)[-1].losses) == ["attention-gru/minus reward"]
        assert list(store.curves(child.id)[-1].losses) == ["attention-gru/caption"]
    assert platform("runs")[1].count("self-critical") == 3
    assert "self-critical" in platform("show", evaluated.id)[1]
    assert json.loads(platform("show", evaluated.id, "--json")[1])["self_critical"] is True
    for form in ("markdown", "latex", "csv", "json"):
        assert export([base.id, tuned.id], format=form).count("self-critical") == 1


@pytest.mark.parametrize(
    ("method", "freeze", "message"),
    [("votenet", [], "has no decoder"), ("oracle-retr-3d", [], "retrieval has no weights")],
)
def test_what_cannot_learn_from_samples_is_refused(method, freeze, message):
    with pytest.raises(InputError, match=f"train.self_critical: .*{message}"):
        plan_training(resolve(method, "demo", [*ROOMS, *REWARDED], freeze))


def test_a_reward_for_an_untrained_decoder_gets_a_note():
    notes = plan_training(resolve("more", "demo", [*ROOMS, *REWARDED])).notes
    assert any("with cross-entropy first" in note for note in notes)


@pytest.mark.parametrize(
    ("method", "kept"), [("yang", "joint-lstm/box"), ("much", "mutual-lstm/lstm-s scene")]
)
def test_image_decoders_learn_from_the_reward_and_keep_their_other_losses(method, kept):
    few = ["train.steps=2", "train.batch_size=2", *IMAGES, *REWARDED]
    (run,) = scenebench.submit(method, "demo-images", overrides=few, in_process=True)
    with open_store() as store:
        names = next(p.losses for p in store.curves(run.id) if p.phase == "training")
    assert {kept, f"{kept.partition('/')[0]}/minus reward"} <= names.keys()
    assert not any(name.endswith("caption") for name in names)


def test_a_hidden_split_is_predicted_and_neither_scored_nor_ranked(platform):  # noqa: F811
    base = submit()
    status, out, err = platform("evaluate", base.id, "--set", "dataset.split=test", "--in-process")
    with open_store() as store:
        run = store.runs()[-1]
        assert [cohort.split for cohort in store.cohorts()] == ["val"]
    assert (status, run.status, run.scores) == (0, "finished", {})
    assert "hidden split" in run.marks
    assert json.loads((run.folder / "predictions.json").read_text())
    remedy = f"platform export {run.id} --predictions FILE"
    for text in (out, platform("show", run.id)[1], platform("show", run.id, "--json")[1]):
        assert remedy in text
    assert "leaderboard" not in err
    with pytest.raises(InputError, match=remedy):
        compare(base.id, run.id)
    with pytest.raises(InputError, match="those of synthetic-rooms test are hidden"):
        submit("detector=gt-boxes", "dataset.split=test")


def test_a_substitute_input_is_marked():
    with open_store() as store:
        assert finished(store, substitute_input=True).marks == ("not the paper's input",)
