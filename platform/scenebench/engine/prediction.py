"""Running a trained pipeline over scenes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from scenebench.api import Batch, Predictions, Stage
from scenebench.records import Progress, Report, silent

from .batches import collate, conceal, to_device
from .findings import as_array, as_predictions
from .loading import Scenes, scene_seed
from .pipeline import Pipeline


@torch.no_grad()
def predict(
    pipeline: Pipeline, scenes: Scenes, device: torch.device, report: Report = silent
) -> dict[str, Predictions]:
    predictions = {}
    for batch in _one_by_one(pipeline, scenes, device, "predicting", report):
        output = pipeline.predict(conceal(batch, pipeline.needs))
        if output.regions is None or output.findings is None:
            scene = Predictions(np.empty((0, 4)), np.empty(0), ())
        else:
            scene = as_predictions(
                output.findings, output.regions, output.captions, pipeline.vocabulary
            )
        if output.scene_probabilities is not None:
            scene = replace(scene, scene_probabilities=as_array(output.scene_probabilities[0]))
        predictions[batch.ids[0]] = scene
    return predictions


@torch.no_grad()
def fit(pipeline: Pipeline, scenes: Scenes, device: torch.device, report: Report = silent) -> None:
    """Fit the stages that are not trained by gradient, in order, on training scenes."""
    for name, stage in pipeline.stages.items():
        if name not in pipeline.frozen and type(stage).fit is not Stage.fit:
            batches = _one_by_one(pipeline, scenes, device, f"fitting {name}", report)
            stage.fit(_inputs_of(stage, pipeline, batch) for batch in batches)


def _one_by_one(
    pipeline: Pipeline, scenes: Scenes, device: torch.device, phase: str, report: Report
) -> Iterator[Batch]:
    """Rounding depends on a batch's shape, and a scene's result must not depend on the others."""
    pipeline.to(device).eval()
    for done, scene_id in enumerate(scenes.ids, start=1):
        torch.manual_seed(scene_seed(scene_id))  # for sampled decoding
        yield to_device(collate([scenes.sample(scene_id)], pipeline.vocabulary), device)
        report(Progress(phase, done, len(scenes.ids)))


class _ReachedError(Exception):
    """Ends a pass at a stage that cannot run before it is fitted."""


def _inputs_of(stage: Stage, pipeline: Pipeline, batch: Batch) -> tuple[object, ...]:
    inputs: list[object] = []

    def stop(module: object, arguments: tuple[object, ...]) -> None:
        inputs.extend(arguments)
        raise _ReachedError

    with stage.register_forward_pre_hook(stop), suppress(_ReachedError):
        pipeline.predict(batch)
    return tuple(inputs)
