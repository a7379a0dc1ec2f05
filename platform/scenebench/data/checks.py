"""Checking a scan's points against its boxes, once for as long as neither changes."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder, replacing
from scenebench.records import Annotations

from .files import cache_key, map_array, stamp
from .ply import check_finite, check_point_count
from .raw import ScanFiles

VERSION = 2  # of the checks; part of the cache's key

# Published boxes hold all of their object's points, so these only allow for rounding and edits.
_MARGIN = 0.02  # metres
_MIN_INSIDE = 0.95


@dataclass(frozen=True)
class Survey:
    """What one pass over a sound scan found."""

    digest: str
    floor: float  # the z from which heights are measured
    has_colors: bool
    has_normals: bool
    normal_turn: list[list[float]]  # 3x3, from the frame of the normals to that of the points


def survey_scan(files: ScanFiles, annotations: Annotations) -> Survey:
    """Raise `InputError` unless the points are sound and lie in their boxes."""
    unaligned = _unaligned_twin(files.vertices)
    stamps = [stamp(path) for path in (files.vertices, files.instances, unaligned) if path]
    boxes = hashlib.sha256(annotations.boxes.tobytes()).hexdigest()
    key = cache_key(VERSION, stamps, boxes, annotations.region_ids)
    memo = cache_folder("scan-checks") / f"{key}.json"
    with suppress(FileNotFoundError, ValueError):
        return Survey(**json.loads(memo.read_bytes()))
    survey = _survey(files, unaligned, annotations)
    with replacing(memo) as partial:
        partial.write_text(json.dumps(asdict(survey)), encoding="utf-8")
    return survey


def point_regions(instances: NDArray[Any], annotations: Annotations) -> NDArray[np.int64]:
    """The row of `annotations.boxes` for each label (object id + 1), or -1."""
    labels = np.array([int(object_id) + 1 for object_id in annotations.region_ids], dtype=np.intp)
    rows = np.full(labels.max(initial=0) + 2, -1, dtype=np.int64)
    rows[labels] = np.arange(len(labels))
    return rows.take(instances.astype(np.intp), mode="clip")


def _survey(files: ScanFiles, unaligned: Path | None, annotations: Annotations) -> Survey:
    stored, instances = map_array(files.vertices), map_array(files.instances)
    if stored.shape[1:] not in ((3,), (6,), (9,)):
        raise InputError(
            f"{files.vertices}: shape {stored.shape}. Export rows of xyz, then RGB, then a normal: "
            "3, 6 or 9 columns."
        )
    check_point_count(files.vertices, len(stored))
    if instances.shape != (len(stored),) or instances.dtype.kind == "f":
        raise InputError(
            f"{files.instances}: {instances.dtype} labels of shape {instances.shape} for "
            f"{len(stored):,} points. It needs one integer a point: export both files together."
        )
    vertices = np.ascontiguousarray(stored, dtype=np.float32)
    check_finite(files.vertices, vertices)
    _check_frames(files, vertices[:, :3], point_regions(instances, annotations), annotations)

    turn = _normal_turn(vertices, unaligned)
    digest = hashlib.sha256(vertices.data)
    digest.update(instances.astype(np.int64).data)
    digest.update(np.rint(turn * 1000).astype(np.int64).tobytes())
    return Survey(
        digest=digest.hexdigest(),
        floor=float(np.percentile(vertices[:, 2], 0.99)),  # VoteNet's: the 0.99th, not the 99th
        has_colors=bool(1 < vertices[:, 3:6].max(initial=0) <= 255),
        has_normals=bool(vertices[:, 6:].any()),
        normal_turn=turn.tolist(),
    )


def _check_frames(
    files: ScanFiles,
    points: NDArray[np.float32],
    regions: NDArray[np.int64],
    annotations: Annotations,
) -> None:
    rows = np.flatnonzero(regions >= 0)
    if not len(rows):
        raise InputError(
            f"{files.instances}: no point belongs to any of the scan's boxes. Label each point "
            "with its object id + 1."
        )
    points, boxes = points[rows], annotations.boxes.take(regions[rows], axis=0)
    within = (points >= boxes[:, :3] - _MARGIN) & (points <= boxes[:, 3:] + _MARGIN)
    if (inside := within.all(axis=1).mean()) < _MIN_INSIDE:
        raise InputError(
            f"{files.vertices}: only {inside:.0%} of the objects' points lie in their boxes, so "
            "points and boxes are in different frames, or the labels are another scan's. Export "
            "all three together, axis-aligned once."
        )


def _unaligned_twin(path: Path) -> Path | None:
    twin = path.with_name(path.name.replace("_aligned_vert.npy", "_vert.npy"))
    return twin if twin != path and twin.exists() else None


def _normal_turn(vertices: NDArray[np.float32], unaligned: Path | None) -> NDArray[np.float64]:
    """ScanRefer's preprocessing aligns the points but not their normals; find that rotation."""
    if unaligned is None or vertices.shape[1] != 9:
        return np.eye(3)
    before = map_array(unaligned)
    if before.shape != vertices.shape or not np.array_equal(before[:, 6:], vertices[:, 6:]):
        return np.eye(3)
    check_finite(unaligned, before)
    source, target = (
        x[:, :3] - x[:, :3].mean(axis=0, dtype=np.float64) for x in (before, vertices)
    )
    u, _, vt = np.linalg.svd(target.T @ source)  # orthogonal Procrustes
    u[:, 2] *= np.sign(np.linalg.det(u @ vt))
    turn: NDArray[np.float64] = u @ vt
    return turn
