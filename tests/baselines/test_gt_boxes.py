from dataclasses import replace

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from scenebench.api import Batch, InputError, Truth, box_centers
from scenebench_baselines.gt_boxes import GtBoxes, GtBoxesOptions, pick_points
from tests.baselines.scenes import make_batch, make_setup

both_kinds = pytest.mark.parametrize("features", ["layout", "points"])


def make_detector(features):
    torch.manual_seed(0)
    return GtBoxes(GtBoxesOptions(features=features, width=32, dropout=0, points=32), make_setup())


@both_kinds
def test_regions_are_the_annotated_boxes_in_order_even_flat_or_identical_ones(features):
    batch = make_batch((4, 0))
    boxes = batch.truth.boxes
    boxes[0, 1] = boxes[0, 0]
    boxes[0, 2, 5] = boxes[0, 2, 2]
    boxes[0, 3] += 50  # holds no point
    model = make_detector(features)

    regions, losses = model(batch)
    (regions.features.square().sum() + sum(losses.values())).backward()

    assert torch.equal(regions.boxes, boxes)
    assert torch.equal(regions.positions, box_centers(boxes))
    assert torch.equal(model.suppress(batch, regions), batch.truth.mask)
    assert regions.scores[0].tolist() == [1] * 4
    assert all(p.grad.isfinite().all() for p in model.parameters())


@both_kinds
def test_padding_and_order_change_nothing(features):
    batch, model, order = make_batch((5,)), make_detector(features), [6, 3, 0, 4, 5, 2, 1]
    truth = Truth(
        functional.pad(batch.truth.boxes, (0, 0, 0, 2), value=torch.nan)[:, order],
        functional.pad(batch.truth.mask, (0, 2))[:, order],
        functional.pad(batch.truth.classes, (0, 2), value=-1)[:, order],
    )

    expected, expected_losses = model(batch)
    regions, losses = model(replace(batch, truth=truth))

    real = [i for i in order if i < 5]
    assert_close(regions.features[truth.mask], expected.features[0, real])
    assert_close(losses, expected_losses)


@both_kinds
def test_moving_the_whole_room_changes_no_feature(features):
    batch, model, shift = make_batch((5,)), make_detector(features), torch.tensor([3, -2, 0.5])
    truth = replace(batch.truth, boxes=batch.truth.boxes + shift.repeat(2))
    moved = replace(batch, points=batch.points + shift, truth=truth)
    assert_close(model(moved)[0].features, model(batch)[0].features, atol=1e-4, rtol=0)


def test_layout_needs_no_points_and_tells_whether_a_class_is_shared():
    model = GtBoxes(GtBoxesOptions(), make_setup(point_features=None)).eval()
    truth = make_batch((3,)).truth

    def regions(classes):
        return model(Batch(("room",), truth=replace(truth, classes=torch.tensor([classes]))))[0]

    alone, still_alone, shared = regions([2, 4, 5]), regions([2, 7, 5]), regions([2, 2, 5])

    assert model.needs == {"boxes", "classes"}
    assert torch.equal(alone.class_probabilities[0], torch.eye(18)[[2, 4, 5]])
    assert_close(alone.features[0, 0], still_alone.features[0, 0])
    assert not torch.allclose(alone.features[0, 0], shared.features[0, 0])


def test_points_learns_classes_and_predicts_them_without_annotated_ones():
    batch, model = make_batch((5, 4)), make_detector("points")
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(40):
        optimizer.zero_grad()
        model(batch)[1]["class"].backward()
        optimizer.step()
    truth = batch.truth

    regions, losses = model.eval()(replace(batch, truth=Truth(truth.boxes, truth.mask)))

    assert (model.needs, losses) == ({"boxes"}, {})
    assert (regions.class_probabilities.argmax(-1) == truth.classes)[truth.mask].all()


def test_picked_points_are_spread_over_those_inside_the_box():
    points = functional.pad(torch.arange(20.0)[:, None], (0, 2))
    boxes = torch.tensor([[4.0, 0, 0, 11, 0, 0], [18, 0, 0, 30, 0, 0], [0, 1, 0, 30, 2, 0]])

    index, occupied = pick_points(points, boxes, 4)

    assert index[:2].tolist() == [[4, 6, 8, 10], [18, 18, 19, 19]]
    assert occupied.tolist() == [True, True, False]


def test_points_refuses_a_data_set_without_them():
    with pytest.raises(InputError, match="features: layout"):
        GtBoxes(GtBoxesOptions(features="points"), make_setup(point_features=None))


@pytest.mark.parametrize(
    "change", [{"features": "colour"}, {"width": 0}, {"dropout": 1.0}, {"points": 0}], ids=str
)
def test_a_bad_option_is_refused_by_name(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))} must"):
        GtBoxesOptions(**change)
