"""Writing synthetic images to disk, and reading them back as any Visual Genome folder is read."""

import json
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from scenebench.errors import InputError
from scenebench.paths import cache_folder

from ..files import build_once
from ..folder import SYNTHETIC_MARKER, Folder
from ..images.genome import REGIONS, SIDES, SIZES, SPLITS, GenomeOptions, VisualGenome
from ..images.scene_labels import SceneLabels, read_scene_labels, write_scene_labels
from .pictures import SCENES, draw_picture

VERSION = 1  # of the generator; raise it whenever the images change
LABELS = "scene_labels.csv"
MAX_IMAGES = 100_000  # a split
MAX_SEED = 999_999


@dataclass(frozen=True, kw_only=True)
class PictureOptions(GenomeOptions):
    train_images: int = 480
    val_images: int = 100
    test_images: int = 100
    seed: int = 0  # of the images, apart from the run's

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("train_images", "val_images", "test_images"):
            if not 1 <= (count := getattr(self, name)) <= MAX_IMAGES:
                raise ValueError(f"{name} must be from 1 to {MAX_IMAGES:,}, not {count}")
        if not 0 <= self.seed <= MAX_SEED:
            raise ValueError(f"seed must be from 0 to {MAX_SEED:,}, not {self.seed}")


class SyntheticImages(VisualGenome):
    options: PictureOptions

    @cached_property
    def folder(self) -> Folder:
        folder = Folder(self.options.root or _cached_images(self.options))
        if folder.find(SYNTHETIC_MARKER) is None:
            raise InputError(
                f"{folder.root}: not a folder of synthetic images, as it has no {SYNTHETIC_MARKER}."
                " Leave dataset.root unset to generate them, or choose the data set visual-genome."
            )
        return folder

    @cached_property
    def scene_labels(self) -> SceneLabels:
        path = self.options.scene_labels or self.folder.require(LABELS, "gives the scenes")
        return read_scene_labels(path)


def write_images(folder: Path, *, train: int, val: int, test: int, seed: int = 0) -> None:
    """Fill a new folder. Image n of a split is the same however many are asked for."""
    from PIL import Image

    (folder / "images").mkdir(parents=True)
    note = f"Synthetic images from scenebench's generator, version {VERSION}, seed {seed}.\n"
    (folder / SYNTHETIC_MARKER).write_text(note, encoding="utf-8")
    splits: dict[str, list[int]] = {side: [] for side in SIDES}
    entries: list[dict[str, Any]] = []
    sizes, labels = [], []
    for stream, (side, count) in enumerate(zip(SIDES, (train, val, test), strict=True)):
        for number in range(count):
            image = int(f"9{seed}{stream}{number:06}")  # above Visual Genome's ids
            scene = list(SCENES)[(stream + number) % len(SCENES)]
            pixels, shapes = draw_picture(SCENES[scene], np.random.default_rng(image))
            Image.fromarray(pixels).save(folder / f"images/{image}.jpg", quality=92, subsampling=0)
            described = [(shape, phrase) for shape in shapes for phrase in shape.phrases()]
            regions = [
                {"region_id": image * 10 + row, "image_id": image, "phrase": phrase}
                | {"x": shape.x, "y": shape.y, "width": shape.side, "height": shape.side}
                for row, (shape, phrase) in enumerate(described)
            ]
            splits[side].append(image)
            entries.append({"id": image, "regions": regions})
            sizes.append({"image_id": image, "width": pixels.shape[1], "height": pixels.shape[0]})
            labels.append({"id": image, "label": scene})
    for name, content in ((SPLITS, splits), (REGIONS, entries), (SIZES, sizes)):
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    write_scene_labels(folder / LABELS, labels)


def _cached_images(options: PictureOptions) -> Path:
    train, val, test = options.train_images, options.val_images, options.test_images
    name = f"v{VERSION}-{train}-{val}-{test}-seed{options.seed}"
    fill = partial(write_images, train=train, val=val, test=test, seed=options.seed)
    return build_once(cache_folder("synthetic-images") / name, fill)
