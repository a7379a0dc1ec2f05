"""Axis-aligned boxes as tensors of (..., 4) or (..., 6): low corner, then high corner."""

import torch
from torch import Tensor


def box_centers(boxes: Tensor) -> Tensor:
    low, high = boxes.chunk(2, dim=-1)
    return (low + high) / 2


def box_sizes(boxes: Tensor) -> Tensor:
    low, high = boxes.chunk(2, dim=-1)
    return high - low


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    """IoU of boxes that broadcast against each other, on their device; 0 for empty boxes."""
    (low_a, high_a), (low_b, high_b) = a.chunk(2, dim=-1), b.chunk(2, dim=-1)
    overlap = (torch.minimum(high_a, high_b) - torch.maximum(low_a, low_b)).clamp(min=0).prod(-1)
    union = box_sizes(a).prod(-1) + box_sizes(b).prod(-1) - overlap
    return overlap / union.clamp(min=torch.finfo(union.dtype).tiny)
