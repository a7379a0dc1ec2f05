"""Scanning a synthetic room: points on its surfaces, with colours and normals."""

import numpy as np
from numpy.typing import NDArray

from ..labels import NYU40_IDS
from ..raw import Scan, fit_boxes
from .furniture import Kind
from .layout import Item, Room

POINTS = 8000
_FLOOR_POINTS, _WALL_POINTS = 600, 600  # few, so that a small draw still covers every object
WALL_HEIGHT = 2.0
WALL_RGB, FLOOR_RGB = (185, 180, 160), (115, 115, 110)
_NOISE = 0.003  # metres

# The five faces of a cuboid that a scanner sees: the top, then the sides.
_NORMALS = np.array([(0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], dtype=np.float64)


def nyu40_id(kind: Kind) -> int:
    return NYU40_IDS.get(kind.name, 35)  # a lamp, one of ScanRefer's "others"


def scan_room(room: Room, rng: np.random.Generator) -> Scan:
    # By the root of the area: small objects get more than their share.
    sizes = np.array([item.box[3:] - item.box[:3] for item in room.items])
    weights = np.sqrt((sizes * np.roll(sizes, 1, axis=1)).sum(axis=1))
    background = _FLOOR_POINTS + _WALL_POINTS
    counts = rng.multinomial(POINTS - background, weights / weights.sum())

    shell = np.array([[*-room.half, 0, *room.half, WALL_HEIGHT]])
    ground = shell * [1, 1, 1, 1, 1, 0]
    walls = _surface(shell, _WALL_POINTS, WALL_RGB, rng, top=False)
    walls[:, 6:] *= -1  # seen from inside
    surfaces = [_surface(ground, _FLOOR_POINTS, FLOOR_RGB, rng), walls]
    for item, count in zip(room.items, counts, strict=True):
        surfaces.append(_surface(cuboids(item), count, item.kind.rgb, rng))

    vertices = np.vstack(surfaces, dtype=np.float32)
    instances = np.repeat(np.arange(len(counts) + 1, dtype=np.uint32), [background, *counts])
    nyu40 = {i: nyu40_id(item.kind) for i, item in enumerate(room.items)}
    return Scan(vertices, instances, fit_boxes(vertices[:, :3], instances, nyu40))


def cuboids(item: Item) -> NDArray[np.float64]:
    corners = np.array(item.kind.parts, dtype=np.float64).reshape(-1, 2, 3)
    for _ in range(item.turns):
        corners = corners[..., [1, 0, 2]] * [-1, 1, 1] + [1, 0, 0]
    low, high = item.box[:3], item.box[3:]
    placed: NDArray[np.float64] = low + np.sort(corners, axis=1) * (high - low)
    return placed.reshape(-1, 6)


def _surface(
    cuboids: NDArray[np.float64],
    count: int,
    rgb: tuple[int, int, int],
    rng: np.random.Generator,
    *,
    top: bool = True,
) -> NDArray[np.float64]:
    """(count, 9) vertices spread evenly over the faces of (P, 6) cuboids."""
    low, size = cuboids[:, None, :3], cuboids[:, None, 3:] - cuboids[:, None, :3]
    origins = low + size * (_NORMALS > 0)  # (P, 5, 3)
    spans = size * (_NORMALS == 0)
    areas = np.where(_NORMALS == 0, size, 1).prod(axis=2) * [top, 1, 1, 1, 1]
    faces = np.concatenate([origins, spans, np.broadcast_to(_NORMALS, spans.shape)], axis=2)
    rows = faces.reshape(-1, 9).repeat(rng.multinomial(count, areas.ravel() / areas.sum()), axis=0)
    along, noise, grain = rng.random((3, count, 3))
    points = rows[:, :3] + along * rows[:, 3:6] + _NOISE * (2 * noise - 1)
    colors = rgb + rng.uniform(-12, 12, 3) + 16 * (grain - 0.5)
    return np.hstack([points, colors.clip(0, 255).round(), rows[:, 6:]])
