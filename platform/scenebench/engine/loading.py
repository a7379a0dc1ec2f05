"""The batches of a run. Each follows from the seed and its step alone."""

import gc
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
from scenebench.data.lazy import LazyScenes

from . import workers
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

    def share(self) -> "Scenes":
        """This worker's part of them. Each scene is in one part."""
        if workers.count() == 1:
            return self
        return Scenes(
            self.dataset, LazyScenes(workers.share(self.ids), self.annotations.__getitem__)
        )

    def sample(self, scene_id: str, *draw: int, augment: bool = False) -> Sample:
        """Seeded by the id and `draw`, so a scene is scored on the same points every time."""
        rng = np.random.default_rng([scene_seed(scene_id), *draw])
        return self.dataset.sample(scene_id, self.annotations[scene_id], rng, augment=augment)


@dataclass(frozen=True, eq=False)
class Step:
    batch: Batch
    view: int  # which of a fixed number of augmentations it shows, if their number is fixed
    region_ids: tuple[tuple[str, ...], ...]  # of each scene's boxes; a sample may drop some
    share: float  # of the whole batch's scenes, where workers split it

    def pin_memory(self) -> "Step":  # DataLoader calls this
        return map_tensors(self, torch.Tensor.pin_memory)


@dataclass(frozen=True, eq=False)
class TrainingSteps(data.Dataset[Step | None]):
    """Each batch, or a worker's part of it: None where there are more workers than scenes."""

    scenes: Scenes
    vocabulary: Vocabulary
    options: TrainOptions
    seed: int
    # Repeat this many augmentations, the same for every seed, so that a cache can hold them.
    views: int | None = None
    rank: int = 0
    ranks: int = 1

    def __len__(self) -> int:
        return self.options.total_steps(len(self.scenes.ids))

    def __getitem__(self, step: int) -> Step | None:
        ids = self.scenes.ids
        per_epoch = math.ceil(len(ids) / self.options.batch_size)
        epoch, place = divmod(step, per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(ids))
        view = epoch % self.views if self.views else 0
        draw = (view,) if self.views else (self.seed, epoch)
        # Even parts: a last batch of one scene would upset batch normalisation.
        whole = [ids[i] for i in order[place::per_epoch]]
        samples = [
            self.scenes.sample(scene_id, *draw, augment=self.options.augment)
            for scene_id in whole[self.rank :: self.ranks]
        ]
        if not samples:
            return None
        if limit := self.options.captions_per_scene:
            samples = list(self._limit(samples, whole, limit, [self.seed, epoch, place]))
        region_ids = tuple(sample.annotations.region_ids for sample in samples)
        return Step(collate(samples, self.vocabulary), view, region_ids, len(samples) / len(whole))

    def _limit(
        self, samples: list[Sample], whole: list[str], limit: int, seed: list[int]
    ) -> Iterator[Sample]:
        """Every worker draws for the whole batch, so that their number changes no draw."""
        rng = np.random.default_rng(seed)
        counts = {i: len(self.scenes.annotations[i].descriptions) for i in whole}
        draws = {i: rng.choice(n, limit, replace=False) for i, n in counts.items() if n > limit}
        for scene_id, sample in zip(whole[self.rank :: self.ranks], samples, strict=True):
            descriptions = sample.annotations.descriptions
            if len(descriptions) > limit:
                if len(descriptions) != counts[scene_id]:  # a crop dropped some
                    rng = np.random.default_rng([*seed, scene_seed(scene_id)])
                    draws[scene_id] = rng.choice(len(descriptions), limit, replace=False)
                kept = tuple(descriptions[i] for i in draws[scene_id])
                sample = replace(sample, annotations=replace(sample.annotations, descriptions=kept))
            yield sample

    def load(self, device: torch.device, start: int = 0) -> Iterator[Step | None]:
        loaders = self.options.loaders
        if loaders is None:  # on a CPU, a loader would take its core from the model
            loaders = 0 if device.type == "cpu" else min(8, torch.get_num_threads() - 1)
        loader = data.DataLoader(
            self,
            batch_size=None,
            sampler=range(start, len(self)),
            num_workers=loaders,
            # Python's default would copy the annotations to each loader, and run the user's
            # script again.
            multiprocessing_context="fork" if loaders and sys.platform == "linux" else None,
            worker_init_fn=_share_memory,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # else it draws from the model's random stream
        )
        for step in loader:
            yield to_device(step, device)


def _share_memory(loader: int) -> None:
    """The garbage collector writes to each object that it visits, which copies a forked page."""
    gc.freeze()
