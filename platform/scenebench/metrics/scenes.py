"""Scene recognition: accuracy over images, classes and regions, and the confusion matrix.

Its items are a stored format. With S labelled images and K classes:

    scenes, classes         text: S ids in sorted order, K names
    sizes                   (S,) ones
    labels, guesses         (S,) the true class, and the likeliest or -1; no guesses if none is made
    regions, regions_right  (S,) where regions have scenes of their own
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Annotations, Predictions, ProtocolResult

from .items import Items, pack, unpack
from .statistics import Estimator, Floats, bootstrap, can_resample, in_range

STANDARD = "standard"
NO_GUESS = -1


@dataclass(frozen=True)
class Confusion:
    """`dataclasses.asdict` gives its JSON form."""

    classes: list[str]
    counts: list[list[int]]  # a row for each true class, a column for each predicted one
    unpredicted: list[int]  # of each true class


def evaluate_scenes(
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    classes: Sequence[str],
    *,
    intervals: bool,
) -> ProtocolResult:
    labels = {i: k for i in sorted(truth) if (k := truth[i].scene_class) is not None}
    if not labels:
        return ProtocolResult(STANDARD, (), ("No image of the split has a scene label.",), {})
    notes = []
    if len(labels) < len(truth):
        notes.append(f"Only the {len(labels):,} of {len(truth):,} images with a scene label count.")
    items: dict[str, NDArray[Any]] = {
        "scenes": pack(labels),
        "classes": pack(classes),
        "sizes": np.ones(len(labels), dtype=np.int64),
        "labels": np.array(list(labels.values()), dtype=np.int32),
    }

    given = {i: predictions[i] for i in labels if i in predictions}
    chances = {i: s for i, p in given.items() if (s := p.scene_probabilities) is not None}
    if other := {len(each) for each in chances.values()} - {len(classes)}:
        notes.append(
            f"accuracy is left out: the predictions have {other.pop()} scene classes, and the "
            f"data set has {len(classes)}."
        )
    elif not chances:
        notes.append("accuracy is left out: no image has scene probabilities.")
    else:
        guesses = {i: each.argmax() for i, each in chances.items()}
        items["guesses"] = np.array([guesses.get(i, NO_GUESS) for i in labels], dtype=np.int32)
        if missing := [i for i in labels if i not in guesses]:
            notes.append(
                f"Images without a predicted scene: {len(missing):,} of {len(labels):,}, first "
                f"{missing[0]}. They count as wrong."
            )
        if absent := len(classes) - len(set(labels.values())):
            notes.append(
                f"Classes with no image in this split: {absent} of {len(classes)}. "
                "mean-class-accuracy is over the others."
            )
    regions = {i: r for i, p in given.items() if (r := p.region_scenes) is not None and len(r)}
    if regions and not other:
        right = [regions.get(i, np.zeros(0)) == label for i, label in labels.items()]
        items["regions"] = np.array([len(each) for each in right])
        items["regions_right"] = np.array([each.sum() for each in right])
    if intervals and not can_resample(items["sizes"]):
        notes.append("There are no intervals: they need at least two labelled images.")
    scores = bootstrap(scene_estimator(items), items["sizes"], intervals=intervals)
    return ProtocolResult(STANDARD, tuple(map(in_range, scores)), tuple(notes), items)


def scene_estimator(items: Items) -> Estimator:
    labels = items["labels"]
    members = [labels == label for label in np.unique(labels)]

    def estimate(weights: Floats) -> dict[str, Floats]:
        values = {}
        if "guesses" in items:
            right = items["guesses"] == labels
            drawn = np.array([weights[:, each].sum(axis=1) for each in members])  # (K, B)
            hits = np.array([weights[:, each & right].sum(axis=1) for each in members])
            shares = (hits / np.maximum(drawn, 1)).sum(axis=0)
            values["accuracy"] = 100 * hits.sum(axis=0) / drawn.sum(axis=0)
            values["mean-class-accuracy"] = 100 * shares / (drawn > 0).sum(axis=0)
        if "regions" in items:
            regions = np.maximum(weights @ items["regions"], 1)
            values["region-accuracy"] = 100 * (weights @ items["regions_right"]) / regions
        return values

    return estimate


def confusion(result: ProtocolResult) -> Confusion | None:
    """None unless the result classified images."""
    if "guesses" not in result.items:
        return None
    classes = unpack(result.items["classes"])
    counts = np.zeros((len(classes), len(classes) + 1), dtype=np.int64)
    np.add.at(counts, (result.items["labels"], result.items["guesses"]), 1)
    return Confusion(classes, counts[:, :NO_GUESS].tolist(), counts[:, NO_GUESS].tolist())
