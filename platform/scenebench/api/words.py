"""Word vectors: GloVe's where the run has them, else learned."""

import torch
from torch import nn

from scenebench.data.vocabulary import Vocabulary


class WordEmbedding(nn.Embedding):
    """Vectors for all the vocabulary's words, or for `words` alone, in that order.

    GloVe's vectors stay frozen, as in the papers. A marker that GloVe lacks is zero.
    """

    def __init__(self, vocabulary: Vocabulary, words: tuple[str, ...] | None = None) -> None:
        words = vocabulary.words if words is None else words
        super().__init__(len(words), vocabulary.width)
        if vocabulary.glove is None:
            nn.init.normal_(self.weight, std=0.4)  # about the spread of GloVe's
            return
        self.weight.requires_grad_(False).zero_()
        for row, word in zip(self.weight, words, strict=True):
            if word in vocabulary.glove:
                row.copy_(torch.tensor(vocabulary.glove[word]))
