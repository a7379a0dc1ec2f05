"""The two-stage detector of FCLN (Johnson et al., CVPR 2016) and of Yang et al. (CVPR 2017)."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from scenebench.api import (
    Batch,
    Detector,
    Losses,
    Regions,
    Setup,
    clip_boxes,
    decode_boxes,
    encode_boxes,
    image_frames,
    pad_regions,
)

from .features import Image, RegionFeatures
from .options import RpnOptions
from .proposals import ProposalNetwork, Proposals
from .sampling import NEGATIVE_IOU, REGION_IOU, Draw, draw_anchors, draw_regions

OFFSET_DECAY = 5e-5  # FCLN's pull on all proposals towards their anchors
MAX_TARGET = 10  # FCLN ignores offsets that would have to be larger
LOSSES = ("rpn class", "rpn box", "class", "box")  # in the order of `loss_weights`


class Rpn(Detector):
    """In training its regions are a draw of positives and negatives, made with the annotations."""

    modalities = ("image",)
    min_iou = REGION_IOU

    def __init__(self, options: RpnOptions, setup: Setup) -> None:
        super().__init__()
        self.options, self.is_fcln = options, options.recipe == "fcln"
        self.features = RegionFeatures(options)
        self.width, self.positives = self.features.width, options.region_samples // 2
        self.propose = ProposalNetwork(options, self.features.channels)
        self.head = nn.Linear(self.width, 5 if self.is_fcln else 1)  # a logit, and FCLN's offsets
        for weight in self.head.parameters():
            nn.init.zeros_(weight)

    def train(self, mode: bool = True) -> Self:
        # Whatever FCLN draws and is no negative gets a caption.
        self.min_iou = NEGATIVE_IOU if mode and self.is_fcln else REGION_IOU
        return super().train(mode)

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        images = self.features.read(batch)
        proposals = self.propose(images)
        if self.training:
            return self._learn(batch, images, proposals)
        options = self.options
        limits = (options.candidates, options.iou, options.proposals, options.min_side)
        boxes, logits = zip(*(own.best(*limits) for own in proposals), strict=True)
        features, wholes = self.features(images, boxes)
        outputs = [self.head(own).float() for own in features]
        if options.score == "region":
            logits = tuple(output[:, 0] for output in outputs)
        if self.is_fcln:
            boxes = tuple(decode_boxes(o[:, 1:], b) for o, b in zip(outputs, boxes, strict=True))
        return _regions(batch, images, boxes, logits, features, wholes), {}

    def _learn(
        self, batch: Batch, images: Sequence[Image], proposals: Sequence[Proposals]
    ) -> tuple[Regions, Losses]:
        assert batch.truth is not None
        sample = self._sample_fcln if self.is_fcln else self._sample_yang
        annotated = zip(proposals, images, batch.truth.boxes, batch.truth.mask, strict=True)
        boxes, draws, first = zip(
            *(sample(own, truth[real] * image.scale) for own, image, truth, real in annotated),
            strict=True,
        )
        features, wholes = self.features(images, boxes)
        outputs = [self.head(own).float() for own in features]
        second = [self._region_losses(*parts) for parts in zip(outputs, boxes, draws, strict=True)]
        each = [{**one, **two} for one, two in zip(first, second, strict=True)]
        weights = dict(zip(LOSSES, self.options.loss_weights, strict=True))
        losses = {
            name: weights.get(name, 1) * torch.stack([image[name] for image in each]).mean()
            for name in each[0]
        }
        logits = [output[:, 0].detach() for output in outputs]
        return _regions(batch, images, boxes, logits, features, wholes), losses

    def _sample_yang(self, proposals: Proposals, truth: Tensor) -> tuple[Tensor, Draw, Losses]:
        """Anchors train the RPN. Regions are drawn from its proposals and the annotated boxes."""
        options, anchors = self.options, proposals.anchors
        usable = self._usable(anchors, proposals.frame)
        draw = draw_anchors(anchors, truth, usable, options.anchor_samples, rescue=False)
        wanted = encode_boxes(draw.wanted, anchors[draw.positives])
        box = smooth_l1_loss(proposals.offsets[draw.positives], wanted, beta=1 / 9, reduction="sum")
        losses = {
            "rpn class": _mean(_class_losses(proposals.logits[draw.index], draw)),
            "rpn box": box / options.anchor_samples,
        }
        boxes, _ = proposals.best(
            options.train_candidates, options.train_iou, options.train_proposals, options.min_side
        )
        boxes = torch.cat([boxes, truth])
        draw = draw_regions(boxes, truth, options.region_samples)
        return boxes[draw.index], draw, losses

    def _sample_fcln(self, proposals: Proposals, truth: Tensor) -> tuple[Tensor, Draw, Losses]:
        """One draw of predicted boxes, without NMS, trains both stages."""
        boxes = proposals.boxes()
        usable = self._usable(boxes, proposals.frame)
        draw = draw_anchors(boxes, truth, usable, self.options.region_samples, rescue=True)
        errors = _class_losses(proposals.logits[draw.index], draw)
        offsets, anchors = proposals.offsets[draw.positives], proposals.anchors[draw.positives]
        losses = {
            "rpn class": _mean(errors[: len(offsets)]) + _mean(errors[len(offsets) :]),
            "rpn box": _fcln_box_loss(offsets, anchors, draw.wanted),
            "rpn offsets": OFFSET_DECAY * proposals.offsets.square().sum() / 2,
        }
        return clip_boxes(boxes[draw.index], proposals.frame), draw, losses

    def _region_losses(self, output: Tensor, boxes: Tensor, draw: Draw) -> Losses:
        losses, count = {"class": _mean(_class_losses(output[:, 0], draw))}, len(draw.wanted)
        if self.is_fcln:
            losses["box"] = _fcln_box_loss(output[:count, 1:], boxes[:count], draw.wanted)
        return losses

    def _usable(self, boxes: Tensor, frame: Tensor) -> Tensor:
        return (clip_boxes(boxes, frame) == boxes).all(1) | self.options.border_anchors


def _class_losses(logits: Tensor, draw: Draw) -> Tensor:
    return binary_cross_entropy_with_logits(logits, draw.labels, reduction="none")


def _fcln_box_loss(offsets: Tensor, anchors: Tensor, boxes: Tensor) -> Tensor:
    wanted = encode_boxes(boxes, anchors)
    sane = (wanted.abs() <= MAX_TARGET).all(1, keepdim=True)
    return _mean(smooth_l1_loss(offsets, wanted, reduction="none") * sane)


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(1, values.numel())


def _regions(
    batch: Batch,
    images: Sequence[Image],
    boxes: Sequence[Tensor],
    logits: Sequence[Tensor],
    features: Sequence[Tensor],
    wholes: Tensor,
) -> Regions:
    """Padded, and back in original pixels."""
    assert batch.pixels is not None
    original = pad_regions(boxes) / torch.stack([image.scale for image in images])[:, None]
    return Regions(
        boxes=clip_boxes(original, image_frames(batch.pixels)[:, None]),
        scores=pad_regions([own.sigmoid() for own in logits]),
        features=pad_regions(features),
        mask=pad_regions([torch.ones_like(own, dtype=torch.bool) for own in logits]),
        scene_features=wholes,
    )
