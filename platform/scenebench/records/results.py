"""The scores of one set of predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Score:
    """One metric, times 100 as in papers, with its 95% interval where there is one."""

    name: str  # "cider@0.5"
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class ProtocolResult:
    protocol: str
    scores: tuple[Score, ...]
    notes: tuple[str, ...]  # what was approximated, missing or left out, and why
    # Per-item scores and whatever else compares two runs without their data set. No objects.
    items: Mapping[str, NDArray[Any]]
