"""The batches of a run. Each follows from the seed and its step alone."""

import math
import sys
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch.utils import data

from scenebench.api import Annotations, Batch, Dataset, Sample, Vocabulary

from .batches import collate, map_tensors, to_device
from .options import TrainOptions


def scene_seed(scene_id: str) -> int:
    return zlib.crc32(scene_id.encode())


@dataclass(frozen=True, eq=False)
class Scenes:
    """Prepared scenes of a data set."""

    dataset: Dataset
    annotations: Mapping[str, Annotations]

    @cached_property
    def ids(self) -> list[str]:
        return sorted(self.annotations)  # so that the order of a file changes nothing

    def sample(self, scene_id: str, *draw: int, augment: bool = False) -> Sample:
        """Seeded by the id and `draw`, so a scene is scored on the same points every time."""
        rng = np.random.default_rng([scene_seed(scene_id), *draw])
        return self.dataset.sample(scene_id, self.annotations[scene_id], rng, augment=augment)


@dataclass(frozen=True, eq=False)
class Step:
    batch: Batch
    view: int  # which of a fixed number of augmentations it shows, if their number is fixed
    region_ids: tuple[tuple[str, ...], ...]  # of each scene's boxes; a sample may drop some

    def pin_memory(self) -> "Step":  # DataLoader calls this
        return map_tensors(self, torch.Tensor.pin_memory)


@dataclass(frozen=True, eq=False)
class TrainingSteps(data.Dataset[Step]):
    scenes: Scenes
    vocabulary: Vocabulary
    options: TrainOptions
    seed: int
    # Repeat this many augmentations, the same for every seed, so that a cache can hold them.
    views: int | None = None

    def __len__(self) -> int:
        return self.options.total_steps(len(self.scenes.ids))

    def __getitem__(self, step: int) -> Step:
        ids = self.scenes.ids
        per_epoch = math.ceil(len(ids) / self.options.batch_size)
        epoch, place = divmod(step, per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(ids))
        view = epoch % self.views if self.views else 0
        draw = (view,) if self.views else (self.seed, epoch)
        rng = np.random.default_rng([self.seed, epoch, place])
        samples = [
            self._limit(self.scenes.sample(ids[i], *draw, augment=self.options.augment), rng)
            # Even parts: a last batch of one scene would upset batch normalisation.
            for i in order[place::per_epoch]
        ]
        region_ids = tuple(sample.annotations.region_ids for sample in samples)
        return Step(collate(samples, self.vocabulary), view, region_ids)

    def _limit(self, sample: Sample, rng: np.random.Generator) -> Sample:
        descriptions, limit = sample.annotations.descriptions, self.options.captions_per_scene
        if limit is None or len(descriptions) <= limit:
            return sample
        kept = tuple(descriptions[i] for i in rng.choice(len(descriptions), limit, replace=False))
        return replace(sample, annotations=replace(sample.annotations, descriptions=kept))

    def load(self, device: torch.device) -> Iterator[Step]:
        loaders = self.options.loaders
        if loaders is None:  # on a CPU, a loader would take its core from the model
            loaders = 0 if device.type == "cpu" else min(8, torch.get_num_threads() - 1)
        loader = data.DataLoader(
            self,
            batch_size=None,
            num_workers=loaders,
            # Python's default would copy the annotations to each loader, and run the user's
            # script again.
            multiprocessing_context="fork" if loaders and sys.platform == "linux" else None,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # else it draws from the model's random stream
        )
        for step in loader:
            yield to_device(step, device)
