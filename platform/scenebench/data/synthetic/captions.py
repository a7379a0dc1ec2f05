"""Captions of synthetic objects. No relation names a side, so all survive augmentation."""

from collections.abc import Iterator
from itertools import combinations
from math import dist, hypot

import numpy as np

from .layout import Item, Room

_TEMPLATES = (
    "the {thing} is {relation} .",
    "there is {a} {thing} {relation} .",
    "this is {a} {thing} . it is {relation} .",
    "{a} {thing} that is {relation} .",
)
_MAX_TOKENS = 14


def describe(item: Item, room: Room, rng: np.random.Generator) -> list[str]:
    """Three to five different captions, which go through the item's relations in turn."""
    thing = f"{item.kind.color} {item.kind.name}"
    article = "an" if thing[0] in "aeiou" else "a"
    relations = list(_relations(item, room))
    templates = [_TEMPLATES[i] for i in rng.permutation(len(_TEMPLATES))]
    captions = (
        templates[(lap + i) % len(templates)].format(a=article, thing=thing, relation=relation)
        for lap in range(len(templates))
        for i, relation in enumerate(relations)
    )
    return [text for text in captions if len(text.split()) <= _MAX_TOKENS][: rng.integers(3, 6)]


def _relations(item: Item, room: Room) -> Iterator[str]:
    """True statements, the most telling first. Each holds by a margin where it can."""
    others = sorted(
        (other for other in room.items if other is not item),
        key=lambda other: dist(_centre(item), _centre(other)),
    )
    if item.support:
        yield f"on the {item.support.kind.name}"
    yield from (f"under the {other.kind.name}" for other in others if other.support is item)

    beside = [o for o in others if not (item.support or o.support) and _gap(item, o) < 0.7]
    if beside:
        yield f"next to the {beside[0].kind.name}"
    if (room.half - np.maximum(-item.box[:2], item.box[3:5]) < 0.3).all():
        yield "in the corner of the room"
    yield f"closest to the {others[0].kind.name}"
    for one, other in combinations(beside, 2):
        if _cosine(item, one, other) < -0.85:
            yield f"between the {one.kind.name} and the {other.kind.name}"
            break
    for other in beside[:1]:
        difference = item.box[5] - other.box[5]
        if not (item.kind.lift or other.kind.lift) and abs(difference) > 0.3:
            yield f"{'taller' if difference > 0 else 'shorter'} than the {other.kind.name}"


def _centre(item: Item) -> list[float]:
    box = item.box.tolist()
    return [(low + high) / 2 for low, high in zip(box[:3], box[3:], strict=True)]


def _gap(one: Item, other: Item) -> float:
    """The distance between two footprints."""
    a, b = one.box.tolist(), other.box.tolist()
    return hypot(*(max(a[k] - b[k + 3], b[k] - a[k + 3], 0) for k in (0, 1)))


def _cosine(item: Item, one: Item, other: Item) -> float:
    """Of the angle at `item` between the other two, seen from above."""
    u, v = (np.subtract(_centre(end), _centre(item))[:2] for end in (one, other))
    return float(u @ v / (hypot(*u) * hypot(*v)))
