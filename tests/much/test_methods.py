"""Whole runs on a few synthetic images."""

from collections import Counter

import pytest
import torch

import scenebench
from scenebench.cli.printing import print_outcome
from scenebench.engine import latest_checkpoint
from scenebench.errors import InputError
from scenebench.registry import load_registry
from scenebench.runs.label import label_scenes
from scenebench.runs.watching import RunsFailed
from scenebench.store import open_store
from scenebench_much.mutual import MutualLstm
from scenebench_much.scene_classifiers import Smn

POOLINGS = ["average", "region", "category", "category-region", "voting"]
TINY_CNN = ["backbone=test_resnet", "pretrained=false", "size=32"]


def submit(plugin, config, *overrides, **keywords):
    return scenebench.submit(plugin, config, overrides=overrides, in_process=True, **keywords)


def accuracy(run):
    return next(score.value for score in run.scores["standard"] if score.name == "accuracy")


def notes(run):
    with open_store() as store:
        return " ".join(store.details(run.id).notes)


@pytest.fixture
def decoded(monkeypatch):
    """How often `mutual-lstm` has decoded each image."""
    counts, forward = Counter(), MutualLstm.forward

    def counting(self, batch, *inputs):
        counts.update(i for i in batch.ids if i != "made-up")  # on which planning checks widths
        return forward(self, batch, *inputs)

    monkeypatch.setattr(MutualLstm, "forward", counting)
    return counts


def test_from_a_scene_cnn_s_labels_to_five_poolings_that_run_the_captioner_once(
    genome, sun, tmp_path, monkeypatch, decoded, capsys
):
    monkeypatch.setattr("scenebench.engine.frozen.cache_folder", lambda name: tmp_path)
    on_sun = f"dataset.root={sun}"
    (cnn,) = submit("scene-cnn", "sun397-small", on_sun, *(f"scene-cnn.{o}" for o in TINY_CNN))
    assert accuracy(cnn) > 60  # of three classes
    assert cnn.partition == 1
    assert "stands in for a Places365 network" in notes(cnn)

    labelling = label_scenes(genome, cnn.id, tmp_path / "scenes.csv", classes=2)
    labelled = [f"dataset.root={genome}", f"dataset.scene_labels={tmp_path / 'scenes.csv'}"]
    (much,) = submit("much", "demo-images", *labelled, "train.steps=3")
    assert list(much.scores) == ["densecap", "yang", "controlcap", "standard"]
    assert "model-labelled scenes" in much.marks
    images = labelling.subset.images
    assert decoded == dict.fromkeys(images["train"] + images["val"], 1)

    decoded.clear()
    sweep = [f"pooling={','.join(POOLINGS)}"]
    runs = submit("much", "sun397-small", on_sun, from_run=much.id, sweeps=sweep)
    (encoded,) = submit("encoded-captions", "sun397-small", on_sun, from_run=much.id)
    assert [run.method for run in runs] == [f"much (pooling={name})" for name in POOLINGS]
    assert list(decoded.values()) == [1] * len(list(sun.rglob("*.jpg")))
    assert min(map(accuracy, runs)) > 45
    assert list(encoded.scores) == ["standard"]
    print_outcome(runs, as_json=False)
    assert capsys.readouterr().out.count("mean-class-accuracy") == 5

    fusion = [*(f"fusion.{o}" for o in TINY_CNN), "fusion.multiscale_backbone=test_resnet"]
    (fused,) = submit("fusion", "sun397-small", on_sun, *fusion, from_run=much.id)
    assert accuracy(fused) > 60
    (control,) = submit("fused-cnns", "sun397-small", on_sun, *fusion)
    assert accuracy(control) > 60
    assert scenebench.evaluate(fused.id, in_process=True).scores == fused.scores
    with pytest.raises(InputError, match="--freeze captioner"):
        submit("much", "sun397-small", on_sun, "freeze=[]", from_run=much.id)


ANNOTATED = """
extends: demo-images
method: encoded-captions
detector: annotated-boxes
relation_encoders: []
decoder: annotated-captions
selector: null
region_classifier: tfidf
metrics: [accuracy-by-captions]
variants:
  fitted: {scene_classifier: smn}
  again: {from: fitted, freeze: [region-classifier], pooling: voting}
"""


@pytest.fixture
def annotated(tmp_path):
    (tmp_path / "table.yaml").write_text(ANNOTATED)
    return tmp_path / "table.yaml"


