"""Each scene's score, from a result's stored items alone."""

from collections.abc import Sequence

import numpy as np

from scenebench.metrics.images.protocols import IOU_THRESHOLDS, METEOR_THRESHOLDS
from scenebench.metrics.items import unpack
from scenebench.records import ProtocolResult

FOUND_IOU = 0.5
POOR_METEOR = 0.15  # the middle of the thresholds that map takes


def scene_scores(result: ProtocolResult) -> tuple[str, dict[str, float | None]]:
    """What the score is, and each scene's, times 100, worst first. None where it has none."""
    items = result.items
    if "scenes" not in items:
        return "", {}
    scenes, sizes = unpack(items["scenes"]), items["sizes"]
    measure, sums = "", np.full(len(scenes), np.nan)
    if "guesses" in items:
        measure, sums = "accuracy", (items["guesses"] == items["labels"]).astype(np.float64)
    elif "meteor" in items:
        measure = "recall, averaged over map's thresholds of IoU and METEOR"
        described = (items["meteor"][:, None] > METEOR_THRESHOLDS).mean(axis=1)
        shares = described * items["map_ious"] / len(IOU_THRESHOLDS)
        sums = np.bincount(items["map_images"][items["map_ranks"]], shares, len(scenes))
    elif f"sums@{FOUND_IOU}" in items:
        measure, sums = f"cider@{FOUND_IOU}", items[f"sums@{FOUND_IOU}"][:, 0]
    values = 100 * sums / np.where(sizes > 0, sizes, np.nan)
    order = np.argsort(values, kind="stable")
    return measure, {scenes[i]: None if np.isnan(values[i]) else float(values[i]) for i in order}


def changed_scenes(
    first: Sequence[ProtocolResult], second: Sequence[ProtocolResult], count: int = 10
) -> tuple[str, list[tuple[str, float, float]]]:
    """What the score is, and the scenes where its mean over a side's runs moved most."""
    measures, tables = zip(*map(scene_scores, (*first, *second)), strict=True)
    if len(set(measures)) > 1:
        return "", []
    scenes = sorted(tables[0])
    values = np.array([[table.get(scene) for scene in scenes] for table in tables], np.float64)
    before, after = values[: len(first)].mean(axis=0), values[len(first) :].mean(axis=0)
    moves = np.nan_to_num(np.abs(after - before))
    most = [i for i in np.argsort(-moves, kind="stable")[:count] if moves[i] > 1e-3]
    return measures[0], [(scenes[i], float(before[i]), float(after[i])) for i in most]


def region_fates(result: ProtocolResult) -> tuple[int, int, int]:
    """Of an image run's annotated regions: how many there are, missed and badly described."""
    items = result.items
    found = items["map_ious"] > IOU_THRESHOLDS.index(FOUND_IOU)
    total, poor = int(items["sizes"].sum()), found & (items["meteor"] <= POOR_METEOR)
    return total, total - int(found.sum()), int(poor.sum())
