"""From text to METEOR's statistics: each candidate against the best of its references."""

from collections.abc import Sequence

import numpy as np

from scenebench.errors import InputError

from ..checks import MAX_TOKENS
from ..native import jitable, kernel
from ..rows import Ints, Longs, Rows, encode, numbering
from .alignment import Beam, align
from .formula import CHUNKS, COLUMNS, COVERED, COVERED_BY, FUNCTION_WORDS, LENGTH, meteor_scores
from .lexicon import Lexicon, describe
from .matching import NONE, Matches, Span, list_matches
from .normalizer import normalize
from .tables import load_tables

_BATCH_PAIRS = 40_000  # bounds memory; each batch looks its words up anew
_FIRST_CAPACITY = 4096  # matches of one pair; more is allocated when a pair needs it


def meteor_statistics(candidates: Sequence[str], references: Sequence[str], pairs: Rows) -> Longs:
    """(N, 23), where row i of `pairs` indexes the references of candidate i."""
    result = np.zeros((len(candidates), COLUMNS), np.int64)
    step = max(1, _BATCH_PAIRS * pairs.size // max(1, len(pairs.values)))
    for start in range(0, pairs.size, step):
        batch = pairs.take(np.arange(start, min(start + step, pairs.size)))
        result[start : start + step] = _best(candidates[start : start + step], references, batch)
    return result


def _best(candidates: Sequence[str], references: Sequence[str], pairs: Rows) -> Ints:
    texts = numbering()
    # pycocoevalcap separates fields with "|||": it deletes that from a candidate, and a
    # reference that holds it becomes several.
    own = np.array([texts[text.replace("|||", "").replace("  ", " ")] for text in candidates])
    used, inverse = np.unique(pairs.values, return_inverse=True)
    parts = encode((references[index].split("|||") for index in used.tolist()), texts).take(inverse)
    pairs = Rows(parts.starts[pairs.starts], parts.values)

    owners = pairs.owners
    distinct, inverse = np.unique(own[owners] << 32 | pairs.values, return_inverse=True)
    statistics = _compare(list(texts), distinct)
    scores = meteor_scores(statistics)[inverse]
    # Of equally good references the first counts.
    best = np.flatnonzero(scores == np.maximum.reduceat(scores, pairs.starts[:-1])[owners])
    return statistics[inverse[best[np.searchsorted(best, pairs.starts[:-1])]]]


def _compare(texts: Sequence[str], pairs: Longs) -> Ints:
    """The statistics of each pair, given as candidate << 32 | reference."""
    tables, words = load_tables(), numbering()
    sentences = encode((normalize(text, tables.prefixes) for text in texts), words)
    longest = int(sentences.lengths.max())
    if longest > MAX_TOKENS:
        opening = texts[int(sentences.lengths.argmax())][:40]
        raise InputError(
            f"The caption that starts {opening!r} has {longest:,} "
            f"words once its punctuation is split off, and the limit is {MAX_TOKENS:,}. Shorten it."
        )
    lexicon = describe(list(words), sentences, tables)
    statistics = np.zeros((len(pairs), COLUMNS), np.int32)
    done, capacity = 0, _FIRST_CAPACITY
    while done < len(pairs):
        matches = Matches.empty(capacity, longest, tables.synset_count, lexicon.paraphrases.size)
        done += _align_pairs(
            lexicon, pairs[done:], len(pairs) - done, matches, Beam.empty(longest),
            statistics[done:].ravel(),
        )  # fmt: skip
        capacity *= 8
    return statistics


@kernel
def _align_pairs(
    lexicon: Lexicon, pairs: Longs, count: int, matches: Matches, beam: Beam, statistics: Ints
) -> int:
    """Returns how many pairs were done before one had more matches than there is room for."""
    starts = lexicon.sentences.starts
    for pair in range(count):
        c, r, row = pairs[pair] >> 32, pairs[pair] & 0xFFFFFFFF, pair * COLUMNS
        candidate = Span(starts[c], starts[c + 1] - starts[c])
        reference = Span(starts[r], starts[r + 1] - starts[r])
        if list_matches(lexicon, candidate, reference, matches) > matches.capacity:
            return pair
        chunks = align(matches, candidate.length, reference.length, beam)

        uncovered = 0
        for side in range(2):
            sentence, at = reference if side else candidate, row + side
            statistics[at + LENGTH] = sentence.length
            statistics[at + FUNCTION_WORDS] = _function_words(
                lexicon, sentence.start, sentence.length
            )
            for j in range(reference.length):
                match = matches.first[j]
                if match != NONE:
                    length = (matches.reference_words if side else matches.candidate_words)[match]
                    start = sentence.start + (j if side else matches.i[match])
                    function = _function_words(lexicon, start, length)
                    column = at + COVERED_BY + 4 * matches.matcher[match]
                    statistics[column] += length - function
                    statistics[column + 2] += function
                    statistics[at + COVERED] += length
            uncovered += sentence.length - statistics[at + COVERED]
        # A full match has no penalty. With no chunk it adds none to a corpus's either.
        statistics[row + CHUNKS] = 0 if chunks == 1 and uncovered == 0 else chunks
    return count


@jitable
def _function_words(lexicon: Lexicon, start: int, length: int) -> int:
    count = 0
    for at in range(start, start + length):
        count += lexicon.is_function[lexicon.sentences.values[at]]
    return count
