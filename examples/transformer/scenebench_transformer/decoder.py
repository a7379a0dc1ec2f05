"""A transformer that writes a caption while it attends to the target and its context."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Decoder,
    Losses,
    Matches,
    Search,
    Setup,
    Vocabulary,
    WordEmbedding,
    mean_over,
    search_words,
)

from .options import TransformerOptions

State = tuple[Tensor, ...]  # the words so far, the memory, and its mask


@dataclass(frozen=True, kw_only=True)
class DecoderOptions(TransformerOptions):
    label_smoothing: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.label_smoothing < 1:
            raise ValueError("label_smoothing must be from 0 to below 1")


class TransformerDecoder(Decoder):
    def __init__(self, options: DecoderOptions, setup: Setup) -> None:
        super().__init__()
        width, self.label_smoothing = options.width, options.label_smoothing
        self.embed = nn.Sequential(
            WordEmbedding(setup.vocabulary), nn.Linear(setup.vocabulary.width, width)
        )
        self.own = nn.Linear(setup.region_width, width)
        self.around = nn.Linear(setup.context_width, width)
        # One by one: nn.TransformerDecoder would start them all from the same weights.
        self.layers = nn.ModuleList(
            nn.TransformerDecoderLayer(
                width, options.heads, 2 * width, options.dropout, batch_first=True, norm_first=True
            )
            for _ in range(options.layers)
        )
        self.drop = nn.Dropout(options.dropout)
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(setup.vocabulary)))

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        memory, real = self.remember(context)
        nothing = torch.zeros_like(real[:, :0], dtype=torch.long)
        return search_words(self.next_word, (nothing, memory, real), search)

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        memory, real = (part.index_select(0, matches.target) for part in self.remember(context))
        words = functional.pad(matches.words[:, :-1], (1, 0), value=Vocabulary.SOS)
        due = (matches.words != Vocabulary.PAD) & matches.mask[:, None]
        logits = self.classify(self.read(words, memory, real)[due])
        loss = functional.cross_entropy(
            logits, matches.words[due], reduction="sum", label_smoothing=self.label_smoothing
        )
        return {"caption": mean_over("words", loss, due.sum())}

    def remember(self, context: Context) -> tuple[Tensor, Tensor]:
        """The memory (T, 1 + K, C) and its mask. The target leads, so no memory is empty."""
        items = self.around(context.items.where(context.mask[..., None], 0))
        memory = torch.cat([self.own(context.features)[:, None], items], dim=1)
        return self.drop(memory), functional.pad(context.mask, (1, 0), value=True)

    def read(self, words: Tensor, memory: Tensor, real: Tensor) -> Tensor:
        """The state (M, L, C) after each of the words (M, L)."""
        length, width = words.shape[1], memory.shape[2]
        x: Tensor = self.drop(self.embed(words) + sinusoids(length, width).to(memory))
        x = x + memory[:, :1]
        later = torch.ones(length, length, dtype=torch.bool, device=words.device).triu(1)
        for layer in self.layers:
            x = layer(x, memory, later, memory_key_padding_mask=~real, tgt_is_causal=True)
        return x

    def next_word(self, last: Tensor, state: State) -> tuple[Tensor, State]:
        before, memory, real = state
        words = torch.cat([before, last[:, None]], dim=1)
        return self.classify(self.read(words, memory, real)[:, -1]), (words, memory, real)


def sinusoids(length: int, width: int) -> Tensor:
    """A code (length, width) for each position, which unlike a table has no longest caption."""
    channels = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10_000 ** (channels // 2 * 2 / width)
    return torch.where(channels % 2 == 0, angles.sin(), angles.cos())
