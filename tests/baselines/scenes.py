"""Small synthetic rooms: points on a floor and on the faces of a few boxes."""

import torch

from scenebench.api import Batch, Setup, Truth, Vocabulary
from scenebench_baselines.votenet import VoteNet, VoteNetOptions
from scenebench_baselines.votenet.proposals import MEAN_SIZES

TINY = {
    "points": (128, 64, 32, 16),
    "radii": (0.4, 0.8, 1.2, 2.0),
    "neighbors": (16, 8, 8, 4),
    "backbone_scale": 0.125,
    "proposals": 32,
    "cluster_radius": 0.5,
    "cluster_neighbors": 4,
    "width": 16,
}


def make_setup(point_features=4, classes=tuple(MEAN_SIZES)):
    return Setup(
        modality="scan", vocabulary=Vocabulary(()), classes=classes, point_features=point_features
    )


def make_votenet(point_features=4, **options):
    torch.manual_seed(0)
    return VoteNet(VoteNetOptions(**TINY | options), make_setup(point_features))


def make_batch(objects=(3, 5), points=512, point_features=4, seed=0):
    """One room for each entry of `objects`, with that many boxes (at most 9) on a 3 x 3 grid."""
    generator = torch.Generator().manual_seed(seed)

    def rand(*shape):
        return torch.rand(*shape, generator=generator)

    scans, slots = len(objects), max(1, *objects)
    mask = torch.arange(slots) < torch.tensor(objects)[:, None]
    cells = rand(scans, 9).argsort()[:, :slots]
    sizes = 0.4 + 0.5 * rand(scans, slots, 3)
    centers = torch.stack([1.5 * (cells % 3 - 1), 1.5 * (cells // 3 - 1), sizes[..., 2] / 2], -1)
    boxes = torch.cat([centers - sizes / 2, centers + sizes / 2], -1) * mask[..., None]
    classes = (18 * rand(scans, slots)).long() * mask

    regions = (rand(scans, points) * (torch.tensor(objects)[:, None] + 1)).long() - 1
    own = torch.arange(scans)[:, None], regions.clamp(min=0)
    directions = rand(scans, points, 3) - 0.5
    faces = centers[own] + sizes[own] / 2 * directions / directions.abs().amax(-1, keepdim=True)
    floor = directions * torch.tensor([4.5, 4.5, 0.01])
    colors = rand(19, point_features)[(classes[own] + 1) * (regions >= 0)]  # one for each class
    return Batch(
        ids=tuple(f"room{number}" for number in range(scans)),
        points=faces.where(regions[..., None] >= 0, floor),
        point_features=colors + 0.1 * rand(scans, points, point_features),
        truth=Truth(boxes, mask, classes, point_regions=regions),
    )
