"""The ranking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from scenebench.records import Score
from scenebench.runs.export import row_of
from scenebench.runs.tables import Cell
from scenebench.store import Group, Run, read_store
from scenebench.store.surveying import Surveyor

from ..choosing import Contest, choose_contest, choose_filter, warn_of
from ..controls import Controls
from ..downloads import ranking_as
from ..evidence import Evidence, is_quick, is_tie
from ..markup import Html, Scale, aside, badges, join, link, table, tag
from ..notices import explain, notice
from ..ranking import REPORTED, Entry, Row, rank, reported_entry
from ..reported import beside
from ..shelf import Shelf
from ..wording import COSTS, figure, span

_ROWS = 25  # of a page
_OTHER_METRICS = 4
_OF_THE_DATA = ("synthetic data", "unofficial split")  # said once, above the table


def show(shelf: Shelf, controls: Controls) -> None:
    if not (contest := choose_contest(shelf, controls)):
        return
    cohort, protocol, metric = contest.cohort, contest.protocol, contest.metric
    official = all(entry.runs[0].official for entry in contest.entries)
    papers = [f for f in beside(cohort, protocol, official=official) if metric in f.scores]
    entries = [*contest.entries, *map(reported_entry, papers)]
    rows = rank(choose_filter(controls, entries).apply(entries), metric, contest.values)
    warn_of(contest)
    if not rows:
        notice("No row passes these filters.")
        return

    place = st.container()
    names = shelf.metrics(cohort, protocol)
    columns = [metric, *_companions(metric, names)]
    footer = st.container(horizontal=True, vertical_alignment="bottom")
    shown = controls.page(rows, _ROWS, where=footer.container(width=240) if rows[_ROWS:] else st)
    ordered = [row.entry for row in rows]
    for label, form, ending, metrics in (
        ("Download CSV", "csv", "csv", names),
        ("Download LaTeX", "latex", "tex", columns),
    ):
        text = partial(_download, form, contest, ordered, metrics)
        footer.download_button(label, text, f"ranking.{ending}", "text/plain", on_click="ignore")
    explain(
        "Scores are times 100. An interval counts the noise of scenes, and for a group also that "
        "of its seeds; ± is their standard deviation. A tie is a row whose paired difference from "
        "the leader has a 95% interval that holds 0. ",
        link("Papers' figures", "papers", task=cohort.task),
        " are ranked here only on the official split, and cannot be paired.",
    )

    leader = next((row.entry for row in rows if row.rank and row.entry.group), None)
    runs = [run for entry in (leader, *(row.entry for row in shown)) if entry for run in entry.runs]
    scored = shelf.store.scored([run.id for run in runs], protocol)
    evidence = Evidence(runs, protocol, metric)
    sheet = _Sheet(contest, columns, leader, scored, evidence)
    if not evidence.ready and not is_quick(metric):
        place = place.empty()
        place.html(sheet.html(shown))
    evidence.gather(shelf.store)
    place.html(sheet.html(shown))


@dataclass(frozen=True)
class _Sheet:
    contest: Contest
    columns: Sequence[str]  # the metric first
    leader: Entry | None  # the best of our runs
    scored: Mapping[str, Run]
    evidence: Evidence

    def html(self, rows: Sequence[Row]) -> Html:
        metric = self.contest.metric
        cells = [self._cells(row.entry) for row in rows]
        scores = [self._score(row, each) for row, each in zip(rows, cells, strict=True)]
        scale = Scale(end for s in scores if s for end in (s.value, s.low, s.high))
        header = ["#", "Method", metric, "95% interval", "To the leader", *self.columns[1:]]
        header += ["Seeds", *(name for name, _ in COSTS.values())]
        lines = [self._line(*each, scale) for each in zip(rows, cells, scores, strict=True)]
        return table("Ranking", header, lines, right={0, 2, *range(4, len(header))})

    def _cells(self, entry: Entry) -> Mapping[str, Cell]:
        if entry.figure:
            return {name: Cell(v, None, None, None) for name, v in entry.figure.scores.items()}
        runs = tuple(self.scored[run.id] for run in entry.runs if run.id in self.scored)
        return row_of(Group("", runs), self.contest.protocol).cells if runs else {}

    def _score(self, row: Row, cells: Mapping[str, Cell]) -> Score | None:
        if not (cell := cells.get(self.contest.metric)):
            return None
        mean = self.evidence.interval(row.entry.runs) if len(row.entry.runs) > 1 else None
        return mean or Score(self.contest.metric, cell.value, cell.low, cell.high)

    def _line(
        self, row: Row, cells: Mapping[str, Cell], score: Score | None, scale: Scale
    ) -> list[object]:
        entry, metric = row.entry, self.contest.metric
        main: list[object] = ["", "", ""]
        if score:
            spread = cells[metric].spread
            bar = scale.bar(score.value, score.low, score.high, REPORTED * bool(entry.figure))
            main = [
                join([tag("b", figure(metric, score.value)), _spread(metric, spread)]),
                join([bar, aside(span(metric, score.low, score.high))]),
                self._gap(row),
            ]
        others = [figure(n, cells[n].value) if n in cells else "" for n in self.columns[1:]]
        costs = [
            None if (cost := entry.cost(fact)) is None else spell(cost)
            for fact, (_, spell) in COSTS.items()
        ]
        return [row.rank, self._name(entry), *main, *others, len(entry.runs) or None, *costs]

    def _name(self, entry: Entry) -> Html:
        if paper := entry.figure:
            about = join([paper.source, paper.protocol, *paper.remarks], " · ")
            return tag(
                "div", entry.label, " ", badges([REPORTED], REPORTED), aside(about), kind="name"
            )
        assert entry.group
        name = link(entry.label, "run", run=entry.group.id, protocol=self.contest.protocol)
        marks = badges(mark for mark in entry.runs[0].marks if mark not in _OF_THE_DATA)
        # Runs of one method share a label, unless they were named.
        parts = [*entry.tags.stage, None if entry.runs[0].name else entry.group.id]
        return tag("div", name, " ", marks, aside(join(parts, " · ")), kind="name")

    def _gap(self, row: Row) -> Html | None:
        entry = row.entry
        if not (entry.group and self.leader and self.leader.group):
            return None
        if entry is self.leader:
            return badges(["leader" if row.rank == 1 else "leads the runs"], "tie")
        if not self.evidence.ready:
            return aside("testing…")
        if not (gap := self.evidence.difference(self.leader.runs, entry.runs)):
            return None
        pair = {"first": self.leader.group.id, "second": entry.group.id}
        text = tag(
            "span",
            figure(gap.name, gap.difference, signed=True),
            title=_about(gap.name, gap.low, gap.high),
        )
        tie = badges(["tie"], "tie") if is_tie(gap) else None
        return join([tie, link(text, "compare", **pair, protocol=self.contest.protocol)], " ")


def _about(metric: str, low: float | None, high: float | None) -> str:
    return f"Paired: {span(metric, low, high, signed=True) or 'no interval'}"


def _spread(metric: str, spread: float | None) -> Html | None:
    return None if spread is None else tag("span", f" ± {figure(metric, spread)}", kind="aside")


def _companions(metric: str, names: Sequence[str]) -> list[str]:
    """The metrics of the same threshold, the plain ones first."""
    threshold = metric.partition("@")[2]
    alike = [name for name in names if name != metric and name.partition("@")[2] == threshold]
    return sorted(alike, key=lambda name: bool(threshold) and "-" in name)[:_OTHER_METRICS]


def _download(form: str, contest: Contest, entries: Sequence[Entry], metrics: Sequence[str]) -> str:
    """Called on a click, when the page's own connection is long closed."""
    with read_store() as store:
        assert store
        where = Surveyor(store), contest.cohort, contest.protocol
        return ranking_as(form, *where, entries, contest.metric, metrics)
