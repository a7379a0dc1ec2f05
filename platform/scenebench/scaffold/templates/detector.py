"""Scores a fixed grid of windows on an image, and learns how well each fits a region."""

from dataclasses import dataclass

import torch
from scenebench import api

SCENEBENCH_API = 1
WINDOWS = torch.tensor([[x, y, x + 2, y + 2] for y in range(7) for x in range(7)]) / 8


@dataclass(frozen=True, kw_only=True)
class Options:
    width: int = 64


class Windows(api.Detector):
    modalities = ("image",)

    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        self.width, self.see = options.width, torch.nn.Conv2d(3, options.width, 8, stride=4)

    def forward(self, batch: api.Batch) -> tuple[api.Regions, api.Losses]:
        assert batch.pixels is not None
        small = [torch.nn.functional.adaptive_avg_pool2d(p / 255 - 0.5, 32) for p in batch.pixels]
        x = self.see(torch.stack(small)).flatten(2).mT  # (B, 49, width): a row for each window
        boxes = WINDOWS.to(x.device) * api.image_frames(batch.pixels)[:, None, [2, 3, 2, 3]]
        scores, losses = x[..., 0].sigmoid(), {}  # the first feature doubles as the score
        if self.training and batch.truth is not None:
            iou = api.box_iou(boxes[:, None], batch.truth.boxes[:, :, None])  # (B, G, 49)
            losses["fit"] = (scores - (iou * batch.truth.mask[..., None]).amax(1)).square().mean()
        return api.Regions(boxes, scores, x, scores >= 0, scene_features=x.mean(1)), losses


@api.hookimpl
def scenebench_detectors() -> list[api.Component]:
    return [api.Component("NAME", Options, Windows)]
