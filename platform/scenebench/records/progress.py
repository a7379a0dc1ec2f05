"""How long work tells its caller where it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    phase: str  # "importing", "training", "predicting", ...
    done: int
    total: int
    # A point of the learning curves: each loss's mean since the last such point. Else empty.
    losses: Mapping[str, float] = field(default_factory=dict)


Report = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """The `Report` of a caller that shows no progress."""
