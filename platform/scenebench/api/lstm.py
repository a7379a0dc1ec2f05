"""The captioning LSTMs of Yang et al., Dense Captioning with Joint Inference and Visual Context.

FCLN's decoder is this without context and location, and each of MUCH's two decoders is one.
"""

import math
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from scenebench.data.vocabulary import Vocabulary

from .batch import Batch
from .boxes import clip_boxes, decode_boxes, encode_boxes, image_frames
from .outputs import Captions, Context, Matches
from .search import Search, State, search_words
from .stages import Setup
from .teaching import mean_item
from .words import WordEmbedding

OFFSET_SPREAD = (0.1, 0.1, 0.2, 0.2)  # box targets are divided by this
TIME_STEPS = 12  # Yang's released model divides an image's summed box loss by its unrolled length


@dataclass(frozen=True, kw_only=True)
class LstmOptions:
    """The options of `CaptionLstm`. The defaults are Yang's best model."""

    width: int = 512  # of each LSTM
    fusion: Literal["late", "early", "none"] = "late"  # where the context joins the region
    operator: Literal["sum", "product", "concatenation"] = "sum"  # how it does
    location: Literal["t-lstm", "s-lstm", "sc-lstm", "region", "none"] = "t-lstm"
    box_weight: float = 0.01
    dropout: float = 0.0  # on the features read and on the word classifier's input

    def __post_init__(self) -> None:
        if self.width < 1 or self.box_weight < 0 or not 0 <= self.dropout < 1:
            raise ValueError(
                "width must be at least 1, box_weight at least 0, and dropout from 0 to below 1"
            )


