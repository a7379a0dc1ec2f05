"""Which prediction speaks for each described object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Annotations, Predictions
from scenebench_kernels.boxes import pairwise_iou

from .protocols import Protocol

MISS = -1
IOU_EPSILON = 1e-8  # in the denominator of every released evaluator
SLOTS = 128  # Scan2Cap pads a scene's boxes to this many, with centres at the origin

Floats = NDArray[np.floating[Any]]


def described_regions(scene: Annotations) -> list[int]:
    """The rows of the boxes that have a description, in order of first mention."""
    return list(dict.fromkeys(description.region for description in scene.descriptions))


def match(protocol: Protocol, scene: Annotations, predicted: Predictions) -> NDArray[np.int64]:
    """The prediction that each of `described_regions` takes, or MISS, as (thresholds, objects)."""
    described = described_regions(scene)
    captioned = np.flatnonzero([caption is not None for caption in predicted.captions])
    if not described or not len(captioned):
        return np.full((len(protocol.thresholds), len(described)), MISS)

    rows = {
        "all": list(range(len(scene.boxes))),
        "described": sorted(described),
        "described-by-first-mention": described,
    }[protocol.targets]
    boxes = predicted.boxes[captioned].astype(protocol.dtype)
    targets = scene.boxes[rows].astype(protocol.dtype)
    iou = pairwise_iou(boxes, targets, dtype=protocol.dtype, epsilon=IOU_EPSILON)  # (P, G)
    positions = None if predicted.positions is None else predicted.positions[captioned]
    paired = _pairs(protocol, boxes, targets, iou, positions)
    if protocol.unpaired_take_first:
        paired[0] |= ~paired.any(axis=0)

    column = {row: index for index, row in enumerate(rows)}
    columns = [column[row] for row in described]
    iou, paired = iou[:, columns], paired[:, columns]
    merit = np.arange(len(boxes))[:, None] if protocol.last_wins else iou

    k = np.array(protocol.thresholds)[:, None, None]
    passing = paired & (iou >= k if protocol.inclusive else iou > k)  # (thresholds, P, objects)
    best = np.where(passing, merit, -1).argmax(axis=1)
    return np.where(passing.any(axis=1), captioned[best], MISS)


def _pairs(
    protocol: Protocol, boxes: Floats, targets: Floats, iou: Floats, positions: Floats | None
) -> NDArray[np.bool_]:
    """(P, G): whether each prediction may serve each target."""
    columns = np.arange(len(targets))
    paired: NDArray[np.bool_]
    match protocol.pairing:
        case "any":
            paired = np.ones(iou.shape, dtype=bool)
        case "best-object":
            paired = iou.argmax(axis=1)[:, None] == columns
        case "nearest-center":
            centers = _centers(targets)
            if positions is None:
                positions = _centers(boxes)
            elif len(targets) < SLOTS:  # a cluster nearest to the padding is lost
                centers = np.vstack([centers, np.zeros_like(centers[:1])])
            distances = np.square(positions.astype(centers.dtype)[:, None] - centers).sum(axis=-1)
            paired = distances.argmin(axis=1)[:, None] == columns
        case "assignment":
            from scipy.optimize import linear_sum_assignment

            paired = np.zeros(iou.shape, dtype=bool)
            paired[linear_sum_assignment(-faulty_giou(boxes, targets))] = True
    return paired


def _centers(boxes: Floats) -> Floats:
    return (boxes[:, :3] + boxes[:, 3:]) / 2


def faulty_giou(a: Floats, b: Floats) -> Floats:
    """The generalised IoU of D3Net and the Scan2Cap benchmark, as (N, M).

    They measure the overlap between two corners of the top face, so it is always 0.
    """
    volume_a, volume_b = (
        np.maximum(np.maximum(x[:, 3:] - x[:, :3], 1e-3).prod(axis=1), 1e-8) for x in (a, b)
    )
    both = volume_a[:, None] + volume_b
    sides = np.maximum(a[:, None, 3:], b[:, 3:]) - np.minimum(a[:, None, :3], b[:, :3])
    enclosing = sides.prod(axis=-1)
    sound = (enclosing > 2e-8) & (both > 4e-8)
    return np.where(sound, both / np.where(sound, enclosing, 1) - 1, 0)
