"""Skip-gram with negative sampling (Mikolov et al., NeurIPS 2013).

Not gensim's, which has no build for Python 3.14 or later.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from scenebench.api import Vocabulary

WINDOW = 5  # words on each side, at most
NEGATIVES = 5
COMMON = 1e-3  # a word with more than this share of the text is skipped at times
RATE = 0.025  # at the start; it falls evenly

Vectors = NDArray[np.float32]


def fit_vectors(rows: NDArray[np.int64], size: int, width: int, passes: int, seed: int) -> Vectors:
    """Vectors (size, width) from padded rows of word ids. Those of absent words stay random."""
    rng = np.random.default_rng(seed)
    counts = np.bincount(rows[rows != Vocabulary.PAD], minlength=size)
    ratio = COMMON * counts.sum() / counts.clip(min=1)
    chances = np.where(counts > 0, np.sqrt(ratio) + ratio, 0)
    noise = rng.choice(size, 1 << 20, p=counts**0.75 / (counts**0.75).sum())
    vectors = (rng.random((size, width), dtype=np.float32) - np.float32(0.5)) / np.float32(width)
    contexts = np.zeros_like(vectors)
    for done in range(passes):
        rates = RATE * (1 - (done + np.arange(len(rows)) / len(rows)) / passes)
        _one_pass(rows, rates, chances, noise, vectors, contexts, rng)
    return vectors


@numba.njit(fastmath=True)  # on one thread: with more, the result would depend on their timing
def _one_pass(
    rows: NDArray[np.int64],
    rates: NDArray[np.float64],
    chances: NDArray[np.float64],
    noise: NDArray[np.int64],
    vectors: Vectors,
    contexts: Vectors,
    rng: np.random.Generator,
) -> None:
    change = np.empty(vectors.shape[1], np.float32)
    for row in range(len(rows)):
        words = [word for word in rows[row] if chances[word] > 0 and rng.random() < chances[word]]
        for i, word in enumerate(words):
            vector, reach = vectors[word], 1 + int(rng.random() * WINDOW)
            for j in range(max(0, i - reach), min(len(words), i + reach + 1)):
                if j != i:
                    _learn_pair(vector, words[j], rates[row], noise, contexts, change, rng)


@numba.njit(fastmath=True, inline="always")
def _learn_pair(
    vector: Vectors,
    neighbor: int,
    rate: float,
    noise: NDArray[np.int64],
    contexts: Vectors,
    change: Vectors,  # scratch, so that no pair allocates
    rng: np.random.Generator,
) -> None:
    """Move a word's vector towards its neighbour's context, and away from those of noise words."""
    width = len(vector)
    change[:] = 0
    for draw in range(1 + NEGATIVES):  # the true neighbour first
        other = noise[int(rng.random() * len(noise))] if draw else neighbor
        if draw and other == neighbor:
            continue
        context, logit = contexts[other], np.float32(0)
        for k in range(width):
            logit += vector[k] * context[k]
        likelihood = 1 / (1 + math.exp(min(-float(logit), 30.0)))
        step = np.float32(rate * ((draw == 0) - likelihood))
        for k in range(width):
            change[k] += step * context[k]
            context[k] += step * vector[k]
    for k in range(width):
        vector[k] += change[k]
