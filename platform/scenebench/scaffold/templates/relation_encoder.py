"""Gives the decoder each target's nearest neighbours, and where they lie from it."""

from dataclasses import dataclass

import torch
from scenebench import api

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Options:
    width: int = 64
    neighbors: int = 5


class Encoder(api.RelationEncoder):
    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        self.width, self.neighbors = options.width, options.neighbors
        axes = 3 if setup.modality == "scan" else 2
        self.project = torch.nn.Linear(setup.region_width + 2 * axes, options.width)

    def forward(
        self, batch: api.Batch, regions: api.Regions, targets: api.Targets, context: api.Context
    ) -> tuple[api.Context, api.Losses]:
        index, real = api.nearest_neighbors(regions.boxes, regions.mask, self.neighbors)
        offsets = api.encode_boxes(api.take(regions.boxes, index), regions.boxes[:, :, None])
        pairs = torch.cat([api.take(regions.features, index), offsets.detach().asinh()], dim=-1)
        rows = targets.scene, targets.region  # from (B, R, K, ...) to (T, K, ...)
        return api.Context(context.features, self.project(pairs[rows]), real[rows]), {}


@api.hookimpl
def scenebench_relation_encoders() -> list[api.Component]:
    return [api.Component("NAME", Options, Encoder)]
