"""Axis-aligned boxes as tensors of (..., 4) or (..., 6): low corner, then high corner."""

import math

import torch
from torch import Tensor

MAX_GROWTH = math.log(1000 / 16)  # Faster R-CNN's cap on an offset, which keeps exp() finite


def box_centers(boxes: Tensor) -> Tensor:
    """The middle (..., 2) or (..., 3) of each box."""
    low, high = boxes.chunk(2, dim=-1)
    return (low + high) / 2


def box_sizes(boxes: Tensor) -> Tensor:
    """The side lengths (..., 2) or (..., 3) of each box."""
    low, high = boxes.chunk(2, dim=-1)
    return high - low


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    """IoU of boxes that broadcast against each other, on their device; 0 for empty boxes."""
    (low_a, high_a), (low_b, high_b) = a.chunk(2, dim=-1), b.chunk(2, dim=-1)
    overlap = (torch.minimum(high_a, high_b) - torch.maximum(low_a, low_b)).clamp(min=0).prod(-1)
    union = box_sizes(a).prod(-1) + box_sizes(b).prod(-1) - overlap
    return overlap / union.clamp(min=torch.finfo(union.dtype).tiny)


def encode_boxes(boxes: Tensor, anchors: Tensor) -> Tensor:
    """The offsets from `anchors` to `boxes`: the centre's shift in sides, then ln of the growth."""
    # The floor is for boxes of no size. They get no loss, but a masked NaN is still a NaN.
    sizes, wanted = box_sizes(anchors).clamp(min=1e-3), box_sizes(boxes).clamp(min=1e-3)
    shift = (box_centers(boxes) - box_centers(anchors)) / sizes
    return torch.cat([shift, (wanted / sizes).log()], dim=-1)


def decode_boxes(offsets: Tensor, anchors: Tensor) -> Tensor:
    """The inverse of `encode_boxes`."""
    shift, growth = offsets.float().chunk(2, dim=-1)
    centers = box_centers(anchors) + shift * box_sizes(anchors)
    halves = growth.clamp(max=MAX_GROWTH).exp() * box_sizes(anchors) / 2
    return torch.cat([centers - halves, centers + halves], dim=-1)


def clip_boxes(boxes: Tensor, frames: Tensor) -> Tensor:
    """The part of each box within its frame, a box that broadcasts against it."""
    low, high = frames.chunk(2, dim=-1)
    return boxes.clamp(torch.cat([low, low], dim=-1), torch.cat([high, high], dim=-1))


def image_frames(pixels: tuple[Tensor, ...]) -> Tensor:
    """The box (B, 4) of each whole image in `Batch.pixels`."""
    corners = [(0, 0, image.shape[2], image.shape[1]) for image in pixels]
    return torch.tensor(corners, dtype=torch.float32, device=pixels[0].device)
