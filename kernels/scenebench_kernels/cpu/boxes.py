"""Box kernels, on rows of low corner and high corner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Floats = NDArray[np.floating[Any]]


@kernel
def _volume(box: Floats) -> Any:
    return (box[3] - box[0]) * (box[4] - box[1]) * (box[5] - box[2])


@kernel
def _iou(a: Floats, b: Floats, epsilon: Any) -> Any:
    """In the boxes' own precision: a float literal in the arithmetic would widen float32."""
    x = min(a[3], b[3]) - max(a[0], b[0])
    y = min(a[4], b[4]) - max(a[1], b[1])
    z = min(a[5], b[5]) - max(a[2], b[2])
    overlap = x * y * z
    if x <= 0 or y <= 0 or overlap <= 0:
        return 0.0
    return overlap / (_volume(a) + _volume(b) - overlap + epsilon)


@kernel
def pairwise_iou(a: Floats, b: Floats, epsilon: Any) -> Floats:
    iou = np.empty((len(a), len(b)), a.dtype)
    for i in range(len(a)):
        for j in range(len(b)):
            iou[i, j] = _iou(a[i], b[j], epsilon)
    return iou


@kernel
def count_points_in_boxes(points: Floats, boxes: Floats) -> NDArray[np.int64]:
    counts = np.zeros(len(boxes), np.int64)
    # A block at a time and by axis, so that it stays in cache and the test is vectorised.
    for start in range(0, len(points), 1024):
        block = points[start : start + 1024]
        xs, ys, zs = block[:, 0].copy(), block[:, 1].copy(), block[:, 2].copy()
        for j in range(len(boxes)):
            x0, y0, z0, x1, y1, z1 = boxes[j]
            inside = 0
            for i in range(len(xs)):
                x, y, z = xs[i], ys[i], zs[i]
                inside += (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) & (z0 <= z) & (z <= z1)
            counts[j] += inside
    return counts


@kernel
def nms(boxes: Floats, classes: NDArray[np.int64], threshold: float) -> NDArray[np.bool_]:
    """Which boxes stay, of boxes sorted best first."""
    kept = np.ones(len(boxes), np.bool_)
    for i in range(len(boxes)):
        if kept[i]:
            for j in range(i + 1, len(boxes)):
                if kept[j] and classes[i] == classes[j]:
                    kept[j] = _iou(boxes[i], boxes[j], 0.0) <= threshold
    return kept
