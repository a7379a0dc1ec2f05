"""What a decoder that predicts one word at a time needs besides `search_words`."""

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.data.vocabulary import Vocabulary

from .means import mean_over
from .outputs import Context, Matches
from .search import State, Step


def mean_item(context: Context) -> Tensor:
    """The mean (T, C) of each target's real items. Before any encoder, that is its own feature."""
    real = context.mask[..., None]
    return context.items.where(real, 0).sum(1) / real.sum(1).clamp(min=1)


def caption_loss(step: Step, state: State, matches: Matches) -> Tensor:
    """The mean cross-entropy of the references' words, from what `search_words` takes."""
    state = tuple(part.index_select(0, matches.target) for part in state)
    steps = []
    for words in functional.pad(matches.words[:, :-1], (1, 0), value=Vocabulary.SOS).T:
        logits, state = step(words, state)
        steps.append(logits)
    wanted = matches.words.where(matches.mask[:, None], Vocabulary.PAD).T.flatten()
    loss = functional.cross_entropy(
        torch.cat(steps), wanted, ignore_index=Vocabulary.PAD, reduction="sum"
    )
    return mean_over("words", loss, (wanted != Vocabulary.PAD).sum())
