"""All that METEOR's matchers ask about the words and phrases of a batch of sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..native import kernel
from ..rows import Ints, Longs, Rows, gather, offsets
from ..trie import ROOT, Trie, find
from .keys import stem_key, word_key
from .tables import Tables

LONGEST_PHRASE = 7

# WordNet's rules for regular inflections, in the order that METEOR tries them.
_REWRITES = (
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", ""),
    ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
)  # fmt: skip
_ENDINGS = tuple(ending for ending, _ in _REWRITES)


class Lexicon(NamedTuple):
    """Of W distinct words, and of the sentences' T words in running order."""

    sentences: Rows
    keys: Longs  # (W,)
    stems: Longs  # (W,)
    is_function: NDArray[np.int8]  # (W,)
    synsets: Rows  # per distinct word
    phrases: Rows  # per running word, the phrases of 1, 2, ... words that start there
    paraphrases: Rows  # per phrase, only those that occur in the batch, in the table's order


def describe(words: Sequence[str], sentences: Rows, tables: Tables) -> Lexicon:
    entries = _look_up(words, tables)
    stems = tables.stems[entries]
    for index in np.flatnonzero(stems < 0).tolist():
        stems[index] = stem_key(words[index])
    own_and_base = tables.synsets.take(
        np.stack([entries, _bases(words, entries, tables)], 1).ravel()
    )
    return Lexicon(
        sentences,
        np.fromiter(map(word_key, words), np.int64),
        stems,
        np.fromiter(map(tables.function_words.__contains__, words), np.int8),
        Rows(own_and_base.starts[::2].copy(), own_and_base.values),
        *_phrases(Rows(sentences.starts, tables.symbols[entries][sentences.values]), tables),
    )


def _look_up(words: Sequence[str], tables: Tables) -> Longs:
    spelled = np.array([word.encode(errors="replace") for word in words], tables.words.dtype)
    entries = np.searchsorted(tables.words, spelled, side="right") - 1
    return np.where(tables.words[entries] == spelled, entries, 0)


def _bases(words: Sequence[str], entries: Longs, tables: Tables) -> Longs:
    """The row of `tables.synsets` that each word inherits by inflection."""
    owners, guesses = [], []
    for index, word in enumerate(words):
        if word.endswith(_ENDINGS) and len(word) > 2 and not word.endswith("ss"):
            for ending, replacement in _REWRITES:
                if word.endswith(ending):
                    owners.append(index)
                    guesses.append(word.removesuffix(ending) + replacement)
    found = _look_up(guesses, tables)
    real = tables.synsets.starts[found + 1] > tables.synsets.starts[found]
    inflected, first = np.unique(np.array(owners, np.int64)[real], return_index=True)
    bases = np.zeros_like(entries)
    bases[inflected] = found[real][first]
    return np.where(tables.irregular[entries], len(tables.words) + entries, bases)


def _phrases(sentences: Rows, tables: Tables) -> tuple[Rows, Rows]:
    """The phrases at each word and the paraphrases of each phrase, numbered within the batch."""
    capacity = LONGEST_PHRASE * len(sentences.values)
    phrases = Rows(np.zeros(len(sentences.values) + 1, np.int64), np.zeros(capacity, np.int32))
    numbers, nodes = np.zeros(tables.phrases.size, np.int32), np.zeros(capacity + 1, np.int32)
    count = _find_phrases(sentences, sentences.size, tables.phrases, phrases, numbers, nodes)
    nodes = nodes[: count + 1]
    every = gather(
        tables.paraphrases, tables.first_paraphrase[nodes], tables.paraphrase_count[nodes]
    )
    targets = numbers[every.values]
    return phrases, Rows(offsets(targets > 0)[every.starts], targets[targets > 0])


@kernel
def _find_phrases(
    sentences: Rows, count: int, trie: Trie, phrases: Rows, numbers: Ints, nodes: Ints
) -> int:
    """Fill `phrases`, and map between nodes and numbers from 1. Returns the last number."""
    found = distinct = 0
    for sentence in range(count):
        end = sentences.starts[sentence + 1]
        for start in range(sentences.starts[sentence], end):
            node = ROOT
            for at in range(start, min(end, start + LONGEST_PHRASE)):
                node = find(trie, node, sentences.values[at])
                if node == ROOT:
                    break
                if numbers[node] == 0:
                    distinct += 1
                    numbers[node], nodes[distinct] = distinct, node
                phrases.values[found] = numbers[node]
                found += 1
            phrases.starts[start + 1] = found
    return distinct
