"""Worked cases: cameras that look along z, with 40 x 30 pixels and a focal length of 20."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from scenebench.api import Batch, Frames, InputError, Regions, Truth
from scenebench_baselines.frames import FrameCrops, FrameCropsOptions, FrameMasks, FrameMasksOptions
from scenebench_baselines.frames.masks import read_grids, show_objects
from scenebench_baselines.frames.views import best_views, enclose, project_boxes
from tests.baselines.scenes import make_setup
from tests.more.scenes import encode

SETUP = replace(make_setup(), frames=True)
UNTRAINED = {"backbone": "test_resnet", "pretrained": False}


def cameras(*xs):
    """At these places along x, each seeing a wall 4 m away."""
    poses = torch.eye(4).repeat(len(xs), 1, 1)
    poses[:, 0, 3] = torch.tensor(xs)
    generator = torch.Generator().manual_seed(0)
    colors = torch.randint(256, (len(xs), 3, 30, 40), generator=generator, dtype=torch.uint8)
    intrinsics = torch.tensor([[20.0, 0, 20], [0, 20, 15], [0, 0, 1]])
    return Frames(colors, torch.full((len(xs), 30, 40), 4.0), poses, intrinsics)


def with_a_panel(frame):
    """It is 2 m away, from x = -0.4 to 0.3 and from y = 0.1 to 0.8."""
    frame.depths[0, 16:24, 16:24] = 2
    return frame


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ([-1, -0.5, 2, 0.5, 1, 4], [10, 10, 26, 26]),  # the near face
        ([1, 0, 2, 9, 1, 4], [25, 15, 40, 26]),  # the far face on the left, the border on the right
        ([0.5, 0.5, -3, 1, 1, 2], [25, 20, 40, 30]),  # it passes the camera
        ([-1, -1, -3, 1, 1, -2], [0, 0, 0, 0]),  # behind it
    ],
)
def test_a_box_projects_to_the_outline_of_what_lies_before_the_camera(box, expected):
    outline = project_boxes(cameras(0.0), torch.tensor([box], dtype=torch.float32))
    assert outline[0].tolist() == pytest.approx(expected)


def test_the_best_view_sees_most_of_a_box_s_points_and_none_that_are_hidden():
    frames = cameras(-3.0, 0.0, 1.0)
    frames.depths[1, :, 20:] = 1  # something hides two points; the first frame ends before one
    points = torch.tensor([[-1.0, 0, 4], [0, 1, 4], [2, -1, 4], [-2, 0, 4], [0, 0, 9]])
    boxes = torch.tensor([[-1.0, -1, 3, 2, 1, 5], [-1, -1, 8, 1, 1, 10]])

    views, outlines, seen = best_views(frames, points, boxes)

    assert (views[0], outlines[0].tolist()) == (2, [10, 10, 26, 21])
    assert seen.tolist() == [True, False]


def test_an_annotated_box_gives_a_mask_that_back_projects_to_its_visible_face():
    frame = with_a_panel(cameras(5.0))
    frame.depths[0, 18, 18] = 0
    boxes = torch.tensor([[4, 0, 1.9, 6, 1, 2.5], [4.9, -0.1, 3.9, 5.1, 0.1, 4.1]])  # one pixel

    shown = show_objects(frame, boxes, torch.tensor([7, 8]))
    grids = read_grids(frame, shown.boxes, 10)
    lifted = enclose(grids.points, shown.masks[0][grids.pixels], 0)

    assert (shown.boxes.tolist(), shown.classes.tolist()) == ([[16, 16, 24, 24]], [7])
    assert (shown.masks.sum(), grids.measured.sum()) == (63, 99)
    assert_close(lifted, torch.tensor([[4.6, 0.1, 2, 5.3, 0.8, 2]]))


def test_trimming_leaves_stray_points_outside():
    points = torch.tensor([-50.0, *range(9), 50, 99])[None, :, None].expand(2, 12, 3)
    masks = torch.stack([torch.arange(12) < 11, torch.zeros(12, dtype=torch.bool)])
    assert enclose(points, masks, 0).tolist() == [[-50] * 3 + [50] * 3, [0] * 6]
    assert enclose(points, masks, 0.1)[0].tolist() == [0] * 3 + [8] * 3


def crops_of(encoder, frames, boxes, mask=None):
    points = torch.cat([frames.lift()[k, ::3, ::3].flatten(0, 1) for k in range(len(frames.poses))])
    mask = torch.ones(boxes.shape[:2], dtype=torch.bool) if mask is None else mask
    batch = Batch((), points.expand(len(boxes), -1, 3), frames=(frames,) * len(boxes))
    return encode([encoder], batch, Regions(boxes, mask.float(), boxes[..., :0], mask)).items[:, 0]


@pytest.fixture(scope="module")
def encoder():
    return FrameCrops(FrameCropsOptions(**UNTRAINED, size=32, outline="corners"), SETUP)


def test_an_item_is_the_frame_the_crop_and_its_place_or_zero_where_no_frame_sees_it(encoder):
    frames, width = cameras(-20.0, 0.0), encoder.features.width
    boxes = torch.tensor([[[-2.0, -1, 4, 1.8, 0.8, 5], [0, 0, 8, 1, 1, 9]]])
    seen, unseen = crops_of(encoder, frames, boxes)
    frames.colors[0], frames.colors[1, :, :, :8] = 0, 0  # all but the crop
    repainted, _ = crops_of(encoder, frames, boxes)

    assert_close(seen[-4:], torch.tensor([10 / 40, 10 / 30, 30 / 40, 20 / 30]))
    assert_close(repainted[width:], seen[width:])
    assert not torch.allclose(repainted[:width], seen[:width], atol=1e-3)
    assert not unseen.any()


@given(seed=st.integers(0, 7))
def test_padding_order_and_other_scenes_leave_a_crop_unchanged(encoder, seed):
    torch.manual_seed(seed)
    low = torch.cat([torch.rand(2, 5, 2) * 4 - 3, torch.full((2, 5, 1), 3.5)], dim=-1)
    boxes, frames, order = torch.cat([low, low + 1.5], -1), cameras(-3.0, 2.0), torch.randperm(5)
    expected = crops_of(encoder, frames, boxes[:1, :3])
    found = crops_of(encoder, frames, boxes[:, order], (order < 3).expand(2, 5))
    assert_close(found[:3], expected[order[order < 3]], atol=1e-4, rtol=0)


def test_frame_masks_learns_to_find_a_panel_without_annotations():
    torch.manual_seed(0)
    frame = with_a_panel(cameras(5.0))
    frame.colors[:] = 250 * (frame.depths == 2)
    sizes = {"short_side": 60, "long_side": 80, "bins": 2, "channels": 8, "width": 8, "min_side": 4}
    small = {"rpn_channels": 8, "anchor_sizes": (16,), "anchor_ratios": (1,), "mask_channels": 8}
    model = FrameMasks(
        FrameMasksOptions(**UNTRAINED, **sizes, **small, mask_side=12, region_samples=8), SETUP
    )
    face = torch.tensor([4.6, 0.1, 2, 5.3, 0.8, 2])
    truth = Truth(face.expand(2, 1, 6), torch.tensor([[True], [False]]), torch.tensor([[7], [0]]))
    blank = replace(cameras(0.0), colors=torch.zeros_like(frame.colors))  # a scan without objects
    batch = Batch(("a", "b"), frames=(frame, blank), truth=truth)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(30):
        optimizer.zero_grad()
        sum(model(batch)[1].values()).backward()
        optimizer.step()

    regions, losses = model.eval()(replace(batch, truth=None))

    assert (model.needs, losses) == (frozenset(), {})
    found = (regions.boxes[0] - face).abs().sum(1).argmin()
    assert_close(regions.boxes[0, found], face)
    assert regions.class_probabilities[0, found].argmax() == 7
    assert regions.scores[0, found] > regions.scores[1].max()


def test_a_data_set_without_frames_is_refused():
    for build, options in ((FrameCrops, FrameCropsOptions()), (FrameMasks, FrameMasksOptions())):
        with pytest.raises(InputError, match=r"--set dataset\.frames"):
            build(options, make_setup())
