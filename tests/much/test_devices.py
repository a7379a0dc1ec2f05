"""MUCH through the engine alone, on each device."""

import pytest
import torch

from scenebench import api, engine
from scenebench.data.catalog import BUILT_IN
from scenebench.data.vocabulary import choose_words
from scenebench.engine.batches import collate
from scenebench.registry import load_registry
from tests.baselines.images import TINY
from tests.engine.test_devices import needs_cuda

CNN = {"backbone": "test_resnet", "pretrained": False, "size": 32, "c": 1}
CAPTIONER = [
    ("detector", "rpn", TINY | {"frozen_stride": 0, "proposals": 5, "region_samples": 8}),
    ("relation-encoder", "image-context", {}),
    ("decoder", "mutual-lstm", {"width": 8}),
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path))


def model(root, stages):
    options, reader = BUILT_IN["synthetic-images"]
    dataset = reader(options(root=root))
    annotations = dataset.annotations("val")
    words = choose_words(d.tokens for scene in annotations.values() for d in scene.descriptions)
    vocabulary = api.Vocabulary(words, 8, scenes=dataset.scene_classes)
    setup = api.Setup(modality="image", vocabulary=vocabulary, scene_classes=dataset.scene_classes)
    choices = []
    for kind, name, changes in stages:
        component = load_registry().find(kind, name).component
        choices.append((name, component.build, component.options(**changes)))
    pipeline = engine.build_pipeline(choices, setup, api.Search(max_words=3))
    return pipeline, engine.Scenes(dataset, annotations)


@pytest.mark.parametrize("embedding", ["tfidf", "word2vec", "lstm-text", "decoder-state"])
@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_cuda])]
)
def test_every_kind_of_stage_learns_and_predicts_around_a_frozen_decoder(genome, device, embedding):
    later = [
        ("selector", "scene-nms", CNN),
        ("region-classifier", embedding, {"hidden": 8, "epochs": 1, "folds": 2}),
        ("pooling", "category-region", {}),
        ("scene-classifier", "fusion", CNN | {"sides": ()}),
    ]
    pipeline, scenes = model(genome, [*CAPTIONER, *later])
    pipeline.freeze(["mutual-lstm"])
    options = engine.TrainOptions(steps=2, device=device, loaders=0)
    assert engine.learn(pipeline, scenes, options, repr) == ()
    for scene in engine.predict(pipeline, scenes, torch.device(device)).values():
        assert scene.scene_probabilities.sum() == pytest.approx(1)
        assert scene.region_scenes.shape == (len(scene.captions),)


def test_under_bfloat16_the_losses_stay_float32_and_every_weight_gets_a_gradient(genome):
    pipeline, scenes = model(genome, CAPTIONER)
    batch = collate([scenes.sample(image) for image in scenes.ids[:2]], pipeline.vocabulary)
    with torch.autocast("cpu", torch.bfloat16):
        losses = pipeline.train().losses(batch)
    assert {loss.dtype for loss in losses.values()} == {torch.float32}
    sum(losses.values()).backward()
    assert all(weight.grad.isfinite().all() for weight in pipeline.parameters())
