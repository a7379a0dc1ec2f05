"""Gathering captioned regions by scene: for poolings, and as plain predictions."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from scenebench.api import Captions, Predictions, Regions, Targets, Vocabulary, pad_regions

from .batches import map_tensors


@dataclass(frozen=True, eq=False)
class Findings:
    """The N rows that a batch reports, in order. A region may have several, or no caption."""

    scene: Tensor  # (N,)
    region: Tensor  # (N,)
    caption: Tensor  # (N,) index into `Captions`, or -1
    boxes: Tensor
    scores: Tensor

    def pick(self, rows: Tensor) -> "Findings":
        return map_tensors(self, lambda column: column[rows])


def find_captioned(regions: Regions, targets: Targets, captions: Captions) -> Findings:
    scene, region = targets.scene[captions.target], targets.region[captions.target]
    boxes = regions.boxes[scene, region] if captions.boxes is None else captions.boxes
    caption = torch.arange(len(scene), device=scene.device)
    return Findings(scene, region, caption, boxes, regions.scores[scene, region])


def with_uncaptioned(captioned: Findings | None, regions: Regions, reported: Tensor) -> Findings:
    """All reported regions in proposal order."""
    if captioned is not None:
        reported = reported.index_put((captioned.scene, captioned.region), reported.new_zeros(()))
    scene, region = reported.nonzero(as_tuple=True)
    rows = Findings(
        scene, region, torch.full_like(scene, -1), regions.boxes[reported], regions.scores[reported]
    )
    if captioned is not None:
        rows = replace(
            rows, **{k: torch.cat([v, vars(captioned)[k]]) for k, v in vars(rows).items()}
        )
    return rows.pick(rows.region.argsort(stable=True))


def for_pooling(rows: Findings, regions: Regions, captions: Captions) -> Regions:
    """Each scene's rows, in their order, with their scene probabilities and states."""
    scenes = [rows.scene == scene for scene in range(len(regions.mask))]

    def pad(column: Tensor) -> Tensor:
        return pad_regions([column[scene] for scene in scenes])

    states, probabilities = captions.states, captions.scene_probabilities
    return Regions(
        boxes=pad(rows.boxes),
        scores=pad(rows.scores),
        features=pad(rows.boxes[:, :0] if states is None else states[rows.caption]),
        mask=pad(rows.caption >= 0),
        class_probabilities=None if probabilities is None else pad(probabilities[rows.caption]),
    )


def first_of_each_scene(rows: Findings, count: int | None) -> Findings:
    if count is None or not len(rows.scene):
        return rows
    ranks = functional.one_hot(rows.scene).cumsum(0).gather(1, rows.scene[:, None])[:, 0]
    return rows.pick(ranks <= count)


def as_predictions(
    rows: Findings, regions: Regions, captions: Captions | None, vocabulary: Vocabulary
) -> Predictions:
    words = [] if captions is None else captions.words.tolist()

    def column(values: Tensor | None) -> NDArray[np.float64] | None:
        return None if values is None else as_array(values[rows.scene, rows.region])

    scenes = None if captions is None else captions.scene_probabilities
    if scenes is not None:  # a row without a caption, at -1, gets the first class
        scenes = functional.pad(scenes.argmax(-1), (0, 1))[rows.caption]
    return Predictions(
        boxes=as_array(rows.boxes),
        scores=as_array(rows.scores),
        captions=tuple(
            None if i < 0 else vocabulary.decode(words[i]) for i in rows.caption.tolist()
        ),
        class_probabilities=column(regions.class_probabilities),
        positions=column(regions.positions),
        region_scenes=None if scenes is None else scenes.cpu().numpy(),
    )


def by_row(rows: Findings, values: Tensor) -> NDArray[np.float64]:
    """From a value for each caption, one for each row: zeros where it has no caption."""
    return as_array(torch.cat([values, values.new_zeros(1, *values.shape[1:])])[rows.caption])


def as_array(values: Tensor) -> NDArray[np.float64]:
    return values.cpu().double().numpy()
