"""Running a trained pipeline over scenes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from scenebench.api import Batch, Predictions, Stage, Truth
from scenebench.records import Progress, Report, silent

from .batches import collate, conceal, to_device
from .described import Described
from .findings import as_array, as_predictions, by_row
from .frozen import FrozenCaptions
from .loading import Scenes, scene_seed
from .pipeline import Pipeline


@torch.no_grad()
def predict(
    pipeline: Pipeline,
    scenes: Scenes,
    device: torch.device,
    report: Report = silent,
    cached: FrozenCaptions | None = None,
) -> dict[str, Predictions]:
    predictions = {}
    for batch in _one_by_one(pipeline, scenes, device, "predicting", report):
        described = to_device(cached.batch(batch.ids), device) if cached else None
        output = pipeline.predict(conceal(batch, pipeline.needs), described)
        if output.regions is None or output.findings is None:
            scene = Predictions(np.empty((0, 4)), np.empty(0), ())
        else:
            scene = as_predictions(
                output.findings, output.regions, output.captions, pipeline.vocabulary
            )
            rows = {name: by_row(output.findings, values) for name, values in output.diagnostics}
            scene = replace(scene, diagnostics=rows)
        if output.scene_probabilities is not None:
            scene = replace(scene, scene_probabilities=as_array(output.scene_probabilities[0]))
        predictions[batch.ids[0]] = scene
    return predictions


@torch.no_grad()
def fit(
    pipeline: Pipeline,
    scenes: Scenes,
    device: torch.device,
    report: Report = silent,
    cached: FrozenCaptions | None = None,
    seed: int = 0,
) -> None:
    """Fit the stages that are not trained by gradient, in order, on training scenes."""

    def inputs(name: str) -> Iterator[tuple[object, ...]]:
        part = pipeline.part(pipeline.leading_to(name))
        for batch in _one_by_one(pipeline, scenes, device, f"fitting {name}", report):
            described = to_device(cached.batch(batch.ids), device) if cached else None
            shown = conceal(batch, pipeline.needs)
            _, *others = _inputs_of(pipeline.stages[name], part, shown, described)
            yield batch if name in pipeline.captioner else with_classes(shown, batch), *others
        torch.manual_seed(seed)  # what the stage draws from here on is the run's, not a scene's

    for name, stage in pipeline.stages.items():
        if name not in pipeline.frozen and is_fitted(stage):
            torch.manual_seed(seed)
            stage.fit(inputs(name))


def is_fitted(stage: Stage) -> bool:
    return type(stage).fit is not Stage.fit


def with_classes(shown: Batch, whole: Batch) -> Batch:
    assert whole.truth is not None
    boxes, mask = whole.truth.boxes[:, :1], whole.truth.mask[:, :1]
    truth = shown.truth or Truth(torch.zeros_like(boxes), torch.zeros_like(mask))
    return replace(shown, truth=replace(truth, scene_classes=whole.truth.scene_classes))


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


def _inputs_of(
    stage: Stage, pipeline: Pipeline, batch: Batch, described: Described | None
) -> tuple[object, ...]:
    inputs: list[object] = []

    def stop(module: object, arguments: tuple[object, ...]) -> None:
        inputs.extend(arguments)
        raise _ReachedError

    with stage.register_forward_pre_hook(stop), suppress(_ReachedError):
        pipeline.predict(batch, described)
    return tuple(inputs)
