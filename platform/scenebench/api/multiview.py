"""Multiview point features from a timm backbone, in the manner of 3DMV (Dai and Nießner, 2018)."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from scenebench.data.files import stamp
from scenebench.data.multiview import WIDTH
from scenebench.errors import InputError
from scenebench.records import FrameArrays

from .backbones import load_backbone, normalize_pixels
from .frames import Frames

STRIDE = 8  # of the feature map, as ENet's


@torch.no_grad()
def paint_points(
    backbone: str,
    weights: Path | None,
    points: NDArray[np.float32],
    footage: Iterable[FrameArrays],
) -> NDArray[np.float32]:
    """Each point's features (N, 128): their maximum over the frames that see it, else zeros."""
    network, level = _network(backbone, weights, weights and stamp(weights))
    places = torch.tensor(points)
    features = torch.full((len(points), WIDTH), -torch.inf)
    for frames in map(Frames.of, footage):
        maps = network(normalize_pixels(frames.colors, network))[level]
        if not maps.isfinite().all():
            raise InputError(f"{weights or backbone} gives NaN or infinity. Name other weights.")
        # Pooling over channels gives every backbone the published width; 128 stay as they are.
        cells = functional.adaptive_avg_pool1d(maps.flatten(2).mT, WIDTH)  # (K, h * w, 128)
        (rows, columns), (height, width) = maps.shape[2:], frames.depths.shape[1:]
        for own, pixels, seen in zip(cells, *frames.locate(places), strict=True):
            u, v = pixels[seen].round().long().unbind(-1)
            found = own[v * rows // height * columns + u * columns // width]
            features[seen] = features[seen].maximum(found)
    return features.nan_to_num_(neginf=0).numpy()


@lru_cache(maxsize=1)
def _network(name: str, weights: Path | None, version: object) -> tuple[nn.Module, int]:
    """The backbone, and which of its maps to take. `version` changes with the weights' file."""
    with torch.random.fork_rng([]):  # a run's draws must not depend on what its cache holds
        network = load_backbone(name, pretrained=True, weights=weights, features_only=True)
    levels: Any = network.feature_info
    return network.eval(), int(np.abs(np.log2(np.divide(levels.reduction(), STRIDE))).argmin())
