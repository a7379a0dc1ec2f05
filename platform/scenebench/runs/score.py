"""Scoring a predictions file, and storing the result as a run."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from scenebench.data.base import Dataset
from scenebench.data.catalog import BUILT_IN
from scenebench.data.splits import load_split
from scenebench.errors import InputError
from scenebench.metrics import choose_protocol, evaluate, read_predictions, write_predictions
from scenebench.records import Annotations, Predictions, Setting, fingerprint
from scenebench.store import NewRun, Run, Usage, check_name, open_store
from scenebench_kernels.boxes import nms_3d, pairwise_iou

from .provenance import peak_memory, provenance

# VoteNet's filters, for a file of raw proposals.
NMS_IOU = 0.25
LEAST_DETECTED = 0.05
LEAST_CAPTIONED = 0.5


def score(
    dataset: str,
    predictions: str | Path,
    *,
    root: str | Path | None,
    split: str = "val",
    protocol: str | None = None,
    name: str | None = None,
    setting: Setting | None = None,
    nms: bool = False,
) -> Run:
    """Score a file under all of its task's protocols and store it as a run.

    With `protocol`, the run that is returned shows that one's scores alone. `setting` says
    what the model was given; left out, it is read from the boxes. `nms` filters raw proposals.
    """
    start = time.perf_counter()
    check_name(name)
    if setting is not None and setting not in get_args(Setting):
        choices = ", ".join(get_args(Setting))
        raise InputError(f"There is no setting {setting!r}. Choose from {choices}.")
    source = _open_dataset(dataset, None if root is None else Path(root), split)
    choose_protocol(source.task, protocol)
    path = Path(os.path.expanduser(predictions))  # noqa: PTH111 (it never raises)
    scenes = read_predictions(path)
    truth = load_split(source, split)
    _check_scenes(path, scenes, truth, f"{dataset} {split}")

    notes = []
    given = [caption for scene in scenes.values() for caption in scene.captions]
    if nms:
        scenes = {scene_id: _survivors(scene) for scene_id, scene in scenes.items()}
        notes.append("The file was filtered by NMS and objectness before it was scored.")
    if setting is None and _are_annotated(scenes, truth):
        setting = "annotated-boxes"
        notes.append(
            "Every box is an annotated one, so the run is ranked in the annotated-boxes setting. "
            "--setting overrides this."
        )
    results = evaluate(
        source.task,
        truth,
        scenes,
        source.classes,
        name_classes=source.name_classes,
        captions=not given or any(caption is not None for caption in given),
    )
    results = tuple(replace(result, notes=(*result.notes, *notes)) for result in results)

    place = None if root is None else str(Path(root).absolute())
    new = NewRun(
        method=_printable(path.stem),
        name=name,
        origin="scored",
        task=source.task,
        dataset=dataset,
        split=split,
        setting=setting or "detected",
        synthetic=source.is_synthetic(),
        official=source.is_official(split, truth),
        evaluation_fingerprint=fingerprint(truth),
        spec={
            "dataset": {"name": dataset, "root": place, "split": split},
            "predictions": _printable(str(path.absolute())),
            "nms": nms,
        },
        provenance=provenance(),
    )
    usage = Usage(time.perf_counter() - start, peak_memory())
    with open_store() as store:
        run = store.record(new, results, usage, lambda target: write_predictions(target, scenes))
    return run if protocol is None else replace(run, scores={protocol: run.scores[protocol]})


def _open_dataset(name: str, root: Path | None, split: str) -> Dataset:
    if name in BUILT_IN:
        options, build = BUILT_IN[name]
    else:
        from scenebench.registry import load_registry  # loads the plugins, and with them torch

        component = load_registry().find("dataset", name).component
        options, build = component.options, component.build
    try:
        return build(options(root=root, split=split))  # type: ignore[call-arg]
    except ValueError as error:
        raise InputError(f"Data set {name}: {error}.") from None


def _check_scenes(
    path: Path, scenes: Mapping[str, Predictions], truth: Mapping[str, Annotations], split: str
) -> None:
    strangers = [(index, name) for index, name in enumerate(scenes) if name not in truth]
    if strangers:
        index, name = strangers[0]
        raise InputError(
            f"{path}, scene {name!r} at index {index}: not a scene of {split}, whose ids look like "
            f"{next(iter(truth))!r} ({len(strangers)} of the file's {len(scenes)} scenes are not). "
            "Remove them, or choose their data with --root and --split."
        )


def _survivors(scene: Predictions) -> Predictions:
    probabilities = scene.class_probabilities
    classes = None if probabilities is None else probabilities.argmax(axis=1)
    rows = np.sort(nms_3d(scene.boxes, scene.scores, NMS_IOU, classes))
    rows = rows[scene.scores[rows] > LEAST_DETECTED]
    return replace(
        scene,
        boxes=scene.boxes[rows],
        scores=scene.scores[rows],
        captions=tuple(
            scene.captions[row] if scene.scores[row] > LEAST_CAPTIONED else None for row in rows
        ),
        class_probabilities=None if probabilities is None else probabilities[rows],
        positions=None if scene.positions is None else scene.positions[rows],
        diagnostics={name: values[rows] for name, values in scene.diagnostics.items()},
    )


def _are_annotated(scenes: Mapping[str, Predictions], truth: Mapping[str, Annotations]) -> bool:
    """Such a run must not be ranked with those that had to find their boxes."""
    return any(len(scene.boxes) for scene in scenes.values()) and all(
        (pairwise_iou(scene.boxes, truth[scene_id].boxes) > 0.99).any(axis=1).all()
        for scene_id, scene in scenes.items()
    )


def _printable(text: str) -> str:
    """A file's name may hold what no database takes."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
