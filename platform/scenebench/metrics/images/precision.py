"""The metrics of one protocol as functions of how often each image counts, from its items.

This is a stored format. With S images, and under each of the prefixes `map` (the captioned
detections) and `boxes` (all of them, where some have no caption):

    scenes             text: S ids
    sizes              (S,) merged regions in each image
    protocol           text: its name
    PREFIX_images      (D,) the image of every detection, most confident first
    PREFIX_ranks       (T,) the detections that took a region
    PREFIX_ious        (T,) how many IoU thresholds each passed
    meteor             (T,) of each caption against that region's references
    meteor_with_scene  (T,) the same with the scene words before both, where scenes are predicted
"""

import numpy as np
from numpy.typing import NDArray

from scenebench.records import ProtocolResult
from scenebench_kernels.ranking import best_precisions

from ..items import Items, unpack
from ..statistics import Estimator, Floats
from .protocols import IMAGE_PROTOCOLS, IOU_THRESHOLDS, METEOR_THRESHOLDS, WITH_SCENE, Protocol


def image_estimator(items: Items) -> Estimator:
    def estimate(weights: Floats) -> dict[str, Floats]:
        tables = average_precisions(items, weights)
        values = {name: 100 * table.mean(axis=(1, 2)) for name, table in tables.items()}
        if "meteor" in items:
            images, count = items["map_images"][items["map_ranks"]], len(items["sizes"])
            total = weights @ np.bincount(images, items["meteor"], count)
            taken = weights @ np.bincount(images, minlength=count)
            values["meteor"] = 100 * total / np.maximum(taken, 1)
        order = ("map", "detection-map", "meteor", WITH_SCENE)
        return {name: values[name] for name in order if name in values}

    return estimate


def average_precisions(items: Items, weights: Floats) -> dict[str, Floats]:
    """Each mAP's terms for (B, S) counts of images, as (B, IoU thresholds, METEOR thresholds)."""
    (protocol,) = (p for p in IMAGE_PROTOCOLS if [p.name] == unpack(items["protocol"]))
    needed = _needed(protocol, weights @ items["sizes"])

    def table(prefix: str, described: NDArray[np.bool_]) -> Floats:
        found = items[f"{prefix}_ious"] > np.arange(len(IOU_THRESHOLDS))[:, None]
        true = np.concatenate(found[:, None] & described)
        images, ranks = items[f"{prefix}_images"], items[f"{prefix}_ranks"]
        best = best_precisions(images, ranks, true, weights, needed).astype(protocol.ratios)
        areas: Floats = best.mean(axis=2, dtype=np.float64)
        return areas.reshape(len(weights), len(found), len(described))

    tables = {
        name: table("map", items[key] > np.array(METEOR_THRESHOLDS)[:, None])
        for name, key in (("map", "meteor"), (WITH_SCENE, "meteor_with_scene"))
        if key in items
    }
    if protocol.detection:
        prefix = "boxes" if "boxes_images" in items else "map"
        tables["detection-map"] = table(prefix, np.ones((1, 1), dtype=bool))
    return tables


def precision_table(result: ProtocolResult) -> list[dict[str, float]]:
    """The 30 APs behind an image run's `map`, times 100. Empty for any other result."""
    if "meteor" not in result.items:
        return []
    table = average_precisions(result.items, np.ones((1, len(result.items["sizes"]))))["map"][0]
    return [
        {"iou": iou, "meteor": meteor, "ap": 100 * float(table[row, column])}
        for row, iou in enumerate(IOU_THRESHOLDS)
        for column, meteor in enumerate(METEOR_THRESHOLDS)
    ]


def _needed(protocol: Protocol, regions: Floats) -> Floats:
    """(B, levels): the fewest true positives whose recall passes, in the program's arithmetic."""
    levels = np.array(protocol.levels, dtype=protocol.ratios)[:, None]
    total = np.maximum(regions, 1)[:, None, None]
    near = np.rint(levels * total) + np.arange(-2, 3)
    recall = near.astype(protocol.ratios) / total.astype(protocol.ratios)
    short = recall < levels if protocol.inclusive else recall <= levels
    fewest: Floats = near[:, :, 0] + short.sum(axis=2)
    return fewest
