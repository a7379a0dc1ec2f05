"""Instance masks: those that annotated boxes give a frame, and the head that predicts them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from scenebench.api import Frames, box_centers, box_sizes

from ..inside import inside_boxes
from .views import outline

DEPTH_NOISE = 0.03  # metres by which a pixel of an object may miss its box
MIN_PIXELS = 16  # an object that fills fewer is not asked of a frame
WIDENING = 1.25  # a proposal that is too tight would cut its mask, and with it the 3D box


@dataclass(frozen=True, eq=False)
class Shown:
    """The G annotated objects that one frame shows."""

    boxes: Tensor  # (G, 4)
    masks: Tensor  # (G, H * W) bool
    classes: Tensor  # (G,)


@dataclass(frozen=True, eq=False)
class Grids:
    """M regions, each read at S x S pixels."""

    pixels: Tensor  # (M, S * S) indices into the flattened frame
    points: Tensor  # (M, S * S, 3) that they show
    measured: Tensor  # (M, S * S) bool, True within the frame where there is a depth
    channels: Tensor  # (M, 8, S, S) what the mask head sees


def show_objects(frame: Frames, boxes: Tensor, classes: Tensor) -> Shown:
    """An object's mask in a single frame is the pixels that back-project into its box."""
    masks = inside_boxes(frame.lift().view(-1, 3), boxes, DEPTH_NOISE)
    masks &= frame.depths.flatten() > 0
    large, width = masks.sum(1) >= MIN_PIXELS, frame.depths.shape[2]
    index = torch.arange(masks.shape[1], device=masks.device)
    pixels = torch.stack([index % width, index // width], dim=-1).float()
    return Shown(outline(pixels, masks[large]), masks[large], classes[large])


def read_grids(frame: Frames, boxes: Tensor, side: int) -> Grids:
    """Read boxes (M, 4) of a single frame at the nearest pixels: depths must not be mixed."""
    height, width = frame.depths.shape[1:]
    steps = (torch.arange(side, device=boxes.device) + 0.5) / side - 0.5
    places = torch.cartesian_prod(steps, steps).flip(1)  # x and y, row by row
    spots = box_centers(boxes)[:, None] + WIDENING * box_sizes(boxes)[:, None] * places
    u, v = spots.floor().long().unbind(-1)
    within = (u >= 0) & (u < width) & (v >= 0) & (v < height)
    pixels = (v * width + u).where(within, 0)
    depths, points = frame.depths.flatten()[pixels], frame.lift().view(-1, 3)[pixels]
    measured = within & (depths > 0)

    # Depth and height count from the region's median, so that a far object looks like a near one.
    relief = torch.stack([depths, points[..., 2]], -1).where(measured[..., None], torch.nan)
    relief = (relief - relief.nanquantile(0.5, 1, keepdim=True)) if len(boxes) else relief
    colors = frame.colors[0].flatten(1).T[pixels] / 64 - 2
    parts = [colors, 2 * relief.tanh(), 2 * places.expand_as(spots), measured[..., None]]
    channels = torch.cat(parts, dim=-1).where(measured[..., None], 0)
    return Grids(pixels, points, measured, torch.unflatten(channels.mT, 2, (side, side)))


class MaskHead(nn.Module):
    """Dilated convolutions over a region's grid, told by its feature what to look for."""

    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        self.pixel, self.region = nn.Conv2d(8, width, 1), nn.Linear(feature_width, width)
        self.layers = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=step, dilation=step) for step in (1, 2, 4)
        )
        self.output = nn.Conv2d(width, 1, 1)

    def forward(self, channels: Tensor, features: Tensor) -> Tensor:
        """A logit (M, S * S) for each pixel of the grids."""
        # Bounded: a wide feature soon outweighs the pixels, and switches every unit off.
        hidden = (self.pixel(channels) + self.region(features).tanh()[..., None, None]).relu()
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        logits: Tensor = self.output(hidden).flatten(1).float()
        return logits
