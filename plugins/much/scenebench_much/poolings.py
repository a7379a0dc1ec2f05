"""From the regions' scene probabilities (SMNs) to one vector an image (MUCH, Sec. 4.2).

The paper leaves the scale open. Each vector here sums to 1, which keeps its argmax and hides
the number of regions from the classifier.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.api import (
    Batch,
    InputError,
    Losses,
    Pooling,
    Regions,
    Setup,
    box_sizes,
    clip_boxes,
    image_frames,
)


@dataclass(frozen=True, kw_only=True)
class PoolingOptions:
    top: int | None = 100  # the paper's L: pool this many of the most confident regions

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise ValueError("top must be at least 1, or null for all regions")


class Average(Pooling):
    """The mean SMN. Subclasses weigh it by region, by category or by both."""

    modalities = ("image",)
    by_region: ClassVar[bool] = False
    by_category: ClassVar[bool] = False

    def __init__(self, options: PoolingOptions, setup: Setup) -> None:
        super().__init__()
        if not setup.guess_width:
            raise InputError(
                "This pooling needs each region's scene probabilities. Choose a classifier for "
                "them, as with --set region_classifier=lstm-text."
            )
        self.top = options.top
        self.pools_states = setup.pool_states
        self.width = setup.state_width if setup.pool_states else setup.guess_width

    def forward(self, batch: Batch, regions: Regions) -> tuple[Tensor, Losses]:
        assert batch.pixels is not None
        assert regions.class_probabilities is not None
        boxes = clip_boxes(regions.boxes, image_frames(batch.pixels)[:, None])
        images = zip(
            boxes, regions.class_probabilities, regions.features, regions.mask, strict=True
        )
        pooled = [self._pool(box[real], s[real], state[real]) for box, s, state, real in images]
        return torch.stack(pooled), {}

    def _pool(self, boxes: Tensor, s: Tensor, states: Tensor) -> Tensor:
        p = s.argmax(-1)
        # Sec. 4.2.2 also divides by the image's area, which drops out in the rescaling.
        r = box_sizes(boxes).clamp(min=0).prod(-1).sqrt()
        r = self._region_weights(r if self.by_region else torch.ones_like(r), p)
        c = category_weights(boxes, p, s.shape[1]) if self.by_category else s.new_ones(s.shape[1])
        if self.pools_states:  # c cannot multiply a state, so each takes its region's category's
            return functional.normalize(r * c[p], p=1, dim=0) @ states
        pooled = c * (r @ self._votes(s))
        return torch.where(pooled.sum() > 0, functional.normalize(pooled, p=1, dim=0), 1 / len(c))

    def _region_weights(self, r: Tensor, p: Tensor) -> Tensor:
        return r

    def _votes(self, s: Tensor) -> Tensor:
        return s


class RegionWise(Average):
    by_region = True


class CategoryWise(Average):
    by_category = True


class CategoryRegionWise(Average):
    by_region = by_category = True


class Voting(CategoryWise):
    """The category weights themselves: the regions of a category share its one vote."""

    def _region_weights(self, r: Tensor, p: Tensor) -> Tensor:
        return r / p.bincount()[p]

    def _votes(self, s: Tensor) -> Tensor:
        return functional.one_hot(s.argmax(-1), s.shape[1]).to(s.dtype)


def category_weights(boxes: Tensor, labels: Tensor, count: int) -> Tensor:
    """Sec. 4.2.3: the area that each category's boxes cover, as a share of all such areas."""
    areas = boxes.new_zeros(count)
    for label in torch.unique(labels):
        areas[label] = union_area(boxes[labels == label])
    return functional.normalize(areas, p=1, dim=0)


def union_area(boxes: Tensor) -> Tensor:
    """The exact area under (N, 4) boxes, from the cells between all their edges."""
    boxes = boxes[(box_sizes(boxes) > 0).all(-1)]
    xs, columns = torch.unique(boxes[:, 0::2], return_inverse=True)
    ys, rows = torch.unique(boxes[:, 1::2], return_inverse=True)
    # With these signs at each box's corners, running sums count the boxes over a cell.
    signs = boxes.new_tensor([[1, -1], [-1, 1]]).expand(len(boxes), 2, 2)
    corners = boxes.new_zeros(len(ys), len(xs))
    corners.index_put_((rows[:, :, None], columns[:, None]), signs, accumulate=True)
    covered = corners.cumsum(0).cumsum(1)[:-1, :-1] > 0
    area: Tensor = (ys.diff()[:, None] * xs.diff() * covered).sum()
    return area
