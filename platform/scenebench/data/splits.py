"""The published splits, and `holdout`: a fixed slice of train to choose settings on."""

import hashlib
from collections.abc import Mapping

from scenebench.errors import InputError
from scenebench.records import Annotations, Report, silent

from .base import Dataset
from .lazy import LazyScenes

HOLDOUT_SHARE = 0.15


def load_split(dataset: Dataset, split: str, report: Report = silent) -> Mapping[str, Annotations]:
    return _divide(dataset, report)[1] if split == "holdout" else dataset.annotations(split, report)


def load_training(
    dataset: Dataset, scored_split: str, report: Report = silent
) -> Mapping[str, Annotations]:
    """The scenes to train on: train, less the holdout when that is what is scored."""
    return (
        _divide(dataset, report)[0]
        if scored_split == "holdout"
        else dataset.annotations("train", report)
    )


def _divide(dataset: Dataset, report: Report) -> tuple[LazyScenes, LazyScenes]:
    train = dataset.annotations("train", report)
    places = sorted({dataset.place(scene_id) for scene_id in train}, key=lot)
    if len(places) < 2:
        raise InputError(
            f"A holdout needs two or more places in train, which has {len(places)}. "
            "Add scenes, or score another split."
        )
    # By each place's own lot, so that it stays on its side when other scenes come or go.
    count = sum(lot(place) < HOLDOUT_SHARE for place in places)
    held = set(places[: min(max(count, 1), len(places) - 1)])
    sides: tuple[list[str], list[str]] = ([], [])
    for scene_id in train:
        sides[dataset.place(scene_id) in held].append(scene_id)
    return LazyScenes(sides[0], train.__getitem__), LazyScenes(sides[1], train.__getitem__)


def lot(place: str) -> float:
    """A number in [0, 1) that depends on the name alone."""
    return int.from_bytes(hashlib.sha256(place.encode()).digest()[:6]) / 2**48
