"""Headings and messages that may hold stored text, which Streamlit's own would read as Markdown."""

from collections.abc import Iterable
from typing import Literal

import streamlit as st

from scenebench.store import Run

from .markup import tag

_WARNINGS = {
    "synthetic data": "Synthetic data: these scores say nothing about real scenes.",
    "unofficial split": "Unofficial split: these scores cannot be compared with published ones.",
    "model-labelled scenes": (
        "Model-labelled scenes: scene accuracy is agreement with the labelling model."
    ),
}


def notice(text: str, kind: Literal["info", "warning", "error"] = "info") -> None:
    st.html(tag("div", text, kind=f"notice {kind}", role="alert" if kind == "error" else "note"))


def heading(text: str) -> None:
    st.html(tag("h3", text, kind="heading"))


def explain(*parts: object) -> None:
    st.html(tag("p", *parts, kind="aside prose"))


def warn_of_data(runs: Iterable[Run]) -> None:
    marks = {mark for run in runs for mark in run.marks}
    if said := [text for mark, text in _WARNINGS.items() if mark in marks]:
        notice(" ".join(said), "warning")


def how_to_start(state: str) -> None:
    notice(f"{state} This command makes one, on synthetic rooms:")
    st.code("platform submit more demo", language="bash")
