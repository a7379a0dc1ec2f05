"""The runs of one `--seeds`, summed up as mean and spread."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import fsum, sqrt

from scenebench.metrics.images.protocols import WITH_SCENE

from .records import Run


@dataclass(frozen=True)
class Spread:
    """One metric over a group's finished runs."""

    mean: float
    deviation: float | None  # the sample standard deviation; None for one run


@dataclass(frozen=True)
class Group:
    """The runs of one `--seeds`, or a run on its own."""

    id: str
    runs: tuple[Run, ...]

    @property
    def finished(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if run.status == "finished")

    def spreads(self, protocol: str) -> dict[str, Spread]:
        """By name, the metrics that every finished run has: a mean never drops a seed."""
        values = defaultdict(list)
        for run in (finished := self.finished):
            for score in run.scores.get(protocol, ()):
                values[score.name].append(score.value)
        return {name: _spread(each) for name, each in values.items() if len(each) == len(finished)}


def grouped(runs: Iterable[Run]) -> list[Group]:
    """Gather runs into their groups, keeping their order."""
    members = defaultdict(list)
    for run in runs:
        members[run.group or run.id].append(run)
    return [Group(key, tuple(each)) for key, each in members.items()]


def headline(metrics: Collection[str]) -> str:
    """The metric to show where there is room for one."""
    return next(name for name in ("cider@0.5", "map@0.5", *metrics) if name in metrics)


def decimals(metric: str) -> int:
    """How many to show. The mAP of image captions is small, and papers give it two."""
    return 2 if metric in ("map", WITH_SCENE) else 1


def _spread(values: list[float]) -> Spread:
    # Not statistics.stdev: its exact fractions are too slow for a board of thousands of rows.
    mean = fsum(values) / len(values)
    if len(values) == 1:
        return Spread(mean, None)
    return Spread(mean, sqrt(fsum((value - mean) ** 2 for value in values) / (len(values) - 1)))
