"""Precision along a ranking of detections, for many weightings of their images."""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Longs = NDArray[np.int64]


@kernel
def best_precisions(
    images: Longs, ranks: Longs, starts: Longs, hits: Longs, weights: Longs, needed: Longs
) -> NDArray[np.float64]:
    """Curve c's true positives lie at `ranks[hits[starts[c]:starts[c + 1]]]`."""
    levels = needed.shape[1]
    best = np.zeros((len(weights), len(starts) - 1, levels))
    seen, gained = np.zeros(len(ranks)), np.zeros(len(ranks), np.int64)
    for b in range(len(weights)):
        weight, total, at = weights[b], 0, 0
        for hit in range(len(ranks)):
            while at <= ranks[hit]:
                total += weight[images[at]]
                at += 1
            seen[hit], gained[hit] = max(total, 1), weight[images[at - 1]]
        for c in range(len(starts) - 1):
            true = gained[hits[starts[c] : starts[c + 1]]].sum()
            at, precision = starts[c + 1] - 1, 0.0
            for level in range(levels - 1, -1, -1):
                while at >= starts[c] and true >= needed[b, level]:
                    precision = max(precision, true / seen[hits[at]])
                    true -= gained[hits[at]]
                    at -= 1
                best[b, c, level] = precision
    return best
