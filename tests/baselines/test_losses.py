"""Each loss against a plain loop over scans, seeds, proposals and boxes."""

import math
from dataclasses import replace
from statistics import fmean

import pytest
import torch

from scenebench_baselines.votenet.backbone import Seeds
from scenebench_baselines.votenet.losses import proposal_losses, vote_loss
from scenebench_baselines.votenet.proposals import MEAN_SIZES, Proposals
from tests.baselines.scenes import make_batch

MEANS = torch.tensor(list(MEAN_SIZES.values()))


def cross_entropy(logits, label):
    return math.log(sum(map(math.exp, logits.tolist()))) - logits[label].item()


def huber(error):
    return error**2 / 2 if abs(error) < 1 else abs(error) - 0.5


def random_proposals(truth, count=60):
    """Clusters scattered around the boxes, and around the origin, where the padding lies."""
    torch.manual_seed(0)
    scans, slots = truth.mask.shape
    centers = (truth.boxes[..., :3] + truth.boxes[..., 3:]) / 2
    positions = centers[:, torch.arange(count) % slots] + 0.25 * torch.randn(scans, count, 3)
    shapes = (1,), (2,), (3,), (18,), (18, 3), (18,)
    return Proposals(positions, *(torch.randn(scans, count, *shape) for shape in shapes))


def test_vote_loss_is_the_distance_to_the_middle_of_each_seeds_object():
    batch = make_batch((3, 0, 5), points=200)
    torch.manual_seed(0)
    index, votes = torch.randint(200, (3, 40)), torch.randn(3, 40, 3)
    errors = []
    for scan, (points, regions) in enumerate(
        zip(batch.points, batch.truth.point_regions, strict=True)
    ):
        for seed, vote in zip(index[scan], votes[scan], strict=True):
            if regions[seed] >= 0:
                own = points[regions == regions[seed]]
                errors.append((vote - (own.amin(0) + own.amax(0)) / 2).abs().sum().item())

    losses = vote_loss(batch.points, Seeds(index, None, None), votes, batch.truth)

    assert losses["vote"].item() == pytest.approx(10 * fmean(errors))


def test_proposal_losses_equal_a_plain_loop():
    truth = make_batch((3, 0, 5)).truth
    p = random_proposals(truth)
    objectness, to_box, to_proposal, size_class, size, category = ([] for _ in range(6))
    for b in range(3):
        boxes, classes = truth.boxes[b, truth.mask[b]], truth.classes[b]
        centers = [(box[:3] + box[3:]) / 2 for box in boxes]
        to_proposal += [min(math.dist(c, guess) for guess in p.centers[b]) ** 2 for c in centers]
        for i, position in enumerate(p.positions[b]):
            gaps = [(math.dist(position, center), g) for g, center in enumerate(centers)]
            gap, g = min(gaps, default=(math.inf, None))
            if gap > 0.6:
                objectness.append(0.2 * cross_entropy(p.objectness[b, i], 0))
            elif gap < 0.3:
                objectness.append(0.8 * cross_entropy(p.objectness[b, i], 1))
                to_box.append(min(math.dist(p.centers[b, i], c) for c in centers) ** 2)
                k = classes[g]
                size_class.append(cross_entropy(p.size_logits[b, i], k))
                category.append(cross_entropy(p.class_logits[b, i], k))
                wanted = (boxes[g, 3:] - boxes[g, :3] - MEANS[k]) / MEANS[k]
                size.append(fmean(map(huber, (p.size_residuals[b, i, k] - wanted).tolist())))

    losses = proposal_losses(p, truth, MEANS)

    assert 0 < len(size) < len(objectness) < p.positions[..., 0].numel()  # all three kinds occur
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "objectness": 10 * 0.5 * fmean(objectness),
            "center": 10 * (fmean(to_box) + fmean(to_proposal)),
            "size_class": 10 * 0.1 * fmean(size_class),
            "size_residual": 10 * fmean(size),
            "class": 10 * 0.1 * fmean(category),
        },
        rel=1e-5,
    )


def test_what_the_padding_holds_changes_no_loss():
    truth = make_batch((3, 0, 5)).truth
    proposals = random_proposals(truth)
    spoiled = replace(
        truth,
        boxes=truth.boxes.where(truth.mask[..., None], torch.nan),
        classes=truth.classes.where(truth.mask, -1),
    )
    assert proposal_losses(proposals, spoiled, MEANS) == proposal_losses(proposals, truth, MEANS)
