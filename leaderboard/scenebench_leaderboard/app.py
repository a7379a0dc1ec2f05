"""The board's pages, which Streamlit runs as a script.

Stored text goes only through `markup`, `charts.plain`, code blocks and the options of select
boxes. Streamlit reads Markdown in most other places.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from scenebench.errors import InputError
from scenebench.store import read_store
from scenebench_leaderboard.controls import Controls
from scenebench_leaderboard.notices import how_to_start, notice
from scenebench_leaderboard.shelf import Shelf
from scenebench_leaderboard.views import (
    compare,
    examples,
    papers,
    plots,
    queue,
    ranking,
    run,
    stages,
)

View = Callable[[Shelf, Controls], None]

_POLL = 5  # seconds between two looks for new results


def main() -> None:
    st.set_page_config(page_title="scenebench", layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    views: dict[str, Callable[[Controls], None]] = {
        "Ranking": partial(_with_store, ranking.show, live=True),
        "Plots": partial(_with_store, plots.show),
        "Stages": partial(_with_store, stages.show),
        "Run": partial(_with_store, run.show),
        "Compare": partial(_with_store, compare.show),
        "Examples": partial(_with_store, examples.show),
        "Queue": queue.show,
        "Papers": papers.show,
    }
    pages = [
        st.Page(partial(_page, show, path), title=name, url_path=name.lower(), default=not path)
        for name, show in views.items()
        for path in ["" if name == "Ranking" else name.lower()]
    ]
    st.navigation(pages, position="top").run()


def _page(show: Callable[[Controls], None], path: str) -> None:
    controls = Controls(path)
    show(controls)
    controls.close()


def _with_store(show: View, controls: Controls, *, live: bool = False) -> None:
    """A page that is `live`, or that has nothing to show, shows itself again with new results."""
    stamp, shown = None, False
    try:
        with read_store() as store:
            shelf = Shelf(store) if store else None
            stamp = shelf and shelf.stamp
            if shelf and shelf.store.count():
                shown = True
                show(shelf, controls)
            else:
                how_to_start("The store has no runs yet.")
    except InputError as error:
        notice(str(error), "error")
    if live or not shown:
        _watch(stamp)


@st.fragment(run_every=_POLL)
def _watch(stamp: object) -> None:
    try:
        with read_store() as store:
            now = store and Shelf(store).stamp
    except InputError:
        now = None
    if now != stamp:
        st.rerun()


if __name__ == "__main__":
    main()
