"""Images with one scene each and no regions: MIT67, SUN397 and a folder per class."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import ClassVar

import numpy as np

from scenebench.errors import InputError
from scenebench.records import Annotations, Report, silent

from ..audit import Audit
from ..files import read_text, reading
from ..splits import lot
from .dataset import ImageDataset, ImageOptions
from .pixels import FORMATS

PARTITIONS = 10
TEST_SHARE = 0.2  # of each class, where a folder per class comes without a split

_SIDES: tuple[str, ...] = ("train", "val", "test")
_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_LIKE_A_SIDE = re.compile(r"(train|test|val|valid|validation|dev)(ing)?([_ -]?(set|data))?\d*$")
_UNDECODED = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True)
class SceneOptions(ImageOptions):
    split: str = "test"

    def __post_init__(self) -> None:
        if self.split not in (*_SIDES, "holdout"):
            raise ValueError(f"split must be test, holdout, val or train, not {self.split!r}")


@dataclass(frozen=True, kw_only=True)
class SunOptions(SceneOptions):
    partition: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.partition <= PARTITIONS:
            raise ValueError(f"partition must be from 1 to {PARTITIONS}, not {self.partition}")


class SceneSet(ImageDataset):
    """An image's id is its path among the images."""

    task = "scene-recognition"
    splits: tuple[str, ...] = ("train", "test")

    @abstractmethod
    def listing(self, split: str) -> tuple[Path, dict[str, str]]:
        """The file or folder that makes up a split, and the class of each image in it."""

    @cached_property
    def scene_classes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._classes()

    def _classes(self) -> tuple[str, ...]:
        source, train = self.listing("train")
        if len(classes := sorted(set(train.values()))) < 2:
            raise InputError(f"{source}: images of {len(classes)} classes. Give two or more.")
        return tuple(classes)

    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        if split not in self.splits:
            raise InputError(
                f"{self.folder.root} has no {split} split. Score {self.splits[-1]}, or holdout to "
                "choose settings on."
            )
        source, images = self.listing(split)
        boxes, classes = np.empty((0, 4)), np.empty(0, np.int64)
        scenes = {
            name: Annotations(boxes, classes, (), (), scene_class=number)
            for number, name in enumerate(self.scene_classes)
        }
        if not images:
            raise InputError(f"{source}: the {split} split has no image of any class. Add some.")
        if stray := next((image for image, name in images.items() if name not in scenes), None):
            raise InputError(
                f"{source}: the class of {stray} is not among the {len(scenes)} of the data set. "
                "Check its spelling, or add the class."
            )
        return {image: scenes[name] for image, name in images.items()}

    def file_name(self, image_id: str) -> str:
        return image_id


class MIT67(SceneSet):
    """Quattoni and Torralba (CVPR 2009)."""

    image_places = ("Images", "indoorCVPR_09/Images", "")
    official: ClassVar[Mapping[str, str]] = {
        "train": "4e7472b9a61822fcc4d2a842",
        "test": "374bb33e8ee65d0cbe5568a0",
    }
    official_sizes: ClassVar[Mapping[str, int]] = {"train": 5_360, "test": 1_340}
    sources = (("the images and both lists", "https://web.mit.edu/torralba/www/indoor.html"),)

    def listing(self, split: str) -> tuple[Path, dict[str, str]]:
        path = self.folder.require(f"{split.title()}Images.txt", f"lists the images of {split}")
        return path, {image: image.rpartition("/")[0] for image in _read_paths(path)}


class SUN397(SceneSet):
    """Xiao, Hays, Ehinger, Oliva and Torralba (CVPR 2010)."""

    places = ("", "Partitions", "SUN397")
    image_places = ("SUN397", "")
    official_sizes: ClassVar[Mapping[str, int]] = {"train": 19_850, "test": 19_850}
    sources = (
        ("the images and the partitions", "https://vision.princeton.edu/projects/2010/SUN/"),
    )
    options: SunOptions

    def listing(self, split: str) -> tuple[Path, dict[str, str]]:
        partition = self.options.partition
        path = self.folder.require(
            f"{split.title()}ing_{partition:02}.txt", f"lists {split} of partition {partition}"
        )
        return path, {image: _sun_class(image.rpartition("/")[0]) for image in _read_paths(path)}

    def _classes(self) -> tuple[str, ...]:
        path = self.folder.require("ClassName.txt", "names the classes")
        return tuple(map(_sun_class, _read_paths(path)))

    def is_official(self, split: str, scenes: Mapping[str, Annotations]) -> bool:
        counts = Counter(scene.scene_class for scene in scenes.values())
        whole = list(counts.values()) == [50] * 397
        return whole and split in self.splits and not self.is_synthetic()

    def notes(self) -> tuple[str, ...]:
        return (f"SUN397 partition {self.options.partition} of {PARTITIONS}.", *super().notes())


