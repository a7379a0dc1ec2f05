"""The three ways in which papers score Visual Genome. Their quirks are kept on purpose."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Precision = Literal["float32", "float64"]

MERGE_IOU = 0.7
IOU_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
METEOR_THRESHOLDS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25)
DENSECAP_SIDE = 720
WITH_SCENE = "map-with-scene-words"

_STEPS = np.arange(100)
# A running sum, whose rounding puts most levels just off i / 100.
_SUMMED = np.r_[0, np.full(99, 0.01).cumsum()]
# torch.arange(0, 1, 0.01) with AVX2, in torch 2.14: eight lanes count on from a float32, then
# four are left over.
_LANES = np.where(_STEPS < 96, _STEPS % 8, 0)
_ARANGE = ((_STEPS - _LANES) * 0.01).astype(np.float32) + _LANES * 0.01


@dataclass(frozen=True, kw_only=True)
class Protocol:
    name: str
    # What becomes of annotated boxes. Resized: to a long side of 720, counted from 1, both
    # corners inside the box. Inside: those that touch or cross the far edges are dropped.
    boxes: Literal["resized", "inside", "clamped"]
    text: Literal["cleaned", "ptb"] = "cleaned"
    rare_words_unknown: bool = False
    longest: int = 15  # words; a region with more is dropped
    corners: Precision = "float64"  # of annotated boxes, merged or not
    merging: Precision = "float64"  # of the IoU that merges them
    recounts: bool = True  # neighbours, after each merge
    keeps_empty_boxes: bool = False
    miss_takes_last: bool = False  # a detection that touches nothing uses up the last region
    inclusive: bool = True  # IoU and recall pass on their thresholds too
    levels: tuple[float, ...]  # of recall
    ratios: Precision = "float32"  # recall and precision
    decimals: int | None = None  # of a probability, when all images are ranked together
    skips_unpredicted: bool = False  # an image without detections does not count
    detection: bool = True  # has a mAP without the METEOR test


IMAGE_PROTOCOLS = (
    # jcjohnson/densecap, eval/eval_utils.lua
    Protocol(
        name="densecap",
        boxes="resized",
        rare_words_unknown=True,
        corners="float32",
        keeps_empty_boxes=True,
        miss_takes_last=True,
        levels=tuple(_SUMMED.tolist()),
        ratios="float64",
    ),
    # linjieyangsc/densecap, coco-caption/pycocoevalcap/vg_eval.py
    Protocol(
        name="yang",
        boxes="inside",
        text="ptb",
        longest=10,
        corners="float32",
        merging="float32",
        recounts=False,
        inclusive=False,
        levels=tuple((_STEPS / 99).tolist()),
        decimals=3,
        detection=False,
    ),
    # soloist97/densecap-pytorch, model/evaluator.py, as callsys/ControlCap calls it
    Protocol(
        name="controlcap", boxes="clamped", levels=tuple(_ARANGE.tolist()), skips_unpredicted=True
    ),
)
