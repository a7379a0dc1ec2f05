"""Two reductions over rows, with gradients that take a fraction of autograd's work on a CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

CHUNK = 2**18  # numbers in a temporary that should stay in the cache


def moments(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (C,) and the biased covariance (C, C) of rows (R, C) whose mean is not large."""
    mean, products = _Moments.apply(rows)
    return mean, products - mean.outer(mean)


def linear_max(rows: Tensor, weight: Tensor, size: int) -> Tensor:
    """The max of `rows @ weight.T` over each run of `size` rows, without storing the product."""
    maxima: Tensor = _LinearMax.apply(rows, weight, size)
    return maxima


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(rows)
        return rows.mean(0), rows.T @ rows / len(rows)

    @staticmethod
    def backward(ctx: Any, d_mean: Tensor, d_products: Tensor) -> Tensor:
        (rows,) = ctx.saved_tensors
        return torch.addmm(d_mean / len(rows), rows, (d_products + d_products.T) / len(rows))


class _LinearMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, size: int) -> Tensor:
        step = size * max(1, CHUNK // (size * len(weight)))
        maxima, winners = [], []
        for start in range(0, len(rows), step):
            # Pooling a channels-last image is ten times as fast as `Tensor.max` with indices.
            image = (rows[start : start + step] @ weight.T)[None, None].permute(0, 3, 1, 2)
            values, index = functional.max_pool2d(image, (1, size), return_indices=True)
            maxima.append(values[0, :, 0].T)
            winners.append(index[0, :, 0].T.int() + start)
        ctx.save_for_backward(rows, weight, torch.cat(winners))
        return torch.cat(maxima)

    @staticmethod
    def backward(ctx: Any, d_maxima: Tensor) -> tuple[Tensor, Tensor, None]:
        # Each maximum came from one row, so both gradients are sparse sums: embedding bags.
        rows, weight, winners = ctx.saved_tensors
        d_weight = functional.embedding_bag(
            winners.T, rows.detach(), mode="sum", per_sample_weights=d_maxima.T
        )
        order = winners.flatten().argsort(stable=True)
        wins = winners.flatten().bincount(minlength=len(rows))
        d_rows = functional.embedding_bag(
            order % len(weight),  # the channels that each row won, row by row
            weight.detach(),
            offsets=wins.cumsum(0) - wins,
            mode="sum",
            per_sample_weights=d_maxima.flatten().index_select(0, order),
        )
        return d_rows, d_weight, None
