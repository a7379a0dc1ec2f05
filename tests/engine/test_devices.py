"""MORE on VoteNet through the engine alone, as on a GPU machine that has little installed."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from scenebench import engine
from scenebench.api import Search, Setup, Vocabulary
from scenebench.data.catalog import BUILT_IN
from scenebench.data.synthetic import write_rooms
from scenebench.data.vocabulary import choose_words
from scenebench.engine.batches import collate, to_device
from scenebench_baselines.votenet import VoteNet, VoteNetOptions, suppression
from scenebench_more.decoder import AttentionDecoder, DecoderOptions
from scenebench_more.otag import Otag, OtagOptions
from scenebench_more.slgc import Slgc, SlgcOptions
from tests.baselines.scenes import TINY

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture
def model(tmp_path):
    write_rooms(tmp_path, train_scenes=2, val_scenes=1, seed=0)
    options, reader = BUILT_IN["scanrefer"]
    dataset = reader(options(root=tmp_path, points=1024))
    annotations = dataset.annotations("train")
    dataset.prepare(annotations)
    words = choose_words(d.tokens for scene in annotations.values() for d in scene.descriptions)
    setup = Setup(
        modality="scan",
        vocabulary=Vocabulary(words, 16),
        classes=dataset.classes,
        point_features=dataset.point_features,
    )
    stages = [
        ("votenet", VoteNet, VoteNetOptions(**TINY)),
        ("slgc", Slgc, SlgcOptions(width=16, neighbors=3, layers=2)),
        ("otag", Otag, OtagOptions(width=16)),
        ("gru", AttentionDecoder, DecoderOptions(width=16, input_width=16, attention_width=8)),
    ]
    pipeline = engine.build_pipeline(stages, setup, Search())
    # So that an untrained detector has regions to caption.
    pipeline.stages["votenet"].min_score = pipeline.stages["votenet"].min_iou = 0
    return pipeline, engine.Scenes(dataset, annotations)


def first_batch(pipeline, scenes):
    return collate([scenes.sample(scene_id) for scene_id in scenes.ids], pipeline.vocabulary)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_cuda])]
)
def test_losses_fall_and_captions_come(model, device, monkeypatch):
    pipeline, scenes = model
    # The same points at each step: over so few, new ones move the loss more than learning does.
    sample = engine.Scenes.sample
    monkeypatch.setattr(engine.Scenes, "sample", lambda self, scene, *_, **__: sample(self, scene))
    options = engine.TrainOptions(steps=20, learning_rate=1e-2, augment=False, device=device)
    points = []
    engine.train(pipeline, scenes, replace(options, loaders=0), report=points.append)
    for name in ("votenet/vote", "gru/caption"):
        assert 0 < points[-1].losses[name] < 0.9 * points[0].losses[name]
    # After so few steps, rounding decides whether any box passes these tests.
    monkeypatch.setattr(suppression, "MIN_POINTS", 0)
    monkeypatch.setattr(suppression, "MIN_REPORTED_SCORE", -1)
    pipeline.stages["votenet"].min_score = -1
    for mode in ("greedy", "beam", "sample"):
        pipeline.search = Search(mode=mode)
        predictions = engine.predict(pipeline, scenes, torch.device(device))
        assert all(any(scene.captions) for scene in predictions.values())


@pytest.mark.gpu
@needs_cuda
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_between_points_of_the_curves_no_step_waits_for_the_device(model):
    class DoneError(Exception):
        pass

    def watch(progress):  # of 1,000 steps, every tenth reads the losses
        if progress.done == 10:
            torch.cuda.set_sync_debug_mode("error")
        if progress.done == 19:
            raise DoneError

    options = engine.TrainOptions(steps=1000, clip_norm=10, loaders=1, device="cuda")
    try:
        with pytest.raises(DoneError):
            engine.train(*model, options, report=watch)
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_what_goes_to_a_gpu_is_pinned_first(monkeypatch):
    calls = []
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: calls.append("pin") or tensor)
    monkeypatch.setattr(torch.Tensor, "to", lambda _, __, **options: calls.append(options))
    to_device(torch.zeros(1), torch.device("cuda"))
    assert calls == ["pin", {"non_blocking": True}]


def test_under_bfloat16_boxes_and_losses_stay_float32_and_every_weight_learns(model):
    pipeline, scenes = model
    batch = first_batch(pipeline, scenes)
    with torch.autocast("cpu", torch.bfloat16):
        assert pipeline.stages["votenet"](batch)[0].boxes.dtype == torch.float32
        losses = pipeline.losses(batch)
    assert {loss.dtype for loss in losses.values()} == {torch.float32}
    sum(losses.values()).backward()
    assert all(weight.grad.isfinite().all() for weight in pipeline.parameters())


def test_matching_and_the_caption_loss_never_read_from_the_device(model):
    pipeline, scenes = model
    batch = first_batch(pipeline, scenes)
    regions, _ = pipeline.stages["votenet"](batch)
    meta = torch.device("meta")  # holds no values, so any read fails
    losses = pipeline.to(meta).losses(to_device(batch, meta), to_device(regions, meta))
    assert losses["gru/caption"].device == meta


def test_the_engine_and_the_models_import_on_a_bare_machine():
    absent = "ray sqlalchemy streamlit pydantic yaml safetensors filelock plyfile rich platformdirs"
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent.split()}));"
        "import scenebench.engine, scenebench_baselines, scenebench_more, scenebench_much"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
