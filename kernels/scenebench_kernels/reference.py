"""The kernels' definitions in NumPy, slow and obvious, for one cloud of float32 (N, 3)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.int64]


def squared_distances(points: Floats, point: Floats) -> Floats:
    x, y, z = (points - point).T
    squared: Floats = (x * x + y * y) + z * z
    return squared


def farthest_point_sample(points: Floats, count: int) -> Indices:
    chosen = [0]
    nearest = np.full(len(points), np.inf, np.float32)
    while len(chosen) < count:
        nearest = np.minimum(nearest, squared_distances(points, points[chosen[-1]]))
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


def ball_query(points: Floats, centers: Floats, radius: float, count: int) -> Indices:
    indices = np.zeros((len(centers), count), np.int64)
    for row, center in zip(indices, centers, strict=True):
        inside = np.flatnonzero(squared_distances(points, center) < np.float32(radius) ** 2)[:count]
        if len(inside):
            row[:] = inside[0]
            row[: len(inside)] = inside
    return indices


def three_nn(points: Floats, known: Floats) -> tuple[Floats, Indices]:
    distances = np.full((len(points), 3), np.inf, np.float32)
    indices = np.zeros((len(points), 3), np.int64)
    for i, point in enumerate(points):
        squared = squared_distances(known, point)
        nearest = np.argsort(squared, kind="stable")[:3]
        distances[i, : len(nearest)] = np.sqrt(squared[nearest])
        indices[i, : len(nearest)] = nearest
    return distances, indices


def pairwise_iou(a: Floats, b: Floats, epsilon: float = 0.0) -> Floats:
    a, b = a[:, None], b[None]
    sides = np.minimum(a[..., 3:], b[..., 3:]) - np.maximum(a[..., :3], b[..., :3])
    overlap = sides.clip(min=0).prod(-1)
    union = (a[..., 3:] - a[..., :3]).prod(-1) + (b[..., 3:] - b[..., :3]).prod(-1) - overlap
    iou: Floats = overlap / np.where(overlap > 0, union + epsilon, 1)
    return iou


def count_points_in_boxes(points: Floats, boxes: Floats) -> Indices:
    return np.array([((box[:3] <= points) & (points <= box[3:])).all(1).sum() for box in boxes])


def nms_3d(boxes: Floats, scores: Floats, threshold: float, classes: Indices) -> Indices:
    iou = pairwise_iou(boxes.astype(np.float64), boxes.astype(np.float64))
    kept: list[int] = []
    for i in sorted(range(len(boxes)), key=lambda i: (scores[i], i), reverse=True):
        if not any(classes[i] == classes[j] and iou[i, j] > threshold for j in kept):
            kept.append(i)
    return np.array(kept, np.int64)
