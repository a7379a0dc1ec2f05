"""The PointNet++ backbone: four set abstractions down, two feature propagations up."""

from dataclasses import dataclass

from torch import Tensor, nn

from scenebench.api import take
from scenebench_kernels import farthest_point_sample, three_nn

from .abstraction import SetAbstraction
from .layers import Layer, dense
from .options import VotingOptions

WIDTHS = ((64, 64, 128), (128, 128, 256), (128, 128, 256), (128, 128, 256))


@dataclass(frozen=True, eq=False)
class Seeds:
    """The S points of each scan that vote."""

    index: Tensor  # (B, S) into the input points
    points: Tensor  # (B, S, 3)
    features: Tensor  # (B, S, C)


class FeaturePropagation(nn.Module):
    """Two layers on [features interpolated from the three nearest coarse points; a point's own]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Layer(2 * width, width)
        self.second = Layer(width, width)

    def forward(
        self, points: Tensor, features: Tensor, coarse_points: Tensor, coarse_features: Tensor
    ) -> Tensor:
        distances, index = three_nn(points, coarse_points)
        shares = 1 / (distances + 1e-8)
        shares = shares / shares.sum(-1, keepdim=True)  # (B, N, 3)
        # Interpolation is linear, so the first layer can act on the fewer, coarse points.
        w_coarse, w_own = self.first.weight.chunk(2, dim=1)
        nearest = take(dense(coarse_features, w_coarse), index)  # (B, N, 3, C)
        rows = (nearest * shares[..., None]).sum(2) + dense(features, w_own)
        output: Tensor = self.second(self.first.activate(rows.flatten(0, 1)))
        return output.view_as(features)


class Backbone(nn.Module):
    def __init__(self, point_features: int, options: VotingOptions) -> None:
        super().__init__()
        self.counts = options.points
        self.abstractions = nn.ModuleList()
        width = point_features
        for widths, radius, neighbors in zip(WIDTHS, options.radii, options.neighbors, strict=True):
            scaled = options.scaled(*widths)
            self.abstractions.append(SetAbstraction(width, scaled, radius, neighbors))
            width = scaled[-1]
        self.to_third = FeaturePropagation(width)
        self.to_second = FeaturePropagation(width)
        self.width = width

    def forward(self, points: Tensor, features: Tensor) -> Seeds:
        # Sampling again from points in farthest-first order picks a prefix: one pass serves all.
        order = farthest_point_sample(points, self.counts[0])
        sampled = take(points, order)
        levels = []
        for abstraction, count in zip(self.abstractions, self.counts, strict=True):
            centers = sampled[:, :count].contiguous()
            points, features = centers, abstraction(points, features, centers)
            levels.append((points, features))
        _, (p2, f2), (p3, f3), (p4, f4) = levels
        f3 = self.to_third(p3, f3, p4, f4)
        f2 = self.to_second(p2, f2, p3, f3)
        return Seeds(order[:, : self.counts[1]], p2, f2)
