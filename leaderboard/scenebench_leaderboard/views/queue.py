"""Waiting and running runs."""

from datetime import UTC, datetime

import streamlit as st

from scenebench.errors import InputError
from scenebench.store import Run, read_store
from scenebench.store.surveying import Surveyor

from ..controls import Controls
from ..markup import aside, badges, join, link, table, tag
from ..notices import explain, heading, how_to_start, notice
from ..ranking import title
from ..wording import duration

_REFRESH = 2  # seconds
_MOST = 100  # rows
_ENDED = 10


def show(controls: Controls) -> None:
    _queue()


@st.fragment(run_every=_REFRESH)
def _queue() -> None:
    try:
        with read_store() as store:
            runs = Surveyor(store).under_way() if store else []
            ended = Surveyor(store).ended(_ENDED) if store else []
    except InputError as error:
        notice(str(error), "error")
        return
    if not runs and not ended:
        how_to_start("The store has no runs yet.")
        return
    states = [run.status for run in runs]
    silent = f", {states.count('interrupted'):,} interrupted" if "interrupted" in states else ""
    heading(f"{states.count('running'):,} running, {states.count('queued'):,} waiting{silent}")
    if runs:
        runs.sort(key=lambda run: (run.status != "running", run.status != "queued"))
        header = ["Run", "Data", "State", "Progress", "", "Submitted"]
        st.html(table("Queue", header, map(_under_way, runs[:_MOST]), right={5}))
    more = f"The first {_MOST} of {len(runs):,} are shown. " if runs[_MOST:] else ""
    explain(f"{more}This page refreshes itself every {_REFRESH} seconds.")
    if ended:
        heading("Ended last")
        rows = ([*_about(run), _ago(run.heartbeat)] for run in ended)
        st.html(table("Ended", ["Run", "Data", "State", "Ended"], rows, right={3}))


def _about(run: Run) -> list[object]:
    seed = None if run.seed is None else f"seed {run.seed}"
    name = tag(
        "div", link(title(run), "run", run=run.id), aside(join([run.id, seed], " · ")), kind="name"
    )
    place = f"on {run.node}, attempt {run.attempt}" if run.node and run.status == "running" else ""
    waiting = f"waits for {run.waiting}" if run.waiting and run.status == "queued" else ""
    said = place or waiting or run.error
    cause = aside(said.partition("\n")[0][:200]) if said else None
    return [name, run.data, join([badges([run.status], run.status), cause])]


def _under_way(run: Run) -> list[object]:
    bar = step = None
    if run.phase and run.steps and run.status == "running":
        bar = tag("progress", value=str(run.step or 0), max=run.steps)
        step = f"{run.phase} {run.step or 0:,} of {run.steps:,}"
    return [*_about(run), bar, step, _ago(run.created)]


def _ago(moment: datetime) -> str:
    seconds = max((datetime.now(UTC) - moment).total_seconds(), 0)
    if seconds > 2 * 86_400:
        return f"{moment:%Y-%m-%d}"
    return "just now" if seconds < 10 else f"{duration(seconds)} ago"
