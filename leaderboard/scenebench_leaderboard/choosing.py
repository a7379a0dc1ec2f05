"""The choices that pages share: what to rank, the filters, and a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from scenebench.metrics import PROTOCOLS, task_of
from scenebench.metrics.images.protocols import WITH_SCENE
from scenebench.store import Cohort, Group, Run, grouped, headline

from .controls import Controls
from .markup import Html, link
from .notices import how_to_start, notice, warn_of_data
from .ranking import FACETS, Entry, Filter, title
from .shelf import Shelf
from .wording import count

_OFFERED = 100  # of the newest runs; any other can be typed


@dataclass(frozen=True)
class Contest:
    """Runs that may be ranked together, and by what."""

    cohort: Cohort
    protocol: str
    metric: str
    entries: Sequence[Entry]  # those that were scored under the task
    values: Mapping[str, float]  # of the metric, by run


def choose_contest(shelf: Shelf, controls: Controls) -> Contest | None:
    if not (cohorts := shelf.cohorts()):
        how_to_start("No run has scores yet.")
        return None
    columns = st.columns([2, 4, 2, 2])
    tasks = {t: t.replace("-", " ") for t in PROTOCOLS if any(c.task == t for c in cohorts)}
    task = controls.one("Task", "task", tasks, cohorts[0].task, where=columns[0])
    known = {_key(cohort): cohort for cohort in cohorts if cohort.task == task}
    labels = {
        key: f"{c.data} · {c.setting} · {c.evaluation_fingerprint[:8]}" for key, c in known.items()
    }
    cohort = known[controls.one("Data and setting", "data", labels, where=columns[1])]
    protocol = controls.one("Protocol", "protocol", shelf.protocols(cohort), where=columns[2])
    if not (names := shelf.metrics(cohort, protocol)):
        notice("These runs have no scores under this protocol. A run's page says why.")
        return None
    metric = controls.one("Metric", "metric", names, headline(names), where=columns[3])
    values = shelf.values(cohort, protocol, metric)
    entries = [
        entry
        for entry in shelf.entries(cohort)
        if entry.runs[0].id in values or entry.runs[0].task == task
    ]
    return Contest(cohort, protocol, metric, entries, values)


def choose_filter(controls: Controls, entries: Sequence[Entry]) -> Filter:
    *columns, last = st.columns([3, 3, 3, 3])
    kinds = {entry.tags for entry in entries}
    tags = {
        facet: controls.some(
            facet.capitalize(),
            facet,
            sorted({tag for each in kinds for tag in getattr(each, facet)}),
            where=column,
        )
        for facet, column in zip(FACETS, columns, strict=True)
    }
    return Filter(tags, controls.text("Name or id", "find", where=last))


def warn_of(contest: Contest) -> None:
    runs = [entry.runs[0] for entry in contest.entries]
    warn_of_data({(r.synthetic, r.official, r.model_labelled): r for r in runs}.values())
    if len({run.self_critical for run in runs}) > 1:
        notice("Self-critical runs were trained on CIDEr itself, which favours them.", "warning")
    if contest.metric == WITH_SCENE:
        notice("This metric counts the scene words as matches, which flatters.", "warning")


def recent_groups(shelf: Shelf) -> list[Group]:
    """The newest first."""
    return grouped(shelf.store.runs(limit=_OFFERED, every_protocol=False))[::-1]


def choose_group(
    shelf: Shelf, controls: Controls, label: str, key: str, offered: Sequence[Group], where: Any
) -> Group:
    """One of those offered, or any that an id or a name is typed for."""
    labels = {group.id: _label(group) for group in offered}
    try:
        if (asked := controls.asked(key)) and asked not in labels:
            labels[asked] = _label(shelf.store.find_group(asked))
            labels[asked] += "" if labels[asked].endswith(asked) else f" ({asked})"
    finally:  # a reference that fails is reported below the widget that can mend it
        reference = controls.one(label, key, labels, where=where, open_ended=True)
    return shelf.store.find_group(reference)


def ranking_link(run: Run, protocol: str) -> Html:
    return link("Ranking", "", task=task_of(protocol), data=_key(run), protocol=protocol)


def _key(data: Cohort | Run) -> str:
    return f"{data.evaluation_fingerprint}.{data.setting}"


def _label(group: Group) -> str:
    run = group.runs[0]
    seeds = f" · {count(len(group.runs), 'seed')}" if len(group.runs) > 1 else ""
    return f"{title(run)} · {run.data}{seeds} · {group.id}"
