"""The kernel behind interpolated average precision and its bootstrap. No torch."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def best_precisions(
    images: ArrayLike, ranks: ArrayLike, true: ArrayLike, weights: ArrayLike, needed: ArrayLike
) -> NDArray[np.float64]:
    """The best precision with at least `needed` true positives, as (B, C, L); 0 if never reached.

    `images` (D,) gives the image of each detection, most confident first. `true` (C, T) says which
    of those at the rising `ranks` (T,) are true positives on each of C curves. Each row of
    `weights` (B, S) counts every image so many times, and has a rising row of `needed` (B, L).
    """
    from .cpu import ranking as cpu

    images, ranks, weights, needed = (
        np.ascontiguousarray(x, dtype=np.int64) for x in (images, ranks, weights, needed)
    )
    true = np.asarray(true, dtype=bool)
    # Numba checks no bounds.
    if true.shape[1:] != ranks.shape or len(needed) != len(weights):
        shapes = ", ".join(str(x.shape) for x in (ranks, true, weights, needed))
        raise ValueError(f"expected (T,), (C, T), (B, S) and (B, L), got {shapes}")
    if not ((images >= 0) & (images < weights.shape[1])).all():
        raise ValueError(f"images must be from 0 to {weights.shape[1] - 1}")
    if (np.diff(ranks, prepend=-1, append=len(images)) <= 0).any():
        raise ValueError(f"ranks must rise from 0 to at most {len(images) - 1}")
    # Doubles hold these counts exactly.
    counts = np.ascontiguousarray(weights.T, dtype=np.float64)
    hits = np.ascontiguousarray(true.T)
    return cpu.best_precisions(images, ranks, hits, counts, needed.astype(np.float64))
