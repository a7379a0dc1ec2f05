"""A run's own checkpoints: the one that it goes on from, and those that it writes."""

import logging
from collections.abc import Callable, Collection
from pathlib import Path

from scenebench.errors import InputError, RunError
from scenebench.records import UNSUPERVISED, Progress, Report, Supervisor, Suspended

from . import workers
from .checkpoints import (
    Checkpoint,
    DamagedCheckpoint,
    Place,
    checkpoint_paths,
    read_checkpoint,
    save_checkpoint,
)
from .pipeline import Pipeline

_log = logging.getLogger(__name__)


class Keeper:
    """Only the first worker touches `folder`, so the workers need not share a disk."""

    def __init__(
        self,
        pipeline: Pipeline,
        point_channels: tuple[str, ...],
        folder: Path,
        supervisor: Supervisor = UNSUPERVISED,
    ) -> None:
        self._pipeline, self._point_channels = pipeline, point_channels
        self._folder, self._supervisor = folder, supervisor
        self._resumed = workers.from_first(self._newest)
        self.stopping = supervisor.stopping

    @property
    def place(self) -> Place | None:
        """Where an earlier attempt got to, until this one has caught up."""
        return self._resumed.place if self._resumed else None

    def restore(self, names: Collection[str]) -> None:
        """Load the earlier attempt's weights of these stages."""
        assert self._resumed is not None
        for name in names:
            self._resumed.load_into(name, self._pipeline.stages[name])

    def catch_up(self) -> None:
        self._resumed = None

    def save(self, place: Place, steps: int) -> None:
        """`steps` counts over all phases. Every worker calls this, and waits for the file."""
        workers.from_first(lambda: self._write(place, steps))

    def _write(self, place: Place, steps: int) -> None:
        try:
            path = save_checkpoint(self._pipeline, self._point_channels, self._folder, steps, place)
        except OSError as error:
            cause = f"A checkpoint could not be written in {self._folder}: {error}."
            if place.finished:
                raise RunError(f"{cause} Make room there, and resume the run.") from error
            _log.warning("%s The earlier ones stay, and the run goes on.", cause)
        else:
            self._supervisor.saved(path)

    def _newest(self) -> Checkpoint | None:
        for partial in self._folder.glob(".*"):  # left by an attempt that was killed
            partial.unlink(missing_ok=True)
        for path in reversed(checkpoint_paths(self._folder)):
            try:
                checkpoint = read_checkpoint(path)
            except DamagedCheckpoint as error:
                _log.warning("Passing over the damaged %s: %s", path, error.__cause__)
                continue
            if checkpoint.place is None:  # weights alone
                return None
            for name, stage in self._pipeline.stages.items():
                if not checkpoint.fits(name, stage):
                    raise InputError(
                        f"{path} does not fit {name} as it is installed now. Install the version "
                        "that the run began with, or submit it again."
                    )
            _log.info("Going on from %s.", path.name)
            return checkpoint
        return None


def stoppable(report: Report, stopping: Callable[[], bool]) -> Report:
    """For work that no checkpoint holds, and that is simply done again: fitting, predicting."""

    def watchful(progress: Progress) -> None:
        report(progress)
        if progress.done < progress.total and stopping():
            raise Suspended(f"Stopped while {progress.phase}.")

    return watchful
