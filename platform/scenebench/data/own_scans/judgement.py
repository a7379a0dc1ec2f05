"""Which way is up in a scan, and what its unit is. Where its shape leaves doubt, the user says."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from .normals import plane_normals
from .placement import TURNS

# Metres in each unit that is assumed, and the least height in metres that is taken as a sign of
# it. A lower one in centimetres could be a room in inches.
_UNITS = {"metres": (1.0, 1.0), "centimetres": (0.01, 1.7), "millimetres": (0.001, 1.0)}
_TALLEST = 4.0  # metres; a taller room could be a low scan in feet
_USUAL = 3.1  # metres; few rooms are taller
_CREDIBLE = (0.5, 10.0)  # metres of height, outside which a given --scale is doubted
_GRID = 12  # cells along each side of the footprint
_SURVEYED = 15_000  # points
_SQUARE = 5  # degrees by which training turns a scan


@dataclass(frozen=True)
class Stance:
    """What a scan is like if one direction is up."""

    height: float  # in the file's unit
    flat: bool  # clearly lower than it is wide and long
    floor: float  # the share of its footprint that has a level surface at the bottom
    ceiling: float  # the same at the top
    furnished: bool  # what stands away from the walls is mostly in the lower part

    @property
    def openness(self) -> float:
        return self.floor - self.ceiling

    @property
    def is_room(self) -> bool:
        closed = self.ceiling >= 0.6 and self.furnished
        return self.flat and self.floor >= 0.6 and (self.openness >= 0.3 or closed)


def check_options(up: str | None, scale: float | None) -> None:
    if up is not None and up not in TURNS:
        raise InputError(f"--up {up} is no direction. Give one of {', '.join(TURNS)}.")
    if scale is not None and not 1e-9 <= scale <= 1e9:
        raise InputError(
            f"--scale {scale:g} is no length. Give the metres in one unit of the file, as 0.001 "
            "for millimetres."
        )


def settle(
    path: Path, points: NDArray[np.float64], up: str | None, scale: float | None
) -> tuple[str, float, list[str]]:
    """`up` and `scale`, as given or as the points show them, and notes that say which.

    Only z and y are assumed to be up: a scan of a ceiling looks like a floor upside down.
    """
    sizes = np.ptp(np.percentile(points, [0.5, 99.5], axis=0), axis=0)
    seen = _clear_direction(_stances(points), scale)
    chosen = up or (seen if seen in ("z", "y") else None)
    flattest = "xyz"[sizes.argmin()]
    height = sizes["xyz".index((chosen or flattest)[-1])]
    unit = _unit(height)
    metres = scale or (_UNITS[unit][0] if unit else None)

    if chosen is None or metres is None:
        doubts, options = [], []
        if chosen is None:
            doubts.append("which way is up")
            options.append(
                f"--up z or --up y (it is flattest along {flattest}; also x, -x, -y, -z)"
            )
        if metres is None:
            doubts.append("what its unit is")
            options.append(
                "--scale S, the metres in one unit (1 for metres, 0.001 for millimetres)"
            )
        raise InputError(
            f"{path}: the scan measures {' x '.join(f'{size:,.4g}' for size in sizes)}, and its "
            f"shape does not show {' or '.join(doubts)}. Give {', and '.join(options)}."
        )

    notes = []
    assumed = [f"{chosen} up (--up {chosen})"] * (up is None)
    assumed += [f"{unit} (--scale {metres:g})"] * (scale is None)
    if assumed:
        notes.append(f"Assumed {' and '.join(assumed)}: it is {height * metres:.1f} m high.")
    if seen not in (None, chosen):
        other = "upside down, or like a ceiling" if seen[-1] == chosen[-1] else f"like --up {seen}"
        notes.append(f"Used --up {chosen}, but it looks {other}.")
    if not _CREDIBLE[0] <= height * metres <= _CREDIBLE[1]:
        notes.append(f"With these options it is {height * metres:,.4g} m high. Check --scale.")
    return chosen, metres, notes


def wall_angle(points: NDArray[np.float32]) -> int:
    """Degrees anticlockwise from the axes to the walls, of upright points in random order.

    0 if the walls are as near the axes as in training, or have no common direction.
    """
    surveyed = points[:_SURVEYED].astype(np.float64)
    normals = plane_normals(surveyed[: _SURVEYED // 3], surveyed)
    x, y, _ = normals[np.abs(normals[:, 2]) < 0.25].T
    if len(x) < 100:
        return 0
    # At four times their angle, the four walls of a room all point one way.
    mean = np.exp(4j * np.arctan2(y, x)).mean()
    degrees = round(float(np.angle(mean, deg=True)) / 4)
    return degrees if abs(mean) > 0.25 and abs(degrees) > _SQUARE else 0


def _unit(height: float) -> str | None:
    """The unit in which this is the height of a room."""
    return next((u for u, (m, least) in _UNITS.items() if least <= height * m <= _TALLEST), None)


def _clear_direction(stances: dict[str, Stance], scale: float | None) -> str | None:
    rooms = [name for name, stance in stances.items() if stance.is_room]
    if len(rooms) != 1:
        return None
    best = stances[up := rooms[0]]
    if scale is None:
        scale = _UNITS[unit][0] if (unit := _unit(best.height)) else 2.5 / best.height
    # A scan along one wall is flat too, with that wall for its floor. So no other side may do for
    # the floor: of a room of the usual height, or of a tall one if it does nearly as well.
    for name, other in stances.items():
        tallest = _TALLEST if other.openness > best.openness - 0.3 else _USUAL
        if name[-1] != up[-1] and other.floor >= 0.25 and other.height * scale <= tallest:
            return None
    return up


def _stances(points: NDArray[np.float64]) -> dict[str, Stance]:
    """For each direction; for none if the points span no volume. They come in random order."""
    low, high = np.percentile(points, [0.5, 99.5], axis=0)
    if (high - low).min() <= 1e-3 * (high - low).max():
        return {}
    points = points[((points >= low) & (points <= high)).all(axis=1)] - (low + high) / 2
    # One point a voxel, so that surfaces count by their area and not by how closely they were seen.
    voxels = np.rint(points * 50 / np.median(high - low)).astype(np.int64)
    _, firsts = np.unique(voxels @ [1, 1 << 20, 1 << 40], return_index=True)
    thinned = points[np.sort(firsts)]
    if len(thinned) < 2 * _GRID**2:
        return {}
    points = thinned[:_SURVEYED]
    normals = plane_normals(points, thinned)
    return {
        name: _stance(points @ turn.T, np.abs(turn @ (high - low)), np.abs(normals @ turn[2]) > 0.9)
        for name, turn in TURNS.items()
    }


def _stance(
    points: NDArray[np.float64], sizes: NDArray[np.float64], level: NDArray[np.bool_]
) -> Stance:
    """Of upright points about the origin."""
    shares = (points / sizes + 0.5).clip(0, 0.999)
    cells, heights = (shares[:, :2] * _GRID).astype(np.intp) @ [_GRID, 1], shares[:, 2]
    inner = heights[(np.abs(shares - 0.5) < 0.35).all(axis=1)]

    def cover(which: NDArray[np.bool_]) -> float:
        return len(np.unique(cells[level & which])) / len(np.unique(cells))

    return Stance(
        height=float(sizes[2]),
        flat=bool(sizes[2] <= 0.8 * sizes[:2].min()),
        floor=cover(heights < 0.2),
        ceiling=cover(heights > 0.75),
        furnished=bool((inner < 0.5).sum() > 4 * (inner >= 0.5).sum() + len(points) / 100),
    )
