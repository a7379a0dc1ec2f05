"""One scan or image of a run, with its boxes, captions and scores."""

import streamlit as st

from scenebench.runs.finished import finished_group

from ..choosing import choose_group, recent_groups
from ..controls import Controls
from ..examples.findings import MOST_OTHERS, findings, others, verdict
from ..examples.scores import scene_scores
from ..examples.sheet import HEIGHT, document
from ..examples.sources import gather
from ..markup import link, tag
from ..notices import explain, how_to_start, notice, warn_of_data
from ..shelf import Shelf
from ..wording import figure

_BOXES = {"scored": "Scored", "all": "With other predictions"}


def show(shelf: Shelf, controls: Controls) -> None:
    offered = [group for group in recent_groups(shelf) if group.finished]
    if not offered and not controls.asked("run"):
        how_to_start("No run has finished lately.")
        return
    columns = st.columns([4, 1.5, 3.5, 2.2])
    group = choose_group(shelf, controls, "Run", "run", offered, columns[0])
    run = finished_group(shelf.store, group.id).finished[0]
    results = {
        each.protocol: each for each in shelf.store.results(run.id) if "scenes" in each.items
    }
    if not results:
        notice("This run has no scored examples. Its page says why.")
        return
    result = results[controls.one("Protocol", "protocol", list(results), where=columns[1])]
    measure, scores = scene_scores(result)
    labels = {scene: _label(scene, measure, score) for scene, score in scores.items()}
    name = "Example, worst first" if measure else "Example"
    scene = controls.one(name, "scene", labels, where=columns[2])

    material = gather(run, shelf.store.details(run.id).spec, scene)
    listed = findings(result, scene, material)
    usual = "scored" if any(each.row is not None for each in listed) else "all"
    if usual == "all" or controls.one("Boxes", "boxes", _BOXES, where=columns[3]) == "all":
        listed += others(material, listed)
    warn_of_data([run])
    for note in material.notes:
        notice(note)
    if said := verdict(result, scene, material):
        st.html(tag("p", tag("b", said), kind="facts"))
    page = document(material, listed, scan=run.task == "scan-captioning")
    st.iframe(page, height=HEIGHT, alt="The example")
    seed = f"seed {run.seed} of this group" if len(group.runs) > 1 else "this run"
    explain(
        "Solid boxes and lines are the predictions of ",
        link(seed, "run", run=run.id, protocol=result.protocol),
        ", dashed ones the annotations. ",
        f"An example's score is its {measure}. " if measure and not said else "",
        f"Of the other predictions, the {MOST_OTHERS} most confident can be shown.",
    )


def _label(scene: str, measure: str, score: float | None) -> str:
    if score is None:
        return scene
    said = ("right" if score else "wrong") if measure == "accuracy" else figure("", score)
    return f"{scene} · {said}"
