"""The feature of each region of an image, and of the whole image as one more region."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import Batch, InputError, box_sizes, image_frames

from .options import FeatureOptions
from .trunk import STRIDE, Maps, Trunk, together


@dataclass(frozen=True, eq=False)
class Image:
    """One resized image, as the detector sees it."""

    maps: Maps  # the first has stride 16
    frame: Tensor  # (4,) its box
    scale: Tensor  # (4,) times a box in original pixels gives the box here


class RegionFeatures(nn.Module):
    """A VGG's fc6 and fc7 on RoI align, as in the papers.

    Any other backbone has no such layers, and gets a head that is light enough for a CPU: its
    two maps are merged into a narrow one, whose RoIs pass an MLP with their place in the image.
    Beside that stands the region's mean of the last map, which is what the backbone learned
    to classify.
    """

    def __init__(self, options: FeatureOptions) -> None:
        super().__init__()
        self.bins, self.trunk = options.bins, Trunk(options)
        self.drop = nn.Dropout(options.dropout)
        if self.trunk.is_vgg:
            if options.bins != 7:
                raise InputError(f"The fc layers of {options.backbone} need bins=7.")
            self.trunk.network.pre_logits.drop.p = options.dropout
            self.channels, self.width = self.trunk.channels[0], self.trunk.network.head_hidden_size
            return
        self.channels, self.width = options.channels, options.width + self.trunk.channels[1]
        self.fine, self.coarse = (nn.Conv2d(c, options.channels, 1) for c in self.trunk.channels)
        self.content = nn.Linear(options.channels * options.bins**2, options.width)
        self.place = nn.Linear(6, options.width, bias=False)
        self.mix = nn.Sequential(
            nn.LayerNorm(options.width),
            nn.ReLU(),
            nn.Linear(options.width, options.width),
            nn.LayerNorm(options.width),
            nn.ReLU(),
        )

    def read(self, batch: Batch) -> list[Image]:
        assert batch.pixels is not None
        resized = tuple(self.trunk.resize(pixels) for pixels in batch.pixels)
        maps = self.trunk(resized)
        if not self.trunk.is_vgg:
            maps = together(self._merge, maps)
        frames = image_frames(resized)
        scales = (frames[:, 2:] / image_frames(batch.pixels)[:, 2:]).repeat(1, 2)
        return [Image(*parts) for parts in zip(maps, frames, scales, strict=True)]

    def forward(
        self, images: Sequence[Image], boxes: Sequence[Tensor]
    ) -> tuple[list[Tensor], Tensor]:
        """Features (N, D) of each image's boxes (N, 4) in resized pixels, and (B, D) of images."""
        pairs = [(i, torch.cat([b, i.frame[None]])) for i, b in zip(images, boxes, strict=True)]
        grids = torch.cat([_align(i.maps[0], rois, STRIDE, self.bins, 2) for i, rois in pairs])
        if self.trunk.is_vgg:
            features = self.trunk.network.pre_logits(grids).flatten(1)
        else:
            places = torch.cat([_place(rois / i.frame[2:].repeat(2)) for i, rois in pairs])
            means = torch.cat([_align(i.maps[1], rois, 2 * STRIDE, 1, 3) for i, rois in pairs])
            mixed = self.mix(self.content(grids.flatten(1)) + self.place(places))
            features = torch.cat([mixed, means.flatten(1)], dim=1)
        parts = self.drop(features).split([len(rois) for _, rois in pairs])
        return [part[:-1] for part in parts], torch.stack([part[-1] for part in parts])

    def _merge(self, fine: Tensor, coarse: Tensor) -> Maps:
        spread = functional.interpolate(self.coarse(coarse), fine.shape[2:])
        return (self.fine(fine) + spread).relu(), coarse


def _align(maps: Tensor, boxes: Tensor, stride: int, bins: int, samples: int) -> Tensor:
    from torchvision.ops import roi_align

    grids: Tensor = roi_align(maps[None].float(), [boxes], bins, 1 / stride, samples, aligned=True)
    return grids


def _place(boxes: Tensor) -> Tensor:
    """Corners and log sides, each about -1 to 1, of boxes given as shares of their image."""
    return torch.cat([2 * boxes - 1, box_sizes(boxes).clamp(min=0.01).log() + 1], dim=1)
