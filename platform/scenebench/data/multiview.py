"""Multiview point features: ScanRefer's published file, or a backbone's in its place."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder

from .base import Painter
from .files import build_once, cache_key, file_digest, map_array, reading, remember, stamp
from .frames import Footage

VERSION = 1  # of the check and the projection; part of the caches' keys
WIDTH = 128
PUBLISHED = "scannet_data/enet_feats_maxpool.hdf5"
COMPUTE = "compute features from camera frames with --set dataset.multiview_backbone=NAME"

_AT_A_TIME = 8  # frames in memory
# Rows of another draw give neighbours features as far apart as any two points': a ratio of 1.
_MAX_RATIO = 0.9
_MIN_PAIRS, _MAX_PAIRS = 100, 4000


@dataclass(frozen=True)
class Multiview:
    """Where the features of a scan's stored points lie."""

    path: Path
    entry: str | None  # its name in an HDF5 file; None for an array of the cache
    digest: str

    def take(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        stored = map_array(self.path) if self.entry is None else _read(self.path, self.entry)
        return stored.take(rows, axis=0)


def has_published(path: Path, scan_id: str) -> bool:
    with _open(path) as file:
        return scan_id in file


def read_published(path: Path, scan_id: str, vertices: Path) -> Multiview:
    """Raise `InputError` unless the file's rows belong to the points in `vertices`."""
    if vertices.parent == cache_folder("scans"):
        raise InputError(
            f"{path}: its rows follow the draw of points in the {scan_id}_vert.npy that it was "
            f"made from, and an import of the raw scan is another draw. Put that file and "
            f"{scan_id}_aligned_vert.npy in scannet_data/, or {COMPUTE}."
        )

    def check() -> str:
        points = map_array(vertices)[:, :3]
        features = _read(path, scan_id, len(points))
        if not np.isfinite(features).all():
            raise InputError(f"{path}, {scan_id}: NaN or infinite. Download or export it again.")
        if features.shape[0] != len(points) or not _follows(points, features):
            raise InputError(
                f"{path}, {scan_id}: its rows follow another draw of points than {vertices} "
                f"holds. Use the arrays that the file was made from, or {COMPUTE}."
            )
        return hashlib.sha256(features.data).hexdigest()

    key = VERSION, stamp(path), scan_id, stamp(vertices)
    return Multiview(path, scan_id, remember("multiview-checks", key, check))


def compute_features(
    painter: Painter,
    backbone: str,
    weights: Path | None,
    vertices: Path,
    footage: Footage,
    size: tuple[int, int],
) -> Multiview:
    """Project the backbone's features onto the points, unless the cache has them."""

    def fill(folder: Path) -> None:
        footage.check(vertices)
        parts = (footage.read(size, i, _AT_A_TIME) for i in range(0, len(footage), _AT_A_TIME))
        features = painter(backbone, weights, map_array(vertices)[:, :3].astype(np.float32), parts)
        limit = np.finfo(np.float16).max
        folder.mkdir()
        np.save(folder / "features.npy", features.clip(-limit, limit).astype(np.float16))

    network = backbone, weights and stamp(weights)
    key = cache_key(VERSION, network, stamp(vertices), footage.sources(), size)
    path = build_once(cache_folder("multiview") / key, fill) / "features.npy"
    return Multiview(path, None, file_digest(path))


def _open(path: Path) -> Any:
    import h5py

    with reading(path, "an HDF5 file"):
        path.open("rb").close()
        try:
            return h5py.File(path, locking=False)  # a lock fails on many shared drives
        except OSError as error:  # h5py's word for a damaged file
            raise ValueError(error) from error


def _read(path: Path, scan_id: str, most: int | None = None) -> NDArray[np.float32]:
    """The scan's rows, or none where there are over `most`."""
    with _open(path) as file, reading(path, "an HDF5 file of numbers", TypeError):
        if (entry := file.get(scan_id)) is None:
            raise InputError(f"{path}: no features of {scan_id}. Add them, or {COMPUTE}.")
        if (shape := getattr(entry, "shape", None) or ())[1:] != (WIDTH,):
            raise InputError(
                f"{path}, {scan_id}: shape {shape}, not {WIDTH} features a point. Use the file "
                "that ScanRefer's projection writes."
            )
        return np.asarray(entry[: 0 if most and len(entry) > most else None], dtype=np.float32)


def _follows(points: NDArray[Any], features: NDArray[np.float32]) -> bool:
    """Whether neighbours have like features. Counts cannot tell: most draws have 50,000 rows."""
    from scipy.spatial import KDTree

    rng = np.random.default_rng(0)
    seen = rng.permutation(np.flatnonzero(features.any(axis=1)))[:_MAX_PAIRS]
    if len(seen) < _MIN_PAIRS:
        return True
    pairs = KDTree(points, balanced_tree=False).query(points[seen], k=2)[1]
    nearest = np.where(pairs[:, 0] == seen, pairs[:, 1], pairs[:, 0])
    near, far = (
        np.linalg.norm(features[seen] - features[others], axis=1).mean()
        for others in (nearest, rng.integers(len(points), size=len(seen)))
    )
    return bool(near <= _MAX_RATIO * far)
