"""The checks of a data set, on the first few scenes of each split."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import get_args

import numpy as np

from scenebench.api import Annotations, Component, Dataset, DatasetOptions, InputError, Sample
from scenebench.api.multiview import paint_points
from scenebench.records import Modality, Task, fingerprint

from .reports import Check, NotApplicableError, attempting, given
from .values import describe, difference, expect, expect_corners, expect_same, expect_type, require

SCENES = 4  # of each split
WATCHED_FILES = 20_000  # under the root
SOUND = ("builds", "shapes")


@dataclass(eq=False)
class DatasetChecks:
    component: Component
    options: DatasetOptions

    def __iter__(self) -> Iterator[Check]:
        files = _listing(self.options.root)
        yield Check("builds", self.builds)
        yield Check("shapes", self.shapes, ("builds",))
        yield Check("splits", self.splits, SOUND)
        yield Check("inputs", lambda: self.inputs(files), SOUND)
        yield Check("seed", self.seed, SOUND)
        yield Check("batch", self.batch, SOUND)

    def open(self) -> Dataset:
        with _reading(
            "in building it", "It is built as `Dataset(options)`, and reads nothing yet."
        ):
            dataset: Dataset = self.component.build(self.options)
        dataset.painter = paint_points
        return dataset

    @cached_property
    def dataset(self) -> Dataset:
        return self.open()

    @cached_property
    def annotations(self) -> dict[str, Mapping[str, Annotations]]:
        scored = "train" if self.options.split == "holdout" else self.options.split
        with _reading("in `annotations`", "It takes a split's name, and a callback for progress."):
            return {split: self.dataset.annotations(split) for split in ("train", scored)}

    @property
    def scenes(self) -> dict[str, Annotations]:
        splits = self.annotations.values()
        with _reading("in reading a scene's annotations", "Mend that line."):
            return {i: deepcopy(split[i]) for split in splits for i in islice(split, SCENES)}

    def builds(self) -> None:
        for name, kind in (("task", Task), ("modality", Modality)):
            value, known = getattr(self.dataset, name, None), get_args(kind)
            fix = f"Set `{name}` in the class."
            require(value in known, f"`{name}` among {known}", describe(value), fix)
        fix = "Keep paths in it, not open files or lambdas: loaders get a pickled copy."
        with attempting("in pickling it", fix):
            pickle.dumps(self.dataset)

    def shapes(self) -> None:
        for split, scenes in self.annotations.items():
            fix = "Return a dict from each scene's id to its `Annotations`."
            expect_type(f"the split {split}", scenes, Mapping, fix)
            require(scenes, f"scenes in the split {split}", "none", fix)
        scenes = self.scenes
        for scene_id, scene in scenes.items():
            expect_type("a scene's id", scene_id, str, "Convert it with `str`.")
            with given(f"in scene {scene_id}"):
                _verify_annotations(self.dataset, scene)
        fix = "Return a digest of the inputs, such as `hashlib.sha256(...).hexdigest()`."
        expect_type("the result of `prepare`", _prepare(self.dataset, scenes), str, fix)
        for scene_id, sample in _samples(self.dataset, scenes):
            with given(f"in the sample of {scene_id}"):
                _verify_sample(self.dataset, scene_id, sample)

    def splits(self) -> None:
        training, *scored = self.annotations.values()
        if not scored:
            raise NotApplicableError("only train is read")
        shared = sorted(training.keys() & scored[0].keys())
        require(
            not shared,
            "no scored scene in train",
            f"{len(shared)} in both, such as {shared[:1]}",
            "Give each scene one split, and ids that differ between the splits.",
        )

    def inputs(self, files: Mapping[Path, int]) -> None:
        scenes, handed = self.scenes, self.scenes
        _prepare(self.dataset, handed)
        _samples(self.dataset, handed)
        expect_same(
            "the annotations to be left as they were",
            difference(scenes, handed),
            "Augment a `.copy()`, and return it in new `Annotations`: every epoch reads these.",
        )
        written = sorted(
            str(file) for file, _ in _listing(self.options.root).items() - files.items()
        )
        fix = "Keep caches elsewhere: a root may be read-only, or shared."
        require(not written, "nothing written under the root", ", ".join(written[:3]), fix)

    def seed(self) -> None:
        runs = []
        for dataset in (self.open(), self.open()):
            with _reading("in reading it again", "Let any number of instances read the root."):
                train = dataset.annotations("train")
                first = fingerprint({i: train[i] for i in islice(train, SCENES)})
            digest, samples = _prepare(dataset, self.scenes), _samples(dataset, self.scenes)
            runs.append({"annotations": first, "digest": digest, "samples": samples})
        expect_same(
            "the same annotations, digest and samples twice from one seed",
            difference(runs[0], runs[1]),
            "Draw from the `rng` that `sample` is given, and from nothing else.",
        )

    def batch(self) -> None:
        if self.dataset.modality == "image":
            raise NotApplicableError("images may differ in size")
        samples = [sample for _, sample in _samples(self.dataset, self.scenes)]
        counts = sorted({len(s.points) for s in samples if s.points is not None})
        require(
            len(counts) <= 1,
            "the same number of points in every sample, so that they can form a batch",
            f"the numbers {counts}",
            "Draw a fixed number with `rng.choice`.",
        )


def _reading(what: str, fix: str) -> AbstractContextManager[None]:
    """A refusal is about the user's files or options, and no fault of the reader."""
    return attempting(what, fix, allow=(InputError,))


