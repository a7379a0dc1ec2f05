"""Scene-adaptive NMS, which makes LSTM-N (MUCH, Sec. 3.3)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from scenebench.api import (
    Batch,
    Captions,
    InputError,
    LinearSvm,
    Regions,
    SceneCnnOptions,
    Selector,
    Setup,
    Targets,
    scene_labels,
    suppress_captions,
)


@dataclass(frozen=True, kw_only=True)
class SceneNmsOptions(SceneCnnOptions):
    boost: float = 0.2  # the paper's λ
    iou: float = 0.4  # a box goes if a better one overlaps it by more

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.boost < 0 or not 0 <= self.iou <= 1:
            raise ValueError("boost cannot be negative, and iou must be from 0 to 1")


class SceneNms(Selector):
    """Favours the captions that name the scene which a CNN of its own sees in the whole image."""

    modalities = ("image",)

    def __init__(self, options: SceneNmsOptions, setup: Setup) -> None:
        super().__init__()
        if not setup.scene_words or setup.scene_words != setup.scene_classes:
            raise InputError(
                "scene-nms needs a decoder that names this data set's scenes, as mutual-lstm does "
                "when it was trained on them. For any other: --set selector=nms"
            )
        self.options = options
        self.features = options.scene_cnn()
        self.svm = LinearSvm(self.features.width, len(setup.scene_classes), options.c)
        self.notes = options.stand_in_notes("scene-nms")

    def fit(self, inputs: Iterable[tuple[Any, ...]]) -> None:
        self.svm.fit((self.features(batch), scene_labels(batch)) for batch, *_ in inputs)

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, captions: Captions
    ) -> tuple[Tensor, Tensor]:
        s = captions.scene_probabilities
        assert s is not None
        k = self.svm(self.features(batch)).argmax(-1)[targets.scene[captions.target]]
        s_k = s.gather(1, k[:, None])[:, 0]
        m = s_k * (s_k == s.amax(-1))
        r = regions.scores[targets.scene, targets.region][captions.target]
        sigma = r + self.options.boost * m
        return suppress_captions(regions, targets, captions, sigma, self.options.iou)
