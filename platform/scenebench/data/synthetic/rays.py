"""Casting rays at cuboids."""

import numpy as np
from numpy.typing import NDArray

_TINY = np.float32(1e-9)


def cast(
    cuboids: NDArray[np.float64],
    pose: NDArray[np.float64],
    intrinsics: NDArray[np.float64],
    size: tuple[int, int],
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Each pixel's depth and the face that it shows, as (H, W), from outside the (P, 6) cuboids.

    A face is 3 * cuboid + the axis of its normal. Where nothing is hit it is -1, at depth 0.
    """
    width, height = size
    u, v = np.arange(width), np.arange(height)[:, None]
    to_rays = (pose[:3, :3] @ np.linalg.inv(intrinsics))[..., None, None]
    rays = (to_rays[:, 0] * u + to_rays[:, 1] * v + to_rays[:, 2]).astype(np.float32)  # (3, H, W)
    steps = 1 / np.where(rays == 0, _TINY, rays)
    corners = cuboids.reshape(-1, 2, 3) - pose[:3, 3]
    windows = _windows(corners, intrinsics @ pose[:3, :3].T, size)
    depths, owners = np.full((height, width), np.inf, np.float32), np.full((height, width), -1)
    corners32 = corners.astype(np.float32)[..., None, None]
    for number, (left, top, right, bottom) in enumerate(windows.tolist()):
        if left < right and top < bottom:
            low, high = corners32[number] * steps[:, top:bottom, left:right]
            enter, leave = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
            nearest = depths[top:bottom, left:right]
            hit = (enter <= leave) & (enter > 0) & (enter < nearest)
            np.copyto(nearest, enter, where=hit)
            np.copyto(owners[top:bottom, left:right], number, where=hit)
    low, high = corners32[..., 0, 0].transpose(1, 2, 0).take(owners, axis=2) * steps
    x, y, _ = np.minimum(low, high) == depths
    faces = np.where(owners < 0, -1, 3 * owners + 2 - np.maximum(2 * x, y))
    return np.where(owners < 0, np.float32(0), depths), faces


def _windows(
    corners: NDArray[np.float64], projection: NDArray[np.float64], size: tuple[int, int]
) -> NDArray[np.intp]:
    """The pixels (P, 4) that each cuboid can cover: left, top, right, bottom."""
    sides = np.indices((2, 2, 2)).reshape(3, 8).T
    seen = corners[:, sides, np.arange(3)] @ projection.T  # (P, 8, 3)
    ahead = seen[..., 2] > 1e-6
    pixels = seen[..., :2] / np.where(ahead, seen[..., 2], 1)[..., None]
    windows = np.hstack([pixels.min(axis=1), pixels.max(axis=1) + 1]).clip(0, size * 2)
    windows[~ahead.all(axis=1)] = 0, 0, *size
    windows[~ahead.any(axis=1)] = 0
    return windows.astype(np.intp)
