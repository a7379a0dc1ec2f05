"""The mean of the regions' scene probabilities, weighted by the regions' scores."""

from dataclasses import dataclass

from scenebench import api
from torch import Tensor

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Options:
    top: int = 50  # pool this many of the best regions
    power: float = 2.0  # of the scores; 0 weighs all regions alike


class Pooling(api.Pooling):
    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        if not setup.guess_width:
            raise api.InputError("This pooling needs guesses. Use --set region_classifier=tfidf")
        self.top, self.power, self.states = options.top, options.power, setup.pool_states
        self.width = setup.state_width if setup.pool_states else setup.guess_width

    def forward(self, batch: api.Batch, regions: api.Regions) -> tuple[Tensor, api.Losses]:
        rows = regions.features if self.states else regions.class_probabilities  # (B, R, width)
        assert rows is not None
        weights = (regions.scores**self.power).where(regions.mask, 0)[..., None]
        return (weights * rows).sum(1) / weights.sum(1).clamp(min=1e-12), {}


@api.hookimpl
def scenebench_poolings() -> list[api.Component]:
    return [api.Component("NAME", Options, Pooling)]
