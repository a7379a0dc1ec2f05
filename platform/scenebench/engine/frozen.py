"""Caches of what the frozen first part of a pipeline makes of each scene."""

import hashlib
import math
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from scenebench.api import Detector, InputError, Regions, Vocabulary
from scenebench.paths import cache_folder, replacing
from scenebench.records import Progress, Report

from .batches import collate, conceal, to_device
from .described import Described, join
from .loading import Scenes, scene_seed
from .options import TrainOptions, choose_device
from .pipeline import Pipeline


@dataclass(frozen=True, eq=False)
class _Cache(ABC):
    """Reads each scene's tensors from its folder, or computes them where the cap left no room."""

    folder: Path

    @abstractmethod
    def _compute(self, scene_id: str, view: int) -> dict[str, Tensor]: ...

    def _fill(self, wanted: Sequence[tuple[str, int]], phase: str, report: Report) -> None:
        with _claim(self.folder):
            missing = [item for item in wanted if not self._path(*item).exists()]
            room = _cap() - _size(self.folder)
            for done, item in enumerate(missing, start=1):
                content = _pack(self._compute(*item))
                if (room := room - len(content)) < 0:
                    break
                if done == 1:
                    _evict(self.folder, len(content) * len(missing))
                with replacing(self._path(*item)) as partial:
                    partial.write_bytes(content)
                report(Progress(phase, done, len(missing)))

    def _read(self, scene_id: str, view: int) -> dict[str, Tensor]:
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            return load(self._path(scene_id, view).read_bytes())
        except SafetensorError:  # cut short, as by a power cut; the next run writes it again
            self._path(scene_id, view).unlink(missing_ok=True)
            return self._read(scene_id, view)
        except FileNotFoundError:  # past the cap, or evicted by another run
            return {key: tensor.cpu() for key, tensor in self._compute(scene_id, view).items()}

    def _path(self, scene_id: str, view: int) -> Path:
        name = hashlib.sha256(scene_id.encode()).hexdigest()[:24]  # an id may hold any character
        return self.folder / f"{name}-{view}.safetensors"


@dataclass(frozen=True, eq=False)
class FrozenRegions(_Cache):
    """A frozen detector's regions, for a fixed number of augmentations of each scene."""

    detector: Detector
    scenes: Scenes
    vocabulary: Vocabulary
    options: TrainOptions

    @property
    def views(self) -> int:
        return self.options.frozen_augmentations

    @classmethod
    def build(
        cls,
        detector: Detector,
        scenes: Scenes,
        vocabulary: Vocabulary,
        options: TrainOptions,
        key: str,
        report: Report,
    ) -> "FrozenRegions":
        """Fill the cache. `key` covers the detector's source and options, and the data."""
        device = choose_device(options.device)
        folder = _folder(detector, key, vocabulary.words, options.augment, device.type)
        cache = cls(folder, detector.to(device).eval(), scenes, vocabulary, options)
        epochs = options.total_steps(len(scenes.ids)) / math.ceil(
            len(scenes.ids) / options.batch_size
        )
        wanted = [
            (i, view) for view in range(min(cache.views, math.ceil(epochs))) for i in scenes.ids
        ]
        cache._fill(wanted, "caching regions", report)
        return cache

    def batch(self, scene_ids: Sequence[str], view: int) -> Regions:
        scenes = [self._read(scene_id, view) for scene_id in scene_ids]
        return Regions(
            **{key: pad_sequence([s[key] for s in scenes], batch_first=True) for key in scenes[0]}
        )

    @torch.no_grad()
    def _compute(self, scene_id: str, view: int) -> dict[str, Tensor]:
        sample = self.scenes.sample(scene_id, view, augment=self.options.augment)
        batch = conceal(collate([sample], self.vocabulary), self.detector.needs)
        device = choose_device(self.options.device)
        with _seeded(scene_seed(scene_id) + view, device):
            regions, _ = self.detector(to_device(batch, device))
        return {key: value[0] for key, value in vars(regions).items() if value is not None}


@dataclass(frozen=True, eq=False)
class FrozenCaptions(_Cache):
    """A frozen captioner's regions, captions and states, of each scene as it is predicted."""

    captioner: Pipeline
    scenes: Scenes
    device: torch.device
    views = None

    @classmethod
    def build(
        cls, pipeline: Pipeline, scenes: Scenes, device: torch.device, key: str, report: Report
    ) -> "FrozenCaptions":
        """Fill the cache. `key` covers the captioner's source and options, and the data."""
        captioner = pipeline.part(pipeline.captioner).to(device).eval()
        words, scene_words = pipeline.vocabulary.words, pipeline.vocabulary.scenes
        asked = pipeline.search, sorted(pipeline.diagnostics)
        folder = _folder(captioner, key, words, scene_words, *asked, device.type)
        cache = cls(folder, captioner, scenes, device)
        cache._fill([(scene_id, 0) for scene_id in scenes.ids], "captioning", report)
        return cache

    def batch(self, scene_ids: Sequence[str], view: int = 0) -> Described:
        return join([self._read(scene_id, view) for scene_id in scene_ids])

    @torch.no_grad()
    def _compute(self, scene_id: str, view: int) -> dict[str, Tensor]:
        batch = collate([self.scenes.sample(scene_id)], self.captioner.vocabulary)
        batch = to_device(conceal(batch, self.captioner.needs), self.device)
        with _seeded(scene_seed(scene_id), self.device):
            described = self.captioner.describe(batch)
        assert described is not None
        return described.tensors()


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Neither the output nor the caller's random draws may depend on what the cache holds."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def _folder(stages: nn.Module, *key: object) -> Path:
    digest = hashlib.sha256(repr(key).encode())
    digest.update(_pack(stages.state_dict()))
    return cache_folder("frozen") / digest.hexdigest()[:24]


def _pack(tensors: dict[str, Tensor]) -> bytes:
    from safetensors.torch import save

    # A copy, since safetensors refuses tensors that share memory.
    return save({key: tensor.cpu().contiguous().clone() for key, tensor in tensors.items()})


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Be the one run that fills this folder, and mark it as recently used."""
    from filelock import FileLock

    with FileLock(folder.with_suffix(".lock")):
        folder.mkdir(exist_ok=True)
        folder.touch()
        for partial in folder.glob(".*.safetensors"):  # left by a run that was killed
            partial.unlink()
        yield


def _evict(folder: Path, needed: int) -> None:
    """Remove other caches, least recently used first, until `needed` bytes fit."""
    from filelock import FileLock, Timeout

    with FileLock(folder.parent / "evicting.lock"):
        sizes = {path: _size(path) for path in folder.parent.iterdir() if path.is_dir()}
        for other in sorted(sizes.keys() - {folder}, key=lambda path: path.stat().st_mtime):
            if sum(sizes.values()) + needed > _cap():
                with suppress(Timeout), FileLock(other.with_suffix(".lock"), timeout=0):
                    shutil.rmtree(other)
                    del sizes[other]


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("[!.]*"))


def _cap() -> float:
    text = os.environ.get("SCENEBENCH_FROZEN_CACHE_GB") or "20"
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"SCENEBENCH_FROZEN_CACHE_GB is {text!r}. Set a number from 0 up, such as 20.")
