"""Meshes and point clouds in PLY files."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from .files import reading

MAX_POINTS = 50_000_000

_CORNERS = ("vertex_indices", "vertex_index")  # writers use either name


@dataclass(frozen=True, eq=False)
class Mesh:
    points: NDArray[np.float32]  # (N, 3)
    colors: NDArray[np.float32] | None  # (N, 3) RGB, as the file has them
    faces: NDArray[np.intp]  # (F, 3) rows of `points`; F is 0 for a point cloud


def check_point_count(path: Path, count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"{path}: {count:,} points, over the limit of {MAX_POINTS:,} a scan. Subsample it."
        )
    if count == 0:
        raise InputError(f"{path}: no points. Export the scan again.")


def read_ply(path: Path) -> Mesh:
    from plyfile import PlyData, PlyParseError

    with reading(path, "a PLY file of points or triangles", PlyParseError, KeyError):
        with path.open("rb") as file:  # plyfile would allocate all that a header claims
            if count := re.search(rb"element\s+vertex\s+(\d+)", file.read(1 << 16)):
                check_point_count(path, int(count[1]))
        # A known length lets plyfile map the faces; without it, it parses them one by one.
        ply = PlyData.read(path, known_list_len={"face": dict.fromkeys(_CORNERS, 3)})
        vertex = ply["vertex"].data
        points = np.stack([vertex[axis] for axis in "xyz"], axis=1, dtype=np.float32)
        colors = None
        if {*(channels := ("red", "green", "blue"))} <= {*vertex.dtype.names}:
            colors = np.stack([vertex[name] for name in channels], axis=1, dtype=np.float32)
        faces = np.empty((0, 3), dtype=np.intp)
        if "face" in ply and ply["face"].count:
            corners = ply["face"][_CORNERS[_CORNERS[0] not in ply["face"]]]
            faces = np.array(corners.tolist() if ply.text else corners, dtype=np.intp)
            if faces.shape[1:] != (3,) or faces.min() < 0 or faces.max() >= len(points):
                raise ValueError("a face is not three of the file's vertices")
    check_finite(path, points)
    return Mesh(points, colors, faces)


def check_finite(path: Path, rows: NDArray[np.floating]) -> None:
    if not (finite := np.isfinite(rows)).all():
        raise InputError(
            f"{path}, row {finite.all(axis=1).argmin()} (from 0): NaN or infinite. "
            "Export the scan again."
        )


def vertex_normals(points: NDArray[np.float32], faces: NDArray[np.intp]) -> NDArray[np.float32]:
    """The unit sum of the unit normals of each vertex's faces, as (N, 3); 0 without a face."""
    # Coordinates first, so that each step runs over long contiguous rows.
    xyz, corners = np.ascontiguousarray(points.T), np.ascontiguousarray(faces.T)
    a, b, c = (xyz.take(corner, axis=1) for corner in corners)
    (ux, uy, uz), (vx, vy, vz) = b - a, c - a
    of_faces = _unit(np.stack([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx]))
    sums = np.zeros(xyz.shape, dtype=np.float32)
    for total, weights in zip(sums, of_faces.astype(np.float64), strict=True):
        for corner in corners:
            total += np.bincount(corner, weights, minlength=len(points))
    return _unit(sums).T


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    length = np.sqrt(np.square(vectors).sum(axis=0))
    unit: NDArray[np.float32] = vectors / np.maximum(length, np.float32(1e-20))
    return unit
