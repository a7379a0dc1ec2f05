"""Planning and executing runs, with neither Ray nor a store."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from scenebench.config import reopen, resolve
from scenebench.engine import latest_checkpoint
from scenebench.errors import InputError
from scenebench.records import silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import Parent, plan_evaluation, plan_training
from scenebench_baselines.votenet import VoteNet
from scenebench_more.slgc import Slgc
from tests.registry.installing import installed

TINY = ["train.steps=3", "dataset.train_scenes=4", "dataset.val_scenes=2"]


def spec(*overrides, method="more", freeze=()):
    return resolve(method, "demo", [*TINY, *overrides], freeze)


def run(plan, folder):
    folder.mkdir(exist_ok=True)
    results = execute(plan, folder, silent)
    return Parent(folder.name, folder, plan.training_ids, plan.spec.to_json()), results


def weights(parent):
    return latest_checkpoint(parent.folder / "checkpoints").weights


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return run(plan_training(spec(method="votenet")), tmp_path_factory.mktemp("detector"))[0]


def test_a_run_says_when_its_detector_starts_untrained(detector):
    assert "votenet starts untrained" in plan_training(spec()).notes[0]
    assert plan_training(spec(), detector).notes == ("Starting from trained weights: votenet.",)
    assert plan_training(spec(method="votenet")).notes == ()


@pytest.mark.parametrize(
    ("overrides", "freeze", "kept"),
    [(["train.steps=0"], [], True), ([], ["detector"], True), ([], [], False)],
)
def test_from_starts_a_stage_at_its_weights_and_freeze_keeps_them(
    detector, tmp_path, overrides, freeze, kept
):
    child, _ = run(plan_training(spec(*overrides, freeze=freeze), detector), tmp_path)
    before, after = weights(detector)["votenet"], weights(child)["votenet"]
    assert all(torch.equal(before[key], after[key]) for key in before) == kept


def test_a_run_inherits_training_scenes_and_may_score_none_of_them(detector):
    plan = plan_training(spec("dataset.seed=1"), detector)
    assert len(plan.training_ids) == 8
    for bad in (
        lambda: plan_training(spec("dataset.split=train")),
        lambda: plan_training(spec("dataset.split=holdout"), detector),
        lambda: plan_evaluation(reopen(detector.spec, ["dataset.split=holdout"]), detector),
    ):
        with pytest.raises(InputError, match="Cannot score"):
            bad()


@pytest.mark.parametrize(
    ("overrides", "freeze", "message"),
    [
        (["votenet.width=8"], [], "none of its stages fits"),
        (["dataset.colors=false", "dataset.normals=true"], [], "other point features"),
        ([], ["decoder"], "would stay untrained"),
        (["words.learn=false"], [], "words.glove=FILE"),
        (["detector=null"], [], "needs a Detector"),
        (["detector=null", "relation_encoders=[]", "decoder=null"], [], "has no stages"),
        (["words.min_count=100000"], [], "no word occurs"),
    ],
)
def test_a_run_that_cannot_work_is_refused_in_its_plan(detector, overrides, freeze, message):
    with pytest.raises(InputError, match=message):
        plan_training(spec(*overrides, freeze=freeze), detector)


def test_inherited_weights_name_the_options_that_they_were_learned_under(detector):
    radius = detector.spec["config"]["votenet"]["cluster_radius"]
    other = ["votenet.cluster_radius=2"]
    evaluation = plan_evaluation(reopen(detector.spec, other), detector)
    for plan in (plan_training(spec(*other), detector), evaluation):
        assert plan.notes[-1].endswith(f"where votenet.cluster_radius was {radius}.")


def test_a_rescan_of_a_training_room_is_pointed_out(detector):
    parent = replace(detector, training_ids=frozenset({"synthetic0-val0001_01"}))
    assert "1 of the 2 scored scenes" in plan_training(spec(), parent).notes[-1]


@pytest.mark.parametrize("min_iou", [0.0, 1.0])
def test_a_run_says_so_if_no_reference_was_ever_matched(tmp_path, monkeypatch, min_iou):
    monkeypatch.setattr(VoteNet, "min_iou", min_iou)
    _, results = run(plan_training(spec()), tmp_path)
    assert any("no caption was learned" in note for note in results[0].notes) == bool(min_iou)


def test_a_run_names_a_stage_that_has_no_effect(tmp_path):
    widths = [f"{name}.width=16" for name in ("gt-boxes", "otag", "slgc")]
    plan = plan_training(spec("detector=gt-boxes", "relation_encoders=[otag,slgc]", *widths))
    _, results = run(plan, tmp_path)
    idle = [note for note in results[0].notes if "no loss depends on it" in note]
    assert ["weights of otag:" in note for note in idle] == [True]


def test_glove_stays_frozen_and_a_trained_run_needs_neither_its_file_nor_train(tmp_path):
    oracle = ["detector=gt-boxes", "gt-boxes.features=points"]
    words = plan_training(spec(*oracle)).vocabulary.words[4:]
    known = dict.fromkeys([*words[1:], *Slgc.words])
    vectors = {word: np.random.default_rng(i).normal(size=3) for i, word in enumerate(known)}
    glove = tmp_path / "glove.txt"
    glove.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in vectors.items()))
    plan = plan_training(spec(*oracle, f"words.glove={glove}"))
    assert (plan.vocabulary.words[4:], plan.word_vectors) == (words[1:], "glove")
    assert plan.setting == "annotated-boxes"

    parent, results = run(plan, tmp_path / "trained")
    assert weights(parent)["slgc"]["bank.weight"][0].tolist() == pytest.approx(vectors["top"])
    learned = spec(*oracle, "words.width=3", "attention-gru.width=8")
    with pytest.raises(InputError, match="slgc used GloVe"):
        plan_training(learned, parent)
    glove.unlink()
    again, same = run(plan_evaluation(reopen(parent.spec), parent), tmp_path / "again")
    assert [r.scores for r in same] == [r.scores for r in results]
    saved = [(p.folder / "predictions.json").read_bytes() for p in (parent, again)]
    assert saved[0] == saved[1]


METRIC = """
from scenebench.api import Metric, hookimpl

def measure(truth, predictions):
    return {"found": len(predictions.boxes) / len(truth.boxes)}

@hookimpl
def scenebench_metrics():
    return [Metric("share", "scan-captioning", measure)]
"""


def test_a_metric_plugin_adds_its_figures(tmp_path):
    with installed(tmp_path, share=METRIC):
        _, results = run(plan_training(spec("detector=gt-boxes", "metrics=[share]")), tmp_path)
    assert (results[0].scores[-1].name, results[0].scores[-1].value) == ("found", 100)
