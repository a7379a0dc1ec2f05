import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench_kernels import reference
from scenebench_kernels.boxes import count_points_in_boxes, nms_3d, pairwise_iou

CUBE = [0, 0, 0, 1, 1, 1]
DOUBLE = [0, 0, 0, 2, 1, 1]  # IoU 0.5 with the cube

# Whole-number corners in any order, so many boxes are flat or inside out.
grid_boxes = st.lists(st.integers(0, 4), min_size=6, max_size=6)


def cells(box):
    return set(product(*map(range, box[:3], box[3:])))


def random_boxes(count, dtype=np.float64):
    low, size = np.random.default_rng(count).random((2, count, 3))
    return np.hstack([low, low + size]).astype(dtype)


@given(st.lists(grid_boxes, min_size=20, max_size=20))
def test_iou_is_the_share_of_cells_in_common(boxes):
    sets = list(map(cells, boxes))
    expected = [[len(a & b) / max(1, len(a | b)) for b in sets] for a in sets]
    assert pairwise_iou(boxes, boxes).tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_iou_rounds_every_step_to_the_type_asked_for(dtype):
    a, b = random_boxes(60), random_boxes(70)
    expected = reference.pairwise_iou(a.astype(dtype), b.astype(dtype), 1e-8)
    found = pairwise_iou(a, b, dtype=dtype, epsilon=1e-8)
    np.testing.assert_array_equal(found, expected, strict=True)


def test_epsilon_vanishes_in_float32_but_not_in_float64():
    assert pairwise_iou([CUBE], [DOUBLE], dtype=np.float32, epsilon=1e-8).item() == 0.5
    assert pairwise_iou([CUBE], [DOUBLE], epsilon=1e-8).item() == 1 / (2 + 1e-8)


def test_a_box_holds_the_points_on_its_faces():
    points = [[0, 0, 0], [1, 1, 1], [1.5, 0.5, 0.5], [0.5, 0.5, 1.001]]
    assert count_points_in_boxes(points, [CUBE, DOUBLE]).tolist() == [2, 3]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_counts_follow_the_definition(dtype):
    points, boxes = random_boxes(2500, np.float32)[:, :3], random_boxes(40, dtype)
    expected = reference.count_points_in_boxes(points, boxes)
    np.testing.assert_array_equal(count_points_in_boxes(points, boxes), expected, strict=True)


def test_float64_faces_are_not_rounded_to_the_points_type():
    assert count_points_in_boxes(np.ones((1, 3), np.float32), [[0, 0, 0, 1, 1, 1 - 1e-12]]) == [0]


@pytest.mark.parametrize("threshold", [0, 0.1, 0.25, 1])
def test_nms_follows_the_definition(threshold):
    boxes = random_boxes(120)
    scores, classes = np.random.default_rng(0).integers(0, 4, (2, 120))
    expected = reference.nms_3d(boxes, scores, threshold, classes)
    np.testing.assert_array_equal(nms_3d(boxes, scores, threshold, classes), expected, strict=True)


def test_nms_removes_only_above_the_threshold_and_within_a_class():
    assert nms_3d([CUBE, DOUBLE], [0.9, 0.1], 0.5).tolist() == [0, 1]
    assert nms_3d([CUBE, DOUBLE], [0.9, 0.1], 0.49).tolist() == [0]
    assert nms_3d([CUBE, DOUBLE], [0.9, 0.1], 0.49, classes=[3, 4]).tolist() == [0, 1]


def test_nms_keeps_the_higher_index_of_equal_scores():
    assert nms_3d([CUBE] * 3, [0.5] * 3, 0.25).tolist() == [2]


def test_no_boxes_give_empty_results():
    assert pairwise_iou([], [CUBE]).shape == (0, 1)
    assert count_points_in_boxes([], [CUBE]).tolist() == [0]
    assert count_points_in_boxes([[0, 0, 0]], []).tolist() == []
    assert nms_3d([], [], 0.25, classes=[]).tolist() == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pairwise_iou(CUBE, [CUBE]), r"a must have shape \(N, 6\), got \(6,\)"),
        (lambda: pairwise_iou([CUBE], [CUBE, [np.nan] * 6]), "b has a NaN .* row 1"),
        (lambda: pairwise_iou([[1e60] * 6], [CUBE], dtype=np.float32), "a has a NaN or infinite"),
        (lambda: pairwise_iou([CUBE], [CUBE], dtype=int), "float32 or float64"),
        (lambda: pairwise_iou([CUBE], [CUBE], epsilon=-1), "epsilon must"),
        (lambda: count_points_in_boxes([CUBE], [CUBE]), r"points must have shape \(N, 3\)"),
        (lambda: count_points_in_boxes([[0, np.inf, 0]], [CUBE]), "points has a NaN or infinite"),
        (lambda: nms_3d([CUBE], [1, 2], 0.5), r"scores must have shape \(1,\)"),
        (lambda: nms_3d([CUBE], [np.nan], 0.5), "scores has NaN"),
        (lambda: nms_3d([CUBE], [1], 0.5, classes=[1, 2]), "classes must have shape"),
        (lambda: nms_3d([CUBE], [1], 0.5, classes=[0.5]), "classes must be integers"),
        (lambda: nms_3d([CUBE], [1], 25), "threshold must"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_box_kernels_load_numba_on_first_use_and_torch_never():
    script = (
        "import sys; from scenebench_kernels.boxes import pairwise_iou;"
        "print('numba' in sys.modules); pairwise_iou([], []);"
        "print('numba' in sys.modules, 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["False", "True", "False"]
