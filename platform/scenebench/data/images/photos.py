"""A user's own image files, as a data set without annotations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scenebench.records import Annotations, Report, Sample, silent

from ..base import Dataset
from ..files import cache_key, stamp
from .pixels import read_pixels


class Photos(Dataset):
    """An image's id is its path."""

    task = "image-captioning"
    modality = "image"

    def __init__(self, files: Sequence[str]) -> None:
        self.files = files

    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        nothing = Annotations(np.empty((0, 4)), np.empty(0, np.int64), (), ())
        return dict.fromkeys(self.files, nothing)

    def prepare(self, scenes: Mapping[str, Annotations], report: Report = silent) -> str:
        for file in scenes:
            read_pixels(Path(file))
        return cache_key([stamp(Path(file)) for file in scenes])

    def sample(
        self, scene_id: str, annotations: Annotations, rng: np.random.Generator, *, augment: bool
    ) -> Sample:
        return Sample(scene_id, annotations, pixels=read_pixels(Path(scene_id)))
