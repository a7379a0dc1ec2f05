"""From the pooled vector to the scene (MUCH, Secs. 4.3 and 5.4)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    ImageFeatures,
    InputError,
    LinearSvm,
    Losses,
    SceneClassifier,
    SceneCnnOptions,
    Setup,
    check_sides,
    load_backbone,
    scene_labels,
)


@dataclass(frozen=True)
class SmnOptions:
    pass


class Smn(SceneClassifier):
    """The pooled probabilities as they are."""

    def __init__(self, options: SmnOptions, setup: Setup) -> None:
        super().__init__()
        if setup.pooled_width != len(setup.scene_classes):
            raise InputError("smn needs a pooling that gives one number a scene class.")

    def forward(self, batch: Batch, pooled: Tensor | None) -> tuple[Tensor, Losses]:
        assert pooled is not None
        return pooled, {}


class _Linear(SceneClassifier):
    svm: LinearSvm

    def features(self, batch: Batch, pooled: Tensor | None) -> Tensor:
        assert pooled is not None
        return pooled

    def fit(self, inputs: Iterable[tuple[Any, ...]]) -> None:
        self.svm.fit(
            (self.features(batch, pooled), scene_labels(batch)) for batch, pooled in inputs
        )

    def forward(self, batch: Batch, pooled: Tensor | None) -> tuple[Tensor, Losses]:
        return self.svm(self.features(batch, pooled)), {}


@dataclass(frozen=True, kw_only=True)
class SvmOptions:
    c: float | None = None  # the penalty; by default, chosen by cross-validation

    def __post_init__(self) -> None:
        if self.c is not None and self.c <= 0:
            raise ValueError("c must be above 0")


class Svm(_Linear):
    def __init__(self, options: SvmOptions, setup: Setup) -> None:
        super().__init__()
        if not setup.pooled_width:
            raise InputError("svm needs a pooling. Choose one, as with --set pooling=average.")
        self.svm = LinearSvm(setup.pooled_width, len(setup.scene_classes), options.c)


@dataclass(frozen=True, kw_only=True)
class FusionOptions(SceneCnnOptions):
    multiscale_backbone: str = "resnet50.a1_in1k"  # with timm's weights, if `pretrained`
    sides: tuple[int, ...] = (256, 384, 512)  # its short sides; none leaves it out

    def __post_init__(self) -> None:
        super().__post_init__()
        check_sides("sides", self.sides)


class Fusion(_Linear):
    """An SVM on blocks of unit length: the scene CNN, the multi-scale CNN, the pooled states.

    Without a pooling, it is the control that shows what the captions add.
    """

    modalities = ("image",)
    reads_states = True

    def __init__(self, options: FusionOptions, setup: Setup) -> None:
        super().__init__()
        networks = [options.scene_cnn()]
        if options.sides:
            backbone = load_backbone(options.multiscale_backbone, pretrained=options.pretrained)
            networks.append(ImageFeatures(backbone, options.sides, square=False))
        self.networks = nn.ModuleList(networks)
        width = sum(network.width for network in networks) + setup.pooled_width
        self.svm = LinearSvm(width, len(setup.scene_classes), options.c)
        self.notes = options.stand_in_notes("fusion")

    def features(self, batch: Batch, pooled: Tensor | None) -> Tensor:
        captions = [] if pooled is None else [functional.normalize(pooled)]
        return torch.cat([*(network(batch) for network in self.networks), *captions], dim=1)
