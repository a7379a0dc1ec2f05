"""Graphs that link each region to its nearest neighbours."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.errors import InputError

from .boxes import box_centers, box_iou

if TYPE_CHECKING:
    from .outputs import Context, Regions


@dataclass(frozen=True, eq=False)
class Graph:
    """R nodes a scene, each gathering from K neighbours."""

    nodes: Tensor  # (B, R, C)
    neighbors: Tensor  # (B, R, K) node indices, nearest first
    mask: Tensor  # (B, R, K) bool, True where the neighbour is real
    edges: Tensor  # (B, R, K, C) from each neighbour to its node

    def around(self, scene: Tensor, region: Tensor) -> tuple[Tensor, Tensor]:
        """Items (T, K, C) and their mask for T regions, as in Scan2Cap.

        They are the region itself, then its K - 1 nearest neighbours, each plus its edge.
        """
        neighbors = self.nodes[scene[:, None], self.neighbors[scene, region, :-1]]
        items = [self.nodes[scene, region, None], neighbors + self.edges[scene, region, :-1]]
        mask = functional.pad(self.mask[scene, region, :-1], (1, 0), value=True)
        return torch.cat(items, dim=1), mask


def check_chain(name: str, regions: "Regions", context: "Context") -> None:
    """For an encoder that reads `Context.graph`, or else the regions' features as its nodes.

    Refuses a chain in which it gets no graph, and those features are not as wide as the items
    that it was built for.
    """
    if context.graph is None and context.items.shape[-1] != regions.features.shape[-1]:
        raise InputError(
            f"{name} reads a graph, and the encoder before it hands on none. Put {name} earlier "
            "in relation_encoders, or have that encoder return a `Context.graph`."
        )


def take(rows: Tensor, index: Tensor) -> Tensor:
    """Pick from each scene's rows (B, R, C) by its indices (B, ...), giving (B, ..., C)."""
    first = torch.arange(len(rows), device=rows.device) * rows.shape[1]
    flat = index + first.view(-1, *[1] * (index.ndim - 1))
    # Unlike `rows[...]`, this sums its gradients in a fixed order on a CPU, and faster.
    return rows.flatten(0, 1).index_select(0, flat.flatten()).view(*index.shape, rows.shape[2])


@torch.no_grad()
def nearest_neighbors(
    boxes: Tensor, mask: Tensor, count: int, max_iou: float = 0.5
) -> tuple[Tensor, Tensor]:
    """Indices and mask (B, R, min(count, R)) of the real regions with the nearest centres.

    A box that overlaps a region by `max_iou` or more is the same object, not a neighbour.
    """
    centers = box_centers(boxes)
    distances = (centers[:, :, None] - centers[:, None]).square().sum(-1)
    distinct = box_iou(boxes[:, :, None], boxes[:, None]) < max_iou
    distinct &= ~torch.eye(boxes.shape[1], dtype=torch.bool, device=boxes.device)
    allowed = distinct & mask[:, :, None] & mask[:, None]
    nearest = distances.masked_fill(~allowed, torch.inf).topk(
        min(count, boxes.shape[1]), largest=False
    )
    return nearest.indices, nearest.values.isfinite()
