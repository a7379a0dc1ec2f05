"""The point kernels in plain PyTorch, for devices that neither Numba nor Triton serves."""

from collections.abc import Callable

import torch
from torch import Tensor

PAIRS = 1 << 24  # distances held at once


def _squared_distances(queries: Tensor, points: Tensor) -> Tensor:
    """(B, M, N). Not `cdist` or `sum`: each rounds in an order of its own."""
    x, y, z = (queries[:, :, None, axis] - points[:, None, :, axis] for axis in range(3))
    return (x * x + y * y) + z * z


def _chunks(queries: Tensor, points: Tensor) -> tuple[Tensor, ...]:
    return torch.split(queries, max(1, PAIRS // (points.shape[0] * points.shape[1])), dim=1)


def sampling_step(points: Tensor, nearest: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
    """Squared distances (B, N) to the samples once `last` (B, 1) is one, and the next sample."""
    sample = points.gather(1, last[..., None].expand(-1, -1, 3))
    nearest = torch.minimum(nearest, _squared_distances(sample, points)[:, 0])
    return nearest, nearest.argmax(dim=1, keepdim=True)


def farthest_point_sample(
    points: Tensor, count: int, step: Callable[..., tuple[Tensor, Tensor]] = sampling_step
) -> Tensor:
    """`step` lets a caller compile one step: the whole loop would unroll."""
    nearest = points.new_full(points.shape[:2], torch.inf)
    chosen = [points.new_zeros((len(points), 1), dtype=torch.int64)]
    for _ in range(count - 1):
        nearest, last = step(points, nearest, chosen[-1])
        chosen.append(last)
    return torch.cat(chosen, dim=1)


def ball_query(points: Tensor, centers: Tensor, squared_radius: float, count: int) -> Tensor:
    size = points.shape[1]
    index = torch.arange(size, dtype=torch.int32, device=points.device)
    parts = []
    for chunk in _chunks(centers, points):
        inside = torch.where(_squared_distances(chunk, points) < squared_radius, index, size)
        parts.append(inside.topk(min(count, size), largest=False).values)
    found = torch.nn.functional.pad(torch.cat(parts, dim=1), (0, max(0, count - size)), value=size)
    return torch.where(found < size, found, found[..., :1] % size).long()


def three_nn(points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    distances, indices = [], []
    for chunk in _chunks(points, known):
        squared = _squared_distances(chunk, known)
        nearest = []
        for _ in range(3):  # not `topk`, which breaks ties as it likes
            nearest.append(squared.min(dim=-1, keepdim=True))
            squared = squared.scatter(-1, nearest[-1].indices, torch.inf)
        distances.append(torch.cat([each.values for each in nearest], dim=-1))
        indices.append(torch.cat([each.indices for each in nearest], dim=-1))
    return torch.cat(distances, dim=1).sqrt(), torch.cat(indices, dim=1)
