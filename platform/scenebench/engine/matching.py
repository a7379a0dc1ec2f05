"""Choosing the regions that each reference trains."""

from dataclasses import replace

import torch
from torch import Tensor

from scenebench.api import Detector, Matches, Regions, Sentences, Targets, Truth, box_iou


@torch.no_grad()
def match(
    detector: Detector, regions: Regions, truth: Truth, sentences: Sentences
) -> tuple[Targets, Matches]:
    if detector.positives is None:
        return _by_box(detector, regions, truth, sentences)
    return _by_region(detector.positives, detector.min_iou, regions, truth, sentences)


def _by_box(
    detector: Detector, regions: Regions, truth: Truth, sentences: Sentences
) -> tuple[Targets, Matches]:
    """One target for each described box, the real region that overlaps it most. No host waits."""
    boxes = truth.boxes[sentences.scene, sentences.region]  # (T, 6)
    if "boxes" in detector.needs:  # overlap cannot tell flat or identical boxes apart
        region, found = sentences.region, regions.mask[sentences.scene, sentences.region]
    else:
        iou = box_iou(boxes[:, None], regions.boxes[sentences.scene])  # (T, R)
        best, region = iou.masked_fill(~regions.mask[sentences.scene], -1).max(-1)
        found = best > detector.min_iou
    subject = sentences.subject
    return Targets(sentences.scene, region), Matches(
        target=subject,
        mask=found[subject],
        words=sentences.words,
        lengths=sentences.lengths,
        boxes=boxes[subject],
        proposals=regions.boxes[sentences.scene, region][subject],
        region=sentences.region[subject],
    )


def _by_region(
    count: int, min_iou: float, regions: Regions, truth: Truth, sentences: Sentences
) -> tuple[Targets, Matches]:
    """Up to `count` regions a scene, each with one reference of the box that it overlaps most.

    Regions are drawn at random, and so is the reference among those of equal boxes.
    """
    scene = sentences.scene[sentences.subject]  # (S,)
    annotated = sentences.region[sentences.subject]
    boxes = truth.boxes[scene, annotated]
    iou = box_iou(boxes[:, None], regions.boxes[scene])  # (S, R)
    iou = iou.masked_fill(~regions.mask[scene], -1)

    def largest(values: Tensor) -> Tensor:
        """For each reference and region, the maximum over the references of that scene."""
        maxima = values.new_full(regions.mask.shape, -1)
        return maxima.scatter_reduce(0, scene[:, None].expand_as(values), values, "amax")[scene]

    # Each pair holds a ticket of its own, so that a draw cannot tie.
    tickets = torch.randperm(iou.numel(), device=iou.device).view_as(iou)
    tickets = tickets.where((iou == largest(iou)) & (iou > min_iou), -1)
    pairs = (tickets >= 0) & (tickets == largest(tickets))
    positive = torch.zeros_like(regions.mask, dtype=torch.long).index_add_(0, scene, pairs.long())
    keys = torch.rand(positive.shape, device=iou.device) + positive
    drawn = keys.topk(min(count, keys.shape[1])).indices
    pairs &= torch.zeros_like(regions.mask).scatter_(1, drawn, True)[scene]

    reference, region = pairs.nonzero(as_tuple=True)  # by reference, so still longest first
    if not len(reference):  # one that is due no loss, so that no stage sees an empty batch
        reference = region = scene.new_zeros(1)
    lengths = tuple(sentences.lengths[i] for i in reference.tolist())
    return Targets(scene[reference], region), Matches(
        target=torch.arange(len(region), device=region.device),
        mask=pairs[reference, region],
        words=sentences.words[reference, : lengths[0]],
        lengths=lengths,
        boxes=boxes[reference],
        proposals=regions.boxes[scene[reference], region],
        region=annotated[reference],
    )


def with_targets(objects: Regions, targets: Targets, matches: Matches) -> Regions:
    """Count a matched target as an object, even if the detector does not yet believe in it."""
    place = (targets.scene[matches.target], targets.region[matches.target])
    counts = objects.mask.long().index_put(place, matches.mask.long(), accumulate=True)
    return replace(objects, mask=counts > 0)
