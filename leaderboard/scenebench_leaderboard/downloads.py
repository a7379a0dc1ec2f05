"""A ranking as CSV or LaTeX, through the tables of `platform export`."""

from collections.abc import Sequence
from dataclasses import replace

from scenebench.runs import tables
from scenebench.runs.export import row_of
from scenebench.store import Cohort, Group, Run
from scenebench.store.surveying import Surveyor

from .evidence import Evidence, is_quick, is_tie
from .ranking import REPORTED, Entry
from .reported import Figure

_PAIRED, _PAIRED_SLOWLY = 250, 25  # rows that are tested for a tie, the best first


def ranking_as(
    form: str,
    store: Surveyor,
    cohort: Cohort,
    protocol: str,
    entries: Sequence[Entry],
    metric: str,
    metrics: Sequence[str],
) -> str:
    """Every one of the entries that has scores. They come ranked by `metric`."""
    scored = {run.id: run for run in store.ranked(cohort, protocol)}
    rows, groups = [], {}
    for entry in entries:
        if entry.figure and scored:
            rows.append(_reported(entry.figure, next(iter(scored.values())), protocol))
        elif entry.group and (runs := tuple(scored[r.id] for r in entry.runs if r.id in scored)):
            rows.append(row := row_of(Group(entry.group.id, runs), protocol))
            if metric in row.cells:
                groups[row.id] = runs

    tested = list(groups.values())[: _PAIRED if is_quick(metric) else _PAIRED_SLOWLY]
    evidence = Evidence([run for runs in tested for run in runs], protocol, metric).gather(store)
    gain = f"{tables.GAIN}{metric} over the best run"

    def judged(row: tables.Row) -> tables.Row:
        if (runs := groups.get(row.id)) is None:
            return row
        if runs is tested[0]:
            return replace(row, standing=("best run",))
        paired = any(runs is each for each in tested)
        if not (gap := paired and evidence.difference(tested[0], runs)) or is_tie(gap) is None:
            return replace(row, standing=("not tested for a tie",))
        cells = {**row.cells, gain: tables.Cell(gap.difference, gap.low, gap.high, None)}
        return replace(row, cells=cells, standing=("tie with the best run",) if is_tie(gap) else ())

    return tables.FORMATS[form](list(map(judged, rows)), [*metrics, gain]) if rows else ""


def _reported(figure: Figure, peer: Run, protocol: str) -> tables.Row:
    cells = {name: tables.Cell(value, None, None, None) for name, value in figure.scores.items()}
    run = replace(peer, name=figure.method, method=figure.method)
    marks = (f"{REPORTED}: {figure.source}", *figure.remarks)
    return tables.Row("", run, protocol, 1, cells, reported=marks)
