"""The whole image as the context of each of its regions (Yang et al., CVPR 2017)."""

from dataclasses import dataclass

import torch

from scenebench.api import (
    Batch,
    Context,
    InputError,
    Losses,
    Regions,
    RelationEncoder,
    Setup,
    Targets,
)


@dataclass(frozen=True)
class ImageContextOptions:
    pass


class ImageContext(RelationEncoder):
    modalities = ("image",)

    def __init__(self, options: ImageContextOptions, setup: Setup) -> None:
        super().__init__()
        setup.require_features("image-context")
        self.width = setup.region_width

    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        if regions.scene_features is None:
            raise InputError(
                "image-context needs the whole image's feature, and this detector gives no "
                "`Regions.scene_features`. Use rpn or gt-regions, or set relation_encoders=[]."
            )
        items = regions.scene_features[targets.scene, None]
        return Context(
            context.features, items, torch.ones_like(items[..., 0], dtype=torch.bool)
        ), {}
