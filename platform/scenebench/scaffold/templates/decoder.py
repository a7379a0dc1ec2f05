"""A GRU that starts from the target's feature, and reads its context with every word."""

from dataclasses import dataclass

from scenebench import api
from torch import Tensor, cat, nn

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Options:
    dropout: float = 0.1


class Decoder(api.Decoder):
    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        self.embed, self.drop = api.WordEmbedding(setup.vocabulary), nn.Dropout(options.dropout)
        self.gru = nn.GRUCell(setup.vocabulary.width + setup.context_width, setup.region_width)
        self.classify = nn.Linear(setup.region_width, len(setup.vocabulary))

    def step(self, words: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
        hidden = self.gru(cat([self.embed(words), state[1]], dim=1), state[0])
        return self.classify(self.drop(hidden)), (hidden, state[1])

    def forward(self, batch: api.Batch, context: api.Context, search: api.Search) -> api.Captions:
        return api.search_words(self.step, (context.features, api.mean_item(context)), search)

    def losses(self, batch: api.Batch, context: api.Context, matches: api.Matches) -> api.Losses:
        start = context.features, api.mean_item(context)
        return {"caption": api.caption_loss(self.step, start, matches)}


@api.hookimpl
def scenebench_decoders() -> list[api.Component]:
    return [api.Component("NAME", Options, Decoder)]
