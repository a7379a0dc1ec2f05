"""Visual Genome (Krishna et al., IJCV 2017), in DenseCap's splits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from scenebench.errors import InputError
from scenebench.records import Annotations, Description, Report, silent

from ..audit import Audit
from ..files import cache_key, read_json, unique_fields
from ..lazy import LazyScenes
from .common_words import common_words
from .dataset import ImageDataset, ImageOptions
from .ids import image_id
from .phrases import clean_phrase
from .regions import RegionIndex, open_index
from .scene_labels import SceneLabels, read_scene_labels
from .survey import Survey

REGIONS = "region_descriptions.json"
SIZES = "image_data.json"
SPLITS = "densecap_splits.json"
SIDES = ("train", "val", "test")


@dataclass(frozen=True, kw_only=True)
class GenomeOptions(ImageOptions):
    scene_labels: Path | None = None  # with it, the splits hold the labelled images alone

    def __post_init__(self) -> None:
        if self.split not in (*SIDES, "holdout", "all"):
            raise ValueError(f"split must be val, test, holdout, train or all, not {self.split!r}")


class VisualGenome(ImageDataset):
    """Versions 1.0 and 1.2; 1.4 has the regions of 1.2. The split `all` needs no split file."""

    task = "image-captioning"
    classes = ("region",)
    places = ("", "info")  # DenseCap's repository keeps its splits in info/
    # Each of the two archives unpacks into a folder, often within one named after the archive.
    image_places = (
        "VG_100K",
        "VG_100K_2",
        "images/VG_100K",
        "images/VG_100K_2",
        "images2/VG_100K_2",
        "images",
        "images2",
        "",
    )
    official: ClassVar[Mapping[str, str]] = {
        "train": "f70435ff0f865fe6d25a7481",
        "val": "e63dbffe13b385fb13c79ab4",
        "test": "f0826bc8f449c2b9ccdfe3cd",
    }
    official_sizes: ClassVar[Mapping[str, int]] = {"train": 77_398, "val": 5_000, "test": 5_000}
    sources = (
        (
            f"{REGIONS}, {SIZES} and both archives of images",
            "https://homes.cs.washington.edu/~ranjay/visualgenome/api.html",
        ),
        (f"info/{SPLITS}", "https://github.com/jcjohnson/densecap"),
    )
    options: GenomeOptions

    def __init__(self, options: GenomeOptions) -> None:
        super().__init__(options)
        self._index: RegionIndex | None = None
        self._measured: dict[str, tuple[int, int]] = {}  # sizes of images that have no listed one

    def index(self, report: Report = silent) -> RegionIndex:
        if self._index is None:
            regions = self.folder.require(REGIONS, "holds the regions and their phrases")
            self._index = open_index(regions, self.folder.find(SIZES), report)
        return self._index

    @cached_property
    def splits(self) -> tuple[str, ...]:  # type: ignore[override]
        return SIDES if self.folder.find(SPLITS) else ("all",)

    @cached_property
    def scene_labels(self) -> SceneLabels | None:
        path = self.options.scene_labels
        return read_scene_labels(path) if path else None

    @cached_property
    def scene_classes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.scene_labels.classes if self.scene_labels else ()

    @cached_property
    def sides(self) -> dict[str, list[str]]:
        """The ids of each split, labelled or not."""
        path = self.folder.require(SPLITS, "divides the images into train, val and test")
        if isinstance(lists := read_json(path), dict):
            lists = unique_fields(lists, str(path))
        if not isinstance(lists, dict) or not all(
            isinstance(lists.get(side, []), list) for side in SIDES
        ):
            raise InputError(f"{path}: not lists of ids under train, val and test. Use DenseCap's.")
        return {
            side: [image_id(value, f"{path}, under {side}") for value in lists.get(side, [])]
            for side in SIDES
        }

    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        if split not in (*SIDES, "all"):
            raise InputError(f"There is no split {split!r}. Choose train, val, test or all.")
        index = self.index(report)
        ids = list(index.rows) if split == "all" else self.sides[split]
        self._check_described(ids, f"{self.folder.find(SPLITS)}, under {split}")
        if self.scene_labels:
            self._check_described(self.scene_labels.labels, str(self.options.scene_labels))
            ids = [image for image in ids if image in self.scene_labels.labels]
        if not ids:
            raise InputError(
                f"{self.options.scene_labels or self.folder.find(SPLITS)}: no image of the {split} "
                "split is in it. Add some, or choose another split."
            )
        if unlisted := [image for image in ids if index.size(image) is None]:
            surveys = self.surveys(unlisted, report).items()
            self._measured |= {i: found.size for i, found in surveys if isinstance(found, Survey)}
        return LazyScenes(ids, self._annotate)

    def _check_described(self, ids: Collection[str], where: str) -> None:
        if lost := [image for image in ids if image not in self.index().rows]:
            raise InputError(
                f"{where}: {len(lost):,} of its {len(ids):,} images, such as {lost[0]}, have no "
                f"entry in {self.folder.find(REGIONS)}. Use files of one release, or remove them."
            )

    def _annotate(self, image: str) -> Annotations:
        boxes, ids, phrases = self.index().regions(image)
        labels = self.scene_labels
        return Annotations(
            boxes=boxes,
            classes=np.zeros(len(boxes), np.int64),
            region_ids=tuple(ids),
            descriptions=tuple(
                Description(row, "", text, clean_phrase(text)) for row, text in enumerate(phrases)
            ),
            scene_class=self.scene_classes.index(labels.labels[image]) if labels else None,
            size=self.listed_size(image) or self._measured.get(image),
        )

    def file_name(self, image_id: str) -> str:
        return f"{image_id}.jpg"

    def listed_size(self, image_id: str) -> tuple[int, int] | None:
        return self.index().size(image_id)

    def audit(self, scenes: Mapping[str, Annotations], report: Report = silent) -> Audit:
        audit = super().audit(scenes, report)
        for image in scenes:
            audit.count(f"images in no split, for want of {SPLITS}", image, self.splits != SIDES)
            audit.count(f"images without a size in {SIZES}", image, not self.listed_size(image))
        return audit

    def common_words(self) -> frozenset[str] | None:
        """Of the whole release alone: in a small set, most words are rare."""
        if self.splits != SIDES or any(
            cache_key(sorted(set(ids))) != self.official[side] for side, ids in self.sides.items()
        ):
            return None
        images = [image for ids in self.sides.values() for image in ids]
        whole = all(image in self.index().rows for image in images)
        return common_words(self.index(), images) if whole else None

    def is_model_labelled(self) -> bool:
        return bool(self.scene_labels and self.scene_labels.labellers)

    def notes(self) -> tuple[str, ...]:
        notes = []
        if labels := self.scene_labels:
            if labels.labellers:
                notes.append(
                    f"The scenes are model-labelled, by {' and '.join(labels.labellers)}. Scene "
                    "accuracy is agreement with that model, and not comparable with any paper's."
                )
            if self.splits == SIDES and (
                unused := set(labels.labels).difference(*self.sides.values())
            ):
                notes.append(
                    f"{len(unused):,} labelled images, such as {min(unused)}, are in no split of "
                    f"{SPLITS} and are not used."
                )
        return (*notes, *super().notes())
