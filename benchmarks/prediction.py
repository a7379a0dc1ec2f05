"""Predicting a scan at the paper's size, against the literal equations on the same weights.

Both sides use our kernels and caption the same regions, so the ratio shows the layers alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from scenebench import engine
from tests.baselines.literal import literal_votenet
from tests.more.literal import LiteralDecoder, LiteralOtag, LiteralSlgc

from .models import build_model, papers_size
from .timing import Comparison, compare_times

# Long enough for the detector to find objects and for captions to end.
TRAINING = [
    "train.steps=150",
    "train.batch_size=1",
    "train.captions_per_scene=24",
    "train.learning_rate=2e-3",
    "train.schedule=cosine",
]


def comparisons(data: Path | None) -> Iterator[Comparison]:
    model = build_model("scanrefer-rgb", *papers_size(data), *TRAINING)
    engine.train(model.pipeline, model.training, model.spec.train)
    stages = model.pipeline.stages
    wrappers = (literal_votenet, LiteralSlgc, LiteralOtag, LiteralDecoder)
    wrapped = {name: wrap(stages[name]) for name, wrap in zip(stages, wrappers, strict=True)}
    pipeline = engine.Pipeline(wrapped, model.pipeline.setup, model.pipeline.search)
    literal = replace(model, pipeline=pipeline)
    for scan, annotations in model.scored.annotations.items():
        scenes = replace(model.scored, annotations={scan: annotations})
        ours, theirs = (side.predict(scenes)[scan].captions for side in (model, literal))
        if ours != theirs or not any(ours):
            raise AssertionError(f"{scan}: both must give the same captions: {ours}, {theirs}")
        yield compare_times(
            f"Predicting {scan if data else 'a synthetic room'} at the paper's size",
            "the literal equations on the same weights",
            partial(model.predict, scenes),
            partial(literal.predict, scenes),
            target=2,
            threads=torch.get_num_threads(),
            remark=f"the same {sum(caption is not None for caption in ours)} captions",
        )
