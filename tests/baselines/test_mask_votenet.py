from dataclasses import replace

import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from scenebench.api import Truth, box_centers
from scenebench_baselines.votenet import MaskVoteNet, MaskVoteNetOptions
from tests.baselines.scenes import TINY, make_batch, make_setup
from tests.more.scenes import VOCABULARY


def make_model(setup):
    torch.manual_seed(0)
    sizes = {key: value for key, value in TINY.items() if not key.startswith(("prop", "clus"))}
    return MaskVoteNet(MaskVoteNetOptions(**sizes, cluster_neighbors=64), setup)


def marked(batch, scene, region):
    mark = (batch.truth.point_regions[scene] == region).float()[:, None]
    return batch.points[scene], torch.cat([batch.point_features[scene], mark], dim=1)


def test_an_object_s_feature_is_that_of_its_scan_with_its_points_marked():
    batch, model = make_batch((3, 0, 2)), make_model(make_setup()).eval()
    truth = batch.truth
    shown = Truth(truth.boxes, truth.mask, point_regions=truth.point_regions)

    regions, losses = model(replace(batch, truth=shown))

    assert losses == {}
    assert torch.equal(regions.boxes, truth.boxes)
    for scene, region in truth.mask.nonzero():
        _, _, proposal = model.propose(*(x[None] for x in marked(batch, scene, region)))
        assert_close(regions.features[scene, region, None, None], proposal.features)


def test_the_one_proposal_learns_the_marked_object_s_class_and_centre_and_padding_nothing():
    batch, model = make_batch((1, 0, 1)), make_model(make_setup())
    scenes = [0, 0, 1, 1, 2, 2]
    inputs = map(torch.stack, zip(*(marked(batch, scene, 0) for scene in scenes), strict=True))
    proposals, real = model.propose(*inputs)[2], [0, 1, 4, 5]
    classes, boxes = batch.truth.classes[scenes][real, 0], batch.truth.boxes[scenes][real]
    misses = (proposals.centers[real] - box_centers(boxes)).square().sum(-1)

    losses = model(batch)[1]

    assert list(losses) == ["vote", "center", "size_class", "size_residual", "class"]
    assert_close(losses["class"], cross_entropy(proposals.class_logits[real, 0], classes))
    assert_close(losses["center"], 20 * misses.mean())


def test_a_captioner_is_trained_on_the_features_of_prediction():
    batch, model = make_batch((3, 2)), make_model(replace(make_setup(), vocabulary=VOCABULARY))
    expected, _ = model.eval()(batch)

    regions, losses = model.train()(batch)

    assert model.training
    assert losses["class"].requires_grad
    assert_close(regions.features, expected.features)
    assert len(regions.features[regions.mask].unique(dim=0)) == 5
