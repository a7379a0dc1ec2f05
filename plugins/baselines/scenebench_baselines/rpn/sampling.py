"""Which anchors and regions of one image are trained, and towards which boxes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from scenebench.api import box_iou

POSITIVE_IOU, NEGATIVE_IOU = 0.7, 0.3  # of the RPN
REGION_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Draw:
    """N of the candidates, the P positives first."""

    index: Tensor  # (N,)
    wanted: Tensor  # (P, 4) the annotated box that each positive overlaps most

    @property
    def positives(self) -> Tensor:
        return self.index[: len(self.wanted)]

    @property
    def labels(self) -> Tensor:
        return (torch.arange(len(self.index), device=self.index.device) < len(self.wanted)).float()


def draw_anchors(boxes: Tensor, truth: Tensor, usable: Tensor, count: int, *, rescue: bool) -> Draw:
    """The RPN's rule: a candidate is positive from IoU 0.7 or as a box's best, negative below 0.3.

    With `rescue`, a box's best may be a candidate that is not `usable`.
    """
    iou = _overlaps(boxes, truth)
    if not rescue:
        iou = iou * usable[:, None]
    best, nearest = iou.max(1)
    favourite = ((iou == iou.amax(0)) & (iou > 0)).any(1)
    positive = favourite | (usable & (best >= POSITIVE_IOU))
    return _draw(positive, usable & ~positive & (best < NEGATIVE_IOU), truth, nearest, count)


def draw_regions(boxes: Tensor, truth: Tensor, count: int) -> Draw:
    """Fast R-CNN's rule: positive above IoU 0.5, else negative."""
    best, nearest = _overlaps(boxes, truth).max(1)
    return _draw(best > REGION_IOU, best <= REGION_IOU, truth, nearest, count)


def _overlaps(boxes: Tensor, truth: Tensor) -> Tensor:
    return box_iou(boxes[:, None], truth) if len(truth) else boxes.new_zeros(len(boxes), 1)


def _draw(positive: Tensor, negative: Tensor, truth: Tensor, nearest: Tensor, count: int) -> Draw:
    def some(mask: Tensor, limit: int) -> Tensor:
        index = mask.nonzero()[:, 0]
        return index[torch.randperm(len(index), device=index.device)[:limit]]

    positives = some(positive, count // 2)
    negatives = some(negative, count - len(positives))
    return Draw(torch.cat([positives, negatives]), truth[nearest[positives]])
