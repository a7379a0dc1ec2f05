"""Choosing a room's objects and finding each a place."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .furniture import KINDS, PORTABLE, SUPPORTS, Kind

GAP = 0.35  # metres between any two footprints
WALL_GAP = 0.1
_TRIES = 64  # places drawn for an object before the room is enlarged


@dataclass(frozen=True, eq=False)
class Item:
    kind: Kind
    box: NDArray[np.float64]  # (6,) low and high corner
    turns: int  # quarter turns about z, anticlockwise
    support: "Item | None" = None


@dataclass(frozen=True, eq=False)
class Room:
    half: NDArray[np.float64]  # (2,) the walls are at -half and +half
    items: list[Item]


def draw_rooms(rng: np.random.Generator) -> Iterator[Room]:
    """Rooms without end. Kinds are dealt like cards, so all occur equally often."""
    deck: list[Kind] = []
    while True:
        count = int(rng.integers(6, 10))
        if len(deck) < count:
            deck += [KINDS[i] for i in rng.permutation(len(KINDS))]
        hand, deck = deck[:count], deck[count:]
        yield _furnish(hand, rng)


def _furnish(kinds: list[Kind], rng: np.random.Generator) -> Room:
    tops = sum(kind.name in SUPPORTS for kind in kinds)
    raised = [i for i, kind in enumerate(kinds) if kind.name in PORTABLE and rng.random() < 0.7]
    raised = raised[:tops]
    standing = [kind for i, kind in enumerate(kinds) if i not in raised]
    standing.sort(key=lambda kind: -kind.size[0] * kind.size[1])
    area = sum((kind.size[0] + GAP) * (kind.size[1] + GAP) for kind in standing)
    half = np.sqrt(1.2 * area) / 2 * rng.uniform(0.9, 1.1, 2)
    while (items := _arrange(standing, half, rng)) is None:
        half = half * 1.06

    supports = [item for item in items if item.kind.name in SUPPORTS]
    for i, j in zip(raised, rng.permutation(tops), strict=False):
        below, turns = supports[j].box, int(rng.integers(4))
        size = _size(kinds[i], turns, rng)
        slack = below[3:5] - below[:2] - size[:2]
        low = np.append(below[:2] + slack * rng.random(2), below[5])
        items.append(Item(kinds[i], np.append(low, low + size), turns, supports[j]))
    # An object's id must say nothing of its size or place.
    return Room(half, [items[i] for i in rng.permutation(len(items))])


def _arrange(
    kinds: list[Kind], half: NDArray[np.float64], rng: np.random.Generator
) -> list[Item] | None:
    items: list[Item] = []
    for kind in kinds:
        turns = int(rng.integers(4))
        size = _size(kind, turns, rng)
        slack = 2 * (half - WALL_GAP) - size[:2]
        # Clipping pushes many objects against a wall, which packs the room tightly.
        shares = rng.uniform(-0.25, 1.25, (_TRIES, 2)).clip(0, 1)
        if kind.lift:  # with its back to a wall
            shares[:, (turns + 1) % 2] = turns in (1, 2)
        lows = WALL_GAP - half + shares * slack
        taken = np.array([item.box for item in items]).reshape(-1, 1, 6)
        apart = (lows >= taken[..., 3:5] + GAP) | (lows + size[:2] + GAP <= taken[..., :2])
        free = apart.any(axis=2).all(axis=0)
        if slack.min() < 0 or not free.any():
            return None
        low = np.append(lows[free.argmax()], kind.lift)
        items.append(Item(kind, np.append(low, low + size), turns))
    return items


def _size(kind: Kind, turns: int, rng: np.random.Generator) -> NDArray[np.float64]:
    size: NDArray[np.float64] = np.array(kind.size) * rng.uniform(0.9, 1.1, 3)
    return size[[1, 0, 2]] if turns % 2 else size
