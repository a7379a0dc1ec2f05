"""Detection mAP as VoteNet computes it, in a form that is cheap to resample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Predictions
from scenebench_kernels.boxes import pairwise_iou

from .items import Items
from .matching import IOU_EPSILON
from .protocols import THRESHOLDS
from .statistics import Estimator, Floats


@dataclass(frozen=True, eq=False)
class Wanted:
    """The objects of one scene that a detector should find."""

    boxes: Floats  # (G, 6)
    classes: NDArray[np.int64]  # (G,)


def rank_detections(wanted: Sequence[Wanted], found: Sequence[Predictions], classes: int) -> Items:
    """Sort and judge every box once in each class.

    Whether a box is right depends on its own scene alone, so this serves every resample.
    """
    scenes, confidences, hits = [], [], []
    for index, (scene, predicted) in enumerate(zip(wanted, found, strict=True)):
        confidence = np.zeros((0, classes))
        if predicted.class_probabilities is not None and len(predicted.scores):
            confidence = predicted.class_probabilities * predicted.scores[:, None]
        scenes.append(np.full(len(confidence), index, dtype=np.min_scalar_type(len(wanted))))
        confidences.append(confidence)
        hits.append(_true_positives(scene, predicted.boxes, confidence))
    scene_of, hit = np.concatenate(scenes), np.concatenate(hits)

    orders = []
    for label, order in enumerate(np.argsort(-np.concatenate(confidences).T, kind="stable")):
        # What follows the last true positive adds no area.
        last = np.flatnonzero(hit[order, label]).max(initial=-1)
        orders.append(order[: last + 1])
    items = {
        "map_objects": np.array([np.bincount(s.classes, minlength=classes) for s in wanted]),
        "map_lengths": np.array([len(order) for order in orders]),
        "map_scenes": scene_of[np.concatenate(orders)],
        "map_hits": np.concatenate([hit[order, label] for label, order in enumerate(orders)]),
    }
    rankings = _rankings(items)
    whole = np.ones((1, len(wanted)))
    for k, per_class in rankings.items():
        items[f"ap@{k:g}"] = np.array([r.average_precision(whole)[0] for r in per_class])
    return items


def _true_positives(scene: Wanted, boxes: Floats, confidence: Floats) -> NDArray[np.uint8]:
    """(P, classes), with bit i set for a true positive at THRESHOLDS[i]."""
    hits = np.zeros(confidence.shape, dtype=np.uint8)
    if not len(confidence):
        return hits
    iou = pairwise_iou(boxes, scene.boxes, epsilon=IOU_EPSILON)
    for label in np.unique(scene.classes):
        order = np.argsort(-confidence[:, label], kind="stable")
        overlap = iou[order][:, scene.classes == label]
        for bit, k in enumerate(THRESHOLDS):
            passing = np.flatnonzero(overlap.max(axis=1) > k)
            # The first box to choose an object claims it. The others get no second choice.
            _, first = np.unique(overlap[passing].argmax(axis=1), return_index=True)
            hits[order[passing[first]], label] |= 1 << bit
    return hits


class _Ranking:
    """One class's boxes at one threshold, by falling confidence."""

    def __init__(
        self, scenes: NDArray[np.int64], hits: NDArray[np.bool_], objects: NDArray[np.int64]
    ) -> None:
        from scipy.sparse import csr_array

        ends = np.flatnonzero(hits) + 1
        self.objects = objects  # (S,)
        self.hit_scenes = scenes[hits]  # (T,)
        # (T, S): each scene's boxes since the true positive before, this one included.
        count = ends.max(initial=0)
        self.steps = csr_array(
            (np.ones(count), scenes[:count].astype(np.int64), np.r_[0, ends]),
            shape=(len(ends), len(objects)),
        )
        self.steps.sum_duplicates()

    def average_precision(self, weights: Floats) -> Floats:
        """All-point AP for each row of (B, S) counts of scenes."""
        gained = weights.T[self.hit_scenes]  # (T, B)
        precision = gained.cumsum(axis=0) / np.maximum((self.steps @ weights.T).cumsum(axis=0), 1)
        envelope = np.maximum.accumulate(precision[::-1], axis=0)[::-1]
        area: Floats = (gained * envelope).sum(axis=0) / (weights @ self.objects + 1e-8)
        return area


def _rankings(items: Items) -> dict[float, list[_Ranking]]:
    ends = items["map_lengths"].cumsum()[:-1]
    scenes, hits = np.split(items["map_scenes"], ends), np.split(items["map_hits"], ends)
    per_class = list(zip(scenes, hits, items["map_objects"].T, strict=True))
    return {
        k: [_Ranking(s, (h & (1 << bit)) > 0, objects) for s, h, objects in per_class]
        for bit, k in enumerate(THRESHOLDS)
    }


def map_estimator(items: Items) -> Estimator:
    rankings = _rankings(items)

    def estimate(weights: Floats) -> dict[str, Floats]:
        objects = items["map_objects"]
        lost = (weights @ objects == 0) & objects.any(axis=0)  # (B, classes)
        values = {}
        for k, per_class in rankings.items():
            ap = np.stack([ranking.average_precision(weights) for ranking in per_class], axis=1)
            # Resampling cannot see that a class found in its one scene might be missed in the
            # next. So a resample that loses a class gives it the opposite AP: in 37% of them for
            # a class of one scene, which is about the variance of one toss of a coin.
            values[f"map@{k:g}"] = 100 * np.where(lost, 1 - items[f"ap@{k:g}"], ap).mean(axis=1)
        return values

    return estimate
