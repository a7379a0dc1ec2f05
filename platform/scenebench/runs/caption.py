"""Describing a user's own images with a trained run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scenebench.data.images.photos import Photos
from scenebench.records import Predictions, Report, silent
from scenebench.store import Run

from .trained import load_for_images


@dataclass(frozen=True)
class Region:
    box: tuple[float, ...]  # x1, y1, x2, y2 in the upright image's pixels
    score: float
    caption: str


@dataclass(frozen=True)
class Described:
    file: str
    regions: tuple[Region, ...]  # best first
    scene: tuple[str, float] | None  # with its probability


def caption(
    reference: str, files: Sequence[str | Path], report: Report = silent
) -> tuple[Run, list[Described]]:
    """The run, and what it says of each file. No file is described unless all can be read."""
    trained = load_for_images(reference)
    paths = [os.path.expanduser(file) for file in files]  # noqa: PTH111 (it never raises)
    photos = Photos(paths)
    photos.prepare(scenes := photos.annotations("all"))
    found = {
        file: Described(file, _regions(predictions), trained.scene(predictions))
        for file, predictions in trained.predict(photos, scenes, report)
    }
    return trained.run, [found[path] for path in paths]


def _regions(found: Predictions) -> tuple[Region, ...]:
    rows = zip(found.boxes.round(2).tolist(), found.scores.tolist(), found.captions, strict=True)
    regions = (Region(tuple(box), score, text) for box, score, text in rows if text is not None)
    return tuple(sorted(regions, key=lambda region: -region.score))
