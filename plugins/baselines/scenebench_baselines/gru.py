"""Scan2Cap's plain captioner: one GRU that starts from the target's feature."""

import torch
from torch import Tensor, nn

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Decoder,
    Losses,
    Matches,
    Search,
    Setup,
    WordEmbedding,
    caption_loss,
    mean_item,
    search_words,
)

from .items import check_items
from .lstm import PlainOptions

State = tuple[Tensor, ...]


class PlainGru(Decoder):
    def __init__(self, options: PlainOptions, setup: Setup) -> None:
        super().__init__()
        check_items("gru", setup)
        self.embed = WordEmbedding(setup.vocabulary)
        self.project = nn.Linear(setup.context_width, options.width)
        self.gru = nn.GRUCell(setup.vocabulary.width, options.width)
        self.classify = nn.Linear(options.width, len(setup.vocabulary))
        self.drop = nn.Dropout(options.dropout)

    def begin(self, context: Context) -> Tensor:
        return torch.relu(self.project(self.drop(mean_item(context))))

    def next_word(self, words: Tensor, state: State) -> tuple[Tensor, State]:
        h = self.gru(self.embed(words), state[0])
        return self.classify(self.drop(h)), (h,)

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        return search_words(self.next_word, (self.begin(context),), search)

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        return {"caption": caption_loss(self.next_word, (self.begin(context),), matches)}
