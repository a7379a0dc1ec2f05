"""ROUGE-L (Lin, 2004) as the COCO caption server computes it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .native import kernel
from .rows import Floats, Ints, Rows, Unseen, encode, numbering

_BETA = 1.2


class RougeIndex:
    """The words of distinct reference sentences."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self._words = numbering()
        self._sentences = _split(sentences, self._words)
        self._lengths = self._sentences.lengths

    def scores(self, candidates: Sequence[str], pairs: Rows) -> Floats:
        words = _split(candidates, Unseen(self._words))
        common = np.zeros(len(pairs.values), np.int32)
        row = np.zeros(words.lengths.max(initial=0), np.int32)
        _common_subsequences(words, self._sentences, pairs, pairs.size, row, common)
        # The best precision and the best recall may come from different references.
        precision = np.maximum.reduceat(common, pairs.starts[:-1]) / words.lengths
        recall = np.maximum.reduceat(common / self._lengths[pairs.values], pairs.starts[:-1])
        denominator = np.where(recall > 0, recall + _BETA**2 * precision, 1)
        scores: Floats = (1 + _BETA**2) * precision * recall / denominator
        return scores


def _split(sentences: Iterable[str], ids: Mapping[str, int]) -> Rows:
    # On single spaces, as the server does: an empty caption is one empty word.
    return encode((sentence.split(" ") for sentence in sentences), ids)


@kernel
def _common_subsequences(
    candidates: Rows, references: Rows, pairs: Rows, count: int, row: Ints, common: Ints
) -> int:
    for candidate in range(count):
        first = candidates.starts[candidate]
        length = candidates.starts[candidate + 1] - first
        for pair in range(pairs.starts[candidate], pairs.starts[candidate + 1]):
            reference = pairs.values[pair]
            for i in range(length):
                row[i] = 0
            for at in range(references.starts[reference], references.starts[reference + 1]):
                word = references.values[at]
                left = diagonal = 0
                for i in range(length):
                    above = row[i]
                    left = max(left, above, diagonal + (candidates.values[first + i] == word))
                    row[i] = left
                    diagonal = above
            common[pair] = row[length - 1]
    return 0
