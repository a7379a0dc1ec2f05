"""What a run and whoever runs it tell each other, besides progress."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class Suspended(Exception):
    """A run stopped because it was asked to. It can go on from its last checkpoint."""


class WorkerLost(Exception):
    """One of a run's workers died or was cut off. The run can go on from its last checkpoint."""


def _keep(checkpoint: Path) -> None:
    """Leave a checkpoint where it is."""


def _never() -> bool:
    return False


@dataclass(frozen=True)
class Supervisor:
    # Called with each checkpoint once it is in place. The file stays until two more are.
    saved: Callable[[Path], object] = _keep
    # Asked after each step and each scene. If true, the run saves and raises `Suspended`.
    stopping: Callable[[], bool] = _never


UNSUPERVISED = Supervisor()
