"""Meshes and point clouds in PLY files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from .files import reading
from .ply_rows import Element, PlyRows

MAX_POINTS = 50_000_000

# Writers differ in what they call a property.
_CORNERS = ("vertex_indices", "vertex_index")
_COLORS = [("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), (*"rgb",)]
_NORMALS = [("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z")]


@dataclass(frozen=True, eq=False)
class Mesh:
    points: NDArray[np.floating]  # (N, 3) float32, unless that would lose digits of the file's
    colors: NDArray[np.float32] | None  # (N, 3) RGB from 0 to 255
    faces: NDArray[np.intp]  # (F, 3) rows of `points`; F is 0 for a point cloud
    normals: NDArray[np.float32] | None = None  # (N, 3) as the file has them


def check_point_count(path: Path, count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"{path}: {count:,} points, over the limit of {MAX_POINTS:,} a scan. Subsample it."
        )
    if count == 0:
        raise InputError(f"{path}: no points. Export the scan again.")


def read_ply(path: Path, *, finite: bool = True) -> Mesh:
    """Polygons are cut into triangles. Unless `finite`, points may be NaN or infinite."""
    with _opened(path) as (ply, vertex), np.errstate(all="ignore"):
        mesh = _read_mesh(ply, vertex)
    if finite:
        check_finite(path, mesh.points)
    return mesh


def check_header(path: Path) -> None:
    """Refuse what is no PLY file or is over the limit, without reading its rows."""
    with _opened(path):
        pass


@contextmanager
def _opened(path: Path) -> Iterator[tuple[PlyRows, Element]]:
    with reading(path, "a PLY file"), path.open("rb") as file:
        ply = PlyRows(file)
        vertex = next((e for e in ply.elements if e.name == "vertex"), Element("vertex", 0, ()))
        check_point_count(path, vertex.count)
        yield ply, vertex


def _read_mesh(ply: PlyRows, vertex: Element) -> Mesh:
    kinds = {each.name: each.kind for each in vertex.properties if each.counter is None}

    def named(choices: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
        return next((names for names in choices if kinds.keys() >= set(names)), ())

    if not (axes := named([(*"xyz",)])):
        raise ValueError("its vertices lack x, y or z")
    single = all(np.can_cast(kinds[axis], np.float32) for axis in axes)
    rgb, across = named(_COLORS), named(_NORMALS)
    points = np.empty((vertex.count, 3), np.float32 if single and not ply.text else np.float64)
    colors, normals = (np.empty((vertex.count, len(x)), np.float32) for x in (rgb, across))
    triangles = [np.empty((0, 3), np.intp)]
    for element, (rows, table) in ply:
        if element is vertex:
            for array, names in ((points, axes), (colors, rgb), (normals, across)):
                for column, name in enumerate(names):
                    array[rows, column] = table[name]
        elif element.name == "face":
            lists = (each.name for each in element.properties if each.counter is not None)
            if corners := next((name for name in lists if name in _CORNERS), None):
                triangles.append(_triangles(table[corners], rows, vertex.count))
    # Text gives what its binary twin gives, but keeps the digits of map coordinates.
    if single and ply.text and np.abs(points).max(initial=0, where=np.isfinite(points)) < 256:
        points = points.astype(np.float32)
    return Mesh(
        points,
        _as_bytes(colors, kinds[rgb[0]]) if rgb else None,
        np.concatenate(triangles),
        normals if across else None,
    )


def _triangles(
    polygons: NDArray[np.number], rows: NDArray[np.intp], count: int
) -> NDArray[np.intp]:
    """A fan of triangles for each of (F, K) polygons."""
    if not (known := ((polygons >= 0) & (polygons < count)).all(axis=1)).all():
        raise ValueError(f"face {rows[known.argmin()] + 1:,} has a corner that is no vertex")
    second = np.arange(1, polygons.shape[1] - 1)
    fan = np.column_stack([0 * second, second, second + 1])
    return polygons[:, fan].reshape(-1, 3).astype(np.intp)


def _as_bytes(colors: NDArray[np.float32], kind: np.dtype[np.generic]) -> NDArray[np.float32]:
    """Files hold colours from 0 to 1, to 255 or to 65,535, and say only by their values which."""
    np.nan_to_num(colors, copy=False, posinf=0)
    if kind == np.int8:  # bytes that the header calls char
        colors %= 256
    elif kind != np.uint8 and len(lit := colors[colors > 0]):
        # Not the brightest: one highlight out of range would turn all the rest black.
        bright = np.percentile(lit, 90, overwrite_input=True)
        if kind.kind == "f" and bright < 2:
            colors *= 255
        elif bright > 256:
            colors /= 257
    return np.rint(colors, out=colors).clip(0, 255, out=colors)


def check_finite(path: Path, rows: NDArray[np.floating]) -> None:
    if not (finite := np.isfinite(rows)).all():
        raise InputError(
            f"{path}, row {finite.all(axis=1).argmin()} (from 0): NaN or infinite. "
            "Export the scan again."
        )


def vertex_normals(points: NDArray[np.floating], faces: NDArray[np.intp]) -> NDArray[np.float32]:
    """The unit sum of the unit normals of each vertex's faces, as (N, 3); 0 without a face."""
    # Coordinates first, so that each step runs over long contiguous rows.
    xyz, corners = np.ascontiguousarray(points.T), np.ascontiguousarray(faces.T)
    a, b, c = (xyz.take(corner, axis=1) for corner in corners)
    (ux, uy, uz), (vx, vy, vz) = b - a, c - a
    crossed = [uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx]
    of_faces = _unit(np.stack(crossed, dtype=np.float32))
    sums = np.zeros(xyz.shape, dtype=np.float32)
    for axis, weights in enumerate(of_faces.astype(np.float64)):
        for corner in corners:
            sums[axis] += np.bincount(corner, weights, minlength=len(points))
    return _unit(sums).T


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    length = np.sqrt(np.square(vectors).sum(axis=0))
    return (vectors / np.maximum(length, np.float32(1e-20))).astype(np.float32, copy=False)
