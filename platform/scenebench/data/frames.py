"""ScanNet's RGB-D frames, as SensReader exports them and as scannet_frames_25k holds them."""

import io
import os
from dataclasses import dataclass, fields, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder
from scenebench.records import FrameArrays

from .cameras import find_intrinsics, intrinsics_at, read_lens, read_pose
from .files import build_once, cache_key, file_digest, map_array, reading, remember, stamp
from .images.pixels import check_size, decode

VERSION = 1  # of the reading; part of the caches' keys

_ENDINGS = {"color": (".jpg", ".jpeg", ".png"), "depth": (".png",), "pose": (".txt",)}
# Loose, since a cleaned mesh lacks some of what the sensor saw.
_NEAR, _MIN_NEAR = 0.2, 0.5  # metres, and the share of depths
_MAX_DEPTH = 4000  # millimetres; the sensor is too noisy beyond


@dataclass(frozen=True, eq=False)
class Footage:
    """Frames of one scan that have a pose. It holds their names and no pixels."""

    folder: Path
    names: list[list[str]]  # of each frame's colour, depth and pose, in the order of recording
    lost: int  # frames without a pose
    incomplete: int  # frames that lack one of their three files
    intrinsics: tuple[Path, Path]  # of colour and depth
    alignment: NDArray[np.float64]  # (4, 4) from the raw scan to the frame of the points

    def __len__(self) -> int:
        return len(self.names)

    def spread(self, count: int) -> "Footage":
        """Up to `count` frames, evenly spaced."""
        count = min(count, len(self))
        middles = ((2 * i + 1) * len(self) // (2 * count) for i in range(count))
        return replace(self, names=[self.names[i] for i in middles])

    def sources(self) -> object:
        """What changes whenever `read` would give something else."""
        paths = [*self.intrinsics, *(self.folder / name for row in self.names for name in row)]
        return VERSION, [stamp(path) for path in paths], self.alignment.tolist()

    def read(self, size: tuple[int, int], start: int = 0, count: int | None = None) -> FrameArrays:
        """Frames at this width and height, with their depths on the pixels of their colours."""
        from PIL.Image import Resampling

        names = self.names[start:][:count]
        colors = np.empty((len(names), size[1], size[0], 3), np.uint8)
        depths = np.empty(colors.shape[:3], np.uint16)
        poses = np.empty((len(names), 4, 4))
        for i, row in enumerate(names):
            color_path, depth_path, pose_path = (self.folder / name for name in row)
            color, depth = decode(color_path).stored, _read_depth(depth_path)
            if i == 0:
                intrinsics = intrinsics_at(read_lens(self.intrinsics[0], "color", color.size), size)
                depth_lens = read_lens(self.intrinsics[1], "depth", depth.shape[::-1])
            if (pose := read_pose(pose_path)) is None:
                raise InputError(f"{pose_path}: its pose has been lost. Remove the file.")
            colors[i] = np.asarray(color.resize(size, Resampling.BILINEAR))
            depths[i] = _register(depth, depth_lens, intrinsics, size)
            poses[i] = self.alignment @ pose
        return FrameArrays(colors, depths, poses, intrinsics)

    def check(self, vertices: Path) -> None:
        """Raise `InputError` unless the surfaces that a few frames show lie at the points."""
        from scipy.spatial import KDTree

        frames = self.spread(4).read((24, 18))
        k, v, u = np.nonzero((frames.depths > 0) & (frames.depths <= _MAX_DEPTH))
        rays = np.column_stack([u, v, np.ones(len(u))]) @ np.linalg.inv(frames.intrinsics).T
        local = rays * frames.depths[k, v, u, None] / 1000
        shown = np.einsum("nij,nj->ni", frames.poses[k, :3, :3], local) + frames.poses[k, :3, 3]
        tree = KDTree(map_array(vertices)[:, :3], balanced_tree=False)
        distances = tree.query(shown, distance_upper_bound=_NEAR)[0]
        if (near := np.isfinite(distances).sum() / max(len(shown), 1)) < _MIN_NEAR:
            raise InputError(
                f"{self.folder}: only {near:.0%} of the frames' depths lie at the points of "
                f"{vertices}. Use this scan's own frames, with depths in millimetres and poses "
                "from the camera to the unaligned scan, and its own axisAlignment."
            )


def open_footage(folder: Path, info: Path | None, alignment: NDArray[np.float64]) -> Footage:
    """`info` is the scan's description, which calibrates frames that come without intrinsics."""
    complete, incomplete = _list_frames(folder)
    poses = [folder / row[2] for row in complete]
    key = VERSION, [stamp(path) for path in poses]
    posed = remember("frame-poses", key, lambda: [read_pose(path) is not None for path in poses])
    names, lost = list(compress(complete, posed)), posed.count(False)
    if not names:
        cause = f"all {lost:,} frames have lost their pose" if lost else "no frame is complete"
        raise InputError(
            f"{folder}: {cause}. A frame needs color/N.jpg, depth/N.png and a finite pose/N.txt."
        )
    color, depth = (find_intrinsics(folder, camera, info) for camera in ("color", "depth"))
    return Footage(folder, names, lost, incomplete, (color, depth), alignment)


def cache_frames(footage: Footage, size: tuple[int, int], vertices: Path | None) -> Path:
    """Decode the frames once, into the folder that `load_frames` takes."""

    def fill(folder: Path) -> None:
        if vertices:
            footage.check(vertices)
        folder.mkdir()
        for path, array in zip(_arrays(folder), vars(footage.read(size)).values(), strict=True):
            np.save(path, array)

    key = cache_key(footage.sources(), size, vertices and stamp(vertices))
    return build_once(cache_folder("frames") / key, fill)


def frames_digest(folder: Path) -> str:
    return file_digest(*_arrays(folder))


def load_frames(folder: Path) -> FrameArrays:
    return FrameArrays(*map(map_array, _arrays(folder)))


def _arrays(folder: Path) -> list[Path]:
    return [folder / f"{field.name}.npy" for field in fields(FrameArrays)]


def _list_frames(folder: Path) -> tuple[list[list[str]], int]:
    """The files of the frames that have all three, and how many other frames have some."""
    found: list[dict[int, str]] = []
    for kind, endings in _ENDINGS.items():
        with reading(folder / kind, "a folder"):
            parts = [name.rpartition(".") for name in sorted(os.listdir(folder / kind))]  # noqa: PTH208 (thousands a scan)
        usable = ((n, end) for n, _, end in parts if n.isdecimal() and f".{end.lower()}" in endings)
        found.append({int(n): f"{kind}/{n}.{end}" for n, end in usable})
    complete = [[kind[n] for kind in found] for n in sorted(set(found[0]).intersection(*found))]
    return complete, len(set().union(*found)) - len(complete)


def _read_depth(path: Path) -> NDArray[np.uint16]:
    from PIL import Image

    with reading(path, "a 16-bit PNG of depths", SyntaxError, Image.DecompressionBombError):
        content = io.BytesIO(path.read_bytes())
        try:
            image = Image.open(content, formats=["PNG"])
            check_size(str(path), image.size)
            if not image.mode.startswith("I"):
                raise ValueError("its samples have 8 bits")
            return np.asarray(image, dtype=np.uint16)
        except OSError as error:  # Pillow's word for other bytes
            raise ValueError("it cannot be decoded") from error


def _register(
    depth: NDArray[np.uint16],
    lens: NDArray[np.float64],
    intrinsics: NDArray[np.float64],
    size: tuple[int, int],
) -> NDArray[np.uint16]:
    """The nearest depth along each colour pixel's ray. A mean of depths lies on no surface."""
    for xy, axis in enumerate((1, 0)):
        slopes = (np.arange(size[xy]) - intrinsics[xy, 2]) / intrinsics[xy, xy]
        index = np.floor((slopes * lens[0, xy] + lens[1, xy]) * depth.shape[axis]).astype(np.intp)
        inside = (index >= 0) & (index < depth.shape[axis])
        depth = depth.take(index, axis, mode="clip") * np.expand_dims(inside, 1 - axis)
    return depth
