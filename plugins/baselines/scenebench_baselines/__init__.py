"""The detectors and methods that others are built on and compared with."""

from collections.abc import Iterable

from scenebench.api import Component, Method, hookimpl

from .gt_boxes import GtBoxes, GtBoxesOptions
from .votenet import VoteNet, VoteNetOptions


@hookimpl
def scenebench_detectors() -> Iterable[Component]:
    return [
        Component("votenet", options=VoteNetOptions, build=VoteNet),
        Component("gt-boxes", options=GtBoxesOptions, build=GtBoxes),
    ]


@hookimpl
def scenebench_methods() -> Iterable[Method]:
    train = {
        "steps": 27000,  # 180 passes over ScanNet's 1,201 training scans
        "batch_size": 8,
        "learning_rate": 1e-3,
        "weight_decay": 0.0,
        "schedule": "step",
    }
    return [Method("votenet", {"detector": "votenet", "train": train})]
