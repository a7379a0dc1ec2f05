"""Spatial Layout Graph Convolution (MORE, Eqs. 1-6)."""

import math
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
    WordEmbedding,
    box_centers,
    check_chain,
    nearest_neighbors,
    take,
)

from .attention import masked_softmax
from .projections import Blocks

HORIZONTAL = ("left", "right", "front", "behind", "besides")  # Eq. 1
VERTICAL = ("top", "bottom")


@dataclass(frozen=True, kw_only=True)
class SlgcOptions:
    width: int = 128
    layers: int = 1  # the paper has 2 with multiview input
    neighbors: int = 10
    edges: bool = True  # False drops e from Eq. 6: the baseline of the paper's Table 3

    def __post_init__(self) -> None:
        if min(self.width, self.layers, self.neighbors) < 1:
            raise ValueError("width, layers and neighbors must be at least 1")


@dataclass(frozen=True, eq=False)
class Links:
    """The edges j -> i into N of a scene's nodes, from K sources each."""

    into: slice  # which nodes
    sources: Tensor  # (B, N, K)
    mask: Tensor  # (B, N, K)
    offsets: Tensor  # (B, N, K, 2) x and y of j, less those of i
    vertical: Tensor  # (B, N, K, 2) the two indicators of Eq. 4


class SpatialEdges(nn.Module):
    """Edges as mixtures of spatial words (Eqs. 2-5)."""

    def __init__(self, width: int, word_width: int) -> None:
        super().__init__()
        self.w_v = Blocks([width, width], width)
        self.w_c = nn.Linear(2, width, bias=False)
        self.w_alpha = nn.Linear(width, len(HORIZONTAL), bias=False)
        self.w_e = Blocks([word_width, word_width], width)

    def forward(self, v: Tensor, links: Links, bank: Tensor) -> tuple[Tensor, Tensor]:
        """e_ji as the words' weights (B, N, K, 7) times the projected words (7, D).

        Kept apart, seven words pass through each later projection, and not every edge.
        """
        # Eq. 2, with W_v[v_i; v_j - v_i] = (W_0 v_i - W_1 v_i) + W_1 v_j
        as_source = self.w_v.part(1, v)
        as_target = self.w_v.part(0, v[:, links.into]) - as_source[:, links.into]
        v_ji = as_target[:, :, None] + take(as_source, links.sources)
        alpha = self.w_alpha(torch.tanh(v_ji + self.w_c(links.offsets))).softmax(dim=-1)
        # Eqs. 3-5: W_e[r_v; r_h], where r_v = indicators . B_v and r_h = alpha . B_h
        b_v, b_h = bank.tensor_split([len(VERTICAL)])
        words = torch.cat([self.w_e.part(0, b_v), self.w_e.part(1, b_h)])
        return torch.cat([links.vertical, alpha], dim=-1), words


class SlgcLayer(nn.Module):
    def __init__(self, width: int, word_width: int, *, edges: bool) -> None:
        super().__init__()
        self.edges = SpatialEdges(width, word_width) if edges else None
        self.w_1, self.w_2, self.w_4, self.w_5 = (_square(width) for _ in range(4))
        if edges:
            self.w_3, self.w_6 = _square(width), _square(width)

    def forward(self, v: Tensor, links: Links, bank: Tensor | None) -> tuple[Tensor, Tensor]:
        """The new nodes (B, N, D) and their edges (B, N, K, D), from all nodes v (Eq. 6)."""
        v_i = v[:, links.into]
        keys, values = take(self.w_2(v), links.sources), take(self.w_5(v), links.sources)
        if self.edges is None:
            e_ji = torch.zeros_like(keys)
        else:
            weights, words = self.edges(v, links, bank)
            e_ji = weights @ words
            keys, values = keys + weights @ self.w_3(words), values + weights @ self.w_6(words)
        # The scale is the released code's; the paper leaves it out.
        beta = (self.w_1(v_i)[:, :, None] * keys).sum(-1) / math.sqrt(v.shape[-1])
        messages = masked_softmax(beta, links.mask)[..., None] * values
        return self.w_4(v_i) + messages.sum(-2), e_ji


class Slgc(RelationEncoder):
    modalities = ("scan",)
    words = VERTICAL + HORIZONTAL

    def __init__(self, options: SlgcOptions, setup: Setup) -> None:
        super().__init__()
        self.width, self.neighbors = options.width, options.neighbors
        same = setup.context_width == self.width
        self.enter = nn.Identity() if same else nn.Linear(setup.context_width, self.width)
        self.bank = WordEmbedding(setup.vocabulary, self.words) if options.edges else None
        self.layers = nn.ModuleList(
            SlgcLayer(self.width, setup.vocabulary.width, edges=options.edges)
            for _ in range(options.layers)
        )

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        check_chain("slgc", regions, context)
        x = self.enter(regions.features if context.graph is None else context.graph.nodes)
        to_regions, to_scene = link(regions, batch.points, self.neighbors)
        bank = None if self.bank is None else self.bank.weight
        v = torch.cat([x, _mean(x, regions.mask)], dim=1)  # the global node comes last
        for layer in self.layers[:-1]:
            v = torch.cat([layer(v, to_regions, bank)[0], layer(v, to_scene, bank)[0]], dim=1)
        v, e = self.layers[-1](v, to_regions, bank)
        # The global node is in no triplet. Adding x back is the released code's choice.
        graph = Graph(x + v, to_regions.sources[..., :-1], to_regions.mask[..., :-1], e[:, :, :-1])
        items, mask = graph.around(targets.scene, targets.region)
        return Context(context.features, items, mask, graph), {}


def link(regions: Regions, points: Tensor | None, count: int) -> tuple[Links, Links]:
    """Edges into each region from its nearest and the global node, and into that from all."""
    boxes, real = regions.boxes, regions.mask
    scenes, last = real.shape
    centers = box_centers(boxes)[..., :2]
    middle = _mean(centers, real) if points is None else points[..., :2].mean(1, keepdim=True)
    nearest, near = nearest_neighbors(boxes, real, count)

    others = take(boxes, nearest)
    top, bottom = (
        others[..., 2] > boxes[..., None, 5],
        others[..., 5] < boxes[..., None, 2],
    )  # Eq. 4
    sources = nn.functional.pad(nearest, (0, 1), value=last)
    to_regions = Links(
        into=slice(0, last),
        sources=sources,
        mask=torch.cat([near, real[..., None]], dim=-1),
        offsets=take(torch.cat([centers, middle], dim=1), sources) - centers[:, :, None],
        vertical=nn.functional.pad(torch.stack([top, bottom], -1).to(boxes.dtype), (0, 0, 0, 1)),
    )
    to_scene = Links(
        into=slice(last, None),
        sources=torch.arange(last, device=real.device).expand(scenes, 1, last),
        mask=real[:, None],
        offsets=(centers - middle)[:, None],
        vertical=torch.zeros_like(centers)[:, None],
    )
    return to_regions, to_scene


def _mean(rows: Tensor, mask: Tensor) -> Tensor:
    """(B, R, D) -> (B, 1, D), over the real rows."""
    mask = mask[..., None]
    return rows.where(mask, 0).sum(1, keepdim=True) / mask.sum(1, keepdim=True).clamp(min=1)


def _square(width: int) -> nn.Linear:
    return nn.Linear(width, width, bias=False)
