"""Merging an image's annotated boxes into regions, and which detection takes each region."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .protocols import IOU_THRESHOLDS, MERGE_IOU, Protocol

Floats = NDArray[np.floating[Any]]
Longs = NDArray[np.int64]


def box_iou(a: Floats, b: Floats, *, plus: int = 0) -> Floats:
    """Of (N, 4) and (M, 4) corners, in their own precision. A side is x2 − x1 + `plus`."""

    def overlap(low: int, high: int) -> Floats:
        side = np.minimum(a[:, None, high], b[:, high]) - np.maximum(a[:, None, low], b[:, low])
        clipped: Floats = np.maximum(side + plus, 0)
        return clipped

    shared = overlap(0, 2) * overlap(1, 3)
    area_a, area_b = ((x[:, 2] - x[:, 0] + plus) * (x[:, 3] - x[:, 1] + plus) for x in (a, b))
    union = area_a[:, None] + area_b - shared
    iou: Floats = np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
    return iou


def _iou(protocol: Protocol, a: Floats, b: Floats) -> Floats:
    return box_iou(a, b, plus=int(protocol.boxes == "resized"))


def _passes(protocol: Protocol, iou: Floats, threshold: float | Floats) -> NDArray[np.bool_]:
    return iou >= threshold if protocol.inclusive else iou > threshold


def merge(protocol: Protocol, boxes: Floats) -> tuple[Floats, list[list[int]]]:
    """The regions in order of creation: each one's mean box, and its rows of `boxes`."""
    boxes = boxes.astype(protocol.corners)
    exact = boxes.astype(protocol.merging)
    near = _passes(protocol, _iou(protocol, exact, exact), MERGE_IOU)
    if protocol.keeps_empty_boxes:
        np.fill_diagonal(near, True)
    counts, groups = near.sum(axis=1), []
    while counts.max(initial=0) > 1:
        group = np.flatnonzero(near[counts.argmax()] & (counts > 0))
        if protocol.recounts:
            counts -= near[group].sum(axis=0)
        counts[group] = 0
        groups.append(group.tolist())
    alone = np.flatnonzero(counts > 0)
    means = [boxes[group].sum(axis=0) / len(group) for group in groups]
    return np.vstack([*means, boxes[alone]]), groups + alone[:, None].tolist()


def match(protocol: Protocol, regions: Floats, boxes: Floats) -> tuple[Longs, Longs, Longs]:
    """Of `boxes`, best first, the rows that take a region; that region; the IoU thresholds passed.

    A box asks for its region of highest IoU, however low, and gets no second choice.
    """
    if not len(regions):
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64)
    iou = _iou(protocol, boxes.astype(np.float64), regions.astype(np.float64))
    wanted, best = iou.argmax(axis=1), iou.max(axis=1)
    # "No region" is index −1 in the original, which Torch reads as the last.
    wanted[best == 0] = len(regions) - 1 if protocol.miss_takes_last else -1
    rows = np.sort(np.unique(wanted, return_index=True)[1])
    rows = rows[best[rows] > 0]
    passed = _passes(protocol, best[rows, None], np.array(IOU_THRESHOLDS)).sum(axis=1)
    return rows, wanted[rows], passed
