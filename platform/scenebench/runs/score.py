"""Scoring a predictions file, and storing the result as a run."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from scenebench.data.splits import load_split
from scenebench.errors import InputError
from scenebench.metrics import (
    as_corners,
    choose_protocol,
    evaluate,
    read_image_predictions,
    read_predictions,
    write_predictions,
)
from scenebench.metrics.images.matching import Floats, box_iou
from scenebench.metrics.images.preparing import image_size
from scenebench.metrics.images.reading import by_id
from scenebench.paths import user_path
from scenebench.records import Annotations, Predictions, ProtocolResult, Setting, fingerprint
from scenebench.store import NewRun, Run, Usage, check_name, open_store
from scenebench_kernels.boxes import nms_3d, pairwise_iou

from .datasets import open_named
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
    split: str | None = None,
    protocol: str | None = None,
    name: str | None = None,
    setting: Setting | None = None,
    nms: bool = False,
    box_format: str | None = None,
    scene_labels: str | Path | None = None,
    partition: int | None = None,
) -> Run:
    """Score a file under all of its task's protocols and store it as a run.

    With `protocol`, the run that is returned shows that one's scores alone. `setting` says
    what the model was given; left out, it is read from the boxes. `nms` filters raw proposals
    in scans, and `box_format` says what the numbers of a box are. `split`, `scene_labels` and
    `partition` are the data set's options of those names.
    """
    start = time.perf_counter()
    check_name(name)
    if setting is not None and setting not in get_args(Setting):
        settings = ", ".join(get_args(Setting))
        raise InputError(f"There is no setting {setting!r}. Choose from {settings}.")
    paths = {"root": root, "scene_labels": scene_labels}
    places = {key: str(user_path(place)) for key, place in paths.items() if place is not None}
    choices: dict[str, object] = {key: Path(place) for key, place in paths.items() if place}
    source, options = open_named(dataset, **choices, split=split, partition=partition)
    split, partition = options.split, getattr(options, "partition", None)
    choose_protocol(source.task, protocol)
    if nms and source.modality == "image":
        raise InputError(f"--nms does not apply to the images of {dataset}. Drop it.")
    path = user_path(predictions)
    told = None
    if source.modality == "image":
        scenes, told = read_image_predictions(path, box_format, len(source.scene_classes))
        truth = dict(load_split(source, split))
        scenes = by_id(path, scenes, truth)
    else:
        truth = dict(load_split(source, split))
        scenes = read_predictions(path, box_format, truth)
    labelled = f" that {scene_labels} labels" if scene_labels else ""
    _check_scenes(path, scenes, truth, f"{dataset} {split}{labelled}")
    if told and source.task == "image-captioning":
        scenes = as_corners(path, scenes, truth, told)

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
    has_scenes = any(scene.scene_probabilities is not None for scene in scenes.values())
    if has_scenes and source.modality == "image" and not source.scene_classes:
        if not given:
            raise InputError(f"{path} has scenes and no regions. Add --scene-labels FILE.")
        notes.append("The file's scenes are not scored: that needs --scene-labels.")
    results = evaluate(
        source.task,
        truth,
        scenes,
        source.classes,
        name_classes=source.name_classes,
        scene_classes=source.scene_classes,
        common_words=source.common_words(),
        captions=any(caption is not None for caption in given) if given else not has_scenes,
    )
    _check_scores(path, results, protocol)
    results = tuple(replace(result, notes=(*result.notes, *notes)) for result in results)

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
        model_labelled=source.is_model_labelled(),
        partition=partition,
        evaluation_fingerprint=fingerprint(truth),
        notes=source.notes(),
        spec={
            "dataset": {"name": dataset, "root": None, **places, "split": split},
            "predictions": _printable(str(path)),
            **({"box_format": str(told)} if told else {"nms": nms}),
            **({"box_format": box_format} if box_format and not told else {}),
        },
        provenance=provenance(),
    )
    usage = Usage(time.perf_counter() - start, peak_memory())
    with open_store() as store:
        run = store.record(new, results, usage, lambda target: write_predictions(target, scenes))
    return run if protocol is None else replace(run, scores={protocol: run.scores[protocol]})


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


def _check_scores(path: Path, results: Sequence[ProtocolResult], protocol: str | None) -> None:
    asked = [result for result in results if protocol in (None, result.protocol)]
    if not any(result.scores for result in asked):
        reason = " ".join(dict.fromkeys(note for result in asked for note in result.notes))
        raise InputError(
            f"{path} has no scores under {protocol or 'any protocol'}. "
            f"{reason or 'It needs predicted scenes and --scene-labels, or regions.'}"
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
        (_overlaps(scene.boxes, truth[scene_id]) > 0.99).any(axis=1).all()
        for scene_id, scene in scenes.items()
    )


def _overlaps(boxes: Floats, scene: Annotations) -> Floats:
    if boxes.shape[1] == 6:
        return pairwise_iou(boxes, scene.boxes)
    # A model may have been given them clipped or not, and an empty box has no IoU with itself.
    ours, theirs = (np.clip(x, 0, np.resize(image_size(scene), 4)) for x in (boxes, scene.boxes))
    return np.where((ours[:, None] == theirs).all(axis=2), 1.0, box_iou(ours, theirs))


def _printable(text: str) -> str:
    """A file's name may hold what no database takes."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
