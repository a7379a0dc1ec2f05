"""One of a user's PLY files, as a data set of one scene without annotations."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations, Report, Sample, silent

from ..augmentation import STILL
from ..base import Dataset
from ..features import point_features
from ..files import cache_key, stamp
from ..ply import Mesh, read_ply
from .judgement import settle, wall_angle
from .normals import estimate_normals, given_normals
from .placement import TURNS, Placement, from_square

_DRAWN = 100_000  # points that stand for the scan in its judgement, its normals and its picture
_LARGEST = 1e15  # some programs write the largest float for "no point"
_HEAP = 50  # points at the origin, past which they stand for "no point", as from depth cameras
_UNSOUND = "NaN, infinite or all-zero"
_COARSE = 0.002  # metres


class OwnScan(Dataset):
    """Only a draw of the points is kept, so that many files fit in memory.

    The draw follows from the number of sound points alone, and the scene's id is fixed. So
    neither the file's name nor its form has a say in the result.
    """

    task = "scan-captioning"
    modality = "scan"

    def __init__(
        self,
        path: Path,
        channels: Collection[str],
        count: int,
        *,
        up: str | None = None,
        scale: float | None = None,
    ) -> None:
        self.path = path
        mesh = read_ply(path, finite=False)
        if not len(sound := _sound_rows(mesh.points)):
            raise InputError(f"{path}: no points but {_UNSOUND} ones. Export the scan again.")
        # In random order: ball queries keep the first neighbours by index.
        drawn = min(len(sound), max(count, _DRAWN))
        rows = np.random.default_rng(0).choice(sound, drawn, replace=False)
        self.colors = _colors(mesh, rows)  # (N, 3) from 0 to 255
        if self.colors is None and "colors" in channels:
            raise InputError(
                f"{path}: the scan has no colours, and the run reads them. Export it with vertex "
                "colours, or name a run that was trained with --set dataset.colors=false."
            )

        points = mesh.points[rows].astype(np.float64)
        up, scale, self._notes = settle(path, points, up, scale)
        self.placement = Placement.of(points, up, scale)
        self.points = self.placement.into_model(points)  # (N, 3)
        if lost := len(mesh.points) - len(sound):
            self._notes.append(f"Left out {lost:,} {_UNSOUND} points.")
        if (step := scale * _rounding(points)) > _COARSE:
            self._notes.append(
                f"This far from the origin, its numbers move in steps of {step * 1000:,.0f} mm, "
                "which blurs the scan. Export it as binary doubles, or nearer the origin."
            )

        vertices = np.zeros((min(count, drawn), 9), dtype=np.float32)
        vertices[:, :3] = self.points[:count]
        if self.colors is not None:
            vertices[:, 3:6] = self.colors[:count]
        if "normals" in channels:
            vertices[:, 6:] = self._normals(mesh, rows[:count])
        # Training scans have their walls along x and y, and a model knows no others.
        self._motion = STILL
        if degrees := wall_angle(self.points):
            self._motion = from_square(self.points, degrees)
            vertices[:, :3] = (vertices[:, :3] - self._motion.shift) @ self._motion.turn
            vertices[:, 6:] = vertices[:, 6:] @ self._motion.turn
            self._notes.append(
                f"Its walls lie {abs(degrees)} degrees off the axes, so it was turned for the "
                "model. The boxes follow the file's axes, which makes them wider than the objects."
            )
        self._vertices = np.resize(vertices, (count, 9))  # a small scan repeats
        self._features = point_features(self._vertices, channels, floor=0)

    def _normals(self, mesh: Mesh, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        normals = given_normals(mesh, rows) @ TURNS[self.placement.up].T
        if len(lacking := np.flatnonzero(~normals.any(axis=1))):
            normals[lacking] = estimate_normals(self.points[lacking], self.points)
        if len(lacking) > len(rows) / 2:
            self._notes.append("Estimated the normals, as the file has neither normals nor faces.")
        return normals

    def boxes_in_file(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """The boxes along the file's axes that enclose the model's (R, 6)."""
        return self.placement.boxes_in_file(self._motion.move_boxes(boxes))

    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        return {"scan": Annotations(np.empty((0, 6)), np.empty(0, np.int64), (), ())}

    def prepare(self, scenes: Mapping[str, Annotations], report: Report = silent) -> str:
        return cache_key(stamp(self.path), self.placement.up, self.placement.scale)

    def sample(
        self, scene_id: str, annotations: Annotations, rng: np.random.Generator, *, augment: bool
    ) -> Sample:
        return Sample(scene_id, annotations, self._vertices[:, :3], self._features)

    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes)


def _sound_rows(points: NDArray[np.floating]) -> NDArray[np.intp]:
    sound, placed = (np.abs(points) < _LARGEST).all(axis=1), points.any(axis=1)
    return np.flatnonzero(sound & placed if np.count_nonzero(~placed) > _HEAP else sound)


def _rounding(points: NDArray[np.float64]) -> float:
    """The step of coordinates whose digits went on the distance from the origin; else 0.

    The header does not tell: text of six digits may be called doubles.
    """
    steps = [0.0]
    for values in map(np.unique, points.T):
        step = np.diff(values).min(initial=np.inf)
        if abs(np.median(values)) > 5e4 * step:  # nearer, it is a grid of voxels
            steps.append(float(step))
    return max(steps)


def _colors(mesh: Mesh, rows: NDArray[np.intp]) -> NDArray[np.float32] | None:
    """None also for one colour throughout, which editors write for a scan without colours."""
    if mesh.colors is None or not np.ptp(colors := mesh.colors[rows], axis=0).any():
        return None
    return colors
