"""Scene batches against one detector pass for each description.

The peer is our own loop and stages with one description for each scan of a batch, so the
ratios show the batching alone.
"""

import math
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from scenebench import engine
from scenebench.records import Predictions, Progress
from scenebench.runs.provenance import peak_memory

from .constant import best_constant, constant_cider
from .models import build_model, papers_size, score, value
from .timing import Comparison, time_interleaved

PEER = "one detector pass per description"
PER_DESCRIPTION = "train.captions_per_scene=1"


def comparisons(data: Path | None) -> Iterator[Comparison]:
    yield throughput(data)
    yield time_to_learn()


def throughput(data: Path | None) -> Comparison:
    model = build_model("scanrefer-rgb", *papers_size(data), "train.epochs=1", "train.batch_size=3")
    scenes, options = model.training, model.spec.train
    epoch = partial(engine.train, model.pipeline, scenes)
    seconds = time_interleaved(
        partial(epoch, options),
        partial(epoch, replace(options, captions_per_scene=1)),
        repeats=3,
        threads=torch.get_num_threads(),
    )
    descriptions = sum(len(scene.descriptions) for scene in scenes.annotations.values())
    ours, theirs = descriptions / seconds[0], len(scenes.ids) / seconds[1]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        if (peak := pool.submit(step_memory, data).result()) >= 6e9:
            raise AssertionError(f"a step on two scans took {peak / 1e9:.1f} GB; the limit is 6")
    return Comparison(
        work=f"Training at the paper's size, {'real scans' if data else 'synthetic rooms'}",
        peer=PEER,
        ours=ours,
        theirs=theirs,
        unit="descriptions/s",
        ratio=ours / theirs,
        target=10,
        remark=f"{descriptions / len(scenes.ids):.0f} descriptions a scan; "
        f"steps on two scans peak at {peak / 1e9:.1f} GB",
    )


def step_memory(data: Path | None) -> int:
    """The peak of a process that trains on the two scans with the most descriptions."""
    model = build_model("scanrefer-rgb", *papers_size(data), "train.steps=3")
    scenes = sorted(model.training.annotations.items(), key=lambda item: -len(item[1].descriptions))
    two = replace(model.training, annotations=dict(scenes[:2]))
    engine.train(model.pipeline, two, model.spec.train)
    return peak_memory()


class _ReachedError(Exception):
    """Ends training."""


def time_to_learn() -> Comparison:
    # On the annotated boxes: on a model's own, the bar would be near 0 until its detector works.
    scenes = build_model("demo", "dataset.split=holdout").scored
    annotated = {
        scene_id: Predictions(scene.boxes, np.ones(len(scene.boxes)), ("",) * len(scene.boxes))
        for scene_id, scene in scenes.annotations.items()
    }
    bar = 2 * constant_cider(scenes, annotated, best_constant(scenes))
    seconds = [
        [seconds_to_learn(bar, seed, *peer) for peer in ((), (PER_DESCRIPTION,))] for seed in (0, 1)
    ]
    ours, theirs = (sum(column) / len(column) for column in zip(*seconds, strict=True))
    return Comparison(
        work="Demo: time to twice a constant caption's CIDEr",
        peer=PEER,
        ours=ours,
        theirs=theirs,
        unit="s",
        ratio=theirs / ours,
        target=3,
        remark=f"CIDEr@0.25 of {bar:.0f} on synthetic rooms held out of train; mean of two seeds",
    )


def seconds_to_learn(bar: float, seed: int, *overrides: str) -> float:
    """Training time until CIDEr@0.25 reaches the bar, or NaN if never. Scoring is not timed."""
    schedule = ["train.steps=6000", "train.warmup=0.01", "train.schedule=constant"]
    model = build_model("demo", "dataset.split=holdout", f"seed={seed}", *schedule, *overrides)
    spent, resumed, next_check, reached = 0.0, time.perf_counter(), 20, math.nan

    def watch(progress: Progress) -> None:
        nonlocal spent, resumed, next_check, reached
        if progress.done < next_check:
            return
        spent += time.perf_counter() - resumed
        with torch.random.fork_rng():
            cider = value(score(model.scored, model.predict(model.scored)), "cider@0.25")
        if cider >= bar:
            reached = spent
            raise _ReachedError
        model.pipeline.train()
        next_check, resumed = math.ceil(next_check * 1.12), time.perf_counter()

    with suppress(_ReachedError):
        engine.train(model.pipeline, model.training, model.spec.train, seed=seed, report=watch)
    return reached
