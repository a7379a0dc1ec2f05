"""Score against cost, ranks across protocols, and a sweep's curve."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from scenebench.runs.ablations import Arm, alike_starts, sweeps

from ..charts import COLORS, draw, plain, shortened
from ..choosing import Contest, choose_contest, choose_filter, warn_of
from ..controls import Controls
from ..evidence import Evidence
from ..markup import link, table
from ..naming import context_names
from ..notices import explain, notice
from ..ranking import Entry, rank
from ..shelf import Shelf
from ..wording import COSTS, figure, span

_POINTS = 500  # the best rows, beside those on the frontier
_LINES = 8
_SWEPT = 50  # values of one curve
_AXES = {
    "parameters": ("Parameters", 1.0),
    "wall_seconds": ("Wall time, seconds", 1.0),
    "peak_memory": ("Peak memory, MB", 1e-6),
}


def show(shelf: Shelf, controls: Controls) -> None:
    if not (contest := choose_contest(shelf, controls)):
        return
    entries = choose_filter(controls, contest.entries).apply(contest.entries)
    warn_of(contest)
    kinds = {"cost": "Score against cost", "ranks": "Ranks by protocol", "sweep": "Sweep"}
    left, right = st.columns(2)
    match controls.one("Plot", "plot", kinds, where=left, buttons=True):
        case "cost":
            costs = {fact: name for fact, (name, _) in COSTS.items()}
            _cost(contest, entries, controls.one("Cost", "cost", costs, where=right, buttons=True))
        case "ranks":
            _ranks(shelf, contest, entries)
        case _:
            passed = {run.id for entry in entries for run in entry.runs} & contest.values.keys()
            arms = shelf.arms(contest.cohort)
            if not (found := sweeps([a for a in arms if all(r.id in passed for r in a.runs)])):
                notice("No two of these runs differ in one number alone. A sweep makes such runs:")
                st.code("platform submit more demo --sweep slgc.layers=1,2,3 --seeds 3", "bash")
                return
            option = controls.one("Option", "option", list(found), where=right)
            _sweep(shelf, contest, option, found[option])


def _cost(contest: Contest, entries: Sequence[Entry], fact: str) -> None:
    points = [
        (cost, row.value, row.entry)
        for row in rank(entries, contest.metric, contest.values)
        if row.value is not None and (cost := row.entry.cost(fact))
    ]
    if not points:
        notice("None of these runs has this cost. A run that was scored from a file has none.")
        return
    frontier: list[tuple[float, float, Entry]] = []
    for point in sorted(points, key=lambda point: (point[0], -point[1])):
        if not frontier or point[1] > frontier[-1][1]:
            frontier.append(point)
    (axis, unit), chart = _AXES[fact], go.Figure()
    marks = "markers+text" if len(frontier) <= _LINES else "markers"
    for name, members, manner in (
        ("Others", [p for p in points[:_POINTS] if p not in frontier], {"mode": "markers"}),
        ("Best for the cost", frontier, {"mode": f"lines+{marks}", "line_shape": "hv"}),
    ):
        chart.add_scatter(
            name=name,
            x=[cost * unit for cost, _, _ in members],
            y=[value for _, value, _ in members],
            text=[shortened(entry.label, 36) for _, _, entry in members],
            textposition="top center",
            cliponaxis=False,
            hovertext=[plain(entry.label) for _, _, entry in members],
            hovertemplate="%{hovertext}<br>%{y:.2f} at %{x:,.0f}<extra></extra>",
            marker={"size": 10, "color": COLORS[0 if members is frontier else -1]},
            **manner,
        )
    if max(cost for cost, _, _ in points) > 20 * frontier[0][0]:
        chart.update_xaxes(type="log")
    draw(chart, "cost", x=axis, y=contest.metric, height=400)
    name, spell = COSTS[fact]
    rows = (
        [link(entry.label, "run", run=entry.runs[0].id), figure(contest.metric, value), spell(cost)]
        for cost, value, entry in reversed(frontier)
    )
    st.html(table("Frontier", ["Best for the cost", contest.metric, name], rows, right={1, 2}))
    more = f" Of {len(points):,} rows, the best {_POINTS} are drawn." if points[_POINTS:] else ""
    explain(
        "Time and memory are those of a run's own process, on whatever machine it had, and leave "
        f"out the run that it started from.{more}"
    )


def _ranks(shelf: Shelf, contest: Contest, entries: Sequence[Entry]) -> None:
    metric = contest.metric
    values = {p: shelf.values(contest.cohort, p, metric) for p in shelf.protocols(contest.cohort)}
    values = {protocol: each for protocol, each in values.items() if each}
    # The same rows under each protocol, or a rank would move because another row is absent.
    everywhere = set.intersection(*map(set, values.values()))
    entries = [entry for entry in entries if all(run.id in everywhere for run in entry.runs)]
    if len(values) < 2 or not entries:
        notice("None of these runs has this metric under several protocols.")
        return
    rankings = {p: {row.entry: row for row in rank(entries, metric, values[p])} for p in values}
    chart, lines, deepest = go.Figure(), [], 1
    for entry in list(rankings[contest.protocol])[:_LINES]:
        rows = [ranking[entry] for ranking in rankings.values()]
        chart.add_scatter(
            name=shortened(entry.label),
            x=list(rankings),
            y=[row.rank for row in rows],
            customdata=[row.value for row in rows],
            hovertemplate="rank %{y}: %{customdata:.2f}",
            mode="lines+markers",
            marker_size=9,
        )
        deepest = max(deepest, *(row.rank or 1 for row in rows))
        cells = (f"{figure(metric, row.value)} (#{row.rank})" for row in rows)
        lines.append([link(entry.label, "run", run=entry.runs[0].id), *cells])
    chart.update_yaxes(range=[deepest + 0.5, 0.5], tick0=1, dtick=max(deepest // 10, 1))
    draw(chart, "ranks", y=f"Rank by {metric}", height=400)
    st.html(table("Ranks", ["Method", *rankings], lines, right=range(1, len(rankings) + 1)))
    explain(f"The best {len(lines)} of {len(entries):,} rows under {contest.protocol}.")


def _sweep(shelf: Shelf, contest: Contest, option: str, found: list[dict[float, Arm]]) -> None:
    longest = sorted(found, key=len, reverse=True)[:_LINES]
    curves = [
        dict(list(zip(curve, alike_starts(list(curve.values())), strict=True))[:_SWEPT])
        for curve in longest
    ]
    runs = [run for curve in curves for point in curve.values() for run in point]
    evidence = Evidence(runs, contest.protocol, contest.metric).gather(shelf.store)
    names = context_names([next(iter(curve.values())) for curve in longest])
    chart, metric = go.Figure(), contest.metric
    lines: list[list[object]] = []
    for name, curve in zip(names, curves, strict=True):
        points = {x: point for x, point in curve.items() if point}
        means = [sum(contest.values[r.id] for r in point) / len(point) for point in points.values()]
        scores = [evidence.interval(point) for point in points.values()]
        ends = [(s.low, s.high) if s else (None, None) for s in scores]
        pairs = list(zip(means, ends, strict=True))
        margins = {
            "array": [high and high - mean for mean, (_, high) in pairs],
            "arrayminus": [None if low is None else mean - low for mean, (low, _) in pairs],
        }
        chart.add_scatter(
            name=shortened(name, 70),
            x=list(points),
            y=means,
            error_y=margins | {"thickness": 1},
            mode="lines+markers",
            marker_size=9,
        )
        lines += (
            [
                link(name, "run", run=seeds[0].id),
                f"{x:g}",
                len(seeds),
                figure(metric, mean),
                span(metric, *end),
            ]
            for (x, seeds), (mean, end) in zip(points.items(), pairs, strict=True)
        )
    swept = sorted({x for curve in curves for x in curve})
    wide = swept[0] > 0 and swept[-1] > 20 * swept[0]
    chart.update_xaxes(
        type="log" if wide else "linear", tickvals=swept if len(swept) < 15 else None
    )
    chart.update_layout(legend={"orientation": "h", "y": -0.2})
    draw(chart, "sweep", x=option, y=metric, height=400)
    header = ["Stages", option, "Seeds", metric, "95% interval"]
    st.html(table("Sweep", header, lines, right={1, 2, 3, 4}))
    explain(
        f"A curve joins runs that differ in {option} alone. The intervals are each point's own; "
        "Compare gives the paired one of two points."
        + (f" These are the {_LINES} longest of {len(found):,} curves." if found[_LINES:] else "")
    )
