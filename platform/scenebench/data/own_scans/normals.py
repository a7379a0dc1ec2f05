"""Normals for a user's scan: the file's, else its faces', else an estimate."""

import numpy as np
from numpy.typing import NDArray

from ..ply import Mesh, vertex_normals

_NEIGHBORS = 16
_EYE = np.array([0, 0, 1.5])  # above the middle of the floor, where a scanner is held


def given_normals(mesh: Mesh, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    """The unit normals of these vertices, in the file's axes; 0 where it gives none."""
    normals = np.zeros((len(rows), 3)) if mesh.normals is None else _unit(mesh.normals[rows])
    if len(mesh.faces) and (lacking := ~normals.any(axis=1)).any():
        wanted = np.zeros(len(mesh.points), dtype=bool)
        wanted[rows[lacking]] = True
        faces = mesh.faces[wanted[mesh.faces].any(axis=1)]
        faces = faces[np.isfinite(mesh.points[faces]).all(axis=(1, 2))]
        with np.errstate(all="ignore"):  # a corner may be the largest float, for "no point"
            normals[lacking] = _unit(vertex_normals(mesh.points, faces)[rows[lacking]])
    return normals


def estimate_normals(
    points: NDArray[np.float32], cloud: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Across the plane through each point's neighbours in `cloud`, both in the model's frame.

    ScanNet's normals face the scanner. These face the middle of the room, at eye height.
    """
    normals = plane_normals(points.astype(np.float64), cloud.astype(np.float64))
    away = (normals * (_EYE - points)).sum(axis=1, keepdims=True) < 0
    return np.where(away, -normals, normals)


def plane_normals(points: NDArray[np.float64], cloud: NDArray[np.float64]) -> NDArray[np.float64]:
    """Unit normals of either sign."""
    from scipy.spatial import KDTree

    cloud = np.unique(cloud, axis=0)  # a tree cannot split a heap of equal points
    _, nearest = KDTree(cloud).query(points, k=range(1, min(_NEIGHBORS, len(cloud)) + 1))
    around = cloud[nearest]  # (N, K, 3)
    around -= around.mean(axis=1, keepdims=True)
    return np.linalg.eigh(around.mT @ around).eigenvectors[..., 0]


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    finite = np.where(np.isfinite(vectors).all(axis=1, keepdims=True), vectors, 0).astype(float)
    unit: NDArray[np.float64] = finite / np.linalg.norm(finite, axis=1, keepdims=True).clip(1e-30)
    return unit
