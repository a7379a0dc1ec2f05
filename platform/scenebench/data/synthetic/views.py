"""Filming a synthetic room, into the files that ScanNet's SensReader exports."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..cameras import intrinsics_at
from .layout import Room
from .rays import cast
from .surfaces import FLOOR_RGB, WALL_HEIGHT, WALL_RGB, cuboids

FRAMES = 12  # with a pose; one more has lost it, as happens in real scans
SIZE = (128, 96)
INTRINSICS = intrinsics_at(np.array([[0.9, 1.2], [0.5, 0.5]]), SIZE)  # ScanNet's field of view
_CAMERA_HEIGHT = 2.1  # metres: above every object
_SHADES = np.array([0.8, 0.9, 1.0])  # of faces along x, y and z


def film_room(room: Room, folder: Path, rng: np.random.Generator, *, aligned: bool) -> None:
    """Fill `scans/<id>/`. Only if `aligned` does the scan have an axisAlignment to undo."""
    from PIL import Image

    for kind in ("color", "depth", "pose", "intrinsic"):
        (folder / kind).mkdir(parents=True)
    alignment, info = np.eye(4), "sceneType = Synthetic\n"
    if aligned:
        alignment[:3] = np.column_stack([yaw(rng.uniform(0, 2 * np.pi)), rng.uniform(-4, 4, 3)])
        info += f"axisAlignment = {' '.join(f'{x:.6f}' for x in alignment.flat)}\n"
    (folder / f"{folder.name}.txt").write_text(info, encoding="utf-8")
    padded = np.eye(4)
    padded[:3, :3] = INTRINSICS
    for camera in ("color", "depth"):
        _write_matrix(folder / "intrinsic" / f"intrinsic_{camera}.txt", padded)

    solids, palette = _solids(room)
    poses = [_pose(room, angle, rng) for angle in np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)]
    lost = int(rng.integers(FRAMES))
    for number, pose in enumerate([*poses[: lost + 1], *poses[lost:]]):
        depths, faces = cast(solids, pose, INTRINSICS, SIZE)
        Image.fromarray(palette.take(faces, axis=0)).save(
            folder / f"color/{number}.jpg", quality=90
        )
        millimetres = np.rint(depths * 1000).astype(np.uint16)
        Image.fromarray(millimetres).save(folder / f"depth/{number}.png", compress_level=1)
        raw = np.full((4, 4), -np.inf) if number == lost else np.linalg.solve(alignment, pose)
        _write_matrix(folder / f"pose/{number}.txt", raw)


def yaw(angle: float) -> NDArray[np.float64]:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _solids(room: Room) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """The room's cuboids, and the colour of each face that `cast` names, the void last."""
    x, y = room.half
    walls = [
        [a, b, 0, c, d, WALL_HEIGHT]
        for a, b, c, d in ((-x, -y, -x, y), (x, -y, x, y), (-x, -y, x, -y), (-x, y, x, y))
    ]
    parts = [(np.array([[-x, -y, 0, x, y, 0]]), FLOOR_RGB), (np.array(walls), WALL_RGB)]
    parts += [(cuboids(item), item.kind.rgb) for item in room.items]
    colors = np.repeat([rgb for _, rgb in parts], [len(solids) for solids, _ in parts], axis=0)
    shaded = (colors[:, None] * _SHADES[:, None]).reshape(-1, 3)
    return np.vstack([s for s, _ in parts]), np.vstack([shaded, WALL_RGB]).astype(np.uint8)


def _pose(room: Room, angle: float, rng: np.random.Generator) -> NDArray[np.float64]:
    """A camera on one side of the room that looks down at the other."""
    place = np.append(0.5 * room.half * yaw(angle)[:2, 0], _CAMERA_HEIGHT)
    pitch = np.radians(rng.uniform(28, 40))
    cos, sin = np.cos(pitch), np.sin(pitch)
    facing_x = np.array([[0, -sin, cos], [-1, 0, 0], [0, -cos, -sin]])  # right, down, ahead
    pose = np.eye(4)
    pose[:3] = np.column_stack([yaw(angle + np.pi + rng.uniform(-0.2, 0.2)) @ facing_x, place])
    return pose


def _write_matrix(path: Path, matrix: NDArray[np.float64]) -> None:
    rows = (" ".join(f"{x:.6f}" for x in row) for row in matrix.tolist())
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
