import math
from dataclasses import replace

import pytest
import torch
from torch import nn

from scenebench import api
from scenebench.config import resolve
from scenebench.engine import build_pipeline
from scenebench.registry import load_registry
from scenebench_baselines.rpn import FeatureOptions, GtRegions, Rpn, RpnOptions
from scenebench_baselines.rpn.sampling import draw_anchors, draw_regions
from scenebench_baselines.rpn.trunk import Trunk
from tests.baselines.images import SETUP, TINY, batch_of, picture, tiny_rpn

RECIPES = pytest.mark.parametrize("recipe", ["yang", "fcln"])
BOXES = [[20, 10, 100, 90], [150, 40, 230, 160]]


def strips(*heights):
    """Boxes whose IoU with strips(100) is their height in hundredths."""
    return torch.tensor([[0.0, 0, 10, height] for height in heights])


def drawn(draw):
    return sorted(draw.positives.tolist()), sorted(draw.index[draw.labels == 0].tolist())


def test_anchors_are_positive_from_07_negative_below_03_and_else_ignored():
    usable = torch.tensor([True] * 5 + [False] * 2)
    anchors = strips(80, 70, 69, 30, 29, 95, 10)
    assert drawn(draw_anchors(anchors, strips(100), usable, 20, rescue=False)) == ([0, 1], [4])
    assert drawn(draw_anchors(anchors, strips(100), usable, 20, rescue=True)) == ([0, 1, 5], [4])


def test_a_boxs_best_anchor_is_positive_however_poor_unless_it_misses_the_box():
    truth = torch.cat([strips(100), strips(10) + 500])
    draw = draw_anchors(strips(10, 20), truth, torch.tensor([True, True]), 8, rescue=False)
    assert drawn(draw) == ([1], [0])
    assert torch.equal(draw.wanted, strips(100))


@pytest.mark.parametrize(("positives", "expected"), [(9, (4, 4)), (1, (1, 7)), (0, (0, 8))])
def test_at_most_half_of_a_draw_is_positive(positives, expected):
    draw = draw_regions(strips(*[60] * positives, *[40] * 9), strips(100), 8)
    assert tuple(map(len, drawn(draw))) == expected


@torch.no_grad()
def test_an_offset_moves_the_anchor_of_its_own_cell_and_shape_in_original_pixels():
    rpn = tiny_rpn(scrambled=False, anchor_ratios=(1.0,), score="rpn", proposals=1).eval()

    def speak(module, inputs, output):  # the 32-pixel anchor in row 1, column 3
        output[0, 5:, 1, 3] = torch.tensor([3.0, 0.25, 0, 0, math.log(0.5)])

    rpn.propose.predict.register_forward_hook(speak)
    regions, _ = rpn(batch_of(picture(240, 160)))  # resized by 0.4
    x, y = 3.5 * 16 + 8, 1.5 * 16
    expected = torch.tensor([x - 16, y - 8, x + 16, y + 8]) / 0.4
    torch.testing.assert_close(regions.boxes[0, 0], expected)
    torch.testing.assert_close(regions.scores[0, 0], torch.tensor(3.0).sigmoid())


@RECIPES
@torch.no_grad()
def test_regions_lie_within_their_image_whatever_shares_its_batch(recipe):
    rpn, sizes = tiny_rpn(recipe=recipe).eval(), [(240, 160), (37, 301), (1, 1)]
    samples = [picture(*size, seed=seed) for seed, size in enumerate(sizes)]
    together, _ = rpn(batch_of(*samples))
    assert not together.mask.all()
    for i, (sample, size) in enumerate(zip(samples, sizes, strict=True)):
        alone, _ = rpn(batch_of(sample))
        assert alone.boxes.min() == 0
        assert alone.boxes[0].amax(0)[2:].tolist() == list(size)
        for key in ("boxes", "scores", "features"):
            real = getattr(together, key)[i, together.mask[i]]
            torch.testing.assert_close(real, getattr(alone, key)[0], atol=1e-3, rtol=1e-4)


def test_yang_draws_the_annotated_boxes_too():
    regions, _ = tiny_rpn(region_samples=500)(batch_of(picture(240, 160, BOXES)))
    iou = api.box_iou(torch.tensor(BOXES).float()[:, None], regions.boxes[0])
    assert iou.amax(1).tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ("yang", {"rpn class": 0.1 * math.log(2), "rpn box": 0.05 * (1 / 8 - 1 / 18) / 256}),
        ("fcln", {"rpn class": 0.2 * math.log(2), "rpn box": 0.05 / 512, "box": 0.1 / 512}),
    ],
)
def test_the_first_losses_have_the_papers_weights_and_means(recipe, expected):
    """Every logit and offset is 0. One anchor is positive, an eighth of its side off the box."""
    rpn = tiny_rpn(scrambled=False, recipe=recipe, anchor_sizes=(16,), anchor_ratios=(1.0,))
    _, losses = rpn(batch_of(picture(64, 64, [[18, 16, 34, 32]])))
    found = {name: loss.item() for name, loss in losses.items() if loss}
    assert found == pytest.approx({**expected, "class": 0.1 * math.log(2)})