class ImageFolders(SceneSet):
    """`train/<class>/` with `test/<class>/` or `val/<class>/`, or just `<class>/`."""

    @cached_property
    def _sides(self) -> dict[str, Path]:
        folders = _folders(self.folder.root)
        found = {_SPELLINGS.get(name := path.name.lower(), name): path for path in folders}
        sides = {side: found[side] for side in _SIDES if side in found}
        if "train" in sides and len(sides) > 1:
            return sides
        # Taken for classes, these would train a model to tell the splits apart.
        for pair in combinations([p for p in folders if _LIKE_A_SIDE.search(p.name.lower())], 2):
            first, second = ({folder.name for folder in _folders(path)} for path in pair)
            if len(first & second) > 1:
                raise InputError(
                    f"{self.folder.root}: {pair[0].name} and {pair[1].name} look like splits, not "
                    "classes. Name one train and the other test or val."
                )
        return {}

    @cached_property
    def splits(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._sides) or ("train", "test")

    @cached_property
    def _files(self) -> dict[Path, dict[str, list[str]]]:
        """For each folder of classes, the ids of all files in each class."""
        root = self.folder.root
        return {
            top: {
                folder.name: [file.relative_to(root).as_posix() for file in _files_in(folder)]
                for folder in _folders(top)
            }
            for top in self._sides.values() or [root]
        }

    def listing(self, split: str) -> tuple[Path, dict[str, str]]:
        top = self._sides.get(split, self.folder.root)
        listed: dict[str, str] = {}
        for name, files in self._files[top].items():
            images = list(filter(_is_image, files))
            if odd := next(filter(_UNDECODED.search, images), None):
                raise InputError(f"{self.folder.root / odd}: the name is not UTF-8. Rename it.")
            if images and not self._sides:
                if len(images) < 2:
                    raise InputError(f"{top / name}: one image cannot be split. Add another.")
                images = _divide(images)[split == "test"]
            listed |= dict.fromkeys(images, name)
        return top, listed

    def audit(self, scenes: Mapping[str, Annotations], report: Report = silent) -> Audit:
        audit = super().audit(scenes, report)
        folders = {folder for image in scenes for folder in PurePosixPath(image).parents}
        for what, names in {
            "files in these folders left out for their ending": self._left_out(),
            "images or folders left out as in no class": self._unclassed(),
        }.items():
            for name in names:
                audit.count(what, name, PurePosixPath(name).parent in folders)
        return audit

    def notes(self) -> tuple[str, ...]:
        notes = []
        if not self._sides:
            notes.append(
                f"The folder has no train/ and test/, so about {TEST_SHARE:.0%} of each class is "
                "taken as test, by the files' names."
            )
        if others := self._left_out():
            notes.append(
                f"{len(others):,} files, such as {others[0]}, are left out, as they end in none of "
                f"{' '.join(FORMATS)}."
            )
        if loose := self._unclassed():
            notes.append(
                f"{len(loose):,} images or folders, such as {loose[0]}, are left out, as they are "
                "in no class's folder."
            )
        return (*notes, *super().notes())

    def _unclassed(self) -> list[str]:
        """Images beside the classes' folders, and folders beside the splits'."""
        root, sides = self.folder.root, self._sides.values()
        loose = [p for top in (root, *sides) for p in _visible(top) if _is_image(p.name)]
        stray = [path for path in _folders(root) if sides and path not in sides]
        return [path.relative_to(root).as_posix() for path in (*loose, *stray)]

    def _left_out(self) -> list[str]:
        classes = (files for top in self._files.values() for files in top.values())
        return [file for files in classes for file in files if not _is_image(file)]


def _read_paths(path: Path) -> list[str]:
    """The distinct lines of a list, as paths within the data set."""
    paths = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line := line.strip().replace("\\", "/").lstrip("/"):
            if ".." in (parts := PurePosixPath(line).parts) or len(parts) < 2:
                raise InputError(
                    f"{path}, line {number}: {line[:80]!r} is not a path within a class's folder. "
                    "Use the published list."
                )
            paths.append("/".join(parts))
    return list(dict.fromkeys(paths))


def _sun_class(folder: str) -> str:
    """`d/desert/sand` is the class `desert/sand`."""
    return folder.partition("/")[2] or folder


def _visible(folder: Path) -> list[Path]:
    """Without what macOS and Jupyter leave behind."""
    with reading(folder, "a folder"):
        return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def _folders(folder: Path) -> list[Path]:
    with reading(folder, "a folder"):
        return [path for path in _visible(folder) if path.is_dir()]


def _files_in(folder: Path) -> list[Path]:
    return [f for path in _visible(folder) for f in (_files_in(path) if path.is_dir() else [path])]


def _is_image(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in FORMATS


def _divide(images: list[str]) -> tuple[list[str], list[str]]:
    """By each image's own lot, so that it stays on its side when others come or go."""
    drawn = sorted(images, key=lambda image: lot(f"test {image}"))  # apart from the holdout's
    count = sum(lot(f"test {image}") < TEST_SHARE for image in images)
    count = min(max(count, 1), len(images) - 1)
    return sorted(drawn[count:]), sorted(drawn[:count])
