"""95% intervals from a seeded bootstrap over scenes, whose objects are not independent.

An interval is the value ± Student's t × the bootstrap's standard error. The percentiles of
the resampled values make too narrow an interval when scenes are few and unequal in size.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Score

RESAMPLES = 1000
SEED = 0
_BLOCK = 250  # resamples at a time, which bounds mAP's memory

Floats = NDArray[np.float64]
# How often each scene is drawn, as (B, S), to each metric's B values.
Estimator = Callable[[Floats], Mapping[str, Floats]]


@dataclass(frozen=True)
class Uncertainty:
    variance: float
    degrees: float  # of freedom of that estimate

    def margin(self) -> float:
        """Half the width of the 95% interval."""
        from scipy.special import stdtrit

        return float(stdtrit(self.degrees, 0.975) * np.sqrt(self.variance))

    def p_value(self, difference: float) -> float:
        """Two-sided, against a true difference of 0."""
        from scipy.special import stdtr

        if self.variance == 0:
            return float(difference == 0)
        return float(2 * stdtr(self.degrees, -abs(difference) / np.sqrt(self.variance)))


def observe(estimate: Estimator, scenes: int) -> dict[str, float]:
    """Each metric on the scenes as they are."""
    return {name: float(value[0]) for name, value in estimate(np.ones((1, scenes))).items()}


def resample(estimate: Estimator, scenes: int) -> dict[str, Floats]:
    """Each metric on every resample. Equal counts of scenes get equal draws, which pairs runs."""
    draws = np.split(_draws(scenes), RESAMPLES // _BLOCK)
    blocks = [estimate(block.astype(np.float64)) for block in draws]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


@lru_cache(maxsize=1)
def _draws(scenes: int) -> NDArray[np.uint8]:
    rng = np.random.default_rng(SEED)
    counts = np.empty((RESAMPLES, scenes), np.uint8)  # no scene is drawn anywhere near 256 times
    for row in counts:
        row[:] = np.bincount(rng.integers(scenes, size=scenes), minlength=scenes)
    counts.flags.writeable = False
    return counts


def can_resample(sizes: NDArray[np.int64]) -> bool:
    return bool(np.count_nonzero(sizes) > 1)


def scene_noise(resampled: Floats, sizes: NDArray[np.int64]) -> Uncertainty:
    """The uncertainty that the choice of scenes leaves. `sizes` counts their objects."""
    # Kish's effective number: a few large scenes tell less than as many equal ones.
    scenes = float(sizes.sum() ** 2 / np.square(sizes).sum())
    degrees = max(scenes - 1, 1.0)
    # NaN marks a resample that drew no object.
    return Uncertainty(float(np.nanvar(resampled)) * (degrees + 1) / degrees, degrees)


def bootstrap(estimate: Estimator, sizes: NDArray[np.int64], *, intervals: bool) -> list[Score]:
    """Each metric, with its interval if that is wanted and there is more than one scene."""
    values = observe(estimate, len(sizes))
    if not (intervals and can_resample(sizes)):
        return [Score(name, value) for name, value in values.items()]
    resampled = resample(estimate, len(sizes))
    margins = {name: scene_noise(resampled[name], sizes).margin() for name in values}
    return [Score(name, x, x - margins[name], x + margins[name]) for name, x in values.items()]


def in_range(score: Score) -> Score:
    """Cut an interval to the values that its metric can take."""
    if score.low is None or score.high is None:
        return score
    top = max(1000.0 if score.name.startswith("cider") else 100.0, score.value)
    return replace(score, low=max(score.low, 0.0), high=min(score.high, top))


def scene_means(values: Mapping[str, Mapping[str, float]]) -> tuple[Score, ...]:
    """Each figure's mean, times 100, over the scenes that give it a finite value."""
    figures: defaultdict[str, list[float]] = defaultdict(list)
    for scene_id in sorted(values):
        for name, value in values[scene_id].items():
            if np.isfinite(value):
                figures[name].append(100 * value)
    return tuple(_mean(name, np.array(column)) for name, column in figures.items())


def _mean(name: str, column: Floats) -> Score:
    def estimate(weights: Floats) -> dict[str, Floats]:
        return {name: weights @ column / len(column)}

    return bootstrap(estimate, np.ones(len(column), dtype=np.int64), intervals=True)[0]
