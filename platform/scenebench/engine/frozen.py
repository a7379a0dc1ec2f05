"""The cache of a frozen detector's regions, for a fixed number of augmentations of each scene."""

import hashlib
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from scenebench.api import Detector, InputError, Regions, Vocabulary
from scenebench.paths import cache_folder, replacing
from scenebench.records import Progress, Report

from .batches import collate, conceal, to_device
from .loading import Scenes, scene_seed
from .options import TrainOptions, choose_device


@dataclass(frozen=True, eq=False)
class FrozenRegions:
    """Reads each scene's regions from the cache, or computes them where the cap left no room."""

    detector: Detector
    scenes: Scenes
    vocabulary: Vocabulary
    options: TrainOptions
    folder: Path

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
        from safetensors.torch import save

        device = choose_device(options.device)
        digest = hashlib.sha256(
            repr((key, vocabulary.words, options.augment, device.type)).encode()
        )
        digest.update(
            save({k: v.cpu().contiguous().clone() for k, v in detector.state_dict().items()})
        )
        folder = cache_folder("frozen") / digest.hexdigest()[:24]
        cache = cls(detector.to(device).eval(), scenes, vocabulary, options, folder)
        epochs = options.total_steps(len(scenes.ids)) / math.ceil(
            len(scenes.ids) / options.batch_size
        )
        wanted = [
            (i, view) for view in range(min(cache.views, math.ceil(epochs))) for i in scenes.ids
        ]
        with _claim(folder):
            missing = [item for item in wanted if not cache._path(*item).exists()]
            room = _cap() - _size(folder)
            for done, item in enumerate(missing, start=1):
                content = save(cache._detect(*item))
                if (room := room - len(content)) < 0:
                    break
                if done == 1:
                    _evict(folder, len(content) * len(missing))
                with replacing(cache._path(*item)) as partial:
                    partial.write_bytes(content)
                report(Progress("caching regions", done, len(missing)))
        return cache

    def regions(self, scene_ids: Sequence[str], view: int) -> Regions:
        scenes = [self._read(scene_id, view) for scene_id in scene_ids]
        return Regions(
            **{key: pad_sequence([s[key] for s in scenes], batch_first=True) for key in scenes[0]}
        )

    def _read(self, scene_id: str, view: int) -> dict[str, Tensor]:
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            return load(self._path(scene_id, view).read_bytes())
        except SafetensorError:  # cut short, as by a power cut; the next run writes it again
            self._path(scene_id, view).unlink(missing_ok=True)
            return self._read(scene_id, view)
        except FileNotFoundError:  # past the cap, or evicted by another run
            return self._detect(scene_id, view)

    @torch.no_grad()
    def _detect(self, scene_id: str, view: int) -> dict[str, Tensor]:
        sample = self.scenes.sample(scene_id, view, augment=self.options.augment)
        batch = conceal(collate([sample], self.vocabulary), self.detector.needs)
        device = choose_device(self.options.device)
        # Neither the regions nor the caller's random draws may depend on what the cache holds.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(scene_seed(scene_id) + view)
            regions, _ = self.detector(to_device(batch, device))
        return {
            k: v[0].cpu().contiguous().clone() for k, v in vars(regions).items() if v is not None
        }

    def _path(self, scene_id: str, view: int) -> Path:
        name = hashlib.sha256(scene_id.encode()).hexdigest()[:24]  # an id may hold any character
        return self.folder / f"{name}-{view}.safetensors"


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
    """Remove other detectors' caches, least recently used first, until `needed` bytes fit."""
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
