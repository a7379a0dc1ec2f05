"""Scene recognition from the whole image: a frozen network's features, and a linear SVM."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from scenebench.api import (
    Batch,
    ImageFeatures,
    LinearSvm,
    Losses,
    SceneClassifier,
    SceneCnnOptions,
    Setup,
    check_sides,
    load_backbone,
    scene_labels,
)


class _WholeImage(SceneClassifier):
    modalities = ("image",)

    def __init__(self, features: ImageFeatures, c: float | None, setup: Setup) -> None:
        super().__init__()
        self.features = features
        self.svm = LinearSvm(features.width, len(setup.scene_classes), c)

    def fit(self, inputs: Iterable[tuple[Any, ...]]) -> None:
        self.svm.fit((self.features(batch), scene_labels(batch)) for batch, _ in inputs)

    def forward(self, batch: Batch, pooled: Tensor | None) -> tuple[Tensor, Losses]:
        return self.svm(self.features(batch)), {}


class SceneCnn(_WholeImage):
    """MUCH's baseline "Places (CNN)"."""

    def __init__(self, options: SceneCnnOptions, setup: Setup) -> None:
        super().__init__(options.scene_cnn(), options.c, setup)
        self.notes = options.stand_in_notes("scene-cnn")


@dataclass(frozen=True, kw_only=True)
class MultiscaleOptions:
    backbone: str = "resnet50.a1_in1k"  # a timm network
    weights: Path | None = None  # instead of timm's
    pretrained: bool = True
    sides: tuple[int, ...] = (256, 384, 512)  # short sides
    c: float | None = None  # the SVM's penalty; by default, chosen by cross-validation

    def __post_init__(self) -> None:
        check_sides("sides", self.sides)
        if not self.sides or (self.c is not None and self.c <= 0):
            raise ValueError("sides cannot be empty, and c must be above 0")


class MultiscaleCnn(_WholeImage):
    """MUCH's baseline "ImageNet (MS-CNN)", with pooled features in place of Fisher vectors."""

    def __init__(self, options: MultiscaleOptions, setup: Setup) -> None:
        backbone = load_backbone(
            options.backbone, pretrained=options.pretrained, weights=options.weights
        )
        super().__init__(ImageFeatures(backbone, options.sides, square=False), options.c, setup)
