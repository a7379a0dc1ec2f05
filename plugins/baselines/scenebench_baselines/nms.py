"""The final non-maximum suppression, over captioned boxes."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from scenebench.api import Batch, Captions, Regions, Selector, Setup, Targets, suppress_captions


@dataclass(frozen=True, kw_only=True)
class NmsOptions:
    iou: float = 0.5  # a box goes if a better one overlaps it by more; 1 keeps all
    # The score: the region's, the caption's probability, or a draw, as in MUCH's Table 1.
    order: Literal["region", "caption", "random"] = "region"

    def __post_init__(self) -> None:
        if not 0 <= self.iou <= 1:
            raise ValueError("iou must be from 0 to 1")


class Nms(Selector):
    modalities = ("image",)

    def __init__(self, options: NmsOptions, setup: Setup) -> None:
        super().__init__()
        self.options = options

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, captions: Captions
    ) -> tuple[Tensor, Tensor]:
        scores = regions.scores[targets.scene, targets.region][captions.target]
        if self.options.order == "caption":
            scores = captions.log_probabilities.sum(1).exp()
        elif self.options.order == "random":
            scores = torch.rand_like(scores)
        return suppress_captions(regions, targets, captions, scores, self.options.iou)
