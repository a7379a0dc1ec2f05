"""The figures that papers report."""

import streamlit as st

from scenebench.metrics import PROTOCOLS

from ..controls import Controls
from ..markup import aside, badges, join, table, tag
from ..notices import explain, heading
from ..ranking import REPORTED
from ..reported import Figure, figures


def show(controls: Controls) -> None:
    left, right, _ = st.columns([2, 4, 4])
    task = controls.one("Task", "task", {t: t.replace("-", " ") for t in PROTOCOLS}, where=left)
    tables = {_key(f): f"{f.dataset} {f.split} · {f.setting}" for f in figures() if f.task == task}
    key = controls.one("Data and setting", "table", tables, where=right)
    chosen = [each for each in figures() if each.task == task and _key(each) == key]
    explain(
        "Reported, not measured here. Figures are comparable only within a protocol. One joins a "
        "ranking if its protocol is confirmed and the runs were scored on the official split."
    )
    names = list(dict.fromkeys(name for each in chosen for name in each.scores))
    first = "cider@0.5" if "cider@0.5" in names else names[0]
    for protocol in dict.fromkeys(map(_protocol, sorted(chosen, key=_order))):
        rows = [each for each in chosen if _protocol(each) == protocol]
        rows.sort(key=lambda each: -each.scores.get(first, 0))
        heading(f"Protocol: {protocol}")
        lines = ([_name(each), *(_value(each.scores.get(name)) for name in names)] for each in rows)
        st.html(table("Papers", ["Method", *names], lines, right=range(1, len(names) + 1)))


def _key(figure: Figure) -> str:
    return f"{figure.dataset}.{figure.split}.{figure.setting}"


def _protocol(figure: Figure) -> str:
    return (figure.protocol or "not stated").replace("?", ", unconfirmed")


def _order(figure: Figure) -> int:
    """The board's order of protocols, then the unconfirmed, then the unstated."""
    known = PROTOCOLS[figure.task]
    return [*known, *(f"{name}?" for name in known), None].index(figure.protocol)


def _value(value: float | None) -> str | None:
    return None if value is None else f"{value:.2f}"


def _name(figure: Figure) -> object:
    about = [figure.source, *figure.remarks, figure.apart and f"never ranked: {figure.apart}"]
    lower = aside(join(filter(None, about), " · "))
    return tag("div", figure.method, " ", badges([REPORTED], REPORTED), lower, kind="name source")
