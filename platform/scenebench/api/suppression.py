"""Non-maximum suppression of captioned boxes, for selectors on images."""

import torch
from torch import Tensor

from .outputs import Captions, Regions, Targets


def suppress_captions(
    regions: Regions, targets: Targets, captions: Captions, scores: Tensor, iou: float
) -> tuple[Tensor, Tensor]:
    """What a `Selector` returns: the captions left, best first, and their `scores`.

    A caption goes if a better one of its image overlaps it by more than `iou`. Its box is the
    decoder's where that refines boxes.
    """
    from torchvision.ops import nms

    scene, region = targets.scene[captions.target], targets.region[captions.target]
    boxes = regions.boxes[scene, region] if captions.boxes is None else captions.boxes
    kept = torch.zeros_like(scene, dtype=torch.bool)
    # Not batched_nms: it shifts each image's boxes, and the rounding decides overlaps near `iou`.
    for image in range(len(regions.boxes)):
        rows = (scene == image).nonzero()[:, 0]
        kept[rows[nms(boxes[rows].float(), scores[rows].float(), iou)]] = True
    order = scores.argsort(descending=True, stable=True)
    order = order[kept[order]]
    return order, scores[order]
