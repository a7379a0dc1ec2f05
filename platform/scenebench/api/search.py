"""Greedy, beam and sampled decoding, for any decoder that predicts one word at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from scenebench.data.vocabulary import Vocabulary

from .outputs import Captions

State = tuple[Tensor, ...]  # each with one row a caption
# (last words (M,), state) -> (logits (M, V) of the next word, new state)
Step = Callable[[Tensor, State], tuple[Tensor, State]]


@dataclass(frozen=True, kw_only=True)
class Search:
    """How captions are decoded: the keys under `search`."""

    mode: Literal["greedy", "beam", "sample"] = "greedy"
    beams: int = 3
    length_penalty: float = 1.0  # beams end ranked by log-probability / length ** this
    max_words: int = 30
    temperature: float = 1.0  # of sampling; a lower one draws likelier words

    def __post_init__(self) -> None:
        if self.beams < 1 or not 1 <= self.max_words <= 1000:
            raise ValueError("beams must be at least 1, and max_words from 1 to 1,000")
        if not 0.01 <= self.temperature <= 100:
            raise ValueError("temperature must be from 0.01 to 100")


def search_words(step: Step, state: State, search: Search) -> Captions:
    """One caption for each row of the initial `state`. Finished captions cost no more steps."""
    count, device = len(state[0]), state[0].device
    beams = search.beams if search.mode == "beam" else 1
    words = torch.full((count, beams, search.max_words + 1), Vocabulary.PAD, device=device)
    log_probabilities = torch.zeros(words.shape, device=device)
    totals = torch.zeros(count, beams, device=device)
    totals[:, 1:] = -torch.inf  # all beams start alike, so only the first one grows
    target = torch.arange(count, device=device)
    beam = torch.zeros_like(target)
    last = torch.full_like(target, Vocabulary.SOS)

    for position in range(search.max_words + 1):
        if not len(target):
            break
        logits, state = step(last, state)
        scores = _allowed(logits.float().log_softmax(-1), ending=position == search.max_words)
        if search.mode == "sample":
            best, last = _draw(scores, search.temperature)
            row = torch.arange(len(last), device=device)
        elif beams == 1:
            (best, last), row = scores.max(-1), torch.arange(len(last), device=device)
        else:
            # A finished beam competes with its total; a running one with its best next words.
            top = scores.topk(min(beams, scores.shape[1]))
            offers = totals.new_full((count, beams, top.values.shape[1]), -torch.inf)
            offers[..., 0] = totals
            offers[target, beam] = totals[target, beam, None] + top.values
            totals, choice = offers.flatten(1).topk(beams)
            parent, rank = choice // offers.shape[2], choice % offers.shape[2]
            words = words.take_along_dim(parent[..., None], 1)
            log_probabilities = log_probabilities.take_along_dim(parent[..., None], 1)
            rows = torch.full_like(parent, -1)
            rows[target, beam] = torch.arange(len(target), device=device)
            rows = rows.gather(1, parent)
            target, beam = ((rows >= 0) & totals.isfinite()).nonzero(as_tuple=True)
            row, rank = rows[target, beam], rank[target, beam]
            best, last = top.values[row, rank], top.indices[row, rank]
        words[target, beam, position] = last
        log_probabilities[target, beam, position] = best
        running = (last != Vocabulary.EOS).nonzero()[:, 0]
        target, beam, last, row = target[running], beam[running], last[running], row[running]
        if beams > 1 or len(row) < len(logits):  # else no row has moved
            state = tuple(part[row] for part in state)

    lengths = (words != Vocabulary.PAD).sum(-1).clamp(min=1)
    winner = (totals / lengths**search.length_penalty).argmax(-1)
    target = torch.arange(count, device=device)
    return Captions(target, words[target, winner], log_probabilities[target, winner])


def _draw(scores: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """A word for each row, after its log-probability.

    That has the model's value, as in any search, but the gradient of the draw, which is tempered
    and among the allowed words alone. Self-critical training would otherwise be biased.
    """
    tempered = (scores / temperature).log_softmax(-1)
    # One random number a row, above 0. torch.multinomial takes one for each word of each row.
    shares = tempered.detach().exp().cumsum(-1)
    words = torch.searchsorted(shares, (1 - torch.rand_like(shares[:, :1])) * shares[:, -1:])
    drawn = tempered.gather(1, words)
    return (scores.detach().gather(1, words) + (drawn - drawn.detach()))[:, 0], words[:, 0]


def _allowed(scores: Tensor, *, ending: bool) -> Tensor:
    """Rule out the markers that are not words and, at the length limit, all but the end."""
    ids = torch.arange(scores.shape[1], device=scores.device)
    markers = (ids == Vocabulary.PAD) | (ids == Vocabulary.SOS) | (ids == Vocabulary.UNK)
    return scores.masked_fill(ids != Vocabulary.EOS if ending else markers, -torch.inf)
