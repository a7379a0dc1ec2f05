"""The baselines for scans through the engine alone, on each device."""

from dataclasses import replace

import pytest
import torch

from scenebench import api, engine
from scenebench.data.catalog import BUILT_IN
from scenebench.data.synthetic import write_rooms
from scenebench.data.vocabulary import choose_words
from scenebench.engine.batches import collate
from scenebench.runs.reward import CiderReward
from scenebench_baselines import scenebench_decoders as decoders
from scenebench_baselines import scenebench_detectors as detectors
from scenebench_baselines import scenebench_relation_encoders as encoders
from tests.baselines.scenes import TINY
from tests.engine.test_devices import needs_cuda

UNTRAINED = {"backbone": "test_resnet", "pretrained": False}
OPTIONS = {
    "votenet": TINY,
    "mask-votenet": {key: value for key, value in TINY.items() if key != "proposals"},
    "gt-boxes": {"features": "points", "width": 16},
    "frame-masks": UNTRAINED
    | {"short_side": 48, "long_side": 64, "bins": 2, "channels": 8, "width": 8, "min_side": 4}
    | {"rpn_channels": 8, "anchor_sizes": (16,), "region_samples": 8, "proposals": 4}
    | {"mask_side": 6, "mask_channels": 4},
    "frame-crops": UNTRAINED | {"size": 32, "outline": "corners"},
    "edgeconv": {"width": 16, "neighbors": 3},
    "gru": {"width": 8},
    "retrieval": {},
}
CHAINS = ["mask-votenet edgeconv gru", "frame-masks frame-crops gru", "gt-boxes retrieval"]


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    root = tmp_path_factory.mktemp("rooms")
    write_rooms(root, train_scenes=2, val_scenes=1, frames=True)
    return root


def model(root, chain):
    options, reader = BUILT_IN["synthetic-rooms"]
    sizes = {"points": 512, "frames": 3, "frame_size": (64, 48)}
    dataset = reader(options(root=root, synthetic_rotations=True, **sizes))
    annotations = dataset.annotations("train")
    words = choose_words(d.tokens for scene in annotations.values() for d in scene.descriptions)
    setup = api.Setup(
        modality="scan",
        vocabulary=api.Vocabulary(words, 8),
        classes=dataset.classes,
        point_features=dataset.point_features,
        frames=True,
    )
    parts = {part.name: part for part in (*detectors(), *encoders(), *decoders())}
    stages = [(n, parts[n].build, parts[n].options(**OPTIONS[n])) for n in chain.split()]
    pipeline = engine.build_pipeline(stages, setup, api.Search(max_words=3))
    # So that an untrained detector has regions to caption.
    pipeline.first(api.Detector).min_score = 0
    if "frame-masks" in chain:
        torch.nn.init.constant_(pipeline.stages["frame-masks"].segment.output.bias, 3)
    return pipeline, engine.Scenes(dataset, annotations)


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_cuda])]
)
def test_each_stage_learns_from_references_and_from_the_reward_and_predicts(rooms, device, chain):
    pipeline, scenes = model(rooms, chain)
    options = engine.TrainOptions(steps=2, device=device, loaders=0)
    if "gru" in chain:
        rewarded = replace(options, self_critical=True)
        engine.train(pipeline, scenes, rewarded, reward=CiderReward(scenes.annotations))
    assert engine.learn(pipeline, scenes, options, repr) == ()
    for scene in engine.predict(pipeline, scenes, torch.device(device)).values():
        assert scene.captions
        assert None not in scene.captions


@pytest.mark.parametrize("chain", CHAINS)
def test_under_bfloat16_the_losses_stay_float32_and_every_weight_gets_a_gradient(rooms, chain):
    pipeline, scenes = model(rooms, chain)
    batch = collate([scenes.sample(scan) for scan in scenes.ids], pipeline.vocabulary)
    with torch.autocast("cpu", torch.bfloat16):
        losses = pipeline.train().losses(batch)
    assert {loss.dtype for loss in losses.values()} == {torch.float32}
    sum(losses.values()).backward()
    weights = {name: w for name, w in pipeline.named_parameters() if w.requires_grad}
    assert [name for name, weight in weights.items() if weight.grad is None] == []
    assert all(weight.grad.isfinite().all() for weight in weights.values())
