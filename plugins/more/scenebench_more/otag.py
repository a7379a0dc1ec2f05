"""Object-centric Triplet Attention Graphs (MORE, Eqs. 7-9)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from scenebench.api import (
    Batch,
    Context,
    Graph,
    Losses,
    Regions,
    RelationEncoder,
    Setup,
    Targets,
    check_chain,
    nearest_neighbors,
    take,
)

from .attention import masked_softmax
from .projections import Blocks


@dataclass(frozen=True, kw_only=True)
class OtagOptions:
    width: int = 128  # the paper's value, under Eq. 7
    quintuplets: bool = True  # also attend over two-hop paths
    residual: bool = False  # add each hyper-node to Eq. 9 and normalise, as the released code does
    neighbors: int = 10  # where no encoder before it made a graph

    def __post_init__(self) -> None:
        if min(self.width, self.neighbors) < 1:
            raise ValueError("width and neighbors must be at least 1")


class Otag(RelationEncoder):
    def __init__(self, options: OtagOptions, setup: Setup) -> None:
        super().__init__()
        width = self.width = options.width
        self.neighbors = options.neighbors
        self.w_t = Blocks([setup.context_width] * 3, width)
        self.w_q = Blocks([setup.context_width] * 5, width) if options.quintuplets else None
        self.w_7, self.w_8, self.w_9 = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.norm = nn.LayerNorm(width) if options.residual else None

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        check_chain("otag", regions, context)
        graph = context.graph or self._plain_graph(regions)
        nodes, mask = self.hyper_nodes(graph, targets)
        items = self.attend(nodes, mask)
        if self.norm is not None:
            items = self.norm(nodes + items)
        # A later encoder is built for this one's width, and could not read another.
        passed_on = graph if graph.nodes.shape[-1] == self.width else None
        return Context(context.features, items, mask, passed_on), {}

    def hyper_nodes(self, graph: Graph, targets: Targets) -> tuple[Tensor, Tensor]:
        """Each target's K triplets, then its K * K quintuplets, with their mask (Eq. 7)."""
        i, scene = (targets.scene, targets.region), targets.scene[:, None]
        j = (scene, graph.neighbors[i])
        v, e_ji, w_t, w_q = graph.nodes, graph.edges[i], self.w_t, self.w_q
        v_i = v[i][:, None]
        v_ji = w_t.part(0, v)[j] + w_t.part(1, e_ji) + w_t.part(2, v_i)
        if w_q is None:
            return v_ji, graph.mask[i]
        # The hop k -> j is the same for every target that j leads to.
        far = take(w_q.part(0, v), graph.neighbors) + w_q.part(1, graph.edges)
        near = w_q.part(2, v)[j] + w_q.part(3, e_ji) + w_q.part(4, v_i)
        v_kji = far[j] + near[:, :, None]
        paths = graph.mask[j] & graph.mask[i][..., None]
        return (
            torch.cat([v_ji, v_kji.flatten(1, 2)], dim=1),
            torch.cat([graph.mask[i], paths.flatten(1, 2)], dim=1),
        )

    def attend(self, nodes: Tensor, mask: Tensor) -> Tensor:
        logits = self.w_7(nodes).relu() @ self.w_8(nodes).relu().mT  # (T, H, H)
        weights = masked_softmax(logits, mask[:, None])  # Eq. 8
        return weights.matmul(self.w_9(nodes))  # Eq. 9

    def _plain_graph(self, regions: Regions) -> Graph:
        neighbors, mask = nearest_neighbors(regions.boxes, regions.mask, self.neighbors)
        edges = regions.features.new_zeros(*neighbors.shape, regions.features.shape[-1])
        return Graph(regions.features, neighbors, mask, edges)