class CaptionLstm(nn.Module):
    """Reads a region's feature once, then a first vector such as the start token's, then words.

    A state holds the projected feature, then h and c of the caption LSTM, of the context LSTM
    and of the location LSTM, where there are such.
    """

    def __init__(self, options: LstmOptions, setup: Setup, *, rectify: bool = False) -> None:
        super().__init__()
        setup.require_features("An LSTM decoder")
        self.options, self.rectify = options, rectify
        width, narrow = options.width, setup.vocabulary.width
        doubled = options.operator == "concatenation"
        self.speakers = 2 if options.fusion == "late" else 1  # the LSTMs that choose the words
        self.width = width * self.speakers if doubled else width  # of `output`

        self.embed = WordEmbedding(setup.vocabulary)
        self.project = nn.Linear(setup.region_width, narrow)
        # The whole image shares the region's projection. Another encoder's items may not fit it.
        apart = options.fusion != "none" and setup.context_width != setup.region_width
        self.project_items = nn.Linear(setup.context_width, narrow) if apart else None
        early = options.fusion == "early" and doubled
        self.merge = nn.Linear(2 * narrow, narrow) if early else nn.Identity()
        count = self.speakers + (options.location == "t-lstm")
        self.lstms = nn.ModuleList(nn.LSTM(narrow, width) for _ in range(count))
        self.classify = nn.Linear(self.width, len(setup.vocabulary))
        sources = {"t-lstm": width, "s-lstm": width, "sc-lstm": width + narrow, "region": narrow}
        self.locate = (
            nn.Linear(sources[options.location], 4) if options.location in sources else None
        )
        self.drop = nn.Dropout(options.dropout)
        self._initialise(setup.vocabulary)

    @torch.no_grad()
    def _initialise(self, vocabulary: Vocabulary) -> None:
        """Let the feature outlast a caption, and start at the words' frequencies and no offset."""
        for name, weight in self.lstms.named_parameters():
            if "weight_ih" in name:
                weight.normal_(std=1.5 / math.sqrt(weight.shape[1]))
            elif "bias_ih" in name:
                weight.chunk(4)[1].fill_(2.0)  # the forget gate
        self.classify.weight.normal_(std=1 / math.sqrt(self.width))
        if vocabulary.counts is not None:
            self.classify.bias.copy_(torch.tensor(vocabulary.counts).log1p())
        if self.locate is not None:
            self.locate.weight.zero_()
            self.locate.bias.zero_()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Else cuDNN passes no gradient through a frozen decoder. They hold no dropout.
        self.lstms.train()
        return self

    def begin(self, context: Context) -> State:
        """The state of each target after its feature."""
        region = self.project(self.drop(context.features))
        region = region.relu() if self.rectify else region
        inputs = [region] * len(self.lstms)
        if self.options.fusion != "none":
            around = (self.project_items or self.project)(self.drop(mean_item(context)))
            if self.options.fusion == "late":
                inputs[1] = around
            else:
                inputs[0] = self.merge(self._fuse(region, around))
        state = [region]
        for lstm, vectors in zip(self.lstms, inputs, strict=True):
            state += [part[0] for part in _in_float32(lstm, vectors[None])[1]]
        return tuple(state)

    def start(self, state: State) -> Tensor:
        """The start token's vector, once for each row of the state."""
        return self.embed.weight[Vocabulary.SOS].expand(len(state[0]), -1)

    def step(self, vectors: Tensor, state: State) -> State:
        """Read one vector a row."""
        return self._read(vectors[None], state)[1]

    def output(self, state: State) -> Tensor:
        """What a classifier sees (M, `width`)."""
        return self._fuse(*state[1 : 2 * self.speakers : 2])

    def search(self, first: Tensor, state: State, search: Search) -> Captions:
        """One caption for each row of `state`, which first reads the vectors `first`."""

        def next_word(words: Tensor, state: State) -> tuple[Tensor, State]:
            vectors = state[0].where(words[:, None] == Vocabulary.SOS, self.embed(words))
            state = self.step(vectors, state)
            return self.classify(self.output(state)), state

        # Choosing words needs neither the feature nor the location LSTM.
        return search_words(next_word, (first, *state[1 : 1 + 2 * self.speakers]), search)

    def follow(self, first: Tensor, state: State, words: Tensor) -> State:
        """The state that has read each caption's last word, and emits its end."""
        if not len(words):  # packing refuses an empty batch
            return state
        return self._read(self._pack(first, words, (words != Vocabulary.PAD).sum(1).cpu()), state)[
            1
        ]

    def teach(self, first: Tensor, state: State, matches: Matches) -> tuple[Tensor, Tensor, State]:
        """Teacher forcing: the summed word loss, the number of words, and the state as `follow`."""
        lengths = torch.tensor(matches.lengths)
        inputs = self._pack(first, matches.words, lengths)
        outputs, state = self._read(inputs, state)
        wanted = matches.words.where(matches.mask[:, None], Vocabulary.PAD)
        wanted = pack_padded_sequence(wanted, lengths, batch_first=True, enforce_sorted=False).data
        fused = self._fuse(*(output.data for output in outputs[: self.speakers]))
        loss = functional.cross_entropy(
            self.classify(self.drop(fused)), wanted, ignore_index=Vocabulary.PAD, reduction="sum"
        )
        return loss, (wanted != Vocabulary.PAD).sum(), state

    def refine(self, batch: Batch, context: Context, state: State) -> Tensor | None:
        """Each target's box, moved by the offsets of a caption's last state, within its image."""
        if self.locate is None:
            return None
        assert batch.pixels is not None
        assert context.boxes is not None
        assert context.scene is not None
        offsets = self.locate(self._position(state)) * context.boxes.new_tensor(OFFSET_SPREAD)
        frames = image_frames(batch.pixels)[context.scene]
        return clip_boxes(decode_boxes(offsets, context.boxes), frames)

    def box_loss(self, batch: Batch, matches: Matches, state: State) -> dict[str, Tensor]:
        """The loss "box" on the offsets from the state that `teach` gave; none without them."""
        if self.locate is None:
            return {}
        wanted = encode_boxes(matches.boxes, matches.proposals)
        wanted = wanted / wanted.new_tensor(OFFSET_SPREAD)
        offsets = self.locate(self._position(state)).float()
        errors = functional.smooth_l1_loss(offsets, wanted, reduction="none").sum(1) * matches.mask
        return {"box": self.options.box_weight * errors.sum() / (TIME_STEPS * len(batch.ids))}

    def _position(self, state: State) -> Tensor:
        if self.options.location == "sc-lstm":
            return torch.cat([state[1], state[0]], dim=-1)
        return state[{"region": 0, "s-lstm": 1, "t-lstm": -2}[self.options.location]]

    def _fuse(self, own: Tensor, around: Tensor | None = None) -> Tensor:
        if around is None:
            return own
        if self.options.operator == "concatenation":
            return torch.cat([own, around], dim=-1)
        return own + around if self.options.operator == "sum" else own * around

    def _pack(self, first: Tensor, words: Tensor, lengths: Tensor) -> PackedSequence:
        vectors = torch.cat([first[:, None], self.embed(words[:, :-1])], dim=1)
        return pack_padded_sequence(vectors, lengths, batch_first=True, enforce_sorted=False)

    def _read(
        self, inputs: Tensor | PackedSequence, state: State
    ) -> tuple[list[Tensor | PackedSequence], State]:
        """Run as many of the LSTMs as the state covers."""
        outputs, after = [], [state[0]]
        for lstm, h, c in zip(self.lstms, state[1::2], state[2::2], strict=False):
            output, (h, c) = _in_float32(lstm, inputs, (h[None], c[None]))
            outputs.append(output)
            after += [h[0], c[0]]
        return outputs, tuple(after)


def _in_float32(
    lstm: nn.Module, inputs: Tensor | PackedSequence, state: State | None = None
) -> tuple[Tensor | PackedSequence, State]:
    """Fused LSTM kernels do not take bfloat16 on every device, so autocast stays out of them."""
    with torch.autocast(inputs.data.device.type, enabled=False):
        outputs, after = lstm(inputs.to(torch.float32), state)
    return outputs, after
