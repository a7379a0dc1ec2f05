"""Paired differences between runs, or between groups of seeds, on the same scenes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scenebench.records import ProtocolResult

from .estimators import estimator
from .items import unpack
from .statistics import Estimator, Floats, Uncertainty, can_resample, observe, resample, scene_noise


@dataclass(frozen=True)
class Difference:
    """One metric. Values are means over a side's runs, and spreads their standard deviations."""

    name: str
    first: float
    second: float
    first_spread: float | None
    second_spread: float | None
    difference: float  # second − first
    low: float | None
    high: float | None
    p_value: float | None


@dataclass(frozen=True)
class Change:
    """One object. Its CIDEr is the mean over a side's runs; a caption is None for a miss."""

    scene: str
    object_id: str
    name: str
    reference: str
    first: float
    second: float
    first_caption: str | None
    second_caption: str | None


def differences(
    first: Sequence[ProtocolResult], second: Sequence[ProtocolResult]
) -> tuple[Difference, ...]:
    """Every metric that all the results have. They must share their protocol and their data."""
    sides = ([estimator(result.items) for result in side] for side in (first, second))
    return paired_differences(*sides, sizes=first[0].items["sizes"])


def paired_differences(
    first: Sequence[Estimator], second: Sequence[Estimator], *, sizes: NDArray[np.int64]
) -> tuple[Difference, ...]:
    values = [[observe(run, len(sizes)) for run in side] for side in (first, second)]
    resampled = [[resample(run, len(sizes)) for run in side] for side in (first, second)]
    rows = []
    for name in values[0][0]:
        if not all(name in run for side in values for run in side):
            continue
        a, b = (np.array([run[name] for run in side]) for side in values)
        gap = round(float(b.mean() - a.mean()), 9)  # the order of a sum is no difference
        low = high = p_value = None
        if can_resample(sizes):
            draws = [np.array([run[name] for run in side]) for side in resampled]
            noise = _noise([a, b], draws, sizes)
            low, high, p_value = gap - noise.margin(), gap + noise.margin(), noise.p_value(gap)
        means = float(a.mean()), float(b.mean())
        rows.append(Difference(name, *means, spread(a), spread(b), gap, low, high, p_value))
    return tuple(rows)


def spread(values: Sequence[float] | Floats) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def _noise(values: list[Floats], draws: list[Floats], sizes: NDArray[np.int64]) -> Uncertainty:
    """Scenes and seeds as crossed random effects. Each side has (runs,) values, (runs, B) draws."""
    scenes = scene_noise(draws[1].mean(axis=0) - draws[0].mean(axis=0), sizes)
    seeds, twice = [], 0.0
    for side, drawn in zip(values, draws, strict=True):
        if (runs := len(side)) > 1:
            seeds.append(Uncertainty(float(side.var(ddof=1)) / runs, runs - 1))
            # A seed's luck with single scenes shows in both variances, and must count once.
            luck = sum(scene_noise(run, sizes).variance for run in drawn - drawn.mean(axis=0))
            twice += luck / (runs - 1) / runs
    parts = [Uncertainty(max(scenes.variance - twice, 0.0), scenes.degrees), *seeds]
    variance = sum(part.variance for part in parts)
    # Welch and Satterthwaite's degrees of freedom.
    doubt = sum(part.variance**2 / part.degrees for part in parts)
    return Uncertainty(variance, variance**2 / doubt if doubt else scenes.degrees)


def changes(
    first: Sequence[ProtocolResult],
    second: Sequence[ProtocolResult],
    *,
    count: int = 10,
    threshold: float = 0.5,
) -> tuple[Change, ...]:
    """The objects whose CIDEr moved most, with each side's caption nearest to its mean."""
    if not all(f"scores@{threshold:g}" in result.items for result in (*first, *second)):
        return ()
    before, after = _objects(first, threshold), _objects(second, threshold)
    moved = [key for key in sorted(before) if abs(after[key][0] - before[key][0]) > 1e-3]
    moved.sort(key=lambda key: -abs(after[key][0] - before[key][0]))
    items = first[0].items
    texts = zip(unpack(items["object_names"]), unpack(items["references"]), strict=True)
    about = dict(zip(_keys(first[0]), texts, strict=True))
    return tuple(
        Change(*key, *about[key], before[key][0], after[key][0], before[key][1], after[key][1])
        for key in moved[:count]
    )


def _keys(result: ProtocolResult) -> list[tuple[str, str]]:
    scenes, ids = unpack(result.items["scenes"]), unpack(result.items["object_ids"])
    return [(scenes[s], i) for s, i in zip(result.items["object_scenes"], ids, strict=True)]


def _objects(
    side: Sequence[ProtocolResult], k: float
) -> dict[tuple[str, str], tuple[float, str | None]]:
    """By scene and id, since equal annotations may have come in another order."""
    runs: dict[tuple[str, str], list[tuple[float, str | None]]] = {}
    for result in side:
        captions = unpack(result.items["captions"])
        scores, numbers = result.items[f"scores@{k:g}"][:, 0], result.items[f"caption@{k:g}"]
        for key, cider, number in zip(_keys(result), scores.tolist(), numbers, strict=True):
            runs.setdefault(key, []).append(
                (100 * cider, captions[number] if number >= 0 else None)
            )
    objects = {}
    for key, outcomes in runs.items():
        mean = sum(cider for cider, _ in outcomes) / len(outcomes)
        nearest = np.argmin([abs(cider - mean) for cider, _ in outcomes])
        objects[key] = mean, outcomes[nearest][1]
    return objects
