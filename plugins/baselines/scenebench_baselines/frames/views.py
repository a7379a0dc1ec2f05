"""From boxes in a scan to boxes in its frames, and from masks in its frames back.

A box in a frame runs along the pixels' edges, as in any image: pixel (0, 0) fills (0, 0, 1, 1).
"""

from itertools import product

import torch
from torch import Tensor

from scenebench.api import Frames, InputError, Setup, clip_boxes

from ..inside import inside_boxes

NEAR = 0.05  # metres: what is closer to a camera is cut off


def check_frames(name: str, setup: Setup) -> None:
    if not setup.frames or setup.point_features is None:
        raise InputError(
            f"{name} needs point clouds and camera frames, and this data set is read without "
            "them. Use a preset with points, and --set dataset.frames=COUNT."
        )


def best_views(frames: Frames, points: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each box (T, 6), the frame that sees most of the points (N, 3) inside it.

    Also the outline (T, 4) of those points there, and whether that frame sees any (T,).
    """
    pixels, visible = frames.locate(points)
    inside = inside_boxes(points, boxes)
    with torch.autocast(points.device.type, enabled=False):  # 16 bits cannot count this far
        most, views = (inside.float() @ visible.float().T).max(1)
    return views, outline(pixels[views].round(), inside & visible[views]), most > 0


def outline(pixels: Tensor, shown: Tensor) -> Tensor:
    """The box (..., 4) around the pixels (..., N, 2) that are `shown`; zeros if none is."""
    low = pixels.where(shown[..., None], torch.inf).amin(-2)
    high = pixels.where(shown[..., None], -torch.inf).amax(-2) + 1
    return torch.cat([low, high], dim=-1).where(shown.any(-1, keepdim=True), 0)


def project_boxes(frames: Frames, boxes: Tensor) -> Tensor:
    """The outline (K, 4) of box k in frame k, within the picture."""
    corners = boxes[:, list(product((0, 3), (1, 4), (2, 5)))]  # (K, 8, 3)
    # A corner behind the camera has no pixel. It moves towards each other one until it has.
    _, depths = frames.project(corners)
    own, other = depths[:, :, None], depths[:, None]
    share = ((NEAR - own) / (other - own)).where((own < NEAR) & (other >= NEAR), 0)
    moved = corners[:, :, None].lerp(corners[:, None], share[..., None])
    pixels, _ = frames.project(moved.flatten(1, 2))
    in_front = (torch.maximum(own, other) >= NEAR).flatten(1)
    return clip_boxes(outline(pixels, in_front), picture(frames))


def picture(frames: Frames) -> Tensor:
    """The box (4,) of a whole frame."""
    return frames.poses.new_tensor([0, 0, frames.depths.shape[2], frames.depths.shape[1]])


def enclose(points: Tensor, masks: Tensor, trim: float) -> Tensor:
    """The box (M, 6) around each row of points (M, N, 3) under its mask; zeros if that is empty.

    At both ends of each axis, the share `trim` of those points stays outside.
    """
    last = (masks.sum(1, keepdim=True) - 1).clamp(min=0)
    skipped = (trim * last).long()
    ends = torch.cat([skipped, last - skipped], dim=1)[..., None]
    ordered = points.where(masks[..., None], torch.inf).sort(1).values
    return ordered.take_along_dim(ends, 1).flatten(1).where(masks.any(1, keepdim=True), 0)
