from types import SimpleNamespace

import torch

from scenebench import api
from scenebench.engine.matching import match
from tests.baselines.images import VOCABULARY, batch_of, picture

LEFT, RIGHT = [0, 0, 10, 10], [4, 0, 14, 10]


def matched(images, proposals, *, positives=10, mask=None):
    """Each (image, region, caption) that is due a loss. Box i has a caption of 2 + i words."""
    truth = batch_of(*(picture(20, 20, boxes) for boxes in images)).truth
    boxes = torch.tensor([proposals] * len(images), dtype=torch.float32)
    mask = torch.tensor([mask or [True] * len(proposals)] * len(images))
    regions = api.Regions(boxes, mask.float(), boxes, mask)
    detector = SimpleNamespace(positives=positives, min_iou=0.5)
    targets, matches = match(detector, regions, truth, truth.sentences)

    assert list(matches.lengths) == sorted(matches.lengths, reverse=True)
    assert (matches.words != VOCABULARY.PAD).sum(1).tolist() == list(matches.lengths)
    scene, region = targets.scene[matches.target], targets.region[matches.target]
    assert torch.equal(matches.proposals, boxes[scene, region])
    found = []
    for i in matches.mask.nonzero()[:, 0].tolist():
        box = matches.lengths[i] - 3
        assert matches.boxes[i].tolist() == images[scene[i]][box]
        found.append((scene[i].item(), region[i].item(), box))
    return sorted(found)


def test_every_region_over_the_threshold_learns_the_box_of_its_image_that_it_overlaps_most():
    proposals = [LEFT, [1, 0, 11, 10], [3, 0, 13, 10], [0, 0, 10, 5], LEFT]
    found = matched([[LEFT, RIGHT], [], [RIGHT]], proposals, mask=[True] * 4 + [False])
    # Region 3 has an IoU of exactly 0.5, and region 4 is padding.
    assert found == [(0, 0, 0), (0, 1, 0), (0, 2, 1), (2, 1, 0), (2, 2, 0)]


def test_positives_past_the_limit_are_drawn_anew_for_each_image():
    torch.manual_seed(0)
    found = matched([[LEFT]] * 20, [LEFT] * 5 + [[15, 15, 20, 20]] * 5, positives=2)
    assert [scene for scene, _, _ in found] == sorted([*range(20)] * 2)
    assert {region for _, region, _ in found} == set(range(5))


def test_equal_boxes_share_their_regions():
    torch.manual_seed(0)
    found = matched([[LEFT] * 3], [LEFT] * 40, positives=40)
    assert [region for _, region, _ in found] == list(range(40))
    assert {box for _, _, box in found} == {0, 1, 2}


def test_no_loss_is_due_where_no_region_is_positive():
    assert matched([[LEFT]], [[15, 15, 20, 20]]) == []
