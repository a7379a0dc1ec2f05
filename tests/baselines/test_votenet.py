from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import scenebench_kernels
from scenebench.api import Batch, InputError, Regions, box_iou, box_sizes
from scenebench.data.labels import CLASSES
from scenebench_baselines.votenet import (
    VoteNet,
    VoteNetOptions,
    abstraction,
    backbone,
    detector,
    layers,
    reductions,
)
from tests.baselines.literal import literal_votenet
from tests.baselines.scenes import make_batch, make_setup, make_votenet

OUTPUTS = ("boxes", "scores", "features", "class_probabilities", "positions")


def convert(batch, change):
    def fields(record):
        return {k: change(v) for k, v in vars(record).items() if isinstance(v, torch.Tensor)}

    return replace(batch, **fields(batch), truth=replace(batch.truth, **fields(batch.truth)))


def shake(model):
    """Fresh norms are the identity, which would hide a wrong sign or a missing shift."""
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm1d):
            nn.init.normal_(norm.weight)
            nn.init.normal_(norm.bias, std=0.3)
            nn.init.normal_(norm.running_mean, std=0.3)
            nn.init.uniform_(norm.running_var, 0.5, 2)
    return model


def train_step(model, batch):
    regions, losses = model(batch)
    (sum(losses.values()) + regions.features.square().mean()).backward()
    return regions, losses


@pytest.fixture
def in_float64(monkeypatch):
    """The kernels take only float32. With the rest in float64, a comparison can be tight."""

    def cast(kernel):
        return lambda *args: kernel(*(a.float() if torch.is_tensor(a) else a for a in args))

    for module in (abstraction, backbone, detector):
        for name in set(scenebench_kernels.__all__) & set(vars(module)):
            monkeypatch.setattr(module, name, cast(getattr(module, name)))
    return lambda batch: convert(batch, lambda x: x.double() if x.is_floating_point() else x)


@pytest.fixture(params=["shortcuts", "as on a GPU"])
def either_path(request, monkeypatch):
    for module in (abstraction, reductions):
        monkeypatch.setattr(module, "CHUNK", 1000)  # so that tiny inputs fill several
    if request.param != "shortcuts":
        for module in (abstraction, layers):
            monkeypatch.setattr(module, "takes_shortcuts", lambda rows: False)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("point_features", [0, 4, 20])
def test_training_gives_the_literal_outputs_gradients_and_statistics(in_float64, point_features):
    ours = shake(make_votenet(point_features)).double()
    ours.voting.offset.weight.data *= 0.1  # so that some clusters land near a centre
    twin = deepcopy(ours)
    batch = in_float64(make_batch((9, 6, 9), point_features=point_features))

    regions, losses = train_step(ours, batch)
    expected_regions, expected_losses = train_step(literal_votenet(twin), batch)

    assert all(loss > 0 for loss in losses.values())
    assert_close(losses, expected_losses)
    for name in OUTPUTS:
        assert_close(getattr(regions, name), getattr(expected_regions, name))
    assert_close(*({k: p.grad for k, p in m.named_parameters()} for m in (ours, twin)))
    assert_close(*({k: b for k, b in m.named_buffers() if "running" in k} for m in (ours, twin)))


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("points", [50, 512])  # fewer than the first level samples, and more
def test_prediction_gives_the_literal_outputs(in_float64, points):
    model = shake(make_votenet()).double().eval()
    batch = replace(in_float64(make_batch(points=points)), truth=None)

    regions, losses = model(batch)
    expected, _ = literal_votenet(model)(batch)

    assert losses == {}
    for name in OUTPUTS:
        assert_close(getattr(regions, name), getattr(expected, name))


def test_float32_is_enough_for_the_shortcuts_on_a_real_scan(real_data):
    rows = np.load(real_data / "scanrefer-scans/scannet_data/scene0001_00_vert.npy")[None, :40000]
    scan = torch.from_numpy(rows)
    points, colors = scan[..., :3], scan[..., 3:] / 256
    torch.manual_seed(0)
    ours = VoteNet(VoteNetOptions(), make_setup(3))
    twin = literal_votenet(deepcopy(ours))
    batch = replace(make_batch((3,), 40000), points=points, point_features=colors)

    with torch.no_grad():
        # The vote loss comes before clustering, where a changed bit can pick other clusters.
        assert_close(ours(batch)[1]["vote"], twin(batch)[1]["vote"], rtol=1e-4, atol=0)
    statistics = (
        {k: b for k, b in m.backbone.named_buffers() if "running" in k}
        for m in (ours, twin.detector)
    )
    assert_close(*statistics, rtol=1e-3, atol=1e-3)  # PyTorch's own long sums lose digits too


def test_regions_keep_the_contract_even_when_residuals_turn_boxes_inside_out():
    model = make_votenet()
    nn.init.constant_(model.head.output.bias, -5)

    regions, _ = model(make_batch())

    assert regions.mask.all()
    assert regions.features.shape == (2, 32, model.width)
    assert regions.features.requires_grad
    assert not regions.boxes.requires_grad
    assert (box_sizes(regions.boxes) > 0).all()
    assert_close(regions.class_probabilities.sum(-1), torch.ones(2, 32))


def test_a_prediction_is_the_same_to_the_bit_in_any_batch():
    model, batch = shake(make_votenet()).eval(), make_batch((3, 5, 2))
    alone = Batch(batch.ids[1:2], batch.points[1:2], batch.point_features[1:2])

    together, by_itself = model(batch)[0], model(alone)[0]

    for name in OUTPUTS:
        assert torch.equal(getattr(together, name)[1:2], getattr(by_itself, name))


