"""The matrices of ScanNet's camera frames: poses and intrinsics."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from .files import read_text, reading
from .raw import check_rigid

# ScanNet's depth and colour. An export may resize the pictures, but never the intrinsics.
_SENSOR_SIZES = ((640, 480), (1296, 968))


def read_pose(path: Path) -> NDArray[np.float64] | None:
    """From the camera to the raw scan, or None where tracking was lost."""
    text = read_text(path)
    if "#" in text:  # -1.#INF, as Windows prints it
        return None
    with reading(path, "a camera's 4x4 pose"):
        pose = np.array(text.split(), dtype=np.float64).reshape(4, 4)
        if not np.isfinite(pose).all():
            return None
        check_rigid(pose)
    return pose


def find_intrinsics(folder: Path, camera: str, info: Path | None) -> Path:
    """The file that calibrates `camera`, which is color or depth."""
    exported = (
        folder / "intrinsic" / f"intrinsic_{camera}.txt",
        folder / f"intrinsics_{camera}.txt",
    )
    if found := next((path for path in (*exported, info) if path and path.is_file()), None):
        return found
    raise InputError(
        f"{exported[0]}: no such file. Export the frames with --export_intrinsics, or add "
        f"ScanNet's scans/{folder.name}/{folder.name}.txt."
    )


def read_lens(path: Path, camera: str, size: tuple[int, int]) -> NDArray[np.float64]:
    """Focal lengths and centre (2, 2), each as x and y in shares of a picture of that size."""
    text = read_text(path)
    with reading(path, f"the intrinsics of the {camera} camera", KeyError):
        if fields := dict(re.findall(r"^\s*(\w+)\s*=(.*)", text, re.MULTILINE)):
            lens = np.array([[float(fields[f"{a}{b}_{camera}"]) for b in "xy"] for a in "fm"])
        else:
            matrix = np.array(text.split(), dtype=np.float64)
            matrix = matrix.reshape((3, 3) if len(matrix) == 9 else (4, 4))
            lens = np.array([matrix.diagonal()[:2], matrix[:2, 2]])
        if not np.isfinite(lens).all() or lens.min() <= 0:
            raise ValueError("a focal length or the centre is not a positive number")
    for calibrated in (size, *_SENSOR_SIZES):
        shares: NDArray[np.float64] = (lens + np.array([[0], [0.5]])) / calibrated
        if np.abs(shares[1] - 0.5).max() < 0.05:
            return shares
    raise InputError(
        f"{path}: the centre ({lens[1, 0]:g}, {lens[1, 1]:g}) is far from the middle of the "
        f"{size[0]} x {size[1]} {camera} pictures. Export pictures and intrinsics together."
    )


def intrinsics_at(lens: NDArray[np.float64], size: tuple[int, int]) -> NDArray[np.float64]:
    """The 3x3 matrix for pictures of this width and height."""
    (fx, fy), (cx, cy) = lens * size
    return np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])
