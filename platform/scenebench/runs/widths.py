"""Refusing stages whose widths do not meet, by one pass over three made-up regions."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from traceback import extract_tb
from typing import Any

import torch
from torch import nn

from scenebench.api import (
    Batch,
    Context,
    Decoder,
    Detector,
    InputError,
    Regions,
    RelationEncoder,
    Search,
    Stage,
    Targets,
    box_centers,
    check_chain,
)
from scenebench.engine import Pipeline


class _UnequalError(InputError):
    """Tells this module's findings from a stage's complaints about the made-up input."""


def check_widths(pipeline: Pipeline) -> None:
    """Any other failure is left to the run: the stage may only have missed points or pixels."""
    try:
        _pass(pipeline)
    except (Exception, SystemExit) as error:
        chained = extract_tb(error.__traceback__)[-1].name == check_chain.__name__
        if chained or isinstance(error, _UnequalError):
            raise InputError(str(error)) from None


@torch.no_grad()
def _pass(pipeline: Pipeline) -> None:
    if (detector := pipeline.first(Detector)) is None:
        return
    batch, regions = Batch(("made-up",)), _regions(pipeline, detector.width)
    targets = Targets(torch.zeros(3, dtype=torch.long), torch.arange(3))
    context = Context(regions.features[0], regions.features[0, :, None], regions.mask.T)
    for name, stage in pipeline.stages.items():
        if isinstance(stage, RelationEncoder):
            context, _ = _call(name, stage, context, batch, regions, targets, context)
            if (width := context.items.shape[-1]) != stage.width:
                raise _UnequalError(
                    f"{name} hands on items of width {width}, and its `self.width` is "
                    f"{stage.width}, which the next stage is built for. Make the two equal."
                )
        elif isinstance(stage, Decoder):
            context = replace(context, scene=targets.scene, boxes=regions.boxes[0])
            _call(name, stage, context, batch, context, Search(max_words=1))


def _call(name: str, stage: Stage, given: Context, *arguments: object) -> Any:
    widths = {given.features.shape[-1]: "region_width", given.items.shape[-1]: "context_width"}

    def watch(path: str, layer: nn.Linear, inputs: tuple[Any, ...]) -> None:
        if inputs and (width := inputs[0].shape[-1]) != layer.in_features and width in widths:
            raise _UnequalError(
                f"{name} is handed features of width {width}, and its layer `{path}` takes "
                f"{layer.in_features}. Build that layer from `setup.{widths[width]}`, or set the "
                "width of the stage before it."
            )

    with ExitStack() as hooks:
        for path, layer in stage.named_modules():
            if type(layer) is nn.Linear:
                hooks.enter_context(layer.register_forward_pre_hook(partial(watch, path)))
        return stage.eval()(*arguments)


def _regions(pipeline: Pipeline, width: int) -> Regions:
    low = 2.0 * torch.arange(3)[None, :, None].expand(1, 3, 3)
    low = low if pipeline.setup.modality == "scan" else low[..., :2]
    boxes, features = torch.cat([low, low + 1], dim=-1), torch.ones(1, 3, width)
    return Regions(
        boxes=boxes,
        scores=torch.ones(1, 3),
        features=features,
        mask=torch.ones(1, 3, dtype=torch.bool),
        class_probabilities=torch.ones(1, 3, len(pipeline.setup.classes)).softmax(-1),
        positions=box_centers(boxes),
        scene_features=features[:, 0],
    )
