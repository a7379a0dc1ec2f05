"""From a file's coordinates to a model's, which are metres with z up, and back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..augmentation import Motion
from ..features import floor_height

# For each direction that may be up, the rotation that makes it z. None mirrors: left stays left.
TURNS = {
    name: np.array(rows, dtype=np.float64)
    for name, rows in {
        "z": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        "y": [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
        "x": [(0, 0, -1), (0, 1, 0), (1, 0, 0)],
        "-z": [(1, 0, 0), (0, -1, 0), (0, 0, -1)],
        "-y": [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
        "-x": [(0, 0, 1), (0, 1, 0), (-1, 0, 0)],
    }.items()
}

_FARTHEST = 1e6  # metres; the square of a stray point's distance must fit a float32


@dataclass(frozen=True, eq=False)
class Placement:
    up: str
    scale: float  # metres in one unit of the file
    origin: NDArray[np.float64]  # (3,) the middle of the floor, in the file's coordinates

    @classmethod
    def of(cls, points: NDArray[np.float64], up: str, scale: float) -> "Placement":
        """Training scans lie about the origin, with the floor at 0."""
        upright = points @ TURNS[up].T
        return cls(up, scale, np.append(_middle(upright), floor_height(upright[:, 2])) @ TURNS[up])

    def into_model(self, points: NDArray[np.float64]) -> NDArray[np.float32]:
        # Shifted in double precision: at map coordinates a float32 has steps of half a metre.
        moved = (points - self.origin) @ TURNS[self.up].T * self.scale
        return moved.clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    def boxes_in_file(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """(R, 6) boxes of the model, as low and high corners in the file's coordinates."""
        corners = boxes.reshape(-1, 2, 3) @ TURNS[self.up] / self.scale + self.origin
        return np.sort(corners, axis=1).reshape(-1, 6)

    def decimals(self, metres: float) -> int:
        """The decimal places that show a step of this length in the file's unit."""
        return max(0, int(np.ceil(np.log10(self.scale / metres) - 1e-9)))


def from_square(points: NDArray[np.float32], degrees: int) -> Motion:
    """What takes a centred room with walls along x and y to these points, `degrees` off them."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return Motion(turn, turn @ np.append(_middle(points @ turn), 0))


def _middle(upright: NDArray[np.float64]) -> NDArray[np.float64]:
    middle: NDArray[np.float64] = np.percentile(upright[:, :2], [1, 99], axis=0).mean(axis=0)
    return middle
