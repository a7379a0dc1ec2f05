"""Two runs or groups: paired differences, their configs, and the examples that changed most."""

from collections.abc import Sequence

import streamlit as st

from scenebench.metrics import Change
from scenebench.runs.compare import Comparison, results_under
from scenebench.runs.record import flattened
from scenebench.store import Group, Run

from ..choosing import choose_group, recent_groups
from ..controls import Controls
from ..examples.scores import changed_scenes
from ..markup import aside, join, link, table, tag
from ..notices import explain, heading, how_to_start, notice, warn_of_data
from ..shelf import Shelf
from ..wording import GAIN_HEADER, figure, gain_cells, gain_scale


def show(shelf: Shelf, controls: Controls) -> None:
    offered = [group for group in recent_groups(shelf) if group.finished]
    if not offered and not controls.asked("first"):
        how_to_start("No run has finished lately.")
        return
    left, middle, right = st.columns([2, 2, 1])
    first = choose_group(shelf, controls, "First", "first", offered, left)
    data = first.runs[0].evaluation_fingerprint
    peers = [g for g in offered if g.runs[0].evaluation_fingerprint == data and g.id != first.id]
    second = choose_group(shelf, controls, "Second", "second", [*peers, first], middle)
    ours, theirs = ((group.finished or group.runs)[0].scores for group in (first, second))
    shared = [protocol for protocol in ours if protocol in theirs]
    protocol = controls.one("Protocol", "protocol", shared, where=right) if shared else None
    comparison = shelf.comparison(first.id, second.id, protocol)
    warn_of_data([*first.runs, *second.runs])
    if first.id == second.id:
        notice("Both sides are the same. Choose or type another run on the same data.")
        return

    heading("Second minus first, paired by scene")
    gains = list(comparison.differences)
    scale = gain_scale(gains)
    rows = (
        [
            g.name,
            _mean(g.name, g.first, g.first_spread),
            _mean(g.name, g.second, g.second_spread),
            *gain_cells(g, scale),
        ]
        for g in gains
    )
    sides = [link(name, "run", run=g.id) for name, g in (("First", first), ("Second", second))]
    st.html(table("Differences", ["Metric", *sides, *GAIN_HEADER], rows, right={1, 2, 3, 4, 6}))
    for note in comparison.notes:
        explain(note)
    _configs(shelf, first, second)
    if comparison.changes:
        _objects(comparison, comparison.changes)
    else:
        _scenes(shelf, comparison)


def _mean(metric: str, mean: float, spread: float | None) -> str:
    return figure(metric, mean) + ("" if spread is None else f" ± {figure(metric, spread)}")


def _configs(shelf: Shelf, first: Group, second: Group) -> None:
    ours, theirs = (_settings(shelf, group.finished) for group in (first, second))
    # A stage or a config that one side lacks is one difference, not one for each option.
    sections = [{key.partition(".")[0] for key in side} for side in (ours, theirs)]
    keys = [
        key
        for key in ours | theirs
        if ours.get(key) != theirs.get(key)
        and ("." not in key or all(key.partition(".")[0] in side for side in sections))
    ]
    heading("What differs in their configs")
    if keys:
        rows = ([key, ours.get(key, "none"), theirs.get(key, "none")] for key in keys)
        st.html(table("Config difference", ["Key", "First", "Second"], rows))
    else:
        explain("Nothing.")


def _settings(shelf: Shelf, runs: Sequence[Run]) -> dict[str, str]:
    details = shelf.store.details(runs[0].id)
    plugins = details.provenance.get("plugins", {})
    tree = {
        **details.spec.get("config", details.spec),
        "seed": [run.seed for run in runs if run.seed is not None] or None,
        "frozen": details.spec.get("frozen") or None,
        "from": list(dict.fromkeys(run.parent for run in runs if run.parent)) or None,
    }
    sources = {f"{name}.(source)": each["source"] for name, each in plugins.items()}
    return {row[0]: row[1] for row in flattened(tree)} | sources


def _objects(comparison: Comparison, changes: Sequence[Change]) -> None:
    def side(group: Group, change: Change, cider: float, caption: str | None) -> object:
        score = _example(figure("cider", cider), group, comparison.protocol, change.scene)
        return join([score, " ", tag("i", "missed") if caption is None else caption])

    heading("The objects whose CIDEr@0.5 changed most")
    rows = (
        [
            join([change.name.replace("_", " "), aside(f"{change.scene}, {change.object_id}")]),
            change.reference,
            side(comparison.first, change, change.first, change.first_caption),
            side(comparison.second, change, change.second, change.second_caption),
            figure("cider", change.second - change.first, signed=True),
        ]
        for change in changes
    )
    st.html(table("Changes", ["Object", "A reference", "First", "Second", "Change"], rows, {4}))


def _scenes(shelf: Shelf, comparison: Comparison) -> None:
    groups, protocol = (comparison.first, comparison.second), comparison.protocol
    first, second = (results_under(shelf.store, group, protocol) for group in groups)
    measure, changes = changed_scenes(first, second)
    heading("The examples that changed most")
    if not changes:
        explain("No example's score changed." if measure else "They have no scores by example.")
        return
    rows = (
        [
            scene,
            _example(figure("", before), groups[0], protocol, scene),
            _example(figure("", after), groups[1], protocol, scene),
            figure("", after - before, signed=True),
        ]
        for scene, before, after in changes
    )
    st.html(table("Changes", ["Example", "First", "Second", "Change"], rows, right={1, 2, 3}))
    explain(f"Scored by {measure}.")


def _example(text: str, group: Group, protocol: str, scene: str) -> object:
    return link(text, "examples", run=group.id, protocol=protocol, scene=scene)
