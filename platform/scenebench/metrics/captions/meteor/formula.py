"""METEOR's 23 statistics, and the score that they give."""

import numpy as np
from numpy.typing import ArrayLike

from ..rows import Floats

# Columns. Each is the candidate's, and the next one the reference's.
LENGTH = 0
FUNCTION_WORDS = 2
COVERED_BY = 4  # four columns per matcher: both sides' content words, then their function words
CHUNKS = 20  # a single column
COVERED = 21
COLUMNS = 23

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
_WEIGHTS = (1.0, 0.6, 0.8, 0.6)
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75


def meteor_scores(statistics: ArrayLike) -> Floats:
    """METEOR, (...), of an item's statistics (..., 23) or of their sum over a corpus."""
    counts = np.moveaxis(np.asarray(statistics), -1, 0)
    covered = counts[COVERED] + counts[COVERED + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = 1 / ((1 - _ALPHA) / _share(counts) + _ALPHA / _share(counts[1:]))
        penalty = _GAMMA * (counts[CHUNKS] / (covered / 2)) ** _BETA
    return np.where(covered > 0, mean * (1 - penalty), 0.0)


def _share(counts: Floats) -> Floats:
    """Precision, or recall from the columns shifted by one.

    The operations are in the original's order: rounding decides ties between references.
    """
    matched = 0.0
    for offset, importance in ((0, _DELTA), (2, 1 - _DELTA)):
        for matcher, weight in enumerate(_WEIGHTS):
            matched = matched + counts[COVERED_BY + 4 * matcher + offset] * weight * importance
    function = counts[FUNCTION_WORDS]
    share: Floats = matched / (_DELTA * (counts[LENGTH] - function) + (1 - _DELTA) * function)
    return share
