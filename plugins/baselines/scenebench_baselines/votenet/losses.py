"""VoteNet's losses. Masks stand in for selection, so that no shape depends on the data."""

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.api import Losses, Truth, box_centers, box_sizes, mean_over, take

from .backbone import Seeds
from .proposals import Proposals

NEAR, FAR = 0.3, 0.6  # metres from a cluster to the nearest centre: positive, ignored, negative
BACKGROUND_WEIGHT, OBJECT_WEIGHT = 0.2, 0.8


def vote_loss(points: Tensor, seeds: Seeds, votes: Tensor, truth: Truth) -> Losses:
    """A seed on an object should vote for the middle of that object's points."""
    assert truth.point_regions is not None
    slots = truth.point_regions + 1  # slot 0 collects the background
    index = slots[..., None].expand_as(points)
    empty = points.new_zeros(len(points), truth.boxes.shape[1] + 1, 3)
    low = empty.scatter_reduce(1, index, points, "amin", include_self=False)
    high = empty.scatter_reduce(1, index, points, "amax", include_self=False)
    seed_slots = slots.gather(1, seeds.index)
    errors = (votes - take((low + high) / 2, seed_slots)).abs().sum(-1)
    return {"vote": 10 * _mean(errors, seed_slots > 0)}


def proposal_losses(proposals: Proposals, truth: Truth, mean_sizes: Tensor) -> Losses:
    """Each cluster learns from the real box whose centre is nearest to it."""
    assert truth.classes is not None
    real = truth.mask[:, None]  # (B, 1, G)
    boxes = truth.boxes.where(truth.mask[..., None], 0)
    centers = box_centers(boxes)

    gaps = _squared_distances(proposals.positions.detach(), centers)
    gap, nearest = gaps.where(real, torch.inf).min(-1)
    positive, negative = gap < NEAR**2, gap > FAR**2
    classes = truth.classes.where(truth.mask, 0).gather(1, nearest)

    objectness = _cross_entropy(proposals.objectness, positive.long())
    objectness = objectness * torch.where(positive, OBJECT_WEIGHT, BACKGROUND_WEIGHT)

    misses = _squared_distances(proposals.centers, centers).where(real, torch.inf)  # (B, P, G)
    center = _mean(misses.min(2).values, positive) + _mean(misses.min(1).values, truth.mask)

    residuals = take(box_sizes(boxes), nearest) / mean_sizes[classes] - 1
    size = functional.huber_loss(proposals.residuals_at(classes), residuals, reduction="none")
    return {
        "objectness": 5 * _mean(objectness, positive | negative),
        "center": 10 * center,
        "size_class": _mean(_cross_entropy(proposals.size_logits, classes), positive),
        "size_residual": 10 * _mean(size.mean(-1), positive),
        "class": _mean(_cross_entropy(proposals.class_logits, classes), positive),
    }


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, :, None] - b[:, None]).square().sum(-1)


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    errors = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    return errors.view_as(labels)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return mean_over("votes or clusters", values.where(mask, 0).sum(), mask.sum())
