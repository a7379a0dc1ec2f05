"""Ranks captions by their region's score and their own probability, and drops overlaps."""

from dataclasses import dataclass

from scenebench import api
from torch import Tensor

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Options:
    iou: float = 0.5  # a box goes if a better one overlaps it by more
    weight: float = 0.1  # of the caption's log-probability


class Selector(api.Selector):
    modalities = ("image",)

    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        self.options = options

    def forward(
        self, batch: api.Batch, regions: api.Regions, targets: api.Targets, captions: api.Captions
    ) -> tuple[Tensor, Tensor]:
        scores = regions.scores[targets.scene, targets.region][captions.target]  # (M,)
        scores = scores * (self.options.weight * captions.log_probabilities.sum(1)).exp()
        return api.suppress_captions(regions, targets, captions, scores, self.options.iou)


@api.hookimpl
def scenebench_selectors() -> list[api.Component]:
    return [api.Component("NAME", Options, Selector)]
