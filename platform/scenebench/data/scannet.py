"""Finding a scan's files under a root, in the layouts that their publishers use."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from .checks import recover_alignment
from .files import map_array
from .folder import Folder
from .frames import Footage, open_footage
from .labels import LABEL_TABLE, read_label_table
from .raw import ScanFiles, import_scan, raw_files, read_alignment

MAX_OBJECT_ID = 1_000_000

# ScanNet's download is flat; ScanRefer's and VoteNet's repositories nest it under scannet/.
_PLACES = ("", "meta_data", "scannet", "scannet/meta_data")
_SCANS = ("scans", "scans_test")
_PACKS = ("scannet_frames_25k", "scannet_frames_test")
_FRAMES = (*_SCANS, "frames_square", *_PACKS, *(f"tasks/{name}" for name in _PACKS))


class ScanFolder(Folder):
    def __init__(self, root: Path | None) -> None:
        super().__init__(root, _PLACES)

    @cached_property
    def labels(self) -> dict[str, int]:
        return read_label_table(self.require(LABEL_TABLE, "gives the classes of raw scans"))

    def box_file(self, scan_id: str) -> Path | None:
        return self.find(f"scannet_data/{scan_id}_aligned_bbox.npy")

    def has_boxes(self, scan_id: str) -> bool:
        """Whether they are there, or all the files that they are imported from."""
        raw = self._raw(scan_id)
        return bool(self.box_file(scan_id) or (raw and all(p.exists() for p in raw_files(raw))))

    def imported_box_file(self, scan_id: str) -> Path:
        if raw := self._raw(scan_id):
            return import_scan(raw, self.labels).boxes
        other = self.find(f"scannet_data/{scan_id}_bbox.npy")
        aside = f" ({other.name} will not do: it is unaligned or lacks object ids)" if other else ""
        raise InputError(
            f"{self.root}: scan {scan_id} is described but has no boxes. Add "
            f"scannet_data/{scan_id}_aligned_bbox.npy{aside}, or the raw scan as scans/{scan_id}/."
        )

    def has_points(self, scan_id: str) -> bool:
        arrays = (f"scannet_data/{scan_id}{end}" for end in ("_aligned_vert.npy", "_vert.npy"))
        return bool(self._mesh(scan_id) or self.first(arrays))

    def point_files(self, scan_id: str, *, normals: bool, hidden: bool = False) -> ScanFiles:
        """The scan's aligned points: published arrays if they serve, else its import."""
        mesh = self._mesh(scan_id)
        if aligned := self.find(f"scannet_data/{scan_id}_aligned_vert.npy"):
            if not (mesh and normals and map_array(aligned).shape[1:] != (9,)):
                return ScanFiles.at(aligned.parent, scan_id)
        elif plain := self.find(f"scannet_data/{scan_id}_vert.npy"):
            # Under this name VoteNet writes aligned points, and ScanRefer unaligned ones with
            # normals. Test scans have no alignment.
            nine = map_array(plain).shape[1:] == (9,)
            if hidden if nine else not (mesh and normals):
                return replace(ScanFiles.at(plain.parent, scan_id), vertices=plain)
            if not mesh:
                raise InputError(
                    f"{plain}: with 9 columns these are ScanRefer's unaligned points, in a "
                    f"different frame from the boxes. Add {scan_id}_aligned_vert.npy beside it."
                )
        if not (raw := mesh.parent if mesh else self._raw(scan_id)):
            otherwise = "" if hidden else ", or use a layout preset, which needs only boxes"
            raise InputError(
                f"{self.root}: scan {scan_id} has no points. Add scannet_data/{scan_id}_aligned_"
                f"vert.npy or the raw scan as {_SCANS[hidden]}/{scan_id}/{otherwise}."
            )
        return import_scan(raw, None if hidden else self.labels)

    def frame_folder(self, scan_id: str, elsewhere: Path | None = None) -> Path | None:
        if elsewhere:
            return elsewhere / scan_id if os.path.isdir(elsewhere / scan_id) else None  # noqa: PTH112
        poses = self.first(f"{place}/{scan_id}/pose" for place in _FRAMES)
        return poses.parent if poses else None

    def footage(
        self, scan_id: str, elsewhere: Path | None, vertices: Path | None, *, hidden: bool
    ) -> Footage:
        """The scan's frames, with poses in the frame of `vertices` and of the boxes."""
        if (folder := self.frame_folder(scan_id, elsewhere)) is None:
            raise InputError(
                f"{elsewhere or self.root}: scan {scan_id} has no camera frames. Export its .sens "
                f"file with ScanNet's SensReader into {_SCANS[hidden]}/{scan_id}/, add "
                f"{_PACKS[hidden]}/, or name the frames' folder with --set dataset.frames_root=DIR."
            )
        info = self.first(f"{place}/{scan_id}/{scan_id}.txt" for place in _SCANS)
        if info:
            return open_footage(folder, info, read_alignment(info, hidden=hidden))
        alignment = recover_alignment(vertices) if vertices else None
        if alignment is None and not hidden:
            raise InputError(
                f"{self.root}: the poses of scan {scan_id} cannot be aligned with its boxes. Add "
                f"ScanNet's scans/{scan_id}/{scan_id}.txt, which has the axisAlignment."
            )
        return open_footage(folder, None, np.eye(4) if alignment is None else alignment)

    def _raw(self, scan_id: str) -> Path | None:
        return self.first(f"{place}/{scan_id}" for place in _SCANS)

    def _mesh(self, scan_id: str) -> Path | None:
        """A scan's folder may hold nothing but its frames."""
        return self.first(str(raw_files(Path(place, scan_id))[0]) for place in _SCANS)


def read_boxes(path: Path) -> tuple[NDArray[np.float64], NDArray[np.int64], tuple[str, ...]]:
    """The corners, NYU40 ids and object ids in an `_aligned_bbox.npy`."""
    rows = np.array(map_array(path), dtype=np.float64)
    if rows.shape[1:] != (8,):
        raise InputError(
            f"{path}: shape {rows.shape}, not 8 columns (centre, size, NYU40 id, object id). "
            "Use the boxes that ScanRefer's preprocessing writes."
        )

    def refuse(faulty: NDArray[np.bool_] | np.bool_, cause: str) -> None:
        if faulty.any():
            raise InputError(f"{path}, row {faulty.argmax()} (from 0): {cause}. Export it again.")

    refuse(~np.isfinite(rows).all(axis=1), "NaN or infinite")
    centres, sizes, nyu40, ids = rows[:, :3], rows[:, 3:6], rows[:, 6], rows[:, 7]
    refuse((sizes < 0).any(axis=1), "a negative size")
    refuse(nyu40 != nyu40.round().clip(0, 40), "the NYU40 id is not a whole number from 0 to 40")
    refuse(
        ids != ids.round().clip(0, MAX_OBJECT_ID),
        f"the object id is not a whole number from 0 to {MAX_OBJECT_ID:,}",
    )
    repeated = np.ones(len(ids), dtype=bool)
    repeated[np.unique(ids, return_index=True)[1]] = False
    refuse(repeated, "a duplicate of an earlier row's object id")
    return (
        np.hstack([centres - sizes / 2, centres + sizes / 2]),
        nyu40.astype(np.int64),
        tuple(map(str, ids.astype(np.int64).tolist())),
    )
