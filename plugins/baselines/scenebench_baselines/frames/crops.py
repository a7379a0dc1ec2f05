"""What a frozen image network makes of each region, in the frame that shows it best."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.api import (
    Batch,
    Context,
    Frames,
    ImageFeatures,
    Losses,
    Regions,
    RelationEncoder,
    Setup,
    Targets,
    check_sides,
    load_backbone,
    normalize_pixels,
)

from .views import best_views, check_frames, picture, project_boxes

CROPS_AT_ONCE = 64


@dataclass(frozen=True, kw_only=True)
class FrameCropsOptions:
    backbone: str = "resnet101.tv_in1k"
    pretrained: bool = True
    weights: Path | None = None  # a file, instead of timm's hub
    size: int = 224  # the side of the square that crops and frames are resized to
    outline: Literal["points", "corners"] = "points"  # of the region's, which the crop encloses
    whole: bool = True  # also the whole frame's feature, and the crop's place in it

    def __post_init__(self) -> None:
        check_sides("size", (self.size,))


class FrameCrops(RelationEncoder):
    """A target's one item is [frame; crop; place], or the crop; zeros if no frame sees it."""

    modalities = ("scan",)

    def __init__(self, options: FrameCropsOptions, setup: Setup) -> None:
        super().__init__()
        check_frames("frame-crops", setup)
        self.options = options
        network = load_backbone(
            options.backbone, pretrained=options.pretrained, weights=options.weights
        )
        self.features = ImageFeatures(network, (options.size,), square=True)
        self.width = 2 * self.features.width + 4 if options.whole else self.features.width

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        assert batch.frames is not None
        assert batch.points is not None
        items = regions.boxes.new_zeros(len(targets.scene), self.width)
        for scene in torch.unique(targets.scene).tolist():
            own = targets.scene == scene
            boxes = regions.boxes[scene, targets.region[own]]
            items[own] = self._describe(batch.frames[scene], batch.points[scene], boxes)
        real = torch.ones_like(items[:, :1], dtype=torch.bool)
        return Context(context.features, items[:, None], real), {}

    def _describe(self, frames: Frames, points: Tensor, boxes: Tensor) -> Tensor:
        views, outlines, seen = best_views(frames, points, boxes)
        if self.options.outline == "corners":
            outlines = project_boxes(frames.pick(views), boxes)
        used, views = torch.unique(views, return_inverse=True)
        colors = frames.colors[used].float()
        rows = self._pool(colors, views, outlines)
        if self.options.whole:
            whole, each = picture(frames), torch.arange(len(used), device=used.device)
            wholes = self._pool(colors, each, whole.expand(len(used), 4))
            rows = torch.cat([wholes[views], rows, outlines / whole[2:].repeat(2)], dim=1)
        return rows.where(seen[:, None], 0)

    def _pool(self, colors: Tensor, views: Tensor, outlines: Tensor) -> Tensor:
        """The crops' features, scaled to a mean square of 1 whatever the network."""
        from torchvision.ops import roi_align

        network, rows = self.features.backbone, []
        for rois in torch.split(torch.cat([views[:, None], outlines], dim=1), CROPS_AT_ONCE):
            crops = roi_align(colors, rois, self.options.size, aligned=True)
            pixels = normalize_pixels(crops, network)
            rows.append(network(pixels.contiguous(memory_format=torch.channels_last)).float())
        return functional.rms_norm(torch.cat(rows), [self.features.width])