def test_a_variant_starts_from_an_earlier_one_of_its_own_seed(genome, annotated):
    runs = submit("encoded-captions", annotated, f"dataset.root={genome}", seeds=2)
    assert [(run.name, run.seed) for run in runs] == [
        (f"table/{name}", seed) for name in ("fitted", "again") for seed in (0, 1)
    ]
    assert [run.parent for run in runs] == [None, None, runs[0].id, runs[1].id]
    assert runs[0].group == runs[1].group != runs[2].group == runs[3].group
    assert (runs[0].setting, list(runs[0].scores)) == ("annotated-captions", ["standard"])
    assert runs[0].scores["standard"][-1].name.endswith("9-captions")


def test_a_failed_variant_stops_only_those_that_start_from_it(genome, annotated, monkeypatch):
    annotated.write_text(ANNOTATED + "  apart: {}\n")
    monkeypatch.setattr(Smn, "forward", lambda *inputs: 1 / 0)
    with pytest.raises(RunsFailed) as failure:
        submit("encoded-captions", annotated, f"dataset.root={genome}")
    ended = {run.name: run.status for run in failure.value.runs}
    assert ended == {"table/fitted": "failed", "table/again": "failed", "table/apart": "finished"}
    fitted, again, _ = failure.value.runs
    assert (again.attempt, again.error) == (0, f"It starts from run {fitted.id}, which is failed.")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("{from: fitted, freeze: [tfidf], tfidf.hidden: 3}", "last: --from fitted: none of its"),
        ("{from: absent}", "starts from 'absent'"),
        ("{region_classifier: null}", "last: This pooling needs each region's scene"),
        ("{detector: rpn}", "last: annotated-captions needs the annotated boxes"),
        ("{scene_classifier: fusion, fusion.weights: gone.pth}", "gone.pth: no such file"),
    ],
)
def test_no_variant_starts_if_the_last_one_cannot(genome, annotated, last, message):
    annotated.write_text(f"{ANNOTATED}  last: {last}\n")
    with pytest.raises(InputError, match=message):
        submit("encoded-captions", annotated, f"dataset.root={genome}")
    with open_store() as store:
        assert store.count() == 0


def test_a_scene_set_without_a_captioner_says_where_to_get_one(sun):
    with pytest.raises(InputError, match=r"no captions to train mutual-lstm on.* --from RUN"):
        submit("much", "sun397-small", f"dataset.root={sun}")


def test_a_trained_classifier_counts_its_own_classes_on_unlabelled_images(genome, sun):
    tiny = ["backbone=test_resnet", "pretrained=false", "sides=[32,48]"]
    tiny = [f"multiscale-cnn.{option}" for option in tiny]
    (cnn,) = submit("multiscale-cnn", "sun397-small", f"dataset.root={sun}", *tiny)
    keys = [f"dataset.root={genome}", "freeze=[scene-classifier]", "metrics=[scene-shares]"]
    (run,) = submit("multiscale-cnn", "vg", *keys, from_run=cnn.id)
    shares = [score for score in run.scores["densecap"] if score.name.startswith("scene-shares:")]
    assert (len(shares), sum(score.value for score in shares)) == (3, 100)
    assert run.train_fingerprint is None
    with pytest.raises(InputError, match="do not fit multiscale-cnn"):  # only its SVM differs
        scenebench.evaluate(cnn.id, ["multiscale-cnn.sides=[32]"], in_process=True)
    with pytest.raises(InputError, match="scene classes"):
        scenebench.evaluate(
            cnn.id, ["dataset.name=synthetic-images", f"dataset.root={genome}"], in_process=True
        )


def test_both_branches_start_from_yang_s_decoder_and_its_words_if_they_fit(genome):
    root, alone = f"dataset.root={genome}", ["region_classifier=null", "pooling=null"]
    (yang,) = submit("yang", "demo-images", root, "train.steps=2")
    untrained = [root, *alone, "scene_classifier=null", "selector=nms", "train.steps=0"]
    # Its own captions would give it fewer words.
    (much,) = submit("much", "demo-images", *untrained, "words.min_count=9", from_run=yang.id)
    then, now = (latest_checkpoint(run.folder / "checkpoints") for run in (yang, much))
    assert now.vocabulary.words == then.vocabulary.words
    for key, weight in then.weights["joint-lstm"].items():
        for branch in ("lstm-c", "lstm-s"):
            assert torch.equal(now.weights["mutual-lstm"][f"branches.{branch}.{key}"], weight)

    (narrow,) = submit("much", "demo-images", *untrained, "mutual-lstm.width=8", from_run=yang.id)
    assert "mutual-lstm starts untrained" in notes(narrow)


@pytest.mark.parametrize("method", ["much", "encoded-captions"])
def test_the_methods_keep_the_recipe_of_the_baseline_that_they_are_compared_with(method):
    own, yang = (load_registry().find("method", name).component.config for name in (method, "yang"))
    for key in ("detector", "relation_encoders", "words", "search", "train"):
        assert own[key] == yang[key]
