"""The decoders of FCLN (Johnson et al., CVPR 2016) and of Yang et al. (CVPR 2017)."""

from dataclasses import dataclass, replace

from scenebench.api import (
    Batch,
    CaptionLstm,
    Captions,
    Context,
    Decoder,
    Losses,
    LstmOptions,
    Matches,
    Search,
    Setup,
    mean_over,
)


@dataclass(frozen=True, kw_only=True)
class PlainOptions:
    width: int = 512
    dropout: float = 0.0

    def __post_init__(self) -> None:
        if self.width < 1 or not 0 <= self.dropout < 1:
            raise ValueError("width must be at least 1, and dropout from 0 to below 1")


class PlainLstm(Decoder):
    """One LSTM on the region's own feature."""

    modalities = ("image",)

    def __init__(self, options: PlainOptions, setup: Setup) -> None:
        super().__init__()
        alone = LstmOptions(
            width=options.width, dropout=options.dropout, fusion="none", location="none"
        )
        self.lstm = CaptionLstm(alone, setup, rectify=True)

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        state = self.lstm.begin(context)
        return self.lstm.search(self.lstm.start(state), state, search)

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        state = tuple(part[matches.target] for part in self.lstm.begin(context))
        loss, _, _ = self.lstm.teach(self.lstm.start(state), state, matches)
        return {"caption": mean_over("regions", loss, matches.mask.sum())}


class JointLstm(Decoder):
    """Describes a region in its context, and refines its box on reading the last word."""

    modalities = ("image",)

    def __init__(self, options: LstmOptions, setup: Setup) -> None:
        super().__init__()
        self.lstm = CaptionLstm(options, setup)

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        state = self.lstm.begin(context)
        first = self.lstm.start(state)
        captions = self.lstm.search(first, state, search)
        state = self.lstm.follow(first, state, captions.words)
        return replace(captions, boxes=self.lstm.refine(batch, context, state))

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        state = tuple(part[matches.target] for part in self.lstm.begin(context))
        loss, words, state = self.lstm.teach(self.lstm.start(state), state, matches)
        caption = mean_over("words", loss, words)
        return {"caption": caption, **self.lstm.box_loss(batch, matches, state)}
