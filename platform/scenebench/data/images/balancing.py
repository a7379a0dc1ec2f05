"""A subset with equally many images of each scene, after MUCH's VG-13K."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from scenebench.errors import InputError

from ..splits import lot

DOUBTFUL_SHARE = 0.2  # the paper discards about as many images as showing no scene
CLASSES = 100
QUOTAS = {"train": 104, "val": 26, "test": 26}  # of each class


@dataclass(frozen=True)
class Guess:
    label: str
    confidence: float


@dataclass(frozen=True)
class Subset:
    classes: tuple[str, ...]
    quotas: Mapping[str, int]  # images of each class, by split
    images: Mapping[str, list[str]]  # by split
    doubtful: int


def balance(
    guesses: Mapping[str, Guess], sides: Mapping[str, Collection[str]], classes: int | None = None
) -> Subset:
    """Drop the least confident images, and draw equally from the commonest classes.

    Every image stays on its side. The rarest kept class sets a side's quota, up to the paper's.
    Unless `classes` says how many to keep, it is the number that gives the largest subset.
    """
    ranked = sorted(guesses, key=lambda image: (guesses[image].confidence, lot(f"doubt {image}")))
    doubtful = set(ranked[: int(len(ranked) * DOUBTFUL_SHARE)])
    sides = {side: images for side, images in sides.items() if images}
    pools: dict[str, dict[str, list[str]]] = defaultdict(lambda: {side: [] for side in sides})
    for side, images in sides.items():
        for image in sorted(set(images) - doubtful, key=lambda image: lot(f"draw {image}")):
            pools[guesses[image].label][side].append(image)

    everywhere = [label for label in sorted(pools) if all(pools[label].values())]
    everywhere.sort(key=lambda label: -sum(map(len, pools[label].values())))
    if len(everywhere) < (classes or 2):
        raise InputError(
            f"Only {len(everywhere)} scenes have a confidently labelled image in each of "
            f"{', '.join(sides)}, and {classes or 2} are needed. Use more images, a run that knows "
            "their scenes, or fewer --classes."
        )

    def quotas(count: int) -> dict[str, int]:
        kept = [pools[label] for label in everywhere[:count]]
        return {side: min(QUOTAS[side], *(len(pool[side]) for pool in kept)) for side in sides}

    counts = range(min(CLASSES, len(everywhere)), 1, -1)  # on a tie, more classes
    count = classes or max(counts, key=lambda count: count * sum(quotas(count).values()))
    kept, drawn = sorted(everywhere[:count]), quotas(count)
    chosen = {s: [i for label in kept for i in pools[label][s][: drawn[s]]] for s in sides}
    return Subset(tuple(kept), drawn, chosen, len(doubtful))
