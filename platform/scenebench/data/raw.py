"""ScanNet's raw scans, converted into the arrays that ScanRefer's preprocessing writes."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder, replacing

from .files import cache_key, claim_cache, read_json, read_text, reading, stamp
from .labels import LABEL_TABLE, OBJECT_IDS, category_name
from .ply import read_ply, vertex_normals

VERSION = 2  # of the conversion; part of the cache's key
KEPT_POINTS = 50_000

_SUFFIXES = ("_vh_clean_2.ply", "_vh_clean_2.0.010000.segs.json", ".aggregation.json", ".txt")


@dataclass(frozen=True, eq=False)
class Scan:
    vertices: NDArray[np.float32]  # (N, 9) aligned xyz, RGB in 0-255, normal
    instances: NDArray[np.uint32]  # (N,) object id + 1, or 0
    boxes: NDArray[np.float64]  # (M, 8) centre, size, NYU40 id, object id


@dataclass(frozen=True)
class ScanFiles:
    """Where the arrays of a `Scan` lie."""

    vertices: Path
    instances: Path
    boxes: Path

    @classmethod
    def at(cls, folder: Path, scan_id: str) -> "ScanFiles":
        kinds = ("aligned_vert", "ins_label", "aligned_bbox")
        return cls(*(folder / f"{scan_id}_{kind}.npy" for kind in kinds))

    def write(self, scan: Scan) -> None:
        for name, path in vars(self).items():
            with replacing(path) as partial:
                np.save(partial, getattr(scan, name))


def import_scan(folder: Path, labels: Mapping[str, int] | None) -> ScanFiles:
    """Convert `scans/<id>/` into the cache, unless it is there. A test scan has no `labels`."""
    mesh, *_, info = sources = raw_files(folder)
    if labels is None:
        sources = [mesh, info] if info.exists() else [mesh]
    key = cache_key(VERSION, [stamp(path) for path in sources], labels)
    files = ScanFiles.at(cache_folder("scans"), f"{folder.name}-{key}")
    # No lock: two processes that race write the same bytes, each file in one step.
    if not all(path.exists() for path in vars(files).values()):
        claim_cache()
        files.write(convert_scan(folder, labels))
    return files


def convert_scan(folder: Path, labels: Mapping[str, int] | None) -> Scan:
    ply, segments, aggregation, info = raw_files(folder)
    mesh = read_ply(ply)
    hidden = labels is None
    alignment = np.eye(4) if hidden and not info.exists() else read_alignment(info, hidden=hidden)
    points = (mesh.points @ alignment[:3, :3].T + alignment[:3, 3]).astype(np.float32)
    instances, nyu40 = (
        (np.zeros(len(points), np.uint32), {})
        if labels is None
        else _read_instances(segments, aggregation, len(points), labels)
    )

    rows = np.arange(len(points))
    if len(rows) > KEPT_POINTS:
        rng = np.random.default_rng(zlib.crc32(folder.name.encode()))
        rows = np.sort(rng.choice(len(rows), KEPT_POINTS, replace=False, shuffle=False))
    vertices = np.zeros((len(rows), 9), dtype=np.float32)
    vertices[:, :3] = points.take(rows, axis=0)
    if mesh.colors is not None:
        vertices[:, 3:6] = mesh.colors.take(rows, axis=0)
    vertices[:, 6:] = vertex_normals(mesh.points, mesh.faces)[rows] @ alignment[:3, :3].T
    return Scan(vertices, instances[rows], fit_boxes(points, instances, nyu40))


def fit_boxes(
    points: NDArray[np.float32], instances: NDArray[np.uint32], nyu40: Mapping[int, int]
) -> NDArray[np.float64]:
    """The rows of `Scan.boxes`, by object id. Walls, floors and ceilings get none."""
    order = np.argsort(instances, kind="stable")
    labels, starts = np.unique(instances[order], return_index=True)
    grouped = points.take(order, axis=0)
    low, high = np.minimum.reduceat(grouped, starts), np.maximum.reduceat(grouped, starts)
    ids = labels.astype(np.int64) - 1
    classes = [nyu40.get(object_id, 0) for object_id in ids.tolist()]
    boxes: NDArray[np.float64] = np.column_stack([(low + high) / 2, high - low, classes, ids])
    return boxes[[number in OBJECT_IDS for number in classes]]


def raw_files(folder: Path) -> list[Path]:
    """The scan's mesh, segments, aggregation and description."""
    return [folder / f"{folder.name}{suffix}" for suffix in _SUFFIXES]


def read_alignment(path: Path, *, hidden: bool) -> NDArray[np.float64]:
    """Only the scans of the `hidden` split come without one."""
    line = re.search(r"^\s*axisAlignment\s*=(.*)", read_text(path), re.MULTILINE)
    if line is None and hidden:
        return np.eye(4)
    if line is None:
        raise InputError(
            f"{path}: it has no axisAlignment, so the scan's boxes would be in another frame. "
            "Download it again. For a scan that is aligned already, give the identity."
        )
    with reading(path, "a scan's description with a 4x4 axisAlignment"):
        matrix = np.array(line[1].split(), dtype=np.float64).reshape(4, 4)
        check_rigid(matrix)
    return matrix


def check_rigid(matrix: NDArray[np.float64]) -> None:
    turn = matrix[:3, :3]
    if not np.isfinite(matrix).all() or np.abs(turn @ turn.T - np.eye(3)).max() > 1e-2:
        raise ValueError("it is not a rotation" + " and a shift" * (len(matrix) == 4))
    if len(matrix) == 4 and np.abs(matrix[3] - [0, 0, 0, 1]).max() > 1e-2:
        raise ValueError("its last row is not 0 0 0 1, so it may be transposed")


def _read_instances(
    segments_path: Path, groups_path: Path, count: int, labels: Mapping[str, int]
) -> tuple[NDArray[np.uint32], dict[int, int]]:
    """Each vertex's object id + 1, and each object's NYU40 id."""
    malformed = (KeyError, TypeError, OverflowError)
    with reading(segments_path, "a list of segments", *malformed):
        segments = np.array(read_json(segments_path)["segIndices"], dtype=np.int64)
    if segments.shape != (count,):
        raise InputError(
            f"{segments_path}: {segments.size:,} segment ids for a mesh of {count:,} vertices. "
            "Use the files of one release of the scan."
        )
    distinct, of_vertex = np.unique(segments, return_inverse=True)
    owner: dict[Any, int] = {}
    nyu40 = {}
    with reading(groups_path, "a list of objects", *malformed):
        for group in read_json(groups_path)["segGroups"]:
            object_id, label = int(group["objectId"]), category_name(str(group["label"]))
            if label not in labels:
                raise InputError(
                    f"{groups_path}, object {object_id}: {label!r} is not in {LABEL_TABLE}. "
                    "Add a row for it there."
                )
            nyu40[object_id] = labels[label]
            # A segment in two groups goes to the later one, as in the published boxes.
            owner.update(dict.fromkeys(map(int, group["segments"]), object_id + 1))
        painted = np.array([owner.get(s, 0) for s in distinct.tolist()], dtype=np.uint32)
    return painted[of_vertex], nyu40
