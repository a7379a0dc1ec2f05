"""The oracle that takes an image's annotated boxes as its regions."""

import torch

from scenebench.api import Batch, Detector, Losses, Regions, Setup

from .features import RegionFeatures
from .options import FeatureOptions


class GtRegions(Detector):
    modalities = ("image",)
    needs = frozenset({"boxes"})

    def __init__(self, options: FeatureOptions, setup: Setup) -> None:
        super().__init__()
        self.features = RegionFeatures(options)
        self.width = self.features.width

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        assert batch.truth is not None
        boxes, mask = batch.truth.boxes, batch.truth.mask
        images = self.features.read(batch)
        resized = [own * image.scale for own, image in zip(boxes, images, strict=True)]
        features, wholes = self.features(images, resized)
        return Regions(boxes, mask.float(), torch.stack(features), mask, scene_features=wholes), {}
