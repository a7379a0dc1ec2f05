"""Which points lie in which boxes, on the device of the tensors."""

import torch
from torch import Tensor

MARGIN = 0.01  # metres: a box's outermost points lie on its faces, and some boxes are flat


def inside_boxes(points: Tensor, boxes: Tensor, margin: float = MARGIN) -> Tensor:
    """Whether each of the boxes (G, 6) holds each of the points (N, 3), as (G, N)."""
    inside = torch.ones(len(boxes), len(points), dtype=torch.bool, device=points.device)
    for axis, values in enumerate(points.T.contiguous()):
        inside &= values >= boxes[:, axis, None] - margin
        inside &= values <= boxes[:, axis + 3, None] + margin
    return inside