def _prepare(dataset: Dataset, scenes: Mapping[str, Annotations]) -> str:
    with _reading("in `prepare`", "It takes scenes by id, and a callback for progress."):
        return dataset.prepare(scenes)


def _samples(dataset: Dataset, scenes: Mapping[str, Annotations]) -> list[tuple[str, Sample]]:
    fix = "It is called as `sample(scene_id, annotations, rng, augment=...)`."
    with _reading("in `sample`", fix):
        return [
            (scene_id, dataset.sample(scene_id, scene, np.random.default_rng(0), augment=augment))
            for scene_id, scene in scenes.items()
            for augment in (False, True)
        ]


def _listing(root: Path | None) -> dict[Path, int]:
    """When each file was last written, for the first of them."""
    walk = root.walk() if root else iter(())
    files = (folder / name for folder, _, names in walk for name in names)
    return {file: file.lstat().st_mtime_ns for file in islice(files, WATCHED_FILES)}


def _verify_annotations(dataset: Dataset, scene: Annotations) -> None:
    expect_type("the annotations", scene, Annotations, "Give each scene as `Annotations`.")
    corners = 6 if dataset.modality == "scan" else 4
    count, _ = expect("Annotations.boxes", scene.boxes, np.float64, {"G": None, "corners": corners})
    expect_corners("Annotations.boxes", scene.boxes)
    known = (0, max(1, len(dataset.classes)) - 1)
    expect("Annotations.classes", scene.classes, np.int64, {"G": count}, known)
    if scene.subclasses is not None:
        known = (0, dataset.subclasses - 1)
        expect("Annotations.subclasses", scene.subclasses, np.int64, {"G": count}, known)
    require(
        len(set(scene.region_ids)) == len(scene.region_ids) == count,
        f"{count} distinct region_ids",
        describe(scene.region_ids),
        "Give each box an id of its own.",
    )
    for item in scene.descriptions:
        require(
            item.region in range(count) and isinstance(item.tokens, tuple),
            f"a description with a `region` below {count} and a tuple of `tokens`",
            f"the region {item.region} and the tokens {describe(item.tokens)}",
            "`region` is a row of `boxes`, not an id. Split the text into words.",
        )
    require(
        scene.scene_class in (None, *range(len(dataset.scene_classes))),
        f"a scene_class that is None or below {len(dataset.scene_classes)}",
        describe(scene.scene_class),
        "Give an index into the data set's `scene_classes`.",
    )


def _verify_sample(dataset: Dataset, scene_id: str, sample: Sample) -> None:
    expect_type("the result", sample, Sample, "Return a `Sample`.")
    require(sample.id == scene_id, "the scene's id", describe(sample.id), "Pass `scene_id` on.")
    _verify_annotations(dataset, sample.annotations)
    if dataset.modality == "image":
        expect("Sample.pixels", sample.pixels, np.uint8, {"H": None, "W": None, "RGB": 3})
    elif dataset.point_features is not None:
        count, _ = expect("Sample.points", sample.points, np.float32, {"N": None, "xyz": 3})
        sides = {"N": count, "self.point_features": dataset.point_features}
        expect("Sample.point_features", sample.point_features, np.float32, sides)
        if sample.point_regions is not None:
            rows = (-1, len(sample.annotations.boxes) - 1)
            expect("Sample.point_regions", sample.point_regions, np.int64, {"N": count}, rows)
