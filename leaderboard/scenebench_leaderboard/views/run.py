"""One run: its scores, where they are lost, how it learned and how to make it again."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import plotly.graph_objects as go
import streamlit as st

from scenebench.errors import InputError
from scenebench.records import Progress, ProtocolResult
from scenebench.runs.record import flattened, provenance_of
from scenebench.runs.reproduce import PLUGIN_PATH, command, config_file
from scenebench.store import Details, Run
from scenebench.store.records import Attempt

from ..charts import COLORS, draw, plain
from ..choosing import choose_group, ranking_link, recent_groups
from ..controls import Controls
from ..markup import badges, join, link, table, tag
from ..notices import explain, heading, notice, warn_of_data
from ..ranking import title
from ..shelf import Shelf
from ..wording import figure, span
from . import losses

_LOG_BYTES = 50_000  # from its end


def show(shelf: Shelf, controls: Controls) -> None:
    left, right = st.columns([4, 1])
    group = choose_group(shelf, controls, "Run", "run", recent_groups(shelf), left)
    run = (group.finished or group.runs)[0]
    details, result = shelf.store.details(run.id), None
    if results := {each.protocol: each for each in shelf.store.results(run.id)}:
        result = results[controls.one("Protocol", "protocol", list(results), where=right)]
    _head(run, shelf.store.find_group(run.group).runs if run.group else (), result)
    warn_of_data([run])
    if run.error:
        notice(run.error, "error")
    if run.hidden and run.status == "finished":
        notice(run.unscored)
    if result:
        _scores(result)
    for note in (*details.notes, *(result.notes if result else ())):
        explain(note)
    if result:
        losses.show(result)
    _curves(shelf.store.curves(run.id))
    _reproduce(shelf, run, details)
    left, right = st.columns(2, gap="large")
    for column, name, tree in (
        (left, "Config", details.spec.get("config", details.spec)),
        (right, "Provenance", provenance_of(run, details)),
    ):
        with column:
            heading(name)
            st.container(height=420).html(table(name, [], flattened(tree)))
    _attempts(shelf.store.attempts(run.id))
    _log(run)


def _head(run: Run, seeds: Sequence[Run], result: ProtocolResult | None) -> None:
    facts = [run.method if run.name else None, run.data, f"{run.setting} setting", run.id]
    marks = join([badges([run.status], run.status), badges(run.marks)], " ")
    links: list[object] = []
    under = {"protocol": result.protocol} if result else {}
    if result:
        links += [
            ranking_link(run, result.protocol),
            link("Examples", "examples", run=run.id, **under),
        ]
        links.append(link("Compare", "compare", first=run.group or run.id, **under))
    if run.parent:
        links.append(link("The run it starts from", "run", run=run.parent))
    links += (
        tag("b", f"seed {run.seed}")
        if seed.id == run.id
        else link(f"seed {seed.seed}", "run", run=seed.id, **under)
        for seed in seeds
    )
    lines = join([join(facts, " · "), marks], " "), join(links, " · ")
    st.html(
        join([tag("h2", title(run), kind="title"), *(tag("p", x, kind="facts") for x in lines)])
    )


def _scores(result: ProtocolResult) -> None:
    """A column for each metric, and a row for each IoU threshold."""
    cells: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for score in result.scores:
        name, _, threshold = score.name.partition("@")
        interval = tag("div", span(score.name, score.low, score.high), kind="aside")
        cells[threshold][name] = join([tag("b", figure(score.name, score.value)), interval])
    if cells:
        heading("Scores, with 95% intervals")
    plain_ones = cells.pop("", {})
    if names := list(dict.fromkeys(name for row in cells.values() for name in row)):
        rows = ([f"IoU {k}", *map(row.get, names)] for k, row in cells.items())
        st.html(table("Scores", ["", *names], rows))
    if plain_ones:
        st.html(table("Scores", list(plain_ones), [list(plain_ones.values())]))


def _curves(points: Sequence[Progress]) -> None:
    phases: defaultdict[str, defaultdict[str, dict[int, float]]]
    phases = defaultdict(lambda: defaultdict(dict))
    for point in points:
        for name, loss in point.losses.items():
            phases[point.phase][name][point.done] = loss
    for number, (phase, curves) in enumerate(phases.items()):
        heading("Learning curves" if len(phases) == 1 else f"Learning curves: {phase}")
        chart = go.Figure(layout={"showlegend": True})
        for name, curve in curves.items():
            mode = "lines" if len(curve) > 30 else "lines+markers"
            chart.add_scatter(name=plain(name), x=list(curve), y=list(curve.values()), mode=mode)
        for again in chart.data[len(COLORS) :]:  # the colours come round
            again.line.dash = "dot"
        draw(chart, f"curves-{number}", x="Step", y="Loss", height=320)


def _reproduce(shelf: Shelf, run: Run, details: Details) -> None:
    if not details.spec:
        return
    heading("Run it again")
    parent = None
    if run.origin == "evaluated" and run.parent:
        with suppress(InputError):  # it may have been deleted
            parent = shelf.store.details(shelf.store.find(run.parent).id).spec
    line = st.container(horizontal=True, vertical_alignment="center")
    line.code(command(run, details.spec, parent), "bash", wrap_lines=True)
    if run.origin == "trained":
        name, text = config_file(run, details.spec)
        line.download_button("Download its config", text, name, "text/plain", on_click="ignore")
        if details.spec.get("snapshots"):
            explain(f"{PLUGIN_PATH} is the plugin's file or folder: see Provenance.")


def _attempts(attempts: Sequence[Attempt]) -> None:
    if len(attempts) > 1:
        heading("Attempts")
        rows = (
            [a.number, a.node, f"{a.started.astimezone():%Y-%m-%d %H:%M %Z}", a.outcome]
            for a in attempts
        )
        st.html(table("Attempts", ["Attempt", "Node", "Started", "Outcome"], rows))


def _log(run: Run) -> None:
    if run.origin == "scored" or not run.attempt:
        return
    heading("Log")
    try:
        with run.log.open("rb") as file:
            skipped = file.seek(max(file.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
            text = file.read(_LOG_BYTES).decode(errors="replace")
    except OSError:
        explain("The log is not on this machine.")
        return
    if skipped:
        text = text.partition("\n")[2] or text
        explain(f"Its end. For all of it: platform logs {run.id}")
    if text.strip():
        st.code(text, language=None, height=320 if text.count("\n") > 12 else "content")
    else:
        explain("The log is empty.")
