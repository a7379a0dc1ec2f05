"""The options of `rpn` and `gt-regions`. The defaults are Yang's; lengths are in resized pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    backbone: str = "vgg16.tv_in1k"
    pretrained: bool = True
    weights: Path | None = None  # a file, instead of timm's hub
    frozen_stride: int = 32  # layers that put out maps of this stride or finer do not learn
    trunk_gradient: float = 1.0  # scales the others' gradient; under SGD, their learning rate
    cache_gb: float = 0.0  # of memory, for the maps of a trunk that does not learn
    short_side: int = 600
    long_side: int = 720  # at most; the short side yields
    square: bool = False  # stretch each image to short_side x short_side
    bins: int = 7  # RoI align's grid
    dropout: float = 0.5
    # The head of any backbone but a VGG, which brings its own.
    channels: int = 256
    width: int = 1024

    def __post_init__(self) -> None:
        if not 32 <= self.short_side <= self.long_side:
            raise ValueError("short_side must be from 32 to long_side")
        if min(self.bins, self.channels, self.width) < 1 or not 0 <= self.dropout < 1:
            raise ValueError("bins and widths must be at least 1, and dropout from 0 to below 1")
        if min(self.frozen_stride, self.trunk_gradient, self.cache_gb) < 0:
            raise ValueError("frozen_stride, trunk_gradient and cache_gb cannot be negative")


@dataclass(frozen=True, kw_only=True)
class RpnOptions(FeatureOptions):
    recipe: Literal["yang", "fcln"] = "yang"  # whose sampling, losses and heads
    anchor_sizes: tuple[int, ...] = (64, 128, 256, 512)
    anchor_ratios: tuple[float, ...] = (0.5, 1.0, 2.0)
    border_anchors: bool = False  # train those that cross the image's border too
    rpn_channels: int = 512
    min_side: float = 16.0  # of a proposal
    # Training: anchors and regions are drawn for each image, at most half of them positive.
    anchor_samples: int = 256
    region_samples: int = 256
    train_candidates: int = 12000  # the best proposals, before their NMS
    train_iou: float = 0.7
    train_proposals: int = 2000
    # Of the RPN's class and box, then the regions'. Under `yang` the decoder refines the box.
    loss_weights: tuple[float, float, float, float] = (0.1, 0.05, 0.1, 0.1)
    # Prediction.
    candidates: int = 6000
    iou: float = 0.6
    proposals: int = 300
    score: Literal["region", "rpn"] = "region"  # whose foreground probability a region reports

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = (self.anchor_sizes, self.anchor_ratios)
        if not all(shapes) or min(self.anchor_sizes) < 4 or min(self.anchor_ratios) <= 0:
            raise ValueError("give at least one anchor size from 4 up, and one ratio above 0")
        counts = (self.train_candidates, self.train_proposals, self.candidates, self.proposals)
        if min(self.rpn_channels, *counts) < 1 or min(self.anchor_samples, self.region_samples) < 2:
            raise ValueError("counts must be at least 1, and samples at least 2")
        if not (0 <= self.iou <= 1 and 0 <= self.train_iou <= 1):
            raise ValueError("iou and train_iou must be from 0 to 1")
        if self.min_side <= 0 or min(self.loss_weights) < 0:
            raise ValueError("min_side must be above 0, and loss_weights cannot be negative")
