"""Self-attention among a scene's regions, biased by where each lies from the other."""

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
    box_centers,
    box_iou,
    box_sizes,
    check_chain,
    nearest_neighbors,
)

from .options import TransformerOptions

PAIR_WIDTH = 32


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(TransformerOptions):
    neighbors: int = 8  # the decoder attends to this many regions, the target among them

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.neighbors < 1:
            raise ValueError("neighbors must be at least 1")


class RelativeEncoder(RelationEncoder):
    def __init__(self, options: EncoderOptions, setup: Setup) -> None:
        super().__init__()
        self.width, self.neighbors = options.width, options.neighbors
        axes = 3 if setup.modality == "scan" else 2
        self.project = nn.Linear(setup.context_width, options.width)
        self.relate = nn.Sequential(nn.Linear(2 * axes + 2, PAIR_WIDTH), nn.ReLU())
        self.layers = nn.ModuleList(BiasedLayer(options) for _ in range(options.layers))
        self.norm = nn.LayerNorm(options.width)
        self.edge = nn.Linear(PAIR_WIDTH, options.width)

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        check_chain("relative-attention", regions, context)
        real = regions.mask[..., None]
        features = regions.features if context.graph is None else context.graph.nodes
        boxes = regions.boxes.detach().where(real, 0)
        nodes = self.project(features.where(real, 0))  # (B, R, C)
        pairs = self.relate(relative_positions(boxes))  # (B, R, R, PAIR_WIDTH)
        for layer in self.layers:
            nodes = layer(nodes, pairs, regions.mask)
        index, near = nearest_neighbors(boxes, regions.mask, self.neighbors)
        edges = self.edge(pairs.take_along_dim(index[..., None], dim=2))
        graph = Graph(self.norm(nodes), index, near, edges)
        items, mask = graph.around(targets.scene, targets.region)
        return Context(context.features, items, mask, graph), {}


class BiasedLayer(nn.Module):
    """A pre-norm transformer layer whose heads each add a learned bias for every pair."""

    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        width, self.heads = options.width, options.heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        # No constant term: softmax would cancel it.
        self.bias = nn.Linear(PAIR_WIDTH, options.heads, bias=False)
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.drop = nn.Dropout(options.dropout)

    def forward(self, nodes: Tensor, pairs: Tensor, mask: Tensor) -> Tensor:
        q, k, v = self.project(nodes).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.bias(pairs).permute(0, 3, 1, 2)  # (B, heads, R, R)
        # Not -inf: a scene without regions would turn to NaN.
        bias = bias.masked_fill(~mask[:, None, None], torch.finfo(bias.dtype).min)
        attended = functional.scaled_dot_product_attention(q, k, v, bias)
        nodes = nodes + self.drop(self.merge(attended.transpose(1, 2).flatten(2)))
        result: Tensor = nodes + self.drop(self.feed(nodes))
        return result


def relative_positions(boxes: Tensor) -> Tensor:
    """(B, R, R, 2 axes + 2): where box j lies from box i, how much larger it is, and their IoU."""
    centers, sizes = box_centers(boxes), box_sizes(boxes).clamp(min=1e-2)
    offsets = centers[:, None] - centers[:, :, None]
    if boxes.shape[-1] == 4:  # a metre is the same in every scan, and a pixel is not
        offsets = offsets / sizes.norm(dim=-1)[:, :, None, None]
    parts = [
        offsets.asinh(),
        offsets.norm(dim=-1, keepdim=True).asinh(),
        (sizes[:, None] / sizes[:, :, None]).log(),
        box_iou(boxes[:, :, None], boxes[:, None])[..., None],
    ]
    return torch.cat(parts, dim=-1)
