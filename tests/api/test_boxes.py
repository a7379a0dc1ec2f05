import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision.models.detection._utils import BoxCoder

from scenebench.api import clip_boxes, decode_boxes, encode_boxes, image_frames

corner, side = st.integers(-50, 500), st.integers(10, 500)
boxes = st.builds(lambda x, y, w, h: [x, y, x + w, y + h], corner, corner, side, side)


def test_offsets_are_the_shift_in_sides_and_the_log_of_the_growth():
    offsets = encode_boxes(torch.tensor([10.0, 0, 50, 20]), torch.tensor([0.0, 0, 20, 40]))
    assert offsets.tolist() == pytest.approx([1, -0.25, math.log(2), math.log(0.5)])


@settings(deadline=None, max_examples=30, derandomize=True)
@given(boxes, boxes)
def test_coding_is_torchvisions_and_decoding_undoes_it(box, anchor):
    box, anchor = torch.tensor([box]).float(), torch.tensor([anchor]).float()
    offsets = encode_boxes(box, anchor)
    torch.testing.assert_close(offsets, BoxCoder((1, 1, 1, 1)).encode_single(box, anchor))
    torch.testing.assert_close(decode_boxes(offsets, anchor), box, atol=1e-3, rtol=0)


def test_empty_boxes_and_wild_offsets_stay_finite():
    assert encode_boxes(torch.zeros(4), torch.zeros(4)).isfinite().all()
    assert decode_boxes(torch.full((4,), 1e3), torch.tensor([0.0, 0, 9, 9])).isfinite().all()


def test_each_box_is_clipped_to_its_own_image():
    frames = image_frames((torch.zeros(3, 10, 40), torch.zeros(3, 30, 20)))
    clipped = clip_boxes(torch.tensor([[-5.0, 2, 25, 25]] * 2), frames)
    assert clipped.tolist() == [[0, 2, 25, 10], [0, 2, 20, 25]]
