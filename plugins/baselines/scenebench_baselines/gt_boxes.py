"""An oracle detector: the annotated boxes, with features from their layout or their points."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    Detector,
    InputError,
    Losses,
    Regions,
    Setup,
    box_centers,
    box_sizes,
    mean_over,
    take,
)

from .inside import MARGIN, inside_boxes

GEOMETRY_WIDTH = 18


@dataclass(frozen=True, kw_only=True)
class GtBoxesOptions:
    features: Literal["layout", "points"] = "layout"
    width: int = 128
    dropout: float = 0.1
    points: int = 128  # read from each box, with `features: points`

    def __post_init__(self) -> None:
        if self.features not in ("layout", "points"):
            raise ValueError(f"features must be 'layout' or 'points', not {self.features!r}")
        if self.width < 2:
            raise ValueError(f"width must be at least 2, not {self.width}")
        if self.points < 1:
            raise ValueError(f"points must be at least 1, not {self.points}")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout}")


class GtBoxes(Detector):
    """Region i is annotated box i, so that each reference can train its own box."""

    modalities = ("scan",)

    def __init__(self, options: GtBoxesOptions, setup: Setup) -> None:
        super().__init__()
        if not setup.classes:
            raise InputError("gt-boxes needs object classes, and this data set has none.")
        self.width = width = options.width
        self.classes = len(setup.classes)
        self.content: ClassEmbedding | BoxPointNet
        if options.features == "layout":
            self.needs = frozenset({"boxes", "classes"})
            self.content = ClassEmbedding(setup.subclasses or len(setup.classes), width)
        elif setup.point_features is None:
            raise InputError(
                "gt-boxes with `features: points` needs point clouds, and this data set is read "
                "without them. Use `features: layout`, or a preset with points."
            )
        else:
            self.needs = frozenset({"boxes"})
            self.content = BoxPointNet(setup.point_features, options.points, width)
            self.classifier = nn.Linear(width, len(setup.classes))
        self.geometry = nn.Sequential(
            nn.Linear(GEOMETRY_WIDTH, width), nn.ReLU(), nn.Linear(width, width)
        )
        # Not BatchNorm, whose statistics would count the padding.
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Dropout(options.dropout))

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        assert batch.truth is not None
        mask = batch.truth.mask
        boxes = batch.truth.boxes.where(mask[..., None], 0)
        classes = None if batch.truth.classes is None else batch.truth.classes.where(mask, 0)
        geometry = self.geometry(describe_geometry(boxes, mask))
        losses = {}
        if isinstance(self.content, ClassEmbedding):
            assert classes is not None
            # The finest label there is: the class "others" holds lamps, towels and pillows alike.
            labels = classes if batch.truth.subclasses is None else batch.truth.subclasses
            features = self.output(geometry + self.content(labels, mask))
            probabilities = one_hot(classes, self.classes, mask)
        else:
            features = self.output(geometry + self.content(batch, boxes))
            logits = self.classifier(features).float()
            probabilities = logits.detach().softmax(-1)
            if self.training:
                assert classes is not None
                errors = functional.cross_entropy(logits.mT, classes, reduction="none")
                losses["class"] = mean_over("boxes", (errors * mask).sum(), mask.sum())
        regions = Regions(boxes, mask.float(), features, mask, probabilities, box_centers(boxes))
        return regions, losses


class ClassEmbedding(nn.Module):
    """An object's class, and how many objects of its scene share it."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(classes, width, bias=False)
        nn.init.normal_(self.embedding.weight, std=0.5)
        self.company = nn.Linear(2, width, bias=False)

    def forward(self, labels: Tensor, mask: Tensor) -> Tensor:
        own = one_hot(labels, self.embedding.in_features, mask)
        count = (own * own.sum(1, keepdim=True)).sum(-1).clamp(min=1)  # itself included
        company = torch.stack([count.log(), 1 / count], dim=-1)
        features: Tensor = self.embedding(own) + self.company(company)
        return features


class BoxPointNet(nn.Module):
    """A PointNet (Qi et al., CVPR 2017) over the points inside each box."""

    def __init__(self, point_features: int, count: int, width: int) -> None:
        super().__init__()
        self.count = count
        self.layers = nn.Sequential(
            nn.Linear(3 + point_features, width // 2),
            nn.ReLU(inplace=True),
            nn.Linear(width // 2, width // 2),
            nn.ReLU(inplace=True),
            nn.Linear(width // 2, width),
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, batch: Batch, boxes: Tensor) -> Tensor:
        assert batch.points is not None
        assert batch.point_features is not None
        picks = [pick_points(*scan, self.count) for scan in zip(batch.points, boxes, strict=True)]
        index, occupied = (torch.stack(part) for part in zip(*picks, strict=True))
        offsets = take(batch.points, index) - box_centers(boxes)[:, :, None]
        offsets = offsets / (box_sizes(boxes)[:, :, None] / 2 + MARGIN)
        rows = torch.cat([offsets, take(batch.point_features, index)], dim=-1)
        features: Tensor = self.norm(self.layers(rows).max(dim=2).values)
        return features * occupied[..., None]


def one_hot(labels: Tensor, count: int, mask: Tensor) -> Tensor:
    every = torch.arange(count, device=labels.device)
    return ((labels[..., None] == every) & mask[..., None]).float()


def pick_points(points: Tensor, boxes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Indices (G, count) spread evenly over each box's points, and whether it holds any (G,)."""
    seen = inside_boxes(points, boxes).cumsum(1, dtype=torch.int32)
    totals = seen[:, -1:]
    ranks = torch.arange(count, device=points.device) * totals // count + 1
    index = torch.searchsorted(seen, ranks.int()).clamp(max=len(points) - 1)
    return index, totals[:, 0] > 0


def describe_geometry(boxes: Tensor, mask: Tensor) -> Tensor:
    """Each box's size and place (B, G, 18). The room is the extent of its scene's real boxes."""
    low, high = boxes.chunk(2, dim=-1)
    real = mask[..., None]
    room_low = low.where(real, torch.inf).amin(1, keepdim=True)
    room_high = high.where(real, -torch.inf).amax(1, keepdim=True)
    room, size = room_high - room_low, high - low
    # Rooms face any way, so the footprint also comes as its short side and its long side.
    footprint = size[..., :2].sort(-1).values
    place = (low + high - room_low - room_high) / (room + MARGIN)  # in [-1, 1]
    to_walls = torch.minimum(low - room_low, room_high - high)[..., :2].sort(-1).values
    parts = [
        size,
        (torch.cat([footprint, size[..., 2:]], dim=-1) + 5 * MARGIN).log(),
        (low - room_low)[..., 2:],  # the lowest box stands in for the floor
        (high - room_low)[..., 2:],
        place,
        place[..., :2].abs().sort(-1).values,
        to_walls,
        room.log1p().expand_as(size),
    ]
    return torch.cat(parts, dim=-1).where(real, 0)
