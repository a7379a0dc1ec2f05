"""A ranking as CSV or LaTeX, through the tables of `platform export`."""

from collections.abc import Sequence
from dataclasses import replace

from scenebench.runs import tables
from scenebench.runs.export import row_of
from scenebench.store import Cohort, Group, Reader, Run

from .ranking import REPORTED, Entry
from .reported import Figure


def ranking_as(
    form: str,
    store: Reader,
    cohort: Cohort,
    protocol: str,
    entries: Sequence[Entry],
    metrics: Sequence[str],
) -> str:
    """Every one of the entries that has scores, in their order."""
    scored = {run.id: run for run in store.ranked(cohort, protocol)}
    rows = []
    for entry in entries:
        if entry.figure and scored:
            rows.append(_reported(entry.figure, next(iter(scored.values())), protocol))
        elif entry.group and (runs := tuple(scored[r.id] for r in entry.runs if r.id in scored)):
            rows.append(row_of(Group(entry.group.id, runs), protocol))
    return tables.FORMATS[form](rows, metrics) if rows else ""


def _reported(figure: Figure, peer: Run, protocol: str) -> tables.Row:
    cells = {name: tables.Cell(value, None, None, None) for name, value in figure.scores.items()}
    run = replace(peer, name=figure.method, method=figure.method)
    marks = (f"{REPORTED}: {figure.source}", *figure.remarks)
    return tables.Row("", run, protocol, 1, cells, reported=marks)
