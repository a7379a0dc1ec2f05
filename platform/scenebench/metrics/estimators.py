"""A result's metrics as functions of how often each scene counts, from its items alone."""

import numpy as np

from .captions import bleu_scores, meteor_scores
from .detection import map_estimator
from .images.precision import image_estimator
from .items import METRICS, Items, caption_thresholds
from .scenes import scene_estimator
from .statistics import Estimator, Floats

_BLEU = slice(len(METRICS), len(METRICS) + 10)
_METEOR = slice(_BLEU.stop, None)


def caption_estimator(items: Items) -> Estimator:
    def estimate(weights: Floats) -> dict[str, Floats]:
        objects = weights @ items["sizes"]
        objects[objects == 0] = np.nan
        plain, extra = {}, {}
        for k in caption_thresholds(items):
            sums = weights @ items[f"sums@{k}"]
            values = {name: sums[:, column] / objects for column, name in enumerate(METRICS)}
            if sums.shape[1] > len(METRICS):
                values["bleu4"] = bleu_scores(sums[:, _BLEU])[:, 3]
                values["meteor"] = meteor_scores(sums[:, _METEOR])
            if items["sizes"].sum() == 1:  # every n-gram has an inverse document frequency of 0
                del values["cider"]
            for name, value in values.items():
                plain[f"{name}@{k}"] = 100 * value
                if "prediction_counts" in items:
                    predictions = weights @ items["prediction_counts"]
                    total = 100 * value * objects
                    extra[f"{name}-precision@{k}"] = total / np.maximum(predictions, 1)
                    extra[f"{name}-f1@{k}"] = 2 * total / (predictions + objects)
        return plain | extra

    return estimate


def estimator(items: Items) -> Estimator:
    """All the metrics that these items hold."""
    if "labels" in items:
        return scene_estimator(items)
    if "protocol" in items:
        return image_estimator(items)
    parts = [caption_estimator(items), *([map_estimator(items)] if "map_hits" in items else [])]
    return lambda weights: {name: x for part in parts for name, x in part(weights).items()}
