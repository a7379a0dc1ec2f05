"""The rows of a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass

from scenebench.store import Group, Run, Spread, grouped


@dataclass(frozen=True)
class Row:
    """A run, or the seeds of a group."""

    rank: int | None  # None if it lacks the metric, as a detector lacks CIDEr
    group: Group
    spreads: dict[str, Spread]
    interval: tuple[float, float] | None  # of a single run's metric


def metrics(runs: Sequence[Run], protocol: str) -> list[str]:
    """The metrics that any of the runs has, in the order of the run that has most."""
    tables = sorted((run.scores[protocol] for run in runs), key=len, reverse=True)
    return list(dict.fromkeys(score.name for table in tables for score in table))


def rank(runs: Sequence[Run], protocol: str, metric: str) -> list[Row]:
    """One cohort's runs, best first by the mean of `metric`. Equal means share a rank."""
    groups = [(group, group.spreads(protocol)) for group in grouped(runs)]
    scored = [(group, spreads) for group, spreads in groups if metric in spreads]
    scored.sort(key=lambda pair: pair[1][metric].mean, reverse=True)
    ranks: dict[float, int] = {}
    rows = []
    for place, (group, spreads) in enumerate(scored, start=1):
        shared = ranks.setdefault(spreads[metric].mean, place)
        rows.append(Row(shared, group, spreads, _interval(group, protocol, metric)))
    return rows + [Row(None, *pair, None) for pair in groups if metric not in pair[1]]


def _interval(group: Group, protocol: str, metric: str) -> tuple[float, float] | None:
    score = next(each for each in group.runs[0].scores[protocol] if each.name == metric)
    if len(group.runs) > 1 or score.low is None or score.high is None:
        return None
    return score.low, score.high
