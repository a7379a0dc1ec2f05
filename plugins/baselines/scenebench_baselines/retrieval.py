"""Scan2Cap's retrieval baselines: the description of the most similar training object."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Decoder,
    Losses,
    Matches,
    Search,
    Sentences,
    Setup,
    Vocabulary,
    box_iou,
    mean_item,
)

from .items import check_items


@dataclass(frozen=True, kw_only=True)
class RetrievalOptions:
    min_iou: float = 0.25  # an object enters the bank if a region overlaps it by more

    def __post_init__(self) -> None:
        if not 0 <= self.min_iou < 1:
            raise ValueError("min_iou must be from 0 to below 1")


class Retrieval(Decoder):
    """A bank of one feature and one description for each described training object."""

    quotes = True
    keys: Tensor  # (N, C) of unit length
    descriptions: Tensor  # (N, L) word ids

    def __init__(self, options: RetrievalOptions, setup: Setup) -> None:
        super().__init__()
        check_items("retrieval", setup)
        self.min_iou = options.min_iou
        self.register_buffer("keys", torch.empty(0, setup.context_width))
        self.register_buffer("descriptions", torch.empty(0, 1, dtype=torch.long))

    def fit(self, inputs: Iterable[tuple[Any, ...]]) -> None:
        keys: list[Tensor] = []
        descriptions: list[Tensor] = []
        for batch, context, _ in inputs:
            truth, sentences = batch.truth, batch.truth.sentences
            if sentences is None or not len(context.boxes):
                continue
            boxes = truth.boxes[sentences.scene, sentences.region, None]
            # A flat box overlaps nothing, not even itself.
            iou = box_iou(boxes, context.boxes).masked_fill((boxes == context.boxes).all(-1), 1)
            best, target = iou.where(sentences.scene[:, None] == context.scene, 0).max(1)
            found = best > self.min_iou
            keys += functional.normalize(mean_item(context)[target[found]].float())
            descriptions += _first_descriptions(sentences)[found]
        if keys:
            self.keys = torch.stack(keys)
            self.descriptions = pad_sequence(descriptions, True, Vocabulary.PAD)

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        target = torch.arange(len(context.items), device=context.items.device)
        if len(self.keys):  # the query's length cannot change which cosine is the largest
            words = self.descriptions[(mean_item(context).float() @ self.keys.T).argmax(1)]
        else:  # the detector found no training object
            words = torch.full_like(target[:, None], Vocabulary.EOS)
        return Captions(target, words, torch.zeros_like(words, dtype=torch.float32))

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        return {}


def _first_descriptions(sentences: Sentences) -> Tensor:
    """The words (T, L) of each described region's first caption in the data set's file."""
    order, subject = sentences.order, sentences.subject
    assert order is not None
    first = torch.zeros_like(sentences.scene)
    first = first.scatter_reduce(0, subject, order, "amin", include_self=False)
    return sentences.words[order.argsort()[first]]
