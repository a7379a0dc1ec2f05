"""What is costly to read, kept for all visitors until a run finishes or is deleted."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from scenebench.runs.ablations import Arm, arms, stored_recipes
from scenebench.runs.compare import Comparison, compare_in
from scenebench.store import Cohort, Reader
from scenebench.store.surveying import Surveyor

from .ranking import Entry, read_entries


class Kept:
    """The last few answers of one kind. Visitors who ask at once wait for one reading."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._answers: OrderedDict[Hashable, tuple[Hashable, Any]] = OrderedDict()

    def get[T](self, key: Hashable, read: Callable[[], T], stamp: Hashable = None) -> T:
        """An answer of another `stamp` is read again."""
        with self._lock:
            if key not in self._answers or self._answers[key][0] != stamp:
                self._answers.pop(key, None)  # first, so that two are never in memory
                self._answers[key] = stamp, read()
            self._answers.move_to_end(key)
            answer: T = self._answers[key][1]
            if len(self._answers) > self._most:
                self._answers.popitem(last=False)
            return answer


_NAMES, _ENTRIES, _VALUES, _ARMS, _COMPARISONS = Kept(64), Kept(4), Kept(12), Kept(1), Kept(16)


class Shelf:
    def __init__(self, store: Reader) -> None:
        self.store = Surveyor(store)
        self.stamp = self.store.stamp()

    def cohorts(self) -> list[Cohort]:
        return _NAMES.get(None, self.store.cohorts, self.stamp)

    def protocols(self, cohort: Cohort) -> list[str]:
        return _NAMES.get(cohort, lambda: self.store.protocols(cohort), self.stamp)

    def metrics(self, cohort: Cohort, protocol: str) -> list[str]:
        key = *_data(cohort), protocol
        return _NAMES.get(key, lambda: self.store.metrics(*key), self.stamp)

    def entries(self, cohort: Cohort) -> list[Entry]:
        return _ENTRIES.get(_data(cohort), lambda: read_entries(self.store, cohort), self.stamp)

    def values(self, cohort: Cohort, protocol: str, metric: str) -> dict[str, float]:
        key = *_data(cohort), protocol, metric
        return _VALUES.get(key, lambda: self.store.values(*key), self.stamp)

    def arms(self, cohort: Cohort) -> list[Arm]:
        def read() -> list[Arm]:
            return arms(stored_recipes(self.store, cohort), self.store.parents_groups())

        return _ARMS.get(_data(cohort), read, self.stamp)

    def comparison(self, first: str, second: str, protocol: str | None) -> Comparison:
        def read() -> Comparison:
            return compare_in(self.store, first, second, protocol=protocol)

        return _COMPARISONS.get((first, second, protocol), read, self.stamp)


def _data(cohort: Cohort) -> tuple[str, Any]:
    return cohort.evaluation_fingerprint, cohort.setting
