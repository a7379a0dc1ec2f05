"""Choosing the region that each reference trains, without leaving the device."""

from dataclasses import replace

import torch

from scenebench.api import Detector, Matches, Regions, Sentences, Targets, Truth, box_iou


@torch.no_grad()
def match(
    detector: Detector, regions: Regions, truth: Truth, sentences: Sentences
) -> tuple[Targets, Matches]:
    """One target for each described box: the real region that overlaps it most."""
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
    )


def with_targets(objects: Regions, targets: Targets, matches: Matches) -> Regions:
    """Count a matched target as an object, even if the detector does not yet believe in it."""
    place = (targets.scene[matches.target], targets.region[matches.target])
    counts = objects.mask.long().index_put(place, matches.mask.long(), accumulate=True)
    return replace(objects, mask=counts > 0)
