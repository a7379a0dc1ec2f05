"""A handful of synthetic scenes, from the generators behind the demo presets."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from scenebench.api import Dataset, Modality, Sample, Setup, Vocabulary
from scenebench.data.synthetic import PictureOptions, RoomOptions, SyntheticImages, SyntheticRooms
from scenebench.data.vocabulary import choose_words
from scenebench.engine import Scenes

PRESETS: dict[Modality, str] = {"scan": "demo", "image": "demo-images"}
SIZES: dict[Modality, dict[str, Any]] = {
    "scan": {"train_scenes": 13, "val_scenes": 2, "test_scenes": 1},
    "image": {"train_images": 13, "val_images": 2, "test_images": 1},
}
SCENE_CLASSES = ("bedroom", "kitchen", "office", "street")
MOST_REGIONS = 9
WORD_WIDTH = 14


@dataclass(frozen=True, eq=False)
class World:
    setup: Setup
    training: tuple[Sample, ...]  # for `fit`
    usual: tuple[Sample, ...]  # three others, of unequal numbers of regions
    single: Sample  # with one region
    empty: Sample  # with none


@cache
def synthetic_world(modality: Modality, *, frames: bool = False) -> World:
    dataset: Dataset = SyntheticImages(PictureOptions(**SIZES["image"]))
    if modality == "scan":
        options = RoomOptions(
            **SIZES["scan"],
            points=2048,
            normals=False,
            synthetic_rotations=True,
            frames=3 * frames,
            frame_size=(128, 96),
        )
        dataset = SyntheticRooms(options)
    samples, counts = _samples(dataset), (MOST_REGIONS, 3, 5, 1, 0)
    training = tuple(_keep(sample, MOST_REGIONS) for sample in samples[len(counts) :])
    others = sorted(samples[: len(counts)], key=lambda sample: -len(sample.annotations.boxes))
    *usual, single, empty = map(_keep, others, counts, strict=True)
    words = choose_words(d.tokens for s in training for d in s.annotations.descriptions)
    setup = Setup(
        modality=modality,
        vocabulary=Vocabulary(words, WORD_WIDTH, scenes=SCENE_CLASSES),
        classes=dataset.classes,
        subclasses=dataset.subclasses,
        scene_classes=SCENE_CLASSES,
        point_features=dataset.point_features,
        frames=dataset.frames,
    )
    return World(setup, training, tuple(usual), single, empty)


def _samples(dataset: Dataset) -> list[Sample]:
    """The scene classes are dealt out in turn. No check needs them to be true."""
    scenes = Scenes(dataset, dataset.annotations("train"))  # only these have rotations
    dataset.prepare(scenes.annotations)
    return [
        replace(sample, annotations=replace(sample.annotations, scene_class=i % len(SCENE_CLASSES)))
        for i, sample in enumerate(map(scenes.sample, scenes.ids))
    ]


def _keep(sample: Sample, count: int) -> Sample:
    """The scene with only its first regions annotated."""
    scene, owners = sample.annotations, sample.point_regions
    columns = {
        name: column[:count]
        for name in ("boxes", "classes", "region_ids", "subclasses", "rotations")
        if (column := getattr(scene, name)) is not None
    }
    descriptions = tuple(item for item in scene.descriptions if item.region < count)
    return replace(
        sample,
        annotations=replace(scene, descriptions=descriptions, **columns),
        point_regions=None if owners is None else np.where(owners < count, owners, -1),
    )