def test_one_seed_gives_the_same_gradients_with_several_threads():
    def gradients():
        model = make_votenet(points=(512, 256, 64, 32), backbone_scale=0.25)
        train_step(model, make_batch((3, 5, 9, 1), points=2048))
        return torch.cat([p.grad.flatten() for p in model.parameters()])

    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert torch.equal(gradients(), gradients())
    finally:
        torch.set_num_threads(threads)


def test_a_training_step_reads_nothing_back_from_its_device():
    # Meta tensors hold no values, so `item`, `nonzero` and boolean indexing all raise.
    model = make_votenet().to("meta")
    train_step(model, convert(make_batch(), lambda tensor: tensor.to("meta")))
    assert all(p.grad is not None for p in model.parameters())


@pytest.mark.parametrize("training", [True, False])
def test_geometry_keeps_float32_precision_under_autocast(training):
    model, batch = make_votenet().train(training), make_batch()
    for output in (model.voting.offset, model.head.output):
        nn.init.zeros_(output.weight)
        nn.init.constant_(output.bias, 0.123456)  # not a bfloat16
    batch = replace(batch, points=batch.points + 100)
    expected, _ = model(batch)

    with torch.autocast("cpu", torch.bfloat16):
        regions, losses = model(batch)

    assert regions.features.dtype == torch.bfloat16
    assert torch.equal(regions.positions, expected.positions)
    assert torch.equal(regions.boxes, expected.boxes)
    assert all(x.dtype == torch.float32 for x in (regions.scores, *losses.values()))


def test_diverged_weights_show_as_a_nan_loss_and_not_as_a_kernel_error():
    model = make_votenet()
    nn.init.constant_(model.voting.offset.weight, torch.nan)
    assert model(make_batch())[1]["vote"].isnan()


def test_suppression_drops_empty_doubtful_and_overlapped_boxes():
    rows = [  # x range, score, class, whether it stays
        (0, 1, 0.9, 0, True),
        (0, 1.2, 0.8, 0, False),  # overlaps a better box
        (0, 1.2, 0.7, 1, True),  # which is of another class
        (2, 3, 0.04, 0, False),
        (4, 5, 0.99, 0, False),  # four points
        (4, 5.5, 0.06, 0, True),  # five, and the empty box above removes nothing
    ]
    low, high, scores, classes, stays = map(torch.tensor, zip(*rows, strict=True))
    boxes = torch.tensor([0.0, 0, 0, 1, 1, 1]).repeat(6, 1)
    boxes[:, 0], boxes[:, 3] = low, high
    points = torch.tensor([[x, 0.5, 0.5] for x in [0.5] * 5 + [2.5] * 5 + [4.5] * 4 + [5.2]])
    regions = Regions(
        boxes=boxes.expand(2, -1, -1),
        scores=torch.stack([scores, scores * 0]),
        features=torch.zeros(2, 6, 1),
        mask=torch.ones(2, 6, dtype=torch.bool),
        class_probabilities=torch.eye(18)[classes].expand(2, -1, -1),
    )

    kept = make_votenet().suppress(Batch(("a", "b"), points.expand(2, -1, -1)), regions)

    assert kept.tolist() == [stays.tolist(), [False] * 6]


@pytest.mark.parametrize(
    ("progress", "momentum"), [(0, 0.5), (0.11, 0.5), (0.12, 0.25), (0.4, 0.0625), (0.99, 0.05)]
)
def test_momentum_halves_after_each_ninth_down_to_its_floor(progress, momentum):
    model = make_votenet()
    model.advance(progress)
    assert {m.momentum for m in model.modules() if isinstance(m, nn.BatchNorm1d)} == {momentum}


def test_a_short_run_finds_the_boxes_it_trained_on_in_evaluation_mode():
    model, batch, steps = make_votenet(width=32), make_batch((3, 4)), 300
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps):
        model.advance(step / steps)
        optimizer.zero_grad()
        sum(model(batch)[1].values()).backward()
        optimizer.step()
        schedule.step()

    regions, _ = model.eval()(replace(batch, truth=None))

    kept = model.suppress(batch, regions) & (regions.scores > model.min_score)
    iou = box_iou(batch.truth.boxes[:, :, None], regions.boxes[:, None]) * kept[:, None]
    assert iou.amax(2)[batch.truth.mask].mean() > 0.6
    assert kept.sum() <= 2 * batch.truth.mask.sum()


def test_scans_without_any_box_train_only_objectness():
    model = make_votenet()
    _, losses = train_step(model, make_batch((0, 0)))
    assert {name for name, loss in losses.items() if loss != 0} == {"objectness"}
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_it_takes_the_classes_of_the_scan_readers_and_no_others():
    assert VoteNet(VoteNetOptions(), make_setup(classes=CLASSES)).width == 128
    with pytest.raises(InputError, match="mean sizes"):
        VoteNet(VoteNetOptions(), make_setup(classes=CLASSES[::-1]))


def test_it_refuses_a_data_set_without_points():
    with pytest.raises(InputError, match="needs point clouds"):
        VoteNet(VoteNetOptions(), make_setup(point_features=None))


@pytest.mark.parametrize(
    "change",
    [
        {"points": (512, 256, 128)},
        {"points": (256, 512, 128, 64)},
        {"radii": (0.2, 0.4, 0.0, 1.2)},
        {"backbone_scale": float("nan")},
        {"proposals": 1025},
        {"min_momentum": 2.0},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))} must"):
        VoteNetOptions(**change)
