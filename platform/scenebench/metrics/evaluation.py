"""The way from predictions to scores, for every task."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from scenebench.errors import InputError
from scenebench.records import Annotations, Predictions, ProtocolResult, Task

from .images.protocols import IMAGE_PROTOCOLS
from .protocols import SCAN_PROTOCOLS
from .scenes import STANDARD, evaluate_scenes

if TYPE_CHECKING:
    from .scans import NameClasses

# The leaderboard's default comes first.
PROTOCOLS: Mapping[Task, tuple[str, ...]] = {
    "scan-captioning": tuple(protocol.name for protocol in SCAN_PROTOCOLS),
    "image-captioning": tuple(protocol.name for protocol in IMAGE_PROTOCOLS),
    "scene-recognition": (STANDARD,),
}


def task_of(protocol: str) -> Task:
    """A run has one task, but may be scored under another's protocol too."""
    return next(task for task, names in PROTOCOLS.items() if protocol in names)


def choose_protocol(task: Task, name: str | None = None) -> str:
    """The protocol of that name, or the task's default."""
    if task not in PROTOCOLS:
        raise InputError(f"The task {task} has no protocol. Scored tasks: {', '.join(PROTOCOLS)}.")
    known = (*PROTOCOLS[task], STANDARD) if task == "image-captioning" else PROTOCOLS[task]
    if name is not None and name not in known:
        raise InputError(
            f"There is no protocol {name!r} for {task}. Choose from {', '.join(known)}."
        )
    return name or known[0]


def evaluate(
    task: Task,
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    classes: Sequence[str],
    *,
    name_classes: NameClasses | None = None,
    scene_classes: Sequence[str] = (),
    common_words: Collection[str] | None = None,
    protocols: Sequence[str] | None = None,
    captions: bool = True,
    intervals: bool = True,
) -> tuple[ProtocolResult, ...]:
    """Score predictions under the named protocols, or under all of the task's.

    `name_classes`, `scene_classes` and `common_words` come from the data set. `captions=False`
    scores a detector alone. Images that have scene labels and predicted scenes are scored as scene
    recognition too. A metric that lacks its input is left out, and the result's notes say why.
    """
    # These load compilers, which a reader of PROTOCOLS need not wait for.
    from .images.scoring import ImageSplit
    from .scans import evaluate_scans

    choose_protocol(task)
    names = [choose_protocol(task, name) for name in protocols or PROTOCOLS[task]]
    if protocols is None and task == "image-captioning" and scene_classes:
        given = predictions.values()
        if any(p.scene_probabilities is not None or p.region_scenes is not None for p in given):
            has_regions = captions or any(len(p.scores) for p in given)
            names = [*names, STANDARD] if has_regions else [STANDARD]
    if strangers := [scene_id for scene_id in predictions if scene_id not in truth]:
        raise InputError(
            f"Scene {strangers[0]!r} is not in the split being scored ({len(strangers)} of "
            f"{len(predictions)} predicted scenes are not). Remove them, or choose their split."
        )
    if task == "scan-captioning":
        return evaluate_scans(
            [protocol for protocol in SCAN_PROTOCOLS if protocol.name in names],
            truth,
            predictions,
            classes,
            name_classes=name_classes,
            captions=captions,
            intervals=intervals,
        )
    results = []
    if chosen := [protocol for protocol in IMAGE_PROTOCOLS if protocol.name in names]:
        split = ImageSplit(
            truth,
            predictions,
            scene_classes=scene_classes,
            common_words=common_words,
            captions=captions,
        )
        results += [split.score(protocol, intervals=intervals) for protocol in chosen]
    if STANDARD in names:
        results.append(evaluate_scenes(truth, predictions, scene_classes, intervals=intervals))
    return tuple(results)
