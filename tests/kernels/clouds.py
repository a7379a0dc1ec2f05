"""Synthetic clouds that each go wrong in a way of their own."""

import numpy as np


def _outlier(random, size):
    cloud = random.random((size, 3))
    cloud[size // 2] = [3e8, -1e7, 5e6]
    return cloud


SHAPES = {
    "uniform": lambda random, size: random.random((size, 3)) * [3, 2, 1],
    # Tenths are not exact in float32: ties, and sums whose last bit depends on their order.
    "lattice": lambda random, size: random.integers(-6, 6, (size, 3)) * 0.1,
    "duplicates": lambda random, size: random.random((9, 3))[random.integers(0, 9, size)],
    "one-place": lambda random, size: np.full((size, 3), 0.3),
    "flat": lambda random, size: random.random((size, 3)) * [4, 0, 4],
    "collinear": lambda random, size: random.random((size, 1)) * [9, 9, -3],
    "outlier": _outlier,
    "votes": lambda random, size: (
        5 * random.random((6, 3))[random.integers(0, 6, size)] + random.normal(0, 0.02, (size, 3))
    ),
    "far-from-origin": lambda random, size: random.random((size, 3)) + 5e5,
    "every-scale": lambda random, size: (
        random.uniform(-1, 1, (size, 3)) * 10 ** random.uniform(-44, 18, (size, 1))
    ),
}


def clouds(shape, size, batch=2, seed=0):
    random = np.random.default_rng(seed)
    return np.stack([SHAPES[shape](random, size) for _ in range(batch)]).astype(np.float32)
