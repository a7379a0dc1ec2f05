"""The way from predictions to scores, for every task."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from scenebench.errors import InputError
from scenebench.records import Annotations, Predictions, ProtocolResult, Task

from .protocols import SCAN_PROTOCOLS

if TYPE_CHECKING:
    from .scans import NameClasses

# The leaderboard's default comes first.
PROTOCOLS: Mapping[Task, tuple[str, ...]] = {
    "scan-captioning": tuple(protocol.name for protocol in SCAN_PROTOCOLS),
}


def choose_protocol(task: Task, name: str | None = None) -> str:
    """The protocol of that name, or the task's default."""
    if task not in PROTOCOLS:
        raise InputError(f"The task {task} has no protocol. Scored tasks: {', '.join(PROTOCOLS)}.")
    if name is not None and name not in PROTOCOLS[task]:
        raise InputError(
            f"There is no protocol {name!r} for {task}. Choose from {', '.join(PROTOCOLS[task])}."
        )
    return name or PROTOCOLS[task][0]


def evaluate(
    task: Task,
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    classes: Sequence[str],
    *,
    name_classes: "NameClasses | None" = None,
    protocols: Sequence[str] | None = None,
    captions: bool = True,
    intervals: bool = True,
) -> tuple[ProtocolResult, ...]:
    """Score predictions under the named protocols, or under all of the task's.

    `name_classes` is the data set's method of that name. `captions=False` scores a detector
    alone. A metric that lacks its input is left out, and the result's notes say why.
    """
    from .scans import evaluate_scans  # loads Numba, which a reader of PROTOCOLS need not wait for

    choose_protocol(task)
    names = PROTOCOLS[task] if protocols is None else [choose_protocol(task, p) for p in protocols]
    if strangers := [scene_id for scene_id in predictions if scene_id not in truth]:
        raise InputError(
            f"Scene {strangers[0]!r} is not in the split being scored ({len(strangers)} of "
            f"{len(predictions)} predicted scenes are not). Remove them, or choose their split."
        )
    return evaluate_scans(
        [protocol for protocol in SCAN_PROTOCOLS if protocol.name in names],
        truth,
        predictions,
        classes,
        name_classes=name_classes,
        captions=captions,
        intervals=intervals,
    )
