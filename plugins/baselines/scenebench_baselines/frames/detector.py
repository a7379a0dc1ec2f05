"""Scan2Cap's "2D-3D projection": masks found in camera frames, back-projected into boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    Detector,
    Frames,
    Losses,
    Regions,
    Setup,
    Truth,
    box_iou,
    mean_over,
)
from scenebench.api import pad_regions as pad

from ..rpn import Rpn, RpnOptions
from ..rpn.sampling import REGION_IOU
from ..votenet.suppression import MIN_REPORTED_SCORE, suppress_boxes
from .masks import MaskHead, read_grids, show_objects
from .views import check_frames, enclose

FRAMES_AT_ONCE = 16


@dataclass(frozen=True, kw_only=True)
class FrameMasksOptions(RpnOptions):
    backbone: str = "resnet50.a1_in1k"
    short_side: int = 480
    long_side: int = 640
    dropout: float = 0.0
    border_anchors: bool = True  # indoors, most objects cross the frame's border
    loss_weights: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    proposals: int = 100  # of a frame
    train_frames: int = 2  # drawn from each scan at each step
    mask_side: int = 28
    mask_channels: int = 64
    trim: float = 0.0  # the share of a mask's points left outside each face of its box
    objects: int = 1024  # the best of a scan's boxes, before their NMS

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.train_frames, self.mask_side, self.mask_channels, self.objects) < 1:
            raise ValueError("train_frames, mask_side, mask_channels and objects must be above 0")
        if not 0 <= self.trim < 0.5:
            raise ValueError("trim must be from 0 to below 0.5")


class FrameMasks(Detector):
    """`rpn` with a class and a mask for each region, as in Mask R-CNN. It hands on no features.

    In training its regions are the annotated boxes, so that the captioner learns from those.
    """

    modalities = ("scan",)
    min_score = 0.5

    def __init__(self, options: FrameMasksOptions, setup: Setup) -> None:
        super().__init__()
        check_frames("frame-masks", setup)
        self.options, self.rpn = options, Rpn(options, setup)
        self.classify = nn.Linear(self.rpn.width, len(setup.classes))
        self.segment = MaskHead(self.rpn.width, options.mask_channels)

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        assert batch.frames is not None
        if self.training:
            assert batch.truth is not None
            boxes, mask = batch.truth.boxes, batch.truth.mask
            losses = self._losses(batch.frames, batch.truth)
            return Regions(boxes, mask.float(), boxes[..., :0], mask), losses
        scans = map(self._detect, batch.frames)
        boxes, scores, classes = (pad(column) for column in zip(*scans, strict=True))
        return Regions(boxes, scores, boxes[..., :0], scores > 0, classes), {}

    def suppress(self, batch: Batch, regions: Regions) -> Tensor:
        """Several frames show an object, and its best box stays."""
        return suppress_boxes(batch, regions)

    def _detect(self, frames: Frames) -> tuple[Tensor, Tensor, Tensor]:
        """The boxes, scores and class probabilities of one scan, best first."""
        rows = []
        for start in range(0, len(frames.colors), FRAMES_AT_ONCE):
            some = [_single(frames, k) for k in range(len(frames.colors))[start:][:FRAMES_AT_ONCE]]
            found, _ = self.rpn(_pictures(some))
            for k, frame in enumerate(some):
                kept = found.mask[k] & (found.scores[k] > MIN_REPORTED_SCORE)
                features = found.features[k, kept]
                grids = read_grids(frame, found.boxes[k, kept], self.options.mask_side)
                masks = (self.segment(grids.channels, features) > 0) & grids.measured
                row = (
                    enclose(grids.points, masks, self.options.trim),
                    found.scores[k, kept],
                    self.classify(features).float().softmax(-1),
                )
                rows.append([column[masks.any(1)] for column in row])
        boxes, scores, classes = (torch.cat(column) for column in zip(*rows, strict=True))
        best = scores.argsort(descending=True, stable=True)[: self.options.objects]
        return boxes[best], scores[best], classes[best]

    def _losses(self, scans: Sequence[Frames], truth: Truth) -> Losses:
        assert truth.classes is not None
        frames, shown = [], []
        for scan, boxes, classes, real in zip(
            scans, truth.boxes, truth.classes, truth.mask, strict=True
        ):
            for k in torch.randperm(len(scan.colors))[: self.options.train_frames].tolist():
                frames.append(_single(scan, k))
                shown.append(show_objects(frames[-1], boxes[real], classes[real]))
        wanted = Truth(pad([s.boxes for s in shown]), pad([s.masks.any(1) for s in shown]))
        drawn, losses = self.rpn(replace(_pictures(frames), truth=wanted))

        iou, nearest = box_iou(drawn.boxes[:, :, None], wanted.boxes[:, None]).max(-1)
        positive, rows = drawn.mask & (iou > REGION_IOU), []
        for k, (frame, objects) in enumerate(zip(frames, shown, strict=True)):
            own = nearest[k, positive[k]]
            grids = read_grids(frame, drawn.boxes[k, positive[k]], self.options.mask_side)
            masks = objects.masks[own[:, None], grids.pixels]
            rows.append((grids.channels, grids.measured, masks, objects.classes[own]))
        channels, measured, masks, classes = (torch.cat(c) for c in zip(*rows, strict=True))
        features = drawn.features[positive]
        label = functional.cross_entropy(self.classify(features).float(), classes, reduction="sum")
        mask = functional.binary_cross_entropy_with_logits(
            self.segment(channels, features), masks.float(), measured.float(), reduction="sum"
        )
        return {
            **losses,
            "label": mean_over("objects", label, len(classes)),
            "mask": mean_over("pixels", mask, measured.sum()),
        }


def _single(frames: Frames, index: int) -> Frames:
    return frames.pick(slice(index, index + 1))


def _pictures(frames: Sequence[Frames]) -> Batch:
    return Batch(("",) * len(frames), pixels=tuple(frame.colors[0] for frame in frames))
