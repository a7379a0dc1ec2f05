"""Lists of lists of numbers, such as sentences of word ids, in the flat form that kernels take."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]


class Rows(NamedTuple):
    """Row i is `values[starts[i]:starts[i + 1]]`."""

    starts: Longs
    values: Ints

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Longs:
        return np.diff(self.starts)

    @property
    def owners(self) -> Longs:
        """The row of each value."""
        return np.repeat(np.arange(self.size), self.lengths)

    def take(self, rows: NDArray[np.integer]) -> Rows:
        return gather(self.values, self.starts[rows], self.starts[rows + 1] - self.starts[rows])


def offsets(lengths: ArrayLike) -> Longs:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def gather(values: Ints, firsts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Rows:
    """Copy runs out of `values`, one a row."""
    starts = offsets(lengths)
    return Rows(starts, values[np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])])


def numbering() -> defaultdict[str, int]:
    """A mapping that gives each new key the next number."""
    return defaultdict(count().__next__)


def encode[T](rows: Iterable[Sequence[T]], ids: Mapping[T, int]) -> Rows:
    """Look up every entry, holding only one row of entries at a time."""
    lengths: list[int] = []

    def measured() -> Iterator[Sequence[T]]:
        for row in rows:
            lengths.append(len(row))
            yield row

    values = np.fromiter(map(ids.__getitem__, chain.from_iterable(measured())), np.int32)
    return Rows(offsets(lengths), values)


class Unseen(dict[str, int]):
    """Extends a numbering without changing it."""

    def __init__(self, known: Mapping[str, int]) -> None:
        self._known = known

    def __missing__(self, word: str) -> int:
        number = self[word] = self._known.get(word, len(self._known) + len(self))
        return number
