"""The contract of a data set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations, FrameArrays, Modality, Report, Sample, Task, silent

from .audit import Audit

# From a backbone's name and weights, points and their frames, to the points' features.
Painter = Callable[
    [str, Path | None, NDArray[np.float32], Iterable[FrameArrays]], NDArray[np.float32]
]


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    """The keys under `dataset` that every data set has."""

    root: Path | None = None
    split: str = "val"  # the one scored; `holdout` is a fixed slice taken out of train


class Dataset(ABC):
    """Scenes with their annotations, built from a subclass of `DatasetOptions`.

    Building one reads nothing. It never writes under its root, and it can be pickled.
    """

    task: Task
    modality: Modality
    splits: tuple[str, ...] = ("train", "val")  # those that `annotations` takes
    # `annotations` takes these too, and gives scenes without any region: only a benchmark's
    # server has their labels. A run predicts on them and scores nothing.
    hidden_splits: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # of regions
    subclasses: int = 0  # how many values `Annotations.subclasses` takes
    scene_classes: tuple[str, ...] = ()
    point_features: int | None = None  # width of `Sample.point_features`; None without points
    point_channels: tuple[str, ...] = ()  # what those features are: weights fit no others
    frames: bool = False  # whether samples have camera frames
    sources: tuple[tuple[str, str], ...] = ()  # its files, and the address that publishes them
    painter: Painter | None = None  # a run hands this in, since data sets load no torch

    @abstractmethod
    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        """The scenes of a published split by id, in file order. Reads no points or pixels."""

    @abstractmethod
    def prepare(self, scenes: Mapping[str, Annotations], report: Report = silent) -> str:
        """Check and cache the inputs of these scenes, so that `sample` cannot fail on them.

        Returns a digest of those inputs that changes whenever they do.
        """

    @abstractmethod
    def sample(
        self, scene_id: str, annotations: Annotations, rng: np.random.Generator, *, augment: bool
    ) -> Sample:
        """One prepared scene as a model takes it. All randomness comes from `rng`."""

    def readable(
        self, split: str, report: Report = silent
    ) -> tuple[Mapping[str, Annotations], Audit]:
        """The scenes whose annotations are sound, and the faults of the others."""
        return self.annotations(split, report), Audit()

    def audit(self, scenes: Mapping[str, Annotations], report: Report = silent) -> Audit:
        """What `platform data check` shows of these scenes. It lists faults and raises none."""
        try:
            self.prepare(scenes, report)
        except InputError as error:
            return Audit(problems=[str(error)])
        return Audit()

    def listed_splits(self) -> tuple[str, ...]:
        """What `platform data check` reads: `splits`, and the hidden ones that the root has."""
        return self.splits

    def is_synthetic(self) -> bool:
        """Whether the scenes are generated. Their scores are then marked wherever they show."""
        return False

    def is_model_labelled(self) -> bool:
        """Whether a model, and not a person, gave the scenes their classes."""
        return False

    def has_substitute_input(self) -> bool:
        """Whether an input of our own making stands in for the one that papers use."""
        return False

    def notes(self) -> tuple[str, ...]:
        """What a reader of a run must know about this data. Complete only after `prepare`."""
        return ()

    def is_official(self, split: str, scenes: Mapping[str, Annotations]) -> bool:
        """Whether `scenes` is the whole of the split that papers report on."""
        return False

    def official_size(self, split: str) -> tuple[int, int | None] | None:
        """How many scenes that split has, and how many descriptions, where they are known."""
        return None

    def place(self, scene_id: str) -> str:
        """Scenes of one place, such as two scans of a room, are held out together."""
        return scene_id

    def common_words(self) -> frozenset[str] | None:
        """The vocabulary that DenseCap's evaluator holds references to, if there is one."""
        return None

    def name_classes(self, names: Sequence[str]) -> Sequence[int] | None:
        """The class of each `Description.name`, if the data set has a table for it."""
        return None
