"""The Numba point kernels over a batch, on as many threads as torch may use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from . import balls, neighbors, sampling

VALUES_PER_THREAD = 40_000  # read or written; for fewer, starting a thread costs what it saves


def farthest_point_sample(points: Tensor, count: int) -> Tensor:
    chosen = points.new_empty((len(points), count), dtype=torch.int64)
    _each_sample(sampling.farthest_point_sample, [points, chosen])
    return chosen


def ball_query(points: Tensor, centers: Tensor, squared_radius: float, count: int) -> Tensor:
    indices = points.new_empty((*centers.shape[:2], count), dtype=torch.int64)
    _each_sample(balls.ball_query, [points, centers, indices], np.float32(squared_radius))
    return indices


def three_nn(points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    distances, indices = torch.empty_like(points), torch.empty_like(points, dtype=torch.int64)
    _each_sample(neighbors.three_nn, [points, known, distances, indices])
    return distances, indices


def _each_sample(kernel: Callable[..., None], tensors: list[Tensor], *options: object) -> None:
    samples = list(zip(*(tensor.numpy() for tensor in tensors), strict=True))
    values = sum(tensor.numel() for tensor in tensors)
    threads = max(1, min(torch.get_num_threads(), len(samples), values // VALUES_PER_THREAD))

    def run(thread: int) -> None:
        for arrays in samples[thread::threads]:
            kernel(*arrays, *options)

    if threads == 1:
        run(0)
        return
    # The threads end with the call: none spins beside torch's, and none is there to break a fork.
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(run, range(1, threads))
        run(0)
        list(others)  # raises what they raised
