"""The n-grams that candidates share with their references: one pass for BLEU and CIDEr."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .native import jitable, kernel
from .rows import Floats, Ints, Longs, Rows, Unseen, encode, numbering
from .trie import ROOT, Trie, find, insert

ORDERS = 4


@dataclass(frozen=True, eq=False)
class Overlap:
    """Of N candidates with P references in all."""

    pairs: Rows  # each candidate's references
    candidate_lengths: Longs  # (N,)
    reference_lengths: Longs  # (P,)
    hits: Longs  # (N, 4) n-grams found, each at most as often as one reference has it
    cosines: Floats  # (P,) clipped cosines of the TF-IDF vectors, summed over the orders


class Grams(NamedTuple):
    starts: Longs  # of the sentences, in words
    ids: Ints  # at ORDERS * word + n, the (n + 1)-gram that starts at that word


class Counts(NamedTuple):
    """Per n-gram; all zero between candidates."""

    candidate: Ints
    reference: Ints
    most: Ints  # in any reference so far


class NgramIndex:
    """The n-grams of distinct reference sentences, weighted by how few items have them."""

    def __init__(self, sentences: Iterable[str], items: Rows) -> None:
        self._words = numbering()
        words = encode(map(str.split, sentences), self._words)
        self._grams, self._trie = _number(words, Trie.empty(0))
        # One more entry stands for every n-gram that no reference has.
        frequencies, seen = np.zeros((2, self._trie.size + 1), np.int32)
        _count_items(self._grams, items, items.size, frequencies, seen)
        self._weights = np.log(max(1, items.size)) - np.log(np.maximum(1, frequencies))

    def overlap(self, candidates: Sequence[str], pairs: Rows) -> Overlap:
        words = encode(map(str.split, candidates), Unseen(self._words))
        grams, unseen = _number(words, self._trie)
        counts = Counts(*np.zeros((3, self._trie.size + unseen.size), np.int32))
        hits, cosines = np.zeros(ORDERS * pairs.size, np.int64), np.zeros(len(pairs.values))
        _compare(
            grams, self._grams, pairs, pairs.size, self._weights, self._trie.size, counts,
            hits, cosines,
        )  # fmt: skip
        starts = self._grams.starts
        lengths = starts[pairs.values + 1] - starts[pairs.values]
        return Overlap(pairs, words.lengths, lengths, hits.reshape(-1, ORDERS), cosines)


def _number(sentences: Rows, known: Trie) -> tuple[Grams, Trie]:
    """Give each n-gram its node in `known`, or a higher number from a trie of the unseen."""
    ids = np.zeros(ORDERS * len(sentences.values), np.int32)
    unseen = Trie.empty(len(ids))
    _number_grams(sentences, sentences.size, known, unseen, ids)
    return Grams(sentences.starts, ids), unseen


@kernel
def _number_grams(sentences: Rows, count: int, known: Trie, unseen: Trie, ids: Ints) -> int:
    last_known = known.edges[ROOT]
    for sentence in range(count):
        end = sentences.starts[sentence + 1]
        for start in range(sentences.starts[sentence], end):
            gram = ROOT
            for n in range(min(ORDERS, end - start)):
                word = sentences.values[start + n]
                longer = find(known, gram, word) if gram <= last_known else ROOT
                gram = longer if longer != ROOT else last_known + insert(unseen, gram, word)
                ids[ORDERS * start + n] = gram
    return 0


@kernel
def _count_items(grams: Grams, items: Rows, count: int, frequencies: Ints, seen: Ints) -> int:
    for item in range(count):
        for k in range(items.starts[item], items.starts[item + 1]):
            sentence = items.values[k]
            for at in range(ORDERS * grams.starts[sentence], ORDERS * grams.starts[sentence + 1]):
                gram = grams.ids[at]
                if seen[gram] <= item:
                    seen[gram] = item + 1
                    frequencies[gram] += 1
    return 0


@jitable
def _places(grams: Grams, sentence: int, n: int) -> range:
    """Where `grams.ids` holds the (n + 1)-grams of a sentence."""
    first, end = grams.starts[sentence], grams.starts[sentence + 1] - n
    return range(ORDERS * first + n, ORDERS * end, ORDERS)


@kernel
def _compare(
    candidates: Grams,
    references: Grams,
    pairs: Rows,
    count: int,
    weights: Floats,
    unseen: int,
    counts: Counts,
    hits: Longs,
    cosines: Floats,
) -> int:
    for candidate in range(count):
        for n in range(ORDERS):
            own = 0.0  # the squared norm, which grows by 2c + 1 as a count goes from c to c + 1
            for at in _places(candidates, candidate, n):
                gram = candidates.ids[at]
                weight = weights[min(gram, unseen)]
                own += (2 * counts.candidate[gram] + 1) * weight * weight
                counts.candidate[gram] += 1

            for pair in range(pairs.starts[candidate], pairs.starts[candidate + 1]):
                for at in _places(references, pairs.values[pair], n):
                    counts.reference[references.ids[at]] += 1
                product = other = 0.0
                for at in _places(references, pairs.values[pair], n):
                    gram = references.ids[at]
                    times = counts.reference[gram]
                    counts.reference[gram] = 0  # so that a repeat adds nothing
                    shared = min(times, counts.candidate[gram])
                    counts.most[gram] = max(counts.most[gram], shared)
                    square = weights[gram] * weights[gram]
                    product += shared * times * square
                    other += times * times * square
                if product > 0:
                    cosines[pair] += product / math.sqrt(own * other)

            for at in _places(candidates, candidate, n):
                gram = candidates.ids[at]
                hits[ORDERS * candidate + n] += counts.most[gram]
                counts.most[gram] = counts.candidate[gram] = 0
    return 0
