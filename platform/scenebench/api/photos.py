"""Features of a whole image, from a network that is never trained."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.errors import InputError

from .backbones import load_backbone, normalize_pixels
from .batch import Batch

MAX_ASPECT = 3  # a panorama is squeezed to this, so that its cost is bounded
MIN_SIDE, MAX_SIDE = 32, 2048


class ImageFeatures(nn.Module):
    """A backbone's pooled features at each of `sides`, joined into one vector of unit length.

    The image is resized so that its short side, or with `square` each side, has that length.
    """

    def __init__(self, backbone: nn.Module, sides: tuple[int, ...], *, square: bool) -> None:
        super().__init__()
        config: Any = backbone.pretrained_cfg
        side = config["input_size"][-1]
        if config.get("fixed_input_size") and not (square and sides == (side,)):
            remedy = f"Set the stage's `size` to {side}" if square else "Name a convolutional one"
            raise InputError(
                f"{config['architecture']} takes only {side} x {side} pixels. {remedy}."
            )
        self.backbone = backbone.requires_grad_(False).eval()
        self.sides, self.square = sides, square
        self.width: int = backbone.head_hidden_size * len(sides)  # type: ignore[assignment, operator]

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, batch: Batch) -> Tensor:
        """(B, `width`), one image at a time, since their shapes differ."""
        rows = [
            torch.cat([self._at(image, side) for side in self.sides])
            for image in batch.pixels or ()
        ]
        return functional.normalize(torch.stack(rows))

    def _at(self, image: Tensor, side: int) -> Tensor:
        shape, longest = image.shape[1:], 1 if self.square else MAX_ASPECT
        size = [round(side * min(length / min(shape), longest)) for length in shape]
        resized = functional.interpolate(image[None].float(), size, mode="bilinear", antialias=True)
        pixels = normalize_pixels(resized, self.backbone)
        features = self.backbone(pixels.contiguous(memory_format=torch.channels_last))
        return functional.normalize(features.float())[0]


@dataclass(frozen=True, kw_only=True)
class SceneCnnOptions:
    """The options of a stage that names the scene from the whole image."""

    backbone: str = "resnet50.a1_in1k"  # a timm network
    weights: Path | None = None  # that network trained on Places365
    pretrained: bool = True  # without `weights`, timm's weights stand in; else random ones
    size: int = 224  # the side of the square that the image is resized to
    c: float | None = None  # the SVM's penalty; by default, chosen by cross-validation

    def __post_init__(self) -> None:
        check_sides("size", (self.size,))
        if self.c is not None and self.c <= 0:
            raise ValueError("c must be above 0")

    def scene_cnn(self) -> ImageFeatures:
        """Build the frozen network that these options name."""
        backbone = load_backbone(self.backbone, pretrained=self.pretrained, weights=self.weights)
        return ImageFeatures(backbone, (self.size,), square=True)

    def stand_in_notes(self, stage: str) -> tuple[str, ...]:
        """For `Stage.notes`: without `weights`, that the network is not a Places365 one."""
        if self.weights is not None:
            return ()
        kind = "the ImageNet network" if self.pretrained else "an untrained"
        return (
            f"In {stage}, {kind} {self.backbone} stands in for a Places365 network. To use one: "
            f"--set {stage}.weights=FILE",
        )


def check_sides(key: str, sides: tuple[int, ...]) -> None:
    """For an option's `__post_init__`: refuse image sides outside 32 to 2,048 pixels."""
    if not all(MIN_SIDE <= side <= MAX_SIDE for side in sides):
        raise ValueError(f"{key} must be from {MIN_SIDE} to {MAX_SIDE:,} pixels")
