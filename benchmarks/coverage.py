"""Whether intervals and p-values mean what they say, on synthetic scores with a known truth.

    SCENEBENCH_TEST_DATA=DIR python -m benchmarks.coverage [--trials N]

Scenes take their numbers of described objects from the real validation scenes.
"""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from scenebench.data.scanrefer import ScanRefer
from scenebench.data.scans import ScanOptions
from scenebench.metrics.comparison import paired_differences
from scenebench.metrics.detection import Wanted, map_estimator, rank_detections
from scenebench.metrics.items import Items
from scenebench.metrics.matching import described_regions
from scenebench.metrics.statistics import Estimator, Floats, bootstrap, resample
from scenebench.records import Predictions

Sizes = NDArray[np.int64]
Trial = Callable[[Generator, Sizes], bool]

SCENES = (141, 28)
FOUND = 0.5  # share of objects, on average
CIDER_IF_FOUND = 70.0
TRUTH = FOUND * CIDER_IF_FOUND
SEED_SPREAD = 0.03  # of the score: about one point of CIDEr
CLASS_SHARES = 0.7 ** np.arange(12) / (0.7 ** np.arange(12)).sum()  # the rarest is 0.6%


def factor(rng: Generator, spread: float, count: int) -> Floats:
    """Positive and skewed, with mean 1."""
    return rng.gamma(spread**-2, spread**2, count)


def shared_scores(rng: Generator, sizes: Sizes) -> Floats:
    """Each object's score as far as it is the same for every model. Scenes differ in ease."""
    found = rng.random(sizes.sum()) < rng.beta(8 * FOUND, 8 * (1 - FOUND), len(sizes)).repeat(sizes)
    ease = factor(rng, 0.3, len(sizes)).repeat(sizes)
    return CIDER_IF_FOUND * found * ease * factor(rng, 0.6, sizes.sum())


def vary(rng: Generator, scores: Floats, sizes: Sizes) -> Floats:
    """Add a method's or a seed's own luck with each scene and each object."""
    return scores * factor(rng, 0.15, len(sizes)).repeat(sizes) * factor(rng, 0.5, sizes.sum())


def mean_of(scores: Floats, sizes: Sizes) -> Estimator:
    sums = np.add.reduceat(scores, sizes.cumsum() - sizes)
    return lambda weights: {"cider": weights @ sums / (weights @ sizes)}


def covers(rng: Generator, sizes: Sizes) -> bool:
    scores = vary(rng, shared_scores(rng, sizes), sizes)
    (score,) = bootstrap(mean_of(scores, sizes), sizes, intervals=True)
    return score.low <= TRUTH <= score.high


def percentiles_cover(rng: Generator, sizes: Sizes) -> bool:
    scores = vary(rng, shared_scores(rng, sizes), sizes)
    low, high = np.percentile(resample(mean_of(scores, sizes), len(sizes))["cider"], [2.5, 97.5])
    return low <= TRUTH <= high


def called_different(seeds: int, seed_spread: float, gain: float = 1.0) -> Trial:
    """Two methods, of which the second is truly `gain` times as good."""

    def trial(rng: Generator, sizes: Sizes) -> bool:
        shared = shared_scores(rng, sizes)
        sides = []
        for method in (vary(rng, shared, sizes), gain * vary(rng, shared, sizes)):
            levels = rng.normal(1, seed_spread, seeds)
            sides.append([mean_of(level * vary(rng, method, sizes), sizes) for level in levels])
        (difference,) = paired_differences(*sides, sizes=sizes)
        return difference.p_value < 0.05

    return trial


def detections(rng: Generator, size: int) -> tuple[Wanted, Predictions]:
    """A row of unit cubes, each with one box that is either on it or beside it."""
    classes = rng.choice(len(CLASS_SHARES), size, p=rng.dirichlet(30 * CLASS_SHARES))
    boxes = np.array([0, 0, 0, 1, 1, 1.0]) + np.outer(2 * np.arange(size), [1, 0, 0, 1, 0, 0])
    found = rng.random(size) < rng.beta(5, 3)
    predicted = Predictions(
        boxes=boxes + np.outer(~found, [0, 2, 0, 0, 2, 0]),
        scores=rng.beta(2 + found, 3 - found),
        captions=(None,) * size,
        class_probabilities=np.eye(len(CLASS_SHARES))[classes],
    )
    return Wanted(boxes, classes), predicted


def ranked(rng: Generator, sizes: Sizes) -> Items:
    wanted, found = zip(*(detections(rng, size) for size in sizes), strict=True)
    return rank_detections(wanted, found, len(CLASS_SHARES))


def map_rates(true_ap: Floats, population: Sizes, scenes: int, trials: int) -> tuple[float, float]:
    """How often the interval covers the mAP of endless scenes, and the mean at this many.

    They differ because interpolated AP runs high for a class with few objects.
    """
    rng = np.random.default_rng(scenes)
    errors, margins = np.zeros((2, trials))
    for trial in range(trials):
        sizes = rng.choice(population, scenes)
        items = ranked(rng, sizes)
        _, score = bootstrap(map_estimator(items), sizes, intervals=True)
        truth = 100 * (true_ap * items["map_objects"].any(axis=0)).mean()  # an absent class is 0
        errors[trial], margins[trial] = score.value - truth, score.high - score.value
    endless, usual = (100 * (abs(errors - bias) <= margins).mean() for bias in (0, errors.mean()))
    return endless, usual


def rate(trial: Trial, population: Sizes, scenes: int, trials: int) -> float:
    """The percentage of trials that come out true."""
    rng = np.random.default_rng(scenes)
    return 100 * sum(trial(rng, rng.choice(population, scenes)) for _ in range(trials)) / trials


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    if not (data := os.environ.get("SCENEBENCH_TEST_DATA")):
        parser.error("set SCENEBENCH_TEST_DATA to the folder that holds scanrefer-boxes")
    scenes = ScanRefer(ScanOptions(root=Path(data, "scanrefer-boxes"))).annotations("val")
    population = np.array([len(described_regions(scene)) for scene in scenes.values()])

    print("| What | Aim | 141 scenes | 28 scenes | Trials |\n|---|---|---|---|---|")
    for what, aim, trial in (
        ("The interval covers the true CIDEr", 95, covers),
        ("Plain percentiles would", 95, percentiles_cover),
        ("Two equal models are called different", 5, called_different(1, 0)),
        ("Two equal methods are, with 3 seeds each", 5, called_different(3, SEED_SPREAD)),
        ("Two equal methods are, with 5 seeds each", 5, called_different(5, SEED_SPREAD)),
    ):
        print_row(what, aim, [rate(trial, population, n, trials) for n in SCENES], trials)
    print_map_rows(population, max(trials // 10, 1))


def print_map_rows(population: Sizes, trials: int) -> None:
    rng = np.random.default_rng(1)
    true_ap = ranked(rng, rng.choice(population, 10_000))["ap@0.5"]
    endless, usual = zip(*(map_rates(true_ap, population, n, trials) for n in SCENES), strict=True)
    print_row("The interval covers the mean mAP of splits of this size", 95, usual, trials)
    print_row("It covers the mAP of 10,000 scenes", 95, endless, trials)


def print_row(what: str, aim: int, rates: Sequence[float], trials: int) -> None:
    cells = " | ".join(f"{each:.1f}%" for each in rates)
    print(f"| {what} | {aim}% | {cells} | {trials:,} |", flush=True)


if __name__ == "__main__":
    main()
