"""Oracles that hand on the annotated regions and their captions, for Tables 2 and 4."""

from dataclasses import dataclass

import torch

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Decoder,
    Detector,
    Losses,
    Matches,
    Regions,
    Search,
    Setup,
    Vocabulary,
)


@dataclass(frozen=True)
class AnnotatedOptions:
    pass


class AnnotatedBoxes(Detector):
    """The annotated boxes, all equally confident. It looks at no pixel, so it has no features."""

    needs = frozenset({"boxes"})

    def __init__(self, options: AnnotatedOptions, setup: Setup) -> None:
        super().__init__()

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        assert batch.truth is not None
        boxes, mask = batch.truth.boxes, batch.truth.mask
        return Regions(boxes, mask.float(), boxes[..., :0], mask), {}


class AnnotatedCaptions(Decoder):
    """Each annotated region's own captions. They never hold the scene's label."""

    needs = frozenset({"boxes", "captions"})

    def __init__(self, options: AnnotatedOptions, setup: Setup) -> None:
        super().__init__()

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        assert batch.truth is not None
        mask, sentences = batch.truth.mask, batch.truth.sentences
        if sentences is None:
            words = torch.full((0, 1), Vocabulary.EOS, device=mask.device)
            return Captions(words[:, 0], words, words.float())
        # The targets are the annotated regions, in their order.
        targets = mask.flatten().cumsum(0).view_as(mask) - 1
        target = targets[sentences.scene, sentences.region][sentences.subject]
        order = target.argsort(stable=True)  # not longest first, which would bias the top L
        words = sentences.words[order]
        return Captions(target[order], words, torch.zeros_like(words, dtype=torch.float32))

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        return {}
