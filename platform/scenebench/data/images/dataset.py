"""What all image data sets share: checking the files, and making samples of them."""

import os
from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations, Report, Sample, silent

from ..audit import CUT, Audit
from ..base import Dataset, DatasetOptions
from ..files import cache_key
from ..folder import SYNTHETIC_MARKER, Folder
from ..vocabulary import MAX_WORDS
from .pixels import read_pixels
from .survey import Survey, survey_images

_RESIZED = "images resized to the size listed for them"


@dataclass(frozen=True, kw_only=True)
class ImageOptions(DatasetOptions):
    mirror: bool = True  # flips in training, which swap left and right under unchanged captions


class ImageDataset(Dataset):
    modality = "image"
    places: ClassVar[tuple[str, ...]] = ("",)  # under the root, where its lists may lie
    image_places: ClassVar[tuple[str, ...]] = ("",)
    official: ClassVar[Mapping[str, str]] = {}  # `cache_key` of each published split's sorted ids
    official_sizes: ClassVar[Mapping[str, int]] = {}

    def __init__(self, options: ImageOptions) -> None:
        self.options = options
        self._resized: set[str] = set()
        self._prepared: dict[str, str] = {}  # by digest, an image that holds those bytes
        self._copies: dict[str, str] = {}  # of each image, its twin in a split prepared before

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.options.root, self.places)

    @cached_property
    def _images(self) -> Folder:
        return Folder(self.folder.root, self.image_places)

    @abstractmethod
    def file_name(self, image_id: str) -> str:
        """The image's path within one of the `image_places`."""

    def path(self, image_id: str) -> Path:
        """Where the image is, or else where it belongs."""
        name = self.file_name(image_id)
        return self._images.find(name) or self._images.places[0] / name

    def surveys(
        self, ids: Collection[str], report: Report = silent
    ) -> dict[str, Survey | InputError]:
        found = survey_images(self.folder.root, [self.path(i) for i in ids], report)
        return dict(zip(ids, found, strict=True))

    def listed_size(self, image_id: str) -> tuple[int, int] | None:
        """The size at which the image was annotated, where the data set says."""
        return None

    def prepare(self, scenes: Mapping[str, Annotations], report: Report = silent) -> str:
        audit = self._audit_files(scenes, report)
        audit.refuse_faults(len(scenes), self.modality)
        for image_id, digest in audit.digests.items():
            if (twin := self._prepared.setdefault(digest, image_id)) not in scenes:
                self._copies[image_id] = twin
        return cache_key(sorted(audit.digests.items()))

    def audit(self, scenes: Mapping[str, Annotations], report: Report = silent) -> Audit:
        audit = self._audit_files(scenes, report)
        for image_id, scene in scenes.items() if self.task == "image-captioning" else ():
            audit.count("images without regions", image_id, not len(scene.boxes))
            boxes, sized, worded = _usable(scene, scene.size)
            clipped = (boxes != scene.boxes).any(axis=1) & sized & worded
            empty = (scene.boxes[:, 2:] <= scene.boxes[:, :2]).any(axis=1)
            for what, rows in {
                "boxes clipped to the image": clipped,
                "regions dropped from training: no size": empty,
                "regions dropped from training: outside the image": ~sized & ~empty,
                "regions dropped from training: no words": sized & ~worded,
            }.items():
                audit.count(what, image_id, int(rows.sum()))
            audit.count(CUT, image_id, sum(len(d.tokens) > MAX_WORDS for d in scene.descriptions))
        return audit

    def _audit_files(self, ids: Collection[str], report: Report) -> Audit:
        audit = Audit()
        for image_id, survey in self.surveys(ids, report).items():
            if isinstance(survey, InputError):
                audit.add_fault(image_id, survey, missing=not os.path.exists(self.path(image_id)))  # noqa: PTH110 (never raises)
                continue
            audit.digests[image_id] = survey.digest
            for remark in survey.remarks:
                audit.count(remark, image_id)
            if self.listed_size(image_id) not in (None, survey.size, survey.stored_size):
                audit.count(_RESIZED, image_id)
                self._resized.add(image_id)
        return audit

    def sample(
        self, scene_id: str, annotations: Annotations, rng: np.random.Generator, *, augment: bool
    ) -> Sample:
        pixels = read_pixels(self.path(scene_id), annotations.size)
        height, width = pixels.shape[:2]
        boxes, sized, worded = _usable(annotations, (width, height))
        if augment and self.options.mirror and rng.random() < 0.5:
            pixels = np.ascontiguousarray(pixels[:, ::-1])
            boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
        rows = np.flatnonzero(sized & worded).tolist()
        usable = replace(
            annotations,
            boxes=boxes[rows],
            classes=annotations.classes[rows],
            region_ids=tuple(annotations.region_ids[row] for row in rows),
            descriptions=tuple(
                replace(annotations.descriptions[row], region=new) for new, row in enumerate(rows)
            ),
            size=(width, height),
        )
        return Sample(scene_id, usable, pixels=pixels)

    def is_synthetic(self) -> bool:
        return self.folder.find(SYNTHETIC_MARKER) is not None

    def is_official(self, split: str, scenes: Mapping[str, Annotations]) -> bool:
        return cache_key(sorted(scenes)) == self.official.get(split) and not self.is_synthetic()

    def official_size(self, split: str) -> tuple[int, int | None] | None:
        return (self.official_sizes[split], None) if split in self.official_sizes else None

    def notes(self) -> tuple[str, ...]:
        notes = []
        if self._resized:
            notes.append(
                f"{len(self._resized):,} images, such as {min(self._resized)}, were resized to the "
                "size that is listed for them, in which their boxes are taken to be."
            )
        if self._copies:
            image_id, twin = min(self._copies.items())
            notes.append(
                f"Images that are the same file as one of another split: {len(self._copies):,}, "
                f"such as {image_id} and {twin}. The scores may be too high."
            )
        return tuple(notes)


def _usable(
    scene: Annotations, size: tuple[int, int] | None
) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
    """The clipped boxes, which of them have an area, and which of their phrases have a word."""
    boxes = scene.boxes.clip(0, size and size * 2)
    worded = np.array([bool(d.tokens) for d in scene.descriptions], dtype=bool)
    return boxes, (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1]), worded
