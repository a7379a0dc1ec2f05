from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn import functional

from scenebench import api, engine
from scenebench.engine.batches import collate
from scenebench.records import silent
from tests.engine.toys import (
    ALL,
    VOCABULARY,
    Average,
    Halves,
    Largest,
    LeftOnly,
    OneWord,
    WordCounts,
    flags,
    toy_pipeline,
)

CPU = torch.device("cpu")
OPTIONS = engine.TrainOptions(epochs=20, batch_size=9, learning_rate=0.1, device="cpu")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path))


class Counted(OneWord):
    decoded = 0

    def forward(self, batch, context, search):
        self.decoded += len(batch.ids)
        return super().forward(batch, context, search)


class Trained(api.SceneClassifier):
    def __init__(self, options, setup):
        super().__init__()
        self.linear = nn.Linear(setup.pooled_width, 3)
        self.inputs = []

    def forward(self, batch, pooled):
        self.inputs.append(pooled)
        logits = self.linear(pooled)
        if not self.training:
            return logits.softmax(-1), {}
        return logits, {"scene": functional.cross_entropy(logits, api.scene_labels(batch))}


def learned(*stages, frozen=(), report=silent):
    pipeline = toy_pipeline(*stages)
    pipeline.freeze(frozen)
    engine.learn(pipeline, flags("train"), OPTIONS, repr, report=report)
    return pipeline


def test_a_trained_stage_learns_from_the_fitted_one_before_it_and_each_scene_is_decoded_once():
    points = []
    pipeline = learned(Halves, Counted, WordCounts, Average, Trained, report=points.append)
    assert pipeline.stages["counted"].decoded == 9
    assert pipeline.stages["trained"].inputs[0].sum(-1).tolist() == [1] * 9  # unfitted, it is 3
    phases = list(dict.fromkeys(point.phase for point in points))
    assert phases == ["training", "captioning", "fitting wordcounts", "training trained"]
    for scene_id, scene in engine.predict(pipeline, flags("val"), CPU).items():
        assert scene.scene_probabilities.argmax() == int(scene_id[-2])


def test_fitted_stages_alone_take_no_step():
    points = []
    learned(*ALL, frozen=["halves", "oneword"], report=points.append)
    assert {point.phase for point in points} == {"captioning", "fitting wordcounts"}


def test_fit_shows_the_scene_s_class_to_its_stage_alone_and_no_other_annotation():
    class Watching(WordCounts):
        def fit(self, inputs):
            self.truths = [batch.truth for batch, *_ in inputs]

    pipeline = learned(Halves, OneWord, Watching, Average, Largest, frozen=["halves", "oneword"])
    assert [batch.truth for batch in pipeline.stages["halves"].seen] == [None] * 9
    truths = pipeline.stages["watching"].truths
    assert [truth.scene_classes.item() for truth in truths] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert not any(t.mask.any() or t.boxes.any() or t.sentences or t.classes for t in truths)


class Top(Average):
    top = 3

    def forward(self, batch, regions):
        self.regions = regions
        return super().forward(batch, regions)


def test_a_pooling_gets_the_top_regions_by_the_detector_s_score_whatever_the_selector_keeps():
    for selector, reported in [((), [0.9, 0.9, 0.8]), ((LeftOnly,), [1.25])]:
        pipeline = toy_pipeline(Halves, OneWord, *selector, WordCounts, Top, Largest)
        scene = engine.predict(pipeline, flags("val"), CPU)["val-22"]
        assert pipeline.stages["top"].regions.scores[0].tolist() == pytest.approx([0.9, 0.9, 0.8])
        assert scene.scores == pytest.approx(reported)
        assert scene.region_scenes.shape == (len(reported),)


def test_cached_scenes_join_into_the_batch_that_the_captioner_would_give():
    pipeline, scenes = toy_pipeline(Halves, OneWord, WordCounts, Top, Largest).eval(), flags("val")
    batch = collate([scenes.sample(i) for i in scenes.ids[3:6]], VOCABULARY)
    cached = engine.FrozenCaptions.build(pipeline, scenes, CPU, "", silent)
    pooled = []
    for described in (None, cached.batch(batch.ids)):
        pipeline.predict(batch, described)
        pooled.append(vars(pipeline.stages["top"].regions))
    torch.testing.assert_close(*pooled)


def test_the_cache_of_captions_is_missed_by_whatever_changes_them(monkeypatch):
    def decoded(key="data", bias=0.0, later=(), **changes):
        pipeline = toy_pipeline(Halves, Counted, *later)
        nn.init.constant_(pipeline.stages["counted"].classify.bias, bias)
        pipeline.search = replace(pipeline.search, **changes.pop("search", {}))
        pipeline.vocabulary = replace(pipeline.vocabulary, **changes)
        cached = engine.FrozenCaptions.build(pipeline, flags("val"), CPU, key, silent)
        engine.predict(pipeline, flags("val"), CPU, cached=cached)
        return pipeline.stages["counted"].decoded

    assert [decoded(), decoded(), decoded(later=ALL[2:])] == [9, 0, 0]
    changed = [
        decoded("other"),
        decoded(bias=1.0),
        decoded(search={"mode": "beam"}),
        decoded(words=(*VOCABULARY.words[:-1], "navy")),
        decoded(scenes=("flag",)),
    ]
    assert changed == [9] * 5
