"""Word vectors: GloVe's where the run has them, else learned."""

import torch
from torch import nn

from scenebench.data.vocabulary import Vocabulary


class WordEmbedding(nn.Embedding):
    """Vectors for all the vocabulary's words, or for `words` alone, in that order.

    GloVe's vectors stay frozen, as in the papers.
    """

    def __init__(self, vocabulary: Vocabulary, words: tuple[str, ...] | None = None) -> None:
        ids = list(range(len(vocabulary)) if words is None else map(vocabulary.id, words))
        super().__init__(len(ids), vocabulary.width)
        with torch.no_grad():
            if vocabulary.vectors is None:
                self.weight.normal_(std=0.4)  # the spread of GloVe's
            else:
                self.weight.copy_(torch.from_numpy(vocabulary.vectors[ids])).requires_grad_(False)
