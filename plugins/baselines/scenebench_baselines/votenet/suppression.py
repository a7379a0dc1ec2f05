"""VoteNet's choice of the boxes to report."""

import numpy as np
import torch
from torch import Tensor

from scenebench.api import Batch, Regions
from scenebench_kernels.boxes import count_points_in_boxes, nms_3d

MIN_POINTS = 5  # in a box that is reported
NMS_IOU = 0.25
MIN_REPORTED_SCORE = 0.05


def suppress_boxes(batch: Batch, regions: Regions) -> Tensor:
    """The mask (B, R) of the boxes that hold points and pass NMS within their class."""
    assert batch.points is not None
    assert regions.class_probabilities is not None
    tensors = batch.points, regions.boxes, regions.scores, regions.class_probabilities
    scans = zip(*(tensor.numpy(force=True) for tensor in tensors), strict=True)
    kept = np.zeros(regions.mask.shape, dtype=np.bool_)
    for row, (points, boxes, scores, probabilities) in zip(kept, scans, strict=True):
        # A box removes only those that score lower, so the score test can come first.
        left = np.flatnonzero(scores > MIN_REPORTED_SCORE)
        left = left[count_points_in_boxes(points, boxes[left]) >= MIN_POINTS]
        classes = probabilities[left].argmax(-1)
        row[left[nms_3d(boxes[left], scores[left], NMS_IOU, classes)]] = True
    return torch.from_numpy(kept).to(regions.mask.device)
