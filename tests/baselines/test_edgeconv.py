import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from scenebench.api import Batch, Context, Regions, Targets, Truth, box_centers, box_iou
from scenebench_baselines.edgeconv import EdgeConv, EdgeConvOptions
from tests.more.scenes import SETUP, WIDTH, encode, random_regions

PARTS = ("boxes", "scores", "features", "mask")


def make_encoder(**options):
    torch.manual_seed(0)
    return EdgeConv(EdgeConvOptions(**{"width": WIDTH, "neighbors": 3} | options), SETUP).double()


def plain_neighbors(boxes, i):
    others = [j for j in range(len(boxes)) if j != i and box_iou(boxes[i], boxes[j]) < 0.5]
    return sorted(others, key=lambda j: box_centers(boxes[i]).dist(box_centers(boxes[j])))[:3]


def message(layer, v, j, i):
    return layer.second(layer.first(torch.cat([v[i], v[j] - v[i]])).relu())


def plain_graph(encoder, regions):
    """The last layer's nodes, its messages, and each node's neighbours."""
    v = encoder.enter(regions.features[0])
    near = [plain_neighbors(regions.boxes[0], i) for i in range(len(v))]
    for layer in encoder.layers:
        messages = [[message(layer, v, j, i) for j in own] for i, own in enumerate(near)]
        v = torch.stack([sum(own, torch.zeros_like(v[0])) for own in messages])
    return v, messages, near


@pytest.mark.parametrize("width", [WIDTH, 4])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_nodes_items_and_the_target_follow_a_plain_loop(count, width):
    encoder, regions = make_encoder(width=width), random_regions(count)
    regions.boxes[0, -1] = regions.boxes[0, 0] + 0.01  # the same object twice
    v, messages, near = plain_graph(encoder, regions)
    nodes = encoder.enter(regions.features[0]) + v

    context = encode([encoder], Batch(()), regions)

    assert_close(context.graph.nodes[0], nodes)
    assert_close(context.features, regions.features[0] + encoder.leave(v))
    for i in range(count):
        around = [nodes[j] + m for j, m in zip(near[i], messages[i], strict=True)]
        assert_close(context.items[i][context.mask[i]], torch.stack([nodes[i], *around[:2]]))


@given(real=st.integers(0, 6), padded=st.integers(1, 6), seed=st.integers(0, 99))
def test_padding_order_and_other_scenes_leave_a_real_region_unchanged(real, padded, seed):
    regions, other = random_regions(real + padded, seed), random_regions(real + padded, seed + 100)
    regions.mask[:, real:] = False
    alone = Regions(*(getattr(regions, part)[:, : max(real, 1)] for part in PARTS))
    order = torch.randperm(real + padded)
    mixed = Regions(*(torch.cat([getattr(regions, p)[:, order], getattr(other, p)]) for p in PARTS))

    def describe(regions):
        context = encode([make_encoder()], Batch(()), regions)
        rows = zip(context.features, context.items, context.mask, strict=True)
        return [(features, items[mask]) for features, items, mask in rows]

    expected = describe(alone)
    assert_close(describe(mixed)[:real], [expected[i] for i in order if i < real])


def losses_of(encoder, regions, truth):
    targets, x = Targets(*regions.mask.nonzero(as_tuple=True)), regions.features[regions.mask]
    context = Context(x, x[:, None], torch.ones(len(x), 1, dtype=torch.bool))
    return encoder(Batch(("room",), truth=truth), regions, targets, context)[1]


def turned(regions, degrees):
    """The regions' boxes as annotations, in reverse order, after a slot of padding."""
    turns = [(math.cos(a), math.sin(a)) for a in (math.radians(d or 0) for d in degrees)]
    rotations = torch.tensor([[[c, -s, 0], [s, c, 0], [0, 0, 1]] for c, s in turns])
    rows = [0, *reversed(range(len(degrees)))]
    return Truth(
        boxes=regions.boxes[:, rows],
        mask=torch.arange(len(rows))[None] > 0,
        rotations=rotations[None, rows],
        rotation_mask=torch.tensor([d is not None for d in degrees])[None, rows],
    )


def test_the_orientation_loss_follows_a_plain_loop_over_the_edges_with_two_rotations():
    degrees = [10, 100, None, 190, 350, 70, 10]
    encoder, regions = make_encoder(), random_regions(len(degrees))
    v, _, near = plain_graph(encoder, regions)
    head, errors, bins = encoder.orientation, [], set()
    for i, j in ((i, j) for i, own in enumerate(near) for j in own):
        if None not in (degrees[i], degrees[j]):
            angle = min((degrees[i] - degrees[j]) % 360, (degrees[j] - degrees[i]) % 360)
            bins.add(label := min(angle // 30, 5))
            errors.append(-head.classify(message(head.messages, v, j, i)).log_softmax(0)[label])

    losses = losses_of(encoder, regions, turned(regions, degrees))

    assert len(bins) >= 4
    assert_close(losses, {"orientation": 0.1 * torch.stack(errors).mean().float()})


def test_without_rotations_or_weight_or_in_prediction_no_loss_is_due():
    regions = random_regions(3)
    truth = turned(regions, [0, 90, 180])
    assert losses_of(make_encoder(), regions, replace(truth, rotations=None)) == {}
    assert losses_of(make_encoder(orientation_weight=0), regions, truth) == {}
    assert losses_of(make_encoder().eval(), regions, truth) == {}
    assert losses_of(make_encoder(), regions, turned(regions, [None] * 3)) == {"orientation": 0}
