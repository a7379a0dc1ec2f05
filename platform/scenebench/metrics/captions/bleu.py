"""BLEU (Papineni et al., ACL 2002) as the COCO caption server computes it."""

import numpy as np
from numpy.typing import ArrayLike

from .ngrams import ORDERS, Overlap
from .rows import Floats, Longs

# The server's guards against zero. They show in the scores of short captions, so both stay.
_TINY, _SMALL = 1e-15, 1e-9


def bleu_statistics(overlap: Overlap) -> Longs:
    """(N, 10): four orders' hits, their totals, the candidate's and the reference's length."""
    lengths, others, pairs = overlap.candidate_lengths, overlap.reference_lengths, overlap.pairs
    # The nearest length counts, and of two as near the shorter.
    ranks = np.abs(others - lengths[pairs.owners]) << 32 | others
    nearest = np.minimum.reduceat(ranks, pairs.starts[:-1]) & 0xFFFFFFFF
    totals = np.maximum(0, lengths[:, None] - np.arange(ORDERS))
    return np.column_stack([overlap.hits, totals, lengths, nearest])


def bleu_scores(statistics: ArrayLike) -> Floats:
    """BLEU-1 to 4, (..., 4), of an item's statistics (..., 10) or of their sum over a corpus."""
    counts = np.asarray(statistics, dtype=np.float64)
    precisions = (counts[..., :4] + _TINY) / (counts[..., 4:8] + _SMALL)
    ratio = (counts[..., 8:9] + _TINY) / (counts[..., 9:10] + _SMALL)
    means = np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, ORDERS + 1))
    scores: Floats = means * np.exp(np.minimum(0, 1 - 1 / ratio))
    return scores
