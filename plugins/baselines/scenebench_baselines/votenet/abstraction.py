"""Set abstraction, from Qi et al., PointNet++ (NeurIPS 2017), Sec. 3.2."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import take
from scenebench_kernels import ball_query

from .layers import Layer, dense, takes_shortcuts
from .reductions import CHUNK


class SetAbstraction(nn.Module):
    """Three layers on [(neighbour - centre) / radius; its features], then a max over the ball."""

    def __init__(self, inputs: int, widths: Sequence[int], radius: float, neighbors: int) -> None:
        super().__init__()
        self.radius, self.neighbors = radius, neighbors
        self.first = Layer(3 + inputs, widths[0])
        self.second = Layer(widths[0], widths[1])
        self.third = Layer(widths[1], widths[2])

    def forward(self, points: Tensor, features: Tensor, centers: Tensor) -> Tensor:
        """Points (B, N, 3) with features (B, N, C) give features (B, M, D) at centers (B, M, 3)."""
        index = ball_query(points, centers, self.radius, self.neighbors)  # (B, M, K)
        offsets = (take(points, index) - centers[:, :, None]) / self.radius
        if takes_shortcuts(points) and not self.training:
            pooled = self._pool_distinct(offsets, features, index)
        else:
            rows = self.second(self._first_layer(offsets, features, index))
            pooled = self.third.pool(rows, self.neighbors)
        return pooled.view(*centers.shape[:2], -1)

    def _first_layer(self, offsets: Tensor, features: Tensor, index: Tensor) -> Tensor:
        weight = self.first.weight
        if weight.shape[1] < len(weight):  # narrow input: cheaper to group than its projection
            rows: Tensor = self.first(torch.cat([offsets, take(features, index)], -1).flatten(0, 2))
            return rows
        # A point lies in many balls, so project its features once, before grouping.
        rows = take(functional.linear(features, weight[:, 3:]), index).flatten(0, 2)
        w_offsets = weight[:, :3].T.contiguous()  # in this layout its gradient is a faster matmul
        return self.first.activate(torch.addmm(rows, offsets.flatten(0, 2), w_offsets))

    def _pool_distinct(self, offsets: Tensor, features: Tensor, index: Tensor) -> Tensor:
        """All three layers in evaluation, where a ball's repeats of its first point do nothing.

        Balls go through in cache-sized chunks, fullest first, each cut to its fullest ball.
        """
        (w1, b1), (w2, b2), (w3, b3) = (
            layer.fold_running() for layer in (self.first, self.second, self.third)
        )
        projected = dense(features, w1[:, 3:], b1).flatten(0, 1)
        index = index + torch.arange(len(index))[:, None, None] * features.shape[1]
        index, offsets = index.flatten(0, 1), offsets.flatten(0, 1)
        counts, order = (1 + (index != index[:, :1]).sum(1)).sort(descending=True, stable=True)
        index, offsets = index.index_select(0, order), offsets.index_select(0, order)
        pooled, start = [], 0
        while start < len(index):
            size = int(counts[start])
            stop = start + max(1, CHUNK // (size * len(w3)))
            rows = projected.index_select(0, index[start:stop, :size].flatten())
            rows = rows.addmm_(offsets[start:stop, :size].flatten(0, 1), w1[:, :3].T).relu_()
            rows = dense(rows, w2, b2, relu=True)
            pooled.append(dense(rows, w3).view(-1, size, len(w3)).amax(1))
            start = stop
        return (torch.cat(pooled).index_select(0, order.argsort()) + b3).relu_()
