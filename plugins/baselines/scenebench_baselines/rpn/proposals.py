"""The region proposal network of Faster R-CNN (Ren et al., NeurIPS 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from scenebench.api import box_sizes, clip_boxes, decode_boxes

from .features import Image
from .options import RpnOptions
from .trunk import STRIDE, Maps, together


@dataclass(frozen=True, eq=False)
class Proposals:
    """What the network says of the A anchors of one image, in resized pixels."""

    frame: Tensor  # (4,)
    anchors: Tensor  # (A, 4)
    logits: Tensor  # (A,)
    offsets: Tensor  # (A, 4)

    def boxes(self) -> Tensor:
        return decode_boxes(self.offsets.detach(), self.anchors)

    @torch.no_grad()
    def best(
        self, candidates: int, iou: float, count: int, min_side: float
    ) -> tuple[Tensor, Tensor]:
        """Clipped boxes after NMS, best first, and their logits."""
        from torchvision.ops import nms

        boxes = clip_boxes(self.boxes(), self.frame)
        large = (box_sizes(boxes) >= min_side).all(1).nonzero()[:, 0]
        logits, top = self.logits[large].topk(min(candidates, len(large)))
        boxes = boxes[large[top]]
        kept = nms(boxes, logits, iou)[:count]
        return boxes[kept], logits[kept]


class ProposalNetwork(nn.Module):
    def __init__(self, options: RpnOptions, channels: int) -> None:
        from torchvision.models.detection.anchor_utils import AnchorGenerator

        super().__init__()
        self.generator = AnchorGenerator((options.anchor_sizes,), (options.anchor_ratios,))
        shapes = len(options.anchor_sizes) * len(options.anchor_ratios)
        self.slide = nn.Conv2d(channels, options.rpn_channels, 3, padding=1)
        self.predict = nn.Conv2d(options.rpn_channels, 5 * shapes, 1)  # a logit and four offsets
        for weight in self.predict.parameters():  # so that proposals start as their anchors
            nn.init.zeros_(weight)

    def forward(self, images: Sequence[Image]) -> list[Proposals]:
        self.generator.set_cell_anchors(torch.float32, images[0].frame.device)
        outputs = together(self._predict, [image.maps[:1] for image in images])
        proposals = []
        for image, (output,) in zip(images, outputs, strict=True):
            (corners,) = self.generator.grid_anchors([image.maps[0].shape[1:]], [(STRIDE, STRIDE)])
            anchors = corners + STRIDE / 2  # torchvision centres them on the cells' corners
            proposals.append(Proposals(image.frame, anchors, output[:, 0], output[:, 1:]))
        return proposals

    def _predict(self, maps: Tensor) -> Maps:
        output = self.predict(self.slide(maps).relu()).float()
        return (output.movedim(1, -1).reshape(len(maps), -1, 5),)  # by row, column, then shape
