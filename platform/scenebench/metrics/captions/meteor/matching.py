"""Lists every way in which words of a reference and a candidate could match.

As in the original, j is a position in the reference and i one in the candidate. The order of the
matches and their duplicates steer the search, so both are kept.
"""

from typing import NamedTuple

import numpy as np

from ..native import jitable
from ..rows import Ints, Longs
from .formula import EXACT, PARAPHRASE, STEM, SYNONYM
from .lexicon import Lexicon

NONE = 0  # matches count from 1


class Span(NamedTuple):
    """A sentence within `Lexicon.sentences.values`."""

    start: int
    length: int


class Matches(NamedTuple):
    """A linked list of matches per reference position."""

    capacity: int
    first: Ints  # per j
    last: Ints
    candidate_cover: Ints  # per position, how many matches cover it
    reference_cover: Ints
    following: Ints  # per match
    i: Ints
    candidate_words: Ints
    reference_words: Ints
    matcher: Ints
    synset_marks: Longs  # the running word that last had each synset, plus 1
    phrase_marks: Longs  # the sentence start that last had each phrase, plus 1

    @classmethod
    def empty(cls, capacity: int, longest: int, synsets: int, phrases: int) -> Matches:
        per_position = np.zeros((4, longest), np.int32)
        per_match = np.zeros((5, capacity + 1), np.int32)
        marks = [np.zeros(size, np.int64) for size in (synsets, phrases)]
        return cls(capacity, *per_position, *per_match, *marks)


@jitable
def list_matches(lexicon: Lexicon, candidate: Span, reference: Span, matches: Matches) -> int:
    """Fill `matches` and return their number, which may exceed its capacity."""
    words, keys, stems, synsets = (
        lexicon.sentences.values, lexicon.keys, lexicon.stems, lexicon.synsets,
    )  # fmt: skip
    identical = candidate.length == reference.length
    for i in range(candidate.length):
        matches.candidate_cover[i] = 0
        if identical:
            identical = keys[words[candidate.start + i]] == keys[words[reference.start + i]]
    for j in range(reference.length):
        matches.first[j] = matches.reference_cover[j] = 0

    count = 0
    for j in range(reference.length):
        word, mark = words[reference.start + j], reference.start + j + 1
        key, stem = keys[word], stems[word]
        for i in range(candidate.length):
            if keys[words[candidate.start + i]] == key:
                count = _append(matches, count, j, 1, i, 1, EXACT)
        if identical:
            continue
        for i in range(candidate.length):
            other = words[candidate.start + i]
            if stems[other] == stem and keys[other] != key:
                count = _append(matches, count, j, 1, i, 1, STEM)
        if synsets.starts[word] == synsets.starts[word + 1]:
            continue
        for k in range(synsets.starts[word], synsets.starts[word + 1]):
            matches.synset_marks[synsets.values[k]] = mark
        for i in range(candidate.length):
            other = words[candidate.start + i]
            if keys[other] != key:
                for k in range(synsets.starts[other], synsets.starts[other + 1]):
                    if matches.synset_marks[synsets.values[k]] == mark:
                        count = _append(matches, count, j, 1, i, 1, SYNONYM)
                        break
    if not identical:
        for side in range(2):
            source, target = (candidate, reference) if side else (reference, candidate)
            count = _list_paraphrases(lexicon, source, target, side == 1, matches, count)
    return count


@jitable
def _list_paraphrases(
    lexicon: Lexicon, source: Span, target: Span, from_candidate: bool, matches: Matches, count: int
) -> int:
    phrases, paraphrases, mark = lexicon.phrases, lexicon.paraphrases, target.start + 1
    for k in range(phrases.starts[target.start], phrases.starts[target.start + target.length]):
        matches.phrase_marks[phrases.values[k]] = mark
    for here in range(source.length):
        first = phrases.starts[source.start + here]
        for k in range(first, phrases.starts[source.start + here + 1]):
            phrase = phrases.values[k]
            for entry in range(paraphrases.starts[phrase], paraphrases.starts[phrase + 1]):
                wanted = paraphrases.values[entry]
                if matches.phrase_marks[wanted] != mark:
                    continue
                for there in range(target.length):
                    other = phrases.starts[target.start + there]
                    for at in range(other, phrases.starts[target.start + there + 1]):
                        if phrases.values[at] == wanted:
                            near, far = (here, k - first + 1), (there, at - other + 1)
                            (j, lr), (i, lc) = (far, near) if from_candidate else (near, far)
                            count = _append(matches, count, j, lr, i, lc, PARAPHRASE)
    return count


@jitable
def _append(matches: Matches, count: int, j: int, lr: int, i: int, lc: int, matcher: int) -> int:
    """Add the match of `lr` reference words from j with `lc` candidate words from i."""
    match = count + 1
    if match <= matches.capacity:
        if matches.first[j] == NONE:
            matches.first[j] = match
        else:
            matches.following[matches.last[j]] = match
        matches.last[j] = match
        matches.following[match] = NONE
        matches.i[match] = i
        matches.candidate_words[match] = lc
        matches.reference_words[match] = lr
        matches.matcher[match] = matcher
        for k in range(i, i + lc):
            matches.candidate_cover[k] += 1
        for k in range(j, j + lr):
            matches.reference_cover[k] += 1
    return match
