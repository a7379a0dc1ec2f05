"""Scan2Cap's augmentation of a scan: flips, small rotations and a shift."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_ANGLE = np.radians(5)  # about each axis
MAX_SHIFT = 0.5  # metres along each axis


@dataclass(frozen=True, eq=False)
class Motion:
    """x -> turn @ x + shift."""

    turn: NDArray[np.float64]  # (3, 3) orthogonal
    shift: NDArray[np.float64]  # (3,)

    def move_boxes(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """The axis-aligned boxes that enclose the moved (G, 6) boxes."""
        centres = (boxes[:, :3] + boxes[:, 3:]) / 2 @ self.turn.T + self.shift
        halves = (boxes[:, 3:] - boxes[:, :3]) / 2 @ np.abs(self.turn).T
        return np.hstack([centres - halves, centres + halves])

    def move_cameras(self, poses: NDArray[np.float64]) -> NDArray[np.float64]:
        """The (K, 4, 4) poses from which the moved scene looks as it did."""
        matrix = np.eye(4)
        matrix[:3] = np.column_stack([self.turn, self.shift])
        return matrix @ poses


STILL = Motion(np.eye(3), np.zeros(3))


def draw_motion(rng: np.random.Generator, *, mirror: bool) -> Motion:
    flips = (rng.random(2) < 0.5) & mirror
    turn = np.diag([*np.where(flips, -1.0, 1.0), 1.0])
    for axis, angle in enumerate(rng.uniform(-MAX_ANGLE, MAX_ANGLE, 3)):
        plane = [(axis + 1) % 3, (axis + 2) % 3]
        cos, sin = np.cos(angle), np.sin(angle)
        turn[plane] = np.array([[cos, -sin], [sin, cos]]) @ turn[plane]
    return Motion(turn, rng.uniform(-MAX_SHIFT, MAX_SHIFT, 3))
