"""CIDEr-D (Vedantam et al., CVPR 2015), which the COCO caption server reports as CIDEr."""

import numpy as np

from .ngrams import ORDERS, Overlap
from .rows import Floats

_SIGMA = 6.0


def cider_scores(overlap: Overlap) -> Floats:
    pairs = overlap.pairs
    # The server measures length in bigrams, so no word and one word are equally long.
    bigrams = np.maximum(0, overlap.candidate_lengths - 1)[pairs.owners]
    gaps = bigrams - np.maximum(0, overlap.reference_lengths - 1)
    similarities = overlap.cosines / ORDERS * np.exp(-(gaps**2) / (2 * _SIGMA**2))
    scores: Floats = 10 * np.add.reduceat(similarities, pairs.starts[:-1]) / pairs.lengths
    return scores
