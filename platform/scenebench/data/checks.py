"""Checking a scan's points against its boxes, once for as long as neither changes."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations

from .features import floor_height
from .files import map_array, remember, stamp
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
    """Raise `InputError` unless the points are sound and lie in their boxes, if there are any."""
    instances = files.instances if len(annotations.boxes) else None
    paths = files.vertices, instances, _unaligned_twin(files.vertices)
    boxes = hashlib.sha256(annotations.boxes.tobytes()).hexdigest()
    key = VERSION, [stamp(path) for path in paths if path], boxes, annotations.region_ids
    return Survey(**remember("scan-checks", key, lambda: asdict(_survey(files, annotations))))


def recover_alignment(aligned: Path) -> NDArray[np.float64] | None:
    """The 4x4 motion that ScanRefer's preprocessing applied, if it left the points from before."""
    if (unaligned := _unaligned_twin(aligned)) is None:
        return None
    before, after = map_array(unaligned), map_array(aligned)
    # It aligns the points but not their normals, so those tell its two files of one draw.
    if after.shape[1:] != (9,) or not np.array_equal(before[..., 6:], after[:, 6:]):
        return None
    check_finite(unaligned, before)
    start, end = (x[:, :3].mean(axis=0, dtype=np.float64) for x in (before, after))
    u, _, vt = np.linalg.svd((after[:, :3] - end).T @ (before[:, :3] - start))  # Procrustes
    u[:, 2] *= np.sign(np.linalg.det(u @ vt))
    alignment = np.eye(4)
    alignment[:3] = np.column_stack([u @ vt, end - u @ vt @ start])
    return alignment


def point_regions(instances: NDArray[Any], annotations: Annotations) -> NDArray[np.int64]:
    """The row of `annotations.boxes` for each label (object id + 1), or -1."""
    labels = np.array([int(object_id) + 1 for object_id in annotations.region_ids], dtype=np.intp)
    rows = np.full(labels.max(initial=0) + 2, -1, dtype=np.int64)
    rows[labels] = np.arange(len(labels))
    return rows.take(instances.astype(np.intp), mode="clip")


def _survey(files: ScanFiles, annotations: Annotations) -> Survey:
    stored = map_array(files.vertices)
    if stored.shape[1:] not in ((3,), (6,), (9,)):
        raise InputError(
            f"{files.vertices}: shape {stored.shape}. Export rows of xyz, then RGB, then a normal: "
            "3, 6 or 9 columns."
        )
    check_point_count(files.vertices, len(stored))
    labelled = len(annotations.boxes) > 0
    instances = map_array(files.instances) if labelled else np.zeros(len(stored), np.uint32)
    if instances.shape != (len(stored),) or instances.dtype.kind == "f":
        raise InputError(
            f"{files.instances}: {instances.dtype} labels of shape {instances.shape} for "
            f"{len(stored):,} points. It needs one integer a point: export both files together."
        )
    vertices = np.ascontiguousarray(stored, dtype=np.float32)
    check_finite(files.vertices, vertices)
    if labelled:
        _check_frames(files, vertices[:, :3], point_regions(instances, annotations), annotations)

    alignment = recover_alignment(files.vertices)
    turn = np.eye(3) if alignment is None else alignment[:3, :3]
    digest = hashlib.sha256(vertices.data)
    digest.update(instances.astype(np.int64).data)
    digest.update(np.rint(turn * 1000).astype(np.int64).tobytes())
    return Survey(
        digest=digest.hexdigest(),
        floor=floor_height(vertices[:, 2]),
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
