"""From seeds to votes, and from clusters of votes to boxes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import Regions

from .backbone import Seeds
from .layers import Float32Linear, stack_layers

# The mean box of each class in ScanNet's training scans: x, y and z in metres.
MEAN_SIZES = {
    "cabinet": (0.78, 0.95, 0.97),
    "bed": (1.87, 1.83, 1.19),
    "chair": (0.61, 0.62, 0.70),
    "sofa": (1.44, 1.60, 0.84),
    "table": (1.05, 1.20, 0.63),
    "door": (0.56, 0.61, 1.72),
    "window": (1.08, 0.82, 1.17),
    "bookshelf": (0.84, 1.35, 1.69),
    "picture": (0.23, 0.48, 0.57),
    "counter": (1.45, 1.97, 0.29),
    "desk": (1.08, 1.54, 0.87),
    "curtain": (1.43, 0.77, 1.65),
    "refrigerator": (0.63, 0.71, 1.31),
    "shower curtain": (0.44, 0.42, 1.70),
    "toilet": (0.59, 0.58, 0.72),
    "sink": (0.51, 0.51, 0.31),
    "bathtub": (1.17, 1.06, 0.52),
    "others": (0.43, 0.52, 0.48),
}
MIN_SIZE = 0.01  # metres; a residual below -1 would turn a box inside out


@dataclass(frozen=True, eq=False)
class Proposals:
    """What the head says of each of a scan's P clusters, for K classes."""

    positions: Tensor  # (B, P, 3) of the cluster
    features: Tensor  # (B, P, D) of the cluster, from before the head
    objectness: Tensor  # (B, P, 2) logits: background, object
    centers: Tensor  # (B, P, 3)
    size_logits: Tensor  # (B, P, K) which class's mean size to start from
    size_residuals: Tensor  # (B, P, K, 3) as shares of each mean size
    class_logits: Tensor  # (B, P, K)

    def residuals_at(self, classes: Tensor) -> Tensor:
        """The size residuals (B, P, 3) for one class (B, P) of each proposal."""
        index = classes[..., None, None].expand(-1, -1, 1, 3)
        return self.size_residuals.gather(2, index).squeeze(2)

    def decode(self, mean_sizes: Tensor) -> Regions:
        with torch.no_grad():
            choice = self.size_logits.argmax(-1)
            half = (mean_sizes[choice] * (1 + self.residuals_at(choice))).clamp(min=MIN_SIZE) / 2
            boxes = torch.cat([self.centers - half, self.centers + half], dim=-1)
            scores = self.objectness.softmax(-1)[..., 1]
            probabilities = self.class_logits.softmax(-1)
        mask = torch.ones_like(scores, dtype=torch.bool)
        return Regions(boxes, scores, self.features, mask, probabilities, self.positions.detach())


class Voting(nn.Module):
    """Each seed moves towards the centre of its object, in space and in features."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = stack_layers(width, width, width)
        self.offset = Float32Linear(width, 3)
        self.residual = nn.Linear(width, width)

    def forward(self, seeds: Seeds) -> tuple[Tensor, Tensor]:
        hidden = self.layers(seeds.features.flatten(0, 1)).view_as(seeds.features)
        features = functional.normalize(seeds.features + self.residual(hidden), dim=-1)
        return seeds.points + self.offset(hidden), features


class Head(nn.Module):
    """Boxes are axis-aligned, so the paper's heading outputs are left out."""

    def __init__(self, width: int) -> None:
        super().__init__()
        classes = len(MEAN_SIZES)
        self.parts = [2, 3, classes, 3 * classes, classes]
        self.layers = stack_layers(width, width, width)
        self.output = Float32Linear(width, sum(self.parts))

    def forward(self, positions: Tensor, features: Tensor) -> Proposals:
        outputs = self.output(self.layers(features.flatten(0, 1)).view_as(features))
        objectness, offsets, sizes, residuals, classes = outputs.split(self.parts, dim=-1)
        residuals = residuals.unflatten(-1, (-1, 3))
        return Proposals(
            positions, features, objectness, positions + offsets, sizes, residuals, classes
        )
