"""Kernels for axis-aligned boxes, as NumPy rows of low corner and high corner. No torch.

A box whose high corner is not above its low one on some axis overlaps nothing.
Numba is slow to load, so it waits until a kernel is called.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def pairwise_iou(
    a: ArrayLike, b: ArrayLike, *, dtype: DTypeLike = np.float64, epsilon: float = 0.0
) -> NDArray[np.floating[Any]]:
    """IoU of (N, 6) and (M, 6) boxes, as (N, M); 0 for empty boxes.

    It is I / (V1 + V2 − I + epsilon), with the corners and every step rounded to `dtype`.
    """
    from .cpu import boxes as cpu

    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, got {np.dtype(dtype)}")
    if not 0 <= epsilon < np.inf:
        raise ValueError(f"epsilon must be finite and at least 0, got {epsilon}")
    a, b = _rows("a", a, 6, dtype), _rows("b", b, 6, dtype)
    return cpu.pairwise_iou(a, b, a.dtype.type(epsilon))


def count_points_in_boxes(points: ArrayLike, boxes: ArrayLike) -> NDArray[np.int64]:
    """How many of the (N, 3) points each of the (M, 6) boxes holds, its faces included."""
    from .cpu import boxes as cpu

    points, boxes = np.asarray(points), np.asarray(boxes)
    dtype = np.float32 if points.dtype == boxes.dtype == np.float32 else np.float64
    return cpu.count_points_in_boxes(
        _rows("points", points, 3, dtype), _rows("boxes", boxes, 6, dtype)
    )


def nms_3d(
    boxes: ArrayLike, scores: ArrayLike, threshold: float, classes: ArrayLike | None = None
) -> NDArray[np.int64]:
    """Indices of the (N, 6) boxes that non-maximum suppression keeps, best first.

    A kept box removes later ones of its class whose float64 IoU with it is above `threshold`.
    Of equal scores the higher index goes first, as in VoteNet.
    """
    from .cpu import boxes as cpu

    boxes = _rows("boxes", boxes, 6, np.float64)
    scores = np.asarray(scores, dtype=np.float64)
    classes = np.zeros(len(boxes), np.int64) if classes is None else np.asarray(classes)
    for name, values in (("scores", scores), ("classes", classes)):
        if values.shape != (len(boxes),):
            raise ValueError(f"{name} must have shape ({len(boxes)},), got {values.shape}")
    if np.isnan(scores).any():
        raise ValueError(f"scores has NaN at index {np.isnan(scores).argmax()}")
    if classes.size and classes.dtype.kind not in "iub":
        raise ValueError(f"classes must be integers, got {classes.dtype}")
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be between 0 and 1, got {threshold}")
    order = np.argsort(scores, kind="stable")[::-1]
    return order[cpu.nms(boxes[order], classes[order].astype(np.int64), float(threshold))]


def _rows(name: str, values: ArrayLike, width: int, dtype: DTypeLike) -> NDArray[np.floating[Any]]:
    with np.errstate(over="ignore"):  # what float32 cannot hold is refused below
        rows = np.ascontiguousarray(values, dtype=dtype)
    if rows.shape == (0,):  # an empty list
        return rows.reshape(0, width)
    if rows.shape[1:] != (width,):  # Numba checks no bounds
        raise ValueError(f"{name} must have shape (N, {width}), got {rows.shape}")
    if not np.isfinite(rows).all():
        row = np.isfinite(rows).all(axis=1).argmin()
        raise ValueError(f"{name} has a NaN or infinite coordinate: row {row} is {rows[row]}")
    return rows
