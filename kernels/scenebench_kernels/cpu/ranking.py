"""Precision along a ranking of detections, for many weightings of their images."""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Longs = NDArray[np.int64]
Floats = NDArray[np.float64]


@kernel
def best_precisions(
    images: Longs, ranks: Longs, true: NDArray[np.bool_], weights: Floats, needed: Floats
) -> Floats:
    """`true` is (T, C) and `weights` (S, B): the loops over the B weightings become SIMD."""
    curves, (count, levels) = true.shape[1], needed.shape
    best = np.zeros((count, curves, levels))
    seen, found = np.zeros(count), np.zeros((curves, count))
    # On each curve: the levels reached, what the next one needs, and the best since the last.
    reached = np.zeros((curves, count), np.int64)
    goals, peaks = np.zeros((curves, count)), np.zeros((curves, count))
    at = 0
    for hit in range(len(ranks)):
        while at <= ranks[hit]:
            weight = weights[images[at]]
            for b in range(count):
                seen[b] += weight[b]
            at += 1
        weight = weights[images[at - 1]]
        for c in range(curves):
            if not true[hit, c]:
                continue
            own, goal, peak, due = found[c], goals[c], peaks[c], 0
            for b in range(count):
                own[b] += weight[b]
                due += own[b] >= goal[b]
            for b in range(count if due else 0):
                while own[b] >= goal[b]:
                    level = reached[c, b]
                    if level < levels and own[b] >= needed[b, level]:
                        if level:
                            best[b, c, level - 1] = peak[b]
                        level += 1
                        peak[b] = 0.0
                    reached[c, b] = level
                    goal[b] = needed[b, level] if level < levels else np.inf
            for b in range(count):
                peak[b] = max(peak[b], own[b] / max(seen[b], 1.0))
    for b in range(count):
        for c in range(curves):
            peak_so_far = peaks[c, b]
            for level in range(reached[c, b] - 1, -1, -1):
                peak_so_far = best[b, c, level] = max(peak_so_far, best[b, c, level])
    return best
