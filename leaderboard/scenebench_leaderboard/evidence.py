"""Paired differences in one metric among many runs, with the statistics of `platform compare`.

Each run is resampled once and remembered, so a page of rows costs one query at most.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from scenebench.metrics.comparison import Difference, paired_differences
from scenebench.metrics.estimators import estimator
from scenebench.metrics.items import METRICS, Items
from scenebench.metrics.statistics import Estimator, Floats, in_range, observe, resample
from scenebench.records import Score
from scenebench.store import Run
from scenebench.store.surveying import Surveyor

_AT_ONCE = 200  # runs whose per-item scores are in memory together


@dataclass
class _Slot:
    filled: bool = False
    estimate: Estimator | None = None  # stays None for a metric without per-item scores
    sizes: NDArray[np.int64] | None = None


@lru_cache(maxsize=2000)
def _slot(run_id: str, protocol: str, metric: str) -> _Slot:
    return _Slot()


class Evidence:
    def __init__(self, runs: Iterable[Run], protocol: str, metric: str) -> None:
        self._protocol, self._metric = protocol, metric
        self._slots = {run.id: _slot(run.id, protocol, metric) for run in runs}

    @property
    def ready(self) -> bool:
        return all(slot.filled for slot in self._slots.values())

    def gather(self, store: Surveyor) -> Evidence:
        lacking = [run_id for run_id, slot in self._slots.items() if not slot.filled]
        for start in range(0, len(lacking), _AT_ONCE):
            found = store.items(wanted := lacking[start : start + _AT_ONCE], self._protocol)
            for run_id in wanted:  # one that was not scored under the protocol has no items
                slot, stored = self._slots[run_id], found.get(run_id, {})
                if "sizes" in stored:
                    items = _narrowed(stored, self._metric)
                    slot.sizes = items["sizes"]
                    slot.estimate = _remembered(estimator(items), len(slot.sizes), self._metric)
                slot.filled = True
        return self

    def difference(self, first: Sequence[Run], second: Sequence[Run]) -> Difference | None:
        """`second` minus `first`. None where a run has no per-item scores of the metric."""
        return self._paired(self._estimators(first), second, first[0])

    def interval(self, runs: Sequence[Run]) -> Score | None:
        """The mean of the runs, with the noise of scenes and of seeds."""
        mean = self._paired([lambda draws: {self._metric: np.zeros(len(draws))}], runs, runs[0])
        return in_range(Score(mean.name, mean.second, mean.low, mean.high)) if mean else None

    def _paired(
        self, first: Sequence[Estimator], runs: Sequence[Run], sized: Run
    ) -> Difference | None:
        second, sizes = self._estimators(runs), self._slots[sized.id].sizes
        if not first or not second or sizes is None:
            return None
        return paired_differences(first, second, sizes=sizes)[0]

    def _estimators(self, runs: Sequence[Run]) -> list[Estimator]:
        """Of all the runs or of none."""
        found = [estimate for run in runs if (estimate := self._slots[run.id].estimate)]
        return found if len(found) == len(runs) else []


def is_tie(difference: Difference) -> bool | None:
    """Whether the 95% interval holds 0. None without an interval."""
    if difference.low is None or difference.high is None:
        return None
    return difference.low <= 0 <= difference.high


def is_quick(metric: str) -> bool:
    """Caption metrics of scans are resampled in milliseconds. Others can take seconds."""
    name, _, threshold = metric.partition("@")
    return bool(threshold) and name.partition("-")[0] in METRICS


def _narrowed(stored: Items, metric: str) -> Items:
    """A scan's caption metric needs one table of sums, and mAP takes far longer than all those."""
    name, _, threshold = metric.partition("@")
    if is_quick(metric) and (sums := f"sums@{threshold}") in stored:
        items = {key: stored[key] for key in ("sizes", sums, "prediction_counts") if key in stored}
        if name.startswith(("cider", "rouge")):  # the further columns are BLEU's and METEOR's
            items[sums] = items[sums][:, : len(METRICS)]
        return items
    return {key: stored[key] for key in stored if not key.startswith(("sums@", "scores@"))}


def _remembered(estimate: Estimator, scenes: int, metric: str) -> Estimator | None:
    """Answers the bootstrap's fixed draws from memory, and lets go of the per-item scores."""
    if metric not in observe(estimate, scenes):
        return None
    answers: dict[int, dict[str, Floats]] = {}

    def note(weights: Floats) -> dict[str, Floats]:
        return answers.setdefault(_key(weights), {metric: estimate(weights)[metric]})

    observe(note, scenes)
    resample(note, scenes)
    return lambda weights: answers[_key(weights)]


def _key(weights: Floats) -> int:
    # Enough draws to tell the bootstrap's blocks apart, however few the scenes.
    return hash(weights.ravel()[:512].tobytes()) ^ len(weights)