def pipeline(method, *settings):
    spec, registry = resolve(method, "demo-images", settings), load_registry()
    stages = [
        (s.name, registry.find(s.kind, s.name).component.build, s.options) for s in spec.stages
    ]
    return build_pipeline(stages, SETUP, spec.search)


@pytest.mark.parametrize("method", ["yang", "fcln"])
def test_images_without_boxes_train_objectness_alone(method):
    model, empty = pipeline(method).train(), picture(90, 70)
    losses = model.losses(batch_of(empty))
    assert {name for name, loss in losses.items() if loss} == {"rpn/rpn class", "rpn/class"}
    losses = model.losses(batch_of(empty, picture(240, 160, BOXES)))
    sum(losses.values()).backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("decoder", ["joint-lstm", "mutual-lstm"])
def test_the_losses_survive_bfloat16(decoder):
    model, losses = pipeline("yang", f"decoder={decoder}").train(), []
    for halved in (False, True):
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=halved):
            losses.append(model.losses(batch_of(picture(240, 160, BOXES))))
    torch.testing.assert_close(*losses, atol=0.02, rtol=0.02)


@pytest.mark.parametrize("method", ["yang", "fcln"])
@torch.no_grad()
def test_an_image_without_proposals_gives_no_findings(method):
    output = pipeline(method, "rpn.min_side=500").eval().predict(batch_of(picture(90, 70)))
    assert output.regions.mask.tolist() == [[False]]
    assert len(output.findings.boxes) == 0


@torch.no_grad()
def test_annotated_boxes_come_out_as_they_are():
    model = pipeline("yang", "detector=gt-regions", "nms.iou=1").eval()
    model.stages["joint-lstm"].lstm.locate.bias.fill_(1)
    findings = model.predict(batch_of(picture(90, 70), picture(240, 160, BOXES))).findings
    assert findings.scene.tolist() == [1, 1]
    assert findings.boxes.tolist() == BOXES


@torch.no_grad()
def test_the_context_is_the_whole_image_as_one_more_region():
    detector = GtRegions(FeatureOptions(**TINY), SETUP).eval()
    regions, _ = detector(batch_of(picture(240, 160, [BOXES[0], [0, 0, 240, 160]])))
    torch.testing.assert_close(regions.scene_features[0], regions.features[0, 1])
    assert not torch.allclose(regions.scene_features[0], regions.features[0, 0])


def test_the_cache_changes_no_map_and_keeps_to_its_cap():
    options = FeatureOptions(**TINY)
    first, second = torch.randint(256, (2, 3, 64, 64), dtype=torch.uint8)
    plain = Trunk(options)
    size = sum(level.nbytes for level in plain([first])[0])
    cached = Trunk(replace(options, cache_gb=2.5 * size / 1e9))
    cached([first])
    cached.load_state_dict(plain.state_dict())
    calls = []
    cached.layers.register_forward_hook(lambda *_: calls.append(1))
    images = [first, first.flip(-1), second] * 2
    torch.testing.assert_close(cached(images), plain(images), atol=1e-4, rtol=0)
    assert len(calls) == 4  # the third image finds no room


def test_a_trunk_that_learns_is_not_cached_and_can_learn_at_a_lower_rate():
    image, gradients = torch.randint(256, (3, 64, 64), dtype=torch.uint8), []
    for share in (1.0, 0.1):
        torch.manual_seed(0)
        trunk = Trunk(FeatureOptions(**TINY, frozen_stride=8, cache_gb=1, trunk_gradient=share))
        sum(level[0].sum() for level in trunk.train()([image])[0]).backward()
        assert not trunk.cache
        learning = {name: w.grad for name, w in trunk.named_parameters() if w.requires_grad}
        assert {name.split(".")[1] for name in learning} == {"layer3", "layer4"}
        gradients.append({name: gradient / share for name, gradient in learning.items()})
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_vgg_gives_conv5_3_to_its_own_fc_layers_and_yang_tunes_conv4_and_conv5():
    with torch.device("meta"):  # shapes without 138 million weights
        rpn = Rpn(RpnOptions(pretrained=False, frozen_stride=4), SETUP)
        trunk = rpn.features.trunk
        ((maps,),) = trunk([torch.zeros(3, 540, 720)])
    convolutions = [layer for layer in trunk.layers if isinstance(layer, nn.Conv2d)]
    assert [layer.weight.requires_grad for layer in convolutions] == [False] * 7 + [True] * 6
    assert maps.shape == (512, 540 // 16, 720 // 16)
    assert rpn.width == 4096
    assert trunk.network.pre_logits.fc1.weight.requires_grad
    assert trunk.resize(torch.zeros(3, 300, 400, dtype=torch.uint8)).shape == (3, 540, 720)
    assert trunk.resize(torch.zeros(3, 110, 100, dtype=torch.uint8)).shape == (3, 660, 600)
