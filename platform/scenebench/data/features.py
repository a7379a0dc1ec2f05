"""What a model reads of each point besides its place."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

MEAN_COLOR = np.array([109.8, 97.2, 83.8])  # ScanNet's, as VoteNet has it

# The channels that follow from a scan's vertices alone, in their order, with their widths.
CHANNELS = {"colors": 3, "normals": 3, "height": 1}


def floor_height(z: NDArray[np.floating]) -> float:
    """The z from which heights are measured."""
    return float(np.percentile(z, 0.99))  # VoteNet's: the 0.99th, not the 99th


def point_features(
    vertices: NDArray[np.float32],
    channels: Collection[str],
    floor: float,
    normal_turn: NDArray[np.float64] | None = None,
) -> NDArray[np.float32]:
    """Those `CHANNELS` of rows of xyz, RGB and normal. Each is affine, so one product gives all."""
    weights, offsets = np.zeros((9, 7), dtype=np.float32), np.zeros(7, dtype=np.float32)
    weights[3:6, :3], offsets[:3] = np.eye(3) / 256, -MEAN_COLOR / 256
    weights[6:, 3:6] = np.eye(3) if normal_turn is None else normal_turn.T
    weights[2, 6], offsets[6] = 1, -floor  # before augmentation tilts the floor
    wanted = [name in channels for name, width in CHANNELS.items() for _ in range(width)]
    features = vertices @ np.ascontiguousarray(weights[: vertices.shape[1], wanted])
    features += offsets[wanted]
    return features
