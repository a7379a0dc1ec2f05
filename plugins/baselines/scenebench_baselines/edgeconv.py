"""The relational graph of Chen et al., Scan2Cap (CVPR 2021), with its orientation loss."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    Context,
    Graph,
    Losses,
    Regions,
    RelationEncoder,
    Setup,
    Targets,
    Truth,
    box_centers,
    check_chain,
    mean_over,
    nearest_neighbors,
    take,
)

BINS = 6  # of 30 degrees each
SLACK = 1e-3  # of a bin: furniture stands at right angles, and rounding must not choose their bin


@dataclass(frozen=True, kw_only=True)
class EdgeConvOptions:
    width: int = 128
    layers: int = 2
    neighbors: int = 10
    orientation_weight: float = 0.1  # the loss is due where `dataset.rotations` names a file

    def __post_init__(self) -> None:
        if min(self.width, self.layers, self.neighbors) < 1:
            raise ValueError("width, layers and neighbors must be at least 1")
        if not 0 <= self.orientation_weight < math.inf:
            raise ValueError("orientation_weight must be finite and at least 0")


class Messages(nn.Module):
    """m_ji = MLP([v_i; v_j - v_i]), from each of a node's neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(2 * width, width), nn.Linear(width, width)

    def forward(self, v: Tensor, neighbors: Tensor, mask: Tensor) -> Tensor:
        """Nodes (B, R, C) give messages (B, R, K, C), which are zero where `mask` is False."""
        # W[v_i; v_j - v_i] = (W_0 - W_1) v_i + W_1 v_j, so nodes are projected and not edges.
        w_0, w_1 = self.first.weight.chunk(2, dim=1)
        own = functional.linear(v, w_0 - w_1, self.first.bias)
        hidden = own[:, :, None] + take(functional.linear(v, w_1), neighbors)
        messages: Tensor = self.second(hidden.relu())
        return messages.where(mask[..., None], 0)


class Orientation(nn.Module):
    """Tells from an edge how far its two objects are turned against each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.messages, self.classify = Messages(width), nn.Linear(width, BINS)

    def forward(
        self, v: Tensor, neighbors: Tensor, mask: Tensor, regions: Regions, truth: Truth
    ) -> Tensor:
        """The mean cross-entropy over the edges whose objects both have a rotation."""
        assert truth.rotations is not None
        assert truth.rotation_mask is not None
        positions = box_centers(regions.boxes) if regions.positions is None else regions.positions
        gaps = (positions[:, :, None] - box_centers(truth.boxes)[:, None]).square().sum(-1)
        objects = gaps.where(truth.mask[:, None], torch.inf).argmin(-1)
        known = (truth.rotation_mask & truth.mask).gather(1, objects)[..., None]
        due = mask & known & take(known, neighbors)[..., 0]

        rotations = take(truth.rotations.flatten(2), objects)
        trace = (rotations[:, :, None] * take(rotations, neighbors)).sum(-1)  # of R_i R_j^T
        angles = ((trace - 1) / 2).clamp(-1, 1).arccos()
        bins = (angles * BINS / math.pi + SLACK).long().clamp(max=BINS - 1)
        logits = self.classify(self.messages(v, neighbors, mask)).float()
        errors = functional.cross_entropy(logits.flatten(0, 2), bins.flatten(), reduction="none")
        return mean_over("turned edges", errors.where(due.flatten(), 0).sum(), due.sum())


class EdgeConv(RelationEncoder):
    modalities = ("scan",)

    def __init__(self, options: EdgeConvOptions, setup: Setup) -> None:
        super().__init__()
        self.options, self.width = options, options.width
        self.enter = _resize(setup.context_width, self.width)
        self.leave = _resize(self.width, setup.region_width)
        self.layers = nn.ModuleList(Messages(self.width) for _ in range(options.layers))
        self.orientation = Orientation(self.width) if options.orientation_weight else None

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        check_chain("edgeconv", regions, context)
        x = v = self.enter(regions.features if context.graph is None else context.graph.nodes)
        neighbors, mask = nearest_neighbors(regions.boxes, regions.mask, self.options.neighbors)
        for layer in self.layers:
            messages = layer(v, neighbors, mask)
            v = messages.sum(2)
        losses, truth = {}, batch.truth
        if self.training and self.orientation and truth and truth.rotations is not None:
            loss = self.orientation(v, neighbors, mask, regions, truth)
            losses["orientation"] = self.options.orientation_weight * loss
        graph = Graph(x + v, neighbors, mask, messages)
        # The decoder's target is the node after the graph.
        features = context.features + self.leave(v[targets.scene, targets.region])
        return Context(features, *graph.around(targets.scene, targets.region), graph), losses


def _resize(inputs: int, outputs: int) -> nn.Module:
    return nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)
