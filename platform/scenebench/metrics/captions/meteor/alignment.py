"""METEOR's beam search over the possible matches. It is not optimal, and scores depend on how."""

from typing import NamedTuple

import numpy as np

from ..native import jitable
from ..rows import Ints, Longs
from .formula import EXACT
from .matching import NONE, Matches

WIDTH = 40

# A path's cost is one integer that sorts by most gain, then fewest chunks, then least distance.
_CHUNK = 1 << 36
_GAIN = -(1 << 49)
_CLOSED = -1  # in place of a candidate position: the path is not inside a chunk
_BITS = 32  # of candidate positions in one entry of `Beam.used`


class Beam(NamedTuple):
    """The paths before and after a step, in halves that swap roles, and all steps' choices."""

    cost: Longs
    chunk_end: Ints  # the candidate position just past the last match
    resume: Ints  # the reference position just past it
    used: Longs  # bit sets of candidate positions
    choices: Longs  # at j * WIDTH + rank: the match taken << 8 | the rank of the path it extends

    @classmethod
    def empty(cls, longest: int) -> Beam:
        chunk_end, resume = np.zeros((2, 2 * WIDTH), np.int32)
        used = np.zeros(2 * WIDTH * (longest // _BITS + 1), np.int64)
        choices = np.zeros(longest * WIDTH, np.int64)
        return cls(np.zeros(2 * WIDTH, np.int64), chunk_end, resume, used, choices)


@jitable
def align(matches: Matches, candidate_length: int, reference_length: int, beam: Beam) -> int:
    """Leave in `matches.first` the match chosen at each j, and return the number of chunks."""
    blocks = candidate_length // _BITS + 1
    old, size = 0, 1
    beam.cost[0], beam.chunk_end[0], beam.resume[0] = 0, _CLOSED, 0
    for block in range(blocks):
        beam.used[block] = 0

    for j in range(reference_length):
        size = _extend(matches, j, beam, old, size, blocks)
        _advance(matches, j, beam, old, size, blocks)
        old = WIDTH - old

    rank, lowest = 0, 1 << 62
    for k in range(size):
        cost = beam.cost[old + k] + _CHUNK * (beam.chunk_end[old + k] != _CLOSED)
        if cost < lowest:
            rank, lowest = k, cost
    for j in range(reference_length - 1, -1, -1):
        choice = beam.choices[j * WIDTH + rank]
        matches.first[j], rank = choice >> 8, choice & 0xFF
    return (lowest & (-_GAIN - 1)) // _CHUNK


@jitable
def _extend(matches: Matches, j: int, beam: Beam, old: int, size: int, blocks: int) -> int:
    """Rank the continuations of every path at j, and return how many are kept."""
    new, kept, forced = WIDTH - old, 0, _is_forced(matches, j)
    for rank in range(size):
        path = old + rank
        cost, chunk_end = beam.cost[path], beam.chunk_end[path]
        if beam.resume[path] <= j:
            match = int(matches.first[j])
            while match != NONE:
                i, lc = matches.i[match], matches.candidate_words[match]
                taken = 0
                for k in range(i, i + lc):
                    taken |= beam.used[path * blocks + k // _BITS] >> (k & (_BITS - 1)) & 1
                if not taken:
                    # Halves round down, so a one-word match that is not exact gains nothing.
                    gain = (lc >> 1) + (matches.reference_words[match] >> 1)
                    gain += 2 * (matches.matcher[match] == EXACT)
                    extended = cost + _GAIN * gain + _CHUNK * (_CLOSED != chunk_end != i)
                    kept = _offer(beam, new, j, kept, extended, match << 8 | rank)
                    # The original charges a match's distance to the later choices, not to it.
                    cost += abs(j - i)
                match = int(matches.following[match])
            if forced:
                continue
            cost += _CHUNK * (chunk_end != _CLOSED)
        kept = _offer(beam, new, j, kept, cost, rank)
    return kept


@jitable
def _is_forced(matches: Matches, j: int) -> bool:
    """Whether a match starts at j that shares no word with another. Every path takes it."""
    match = matches.first[j]
    if match == NONE:
        return False
    rivals = 0
    for k in range(matches.reference_words[match]):
        rivals += matches.reference_cover[j + k] - 1
    for k in range(matches.candidate_words[match]):
        rivals += matches.candidate_cover[matches.i[match] + k] - 1
    return rivals == 0


@jitable
def _offer(beam: Beam, new: int, j: int, kept: int, cost: int, choice: int) -> int:
    """Insert a continuation behind all that cost no more, if that is within the beam."""
    if kept == WIDTH and cost >= beam.cost[new + WIDTH - 1]:
        return kept
    rank = min(kept, WIDTH - 1)
    while rank > 0 and beam.cost[new + rank - 1] > cost:
        beam.cost[new + rank] = beam.cost[new + rank - 1]
        beam.choices[j * WIDTH + rank] = beam.choices[j * WIDTH + rank - 1]
        rank -= 1
    beam.cost[new + rank] = cost
    beam.choices[j * WIDTH + rank] = choice
    return min(kept + 1, WIDTH)


@jitable
def _advance(matches: Matches, j: int, beam: Beam, old: int, size: int, blocks: int) -> None:
    """Work out the state of the continuations that were kept."""
    for rank in range(size):
        choice = beam.choices[j * WIDTH + rank]
        match, parent, path = choice >> 8, old + (choice & 0xFF), WIDTH - old + rank
        for block in range(blocks):
            beam.used[path * blocks + block] = beam.used[parent * blocks + block]
        if match == NONE:
            beam.resume[path] = beam.resume[parent]
            beam.chunk_end[path] = beam.chunk_end[parent] if beam.resume[parent] > j else _CLOSED
        else:
            beam.resume[path] = j + matches.reference_words[match]
            beam.chunk_end[path] = matches.i[match] + matches.candidate_words[match]
            for k in range(matches.i[match], beam.chunk_end[path]):
                beam.used[path * blocks + k // _BITS] |= 1 << (int(k) & (_BITS - 1))
