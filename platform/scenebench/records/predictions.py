"""What a model says of one scene. Every score is computed from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """P regions in proposal order.

    A region without a caption passed the detector's NMS but not its objectness test.
    It counts towards detection mAP alone.
    """

    boxes: NDArray[np.float64]  # (P, 6) or (P, 4): low corner, high corner
    scores: NDArray[np.float64]  # (P,) confidence
    captions: tuple[str | None, ...]  # (P,)
    class_probabilities: NDArray[np.float64] | None = None  # (P, C)
    positions: NDArray[np.float64] | None = None  # (P, 3) the vote cluster behind each box
    scene_probabilities: NDArray[np.float64] | None = None  # (K,) of the whole scene
    diagnostics: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)  # each (P, ...)
    # (P,) each region's likeliest scene class. All K probabilities would take 19 GB on SUN397.
    region_scenes: NDArray[np.int64] | None = None
