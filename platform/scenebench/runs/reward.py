"""The reward of self-critical training."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from scenebench.metrics.captions import References
from scenebench.metrics.wording import marked, reference_texts
from scenebench.records import Annotations, Description


class CiderReward:
    """A caption's CIDEr against all the references of its region, with train's frequencies.

    The markers count as words, as in the scans' protocols, so a caption pays for ending early.
    """

    def __init__(self, training: Mapping[str, Annotations]) -> None:
        self._items: dict[str, dict[str, int]] = {}  # by scene, then by region
        texts: list[list[str]] = []
        for scene_id in sorted(training):
            scene = training[scene_id]
            regions: dict[str, list[Description]] = {}
            for each in scene.descriptions:
                regions.setdefault(scene.region_ids[each.region], []).append(each)
            self._items[scene_id] = {name: i for i, name in enumerate(regions, start=len(texts))}
            texts += reference_texts("standard", list(regions.values()))
        self._references = References(texts)

    def __call__(
        self, captions: Sequence[str], regions: Sequence[tuple[str, str]]
    ) -> NDArray[np.float64]:
        items = [self._items[scene_id][region_id] for scene_id, region_id in regions]
        return self._references.cider([*map(marked, captions)], items)
