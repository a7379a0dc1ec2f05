"""What a trained run gives: a faster second run, and predictions against the literal equations."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from scenebench import engine
from scenebench.paths import cache_folder
from tests.baselines.literal import literal_votenet
from tests.more.literal import LiteralDecoder, LiteralOtag, LiteralSlgc

from .models import build_model, papers_size
from .timing import Comparison, compare_times, time_interleaved

# Long enough for the detector to find objects and for captions to end.
TRAINING = ["train.steps=90", "train.batch_size=1", "train.learning_rate=2e-3"]


def comparisons(data: Path | None) -> Iterator[Comparison]:
    source = "real scans" if data else "synthetic rooms"
    overrides = [*papers_size(data), *TRAINING]
    with tempfile.TemporaryDirectory() as home:

        def submit(*arguments: str) -> None:
            command = [sys.executable, "-m", "scenebench", "submit", "more", "scanrefer-rgb"]
            command += [f"--set={override}" for override in overrides]
            environment = {**os.environ, "SCENEBENCH_HOME": home, "SCENEBENCH_CACHE": cache}
            subprocess.run([*command, *arguments], env=environment, check=True, capture_output=True)

        cache = str(cache_folder("frozen").parent)
        submit("--name", "first")
        (folder,) = Path(home).glob("runs/*/checkpoints")
        yield from prediction(engine.latest_checkpoint(folder), overrides, source)

        frozen = partial(submit, "--from", "first", "--freeze", "detector")
        filling, theirs, ours = time_interleaved(
            frozen, partial(submit, "--from", "first"), frozen, repeats=1, warmups=0
        )
        yield Comparison(
            work=f"A second run with `--from RUN --freeze detector`, {source}",
            peer="the same run without `--freeze`",
            ours=ours,
            theirs=theirs,
            unit="s",
            ratio=theirs / ours,
            target=3,
            remark=f"whole command, 90 steps; {filling:.0f} s when it has to fill the cache",
        )


def prediction(
    checkpoint: engine.Checkpoint, overrides: list[str], source: str
) -> Iterator[Comparison]:
    model = build_model("scanrefer-rgb", *overrides)
    stages = model.pipeline.stages
    for name, stage in stages.items():
        checkpoint.load_into(name, stage)
    wrappers = (literal_votenet, LiteralSlgc, LiteralOtag, LiteralDecoder)
    wrapped = {name: wrap(stages[name]) for name, wrap in zip(stages, wrappers, strict=True)}
    pipeline = engine.Pipeline(wrapped, model.pipeline.setup, model.pipeline.search)
    literal = replace(model, pipeline=pipeline)
    for scan, annotations in model.scored.annotations.items():
        scenes = replace(model.scored, annotations={scan: annotations})
        ours, theirs = (side.predict(scenes)[scan].captions for side in (model, literal))
        if ours != theirs or not any(ours):
            raise AssertionError(f"{scan}: the two sides must give the same captions, and some")
        yield compare_times(
            f"Predicting {scan} at the paper's size, {source}",
            "the literal equations on the same weights",
            partial(model.predict, scenes),
            partial(literal.predict, scenes),
            target=2,
            threads=torch.get_num_threads(),
            remark=f"the same {sum(caption is not None for caption in ours)} captions",
        )
