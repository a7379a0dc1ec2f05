"""Set abstraction, from Qi et al., PointNet++ (NeurIPS 2017), Sec. 3.2."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import take
from scenebench_kernels import ball_query

from .layers import Layer


class SetAbstraction(nn.Module):
    """Three layers on [(neighbour - centre) / radius; its features], then a max over the ball."""

    def __init__(self, inputs: int, widths: Sequence[int], radius: float, neighbors: int) -> None:
        super().__init__()
        self.radius, self.neighbors = radius, neighbors
        self.first = Layer(3 + inputs, widths[0])
        self.second = Layer(widths[0], widths[1])
        self.third = Layer(widths[1], widths[2])

    def forward(self, points: Tensor, features: Tensor, centers: Tensor) -> Tensor:
        index = ball_query(points.detach(), centers.detach(), self.radius, self.neighbors)
        offsets = (take(points, index) - centers[:, :, None]) / self.radius
        weight = self.first.weight
        rows = take(functional.linear(features, weight[:, 3:]), index)
        rows = rows + functional.linear(offsets, weight[:, :3])
        rows = self.third(self.second(self.first.activate(rows.flatten(0, 2))))
        return rows.unflatten(0, index.shape).max(2).values
