"""Synthetic pictures of one coloured square. To read your own, open files under `options.root`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scenebench import api

SCENEBENCH_API = 1
COLORS = ("red", "green", "blue")
SIDE, SQUARE = 128, 40  # pixels


@dataclass(frozen=True, kw_only=True)
class Options(api.DatasetOptions):  # which adds `root` and `split`
    images: int = 60  # in each split


class Squares(api.Dataset):
    task = "image-captioning"
    modality = "image"
    classes = ("square",)
    scene_classes = COLORS

    def __init__(self, options: Options) -> None:
        self.options = options  # read nothing yet

    def annotations(self, split: str, report: object = None) -> dict[str, api.Annotations]:
        if split not in self.splits:
            raise api.InputError(f"There is no split {split!r}. Choose from {self.splits}.")
        rng = np.random.default_rng(self.splits.index(split))
        scenes = {}
        for number in range(self.options.images):
            color, low = number % len(COLORS), rng.integers(SIDE - SQUARE, size=2)
            text = f"a {COLORS[color]} square"
            scenes[f"{split}-{number}"] = api.Annotations(
                boxes=np.array([[*low, *(low + SQUARE)]], np.float64),
                classes=np.zeros(1, np.int64),
                region_ids=("0",),
                descriptions=(api.Description(0, "square", text, tuple(text.split())),),
                scene_class=color,
                size=(SIDE, SIDE),
            )
        return scenes

    def prepare(self, scenes: Mapping[str, api.Annotations], report: object = None) -> str:
        """Check the scenes' files, and return a digest of them. Here the annotations say it all."""
        return "drawn"

    def sample(
        self,
        scene_id: str,
        annotations: api.Annotations,
        rng: np.random.Generator,
        *,
        augment: bool,
    ) -> api.Sample:
        pixels = rng.integers(64, size=(SIDE, SIDE, 3), dtype=np.uint8)
        left, top, right, bottom = annotations.boxes[0].astype(int)
        pixels[top:bottom, left:right, annotations.scene_class] = 255
        return api.Sample(scene_id, annotations, pixels=pixels)

    def is_synthetic(self) -> bool:
        return True


@api.hookimpl
def scenebench_datasets() -> list[api.Component]:
    return [api.Component("NAME", Options, Squares)]
