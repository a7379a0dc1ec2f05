"""Two GRUs with attention between them (MORE, Eqs. 10-12)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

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

from .attention import masked_softmax
from .projections import Blocks

State = tuple[Tensor, ...]


@dataclass(frozen=True, kw_only=True)
class DecoderOptions:
    width: int = 512  # of both GRUs
    input_width: int = 300  # each GRU's concatenated input is first projected to this
    attention_width: int = 512
    state_dropout: float = 0.5  # on both states, carried into the recurrence as released
    dropout: float = 0.0  # on words, the target's feature and the classifier's input
    label_smoothing: float = 0.0
    # Nothing in Eqs. 6-9 bounds the items, and large ones saturate the second GRU for good.
    normalize_items: bool = True

    def __post_init__(self) -> None:
        if min(self.width, self.input_width, self.attention_width) < 1:
            raise ValueError("widths must be at least 1")
        if not all(0 <= p < 1 for p in (self.state_dropout, self.dropout, self.label_smoothing)):
            raise ValueError("dropouts and label_smoothing must be from 0 to below 1")


class AttentionDecoder(Decoder):
    def __init__(self, options: DecoderOptions, setup: Setup) -> None:
        super().__init__()
        setup.require_features("attention-gru")
        width, narrow, keys = options.width, options.input_width, options.attention_width
        self.hidden, self.label_smoothing = width, options.label_smoothing
        self.embed = WordEmbedding(setup.vocabulary)
        self.into_1 = Blocks([setup.vocabulary.width, width, setup.region_width], narrow, bias=True)
        self.gru_1 = nn.GRUCell(narrow, width)
        self.normalize = (
            nn.LayerNorm(setup.context_width, elementwise_affine=False)
            if options.normalize_items
            else nn.Identity()
        )
        self.w_10 = nn.Linear(width, keys, bias=False)
        self.w_11 = nn.Linear(setup.context_width, keys, bias=False)
        self.w_gamma = nn.Linear(keys, 1, bias=False)
        self.into_2 = nn.Linear(setup.context_width + width, narrow)
        self.gru_2 = nn.GRUCell(narrow, width)
        self.classify = nn.Linear(width, len(setup.vocabulary))
        self.drop_state, self.drop = nn.Dropout(options.state_dropout), nn.Dropout(options.dropout)
        self._initialise(setup.vocabulary)

    @torch.no_grad()
    def _initialise(self, vocabulary: Vocabulary) -> None:
        """Let the last word reach the classifier, which starts at the words' frequencies.

        From torch's defaults a word fades over its five layers. The GRUs then saturate to
        learn those frequencies, and take many epochs to recover.
        """
        word, h_2, x = torch.split(self.into_1.weight, self.into_1.widths, dim=1)
        v, h_1 = self.into_2.weight.tensor_split([-self.hidden], dim=1)
        gains = [(word, 2.5), (h_2, 1), (x, 0.5), (v, 0.5), (h_1, 2), (self.classify.weight, 2)]
        for weight, gain in [*gains, (self.gru_1.weight_ih, 1), (self.gru_2.weight_ih, 1)]:
            weight.normal_(std=gain / math.sqrt(weight.shape[1]))
        if vocabulary.counts is not None:
            self.classify.bias.copy_(torch.tensor(vocabulary.counts).log1p())

    def begin(self, context: Context) -> State:
        """Both zero states, then what is projected once a target and not once a word."""
        x = self.into_1.part(2, self.drop(context.features))
        h = x.new_zeros(len(x), self.hidden)
        items = self.normalize(context.items)
        return h, h, x, 2 * self.w_11(items), items, context.mask

    def step(self, word: Tensor, state: State) -> State:
        """Read one projected word a caption."""
        h_1, h_2, x, keys, items, mask = state
        u_1 = (word + self.into_1.part(1, h_2) + x).relu()
        h_1 = self.drop_state(self.gru_1(u_1, h_1))  # Eq. 10
        v = self.attend(h_1, keys, items, mask)  # Eq. 11
        u_2 = self.into_2(torch.cat([v, h_1], dim=-1)).relu()
        h_2 = self.drop_state(self.gru_2(u_2, h_2))  # Eq. 12
        return h_1, h_2, x, keys, items, mask

    def attend(self, h_1: Tensor, keys: Tensor, items: Tensor, mask: Tensor) -> Tensor:
        # tanh(a) = 2 sigmoid(2a) - 1, and the softmax drops the 1. On a CPU the sigmoid is
        # several times faster, and this is the largest tensor of a step.
        gamma = 2 * self.w_gamma((2 * self.w_10(h_1)[:, None] + keys).sigmoid_())[..., 0]
        return (masked_softmax(gamma, mask)[:, None] @ items)[:, 0]

    def read(self, words: Tensor) -> Tensor:
        return self.into_1.part(0, self.drop(self.embed(words)))

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        def next_word(words: Tensor, state: State) -> tuple[Tensor, State]:
            state = self.step(self.read(words), state)
            return self.classify(state[1]), state

        return search_words(next_word, self.begin(context), search)

    def diagnose(self, context: Context, captions: Captions) -> Mapping[str, Tensor]:
        """`attended` is Eq. 11's v, averaged over the steps that wrote a caption and its end."""
        state = tuple(part[captions.target] for part in self.begin(context))
        written = captions.words != Vocabulary.PAD
        previous = functional.pad(captions.words[:, :-1], (1, 0), value=Vocabulary.SOS)
        total = context.items.new_zeros(len(written), context.items.shape[2])
        for position in range(int(written.any(0).sum())):
            state = self.step(self.read(previous[:, position]), state)
            total += self.attend(state[0], *state[3:]) * written[:, position, None]
        return {"attended": total / written.sum(1, keepdim=True)}

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        """Teacher forcing, on real words alone: a caption leaves the loop where it ends."""
        previous = functional.pad(matches.words[:, :-1], (1, 0), value=Vocabulary.SOS)
        wanted = matches.words.where(matches.mask[:, None], Vocabulary.PAD)
        packed = pack_padded_sequence(
            torch.stack([previous, wanted], dim=-1), list(matches.lengths), batch_first=True
        )
        previous, wanted = packed.data.unbind(-1)

        state = tuple(part.index_select(0, matches.target) for part in self.begin(context))
        outputs = []
        for word in torch.split(self.read(previous), packed.batch_sizes.tolist()):
            if len(word) < len(state[0]):
                state = tuple(part[: len(word)] for part in state)
            state = self.step(word, state)
            outputs.append(state[1])
        loss = functional.cross_entropy(
            self.classify(self.drop(torch.cat(outputs))),
            wanted,
            ignore_index=Vocabulary.PAD,
            reduction="sum",
            label_smoothing=self.label_smoothing,
        )
        return {"caption": mean_over("words", loss, (wanted != Vocabulary.PAD).sum())}
