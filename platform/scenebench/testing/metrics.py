"""The checks of a metric."""

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import get_args

import numpy as np

from scenebench.api import Annotations, Metric, Predictions, Sample
from scenebench.records import Task

from .reports import Check, attempting, given
from .scenes import SCENE_CLASSES, World, synthetic_world
from .values import describe, difference, expect_same, expect_type, require

COPIES = 3  # predictions near each annotated box


@dataclass(frozen=True)
class MetricChecks:
    metric: Metric

    def __iter__(self) -> Iterator[Check]:
        yield Check("shapes", self.shapes)
        yield Check("inputs", self.inputs, ("shapes",))
        yield Check("small-scenes", self.small_scenes, ("shapes",))
        yield Check("seed", self.seed, ("shapes",))

    @property
    def world(self) -> World:
        return synthetic_world("scan" if self.metric.task == "scan-captioning" else "image")

    def shapes(self) -> None:
        task, tasks = self.metric.task, get_args(Task)
        require(task in tasks, f"a task among {tasks}", describe(task), "Name one of those.")
        for sample in self.world.usual:
            self._measure(*self._scene(sample))

    def inputs(self) -> None:
        sample = self.world.usual[0]
        scene = dict(zip(("truth", "predictions"), self._scene(sample), strict=True))
        before = deepcopy(scene)
        self._measure(*scene.values())  # type: ignore[arg-type]
        expect_same(
            "its arguments to be left as they were",
            difference(before, scene),
            "Work on a `.copy()`: the other metrics read the same arrays.",
        )

    def small_scenes(self) -> None:
        world = self.world
        truth, full = self._scene(world.usual[0])
        uncaptioned = Predictions(full.boxes, full.scores, (None,) * len(full.boxes))
        cases = {
            "on a scene with one region": self._scene(world.single, copies=1),
            "on a scene with no region": self._scene(world.empty),
            "where nothing is annotated": (self._scene(world.empty)[0], full),
            "where nothing is predicted": self._scene(world.usual[0], copies=0),
            "where captions are None, as are all optional fields": (truth, uncaptioned),
        }
        for circumstance, scene in cases.items():
            with given(circumstance, "Return {} for a scene that has no such figure."):
                self._measure(*deepcopy(scene))

    def seed(self) -> None:
        first, _, again = (self._measure(*self._scene(self.world.usual[i])) for i in (0, 1, 0))
        expect_same(
            "the same figures for one scene twice",
            difference(first, again),
            "Compute them from the two arguments alone, and seed any generator from those.",
        )

    def _measure(self, truth: Annotations, predictions: Predictions) -> dict[str, float]:
        with attempting("in measuring", "It is called as `measure(annotations, predictions)`."):
            figures = self.metric.measure(truth, predictions)
        expect_type("the result", figures, Mapping, 'Name each figure, as in `{"recall": 0.5}`.')
        numbers = [str(number) for number in range(len(SCENE_CLASSES))]
        for name, value in figures.items():
            expect_type("a figure's name", name, str, "Name figures with strings.")
            require(
                isinstance(value, int | float | np.integer | np.floating) and math.isfinite(value),
                f"the figure {name!r} as a finite number",
                describe(value),
                "Convert it with `float`, and leave out a figure that a scene does not have.",
            )
            require(
                name in numbers or not self.metric.by_scene_class,
                "figures named by the number of a scene class",
                repr(name),
                "Name them as `str(number)`, or leave `by_scene_class` False.",
            )
        return {name: float(value) for name, value in figures.items()}

    def _scene(self, sample: Sample, copies: int = COPIES) -> tuple[Annotations, Predictions]:
        truth, rng = deepcopy(sample.annotations), np.random.default_rng(0)
        texts = {description.region: description.text for description in truth.descriptions}
        rows = np.repeat(np.arange(len(truth.boxes)), copies)
        low, high = np.split(truth.boxes[rows], 2, axis=1)
        boxes = truth.boxes[rows] + np.tile(0.1 * rng.normal(size=low.shape) * (high - low), 2)
        count, scan = len(rows), self.metric.task == "scan-captioning"
        classes, scenes = np.ones(len(self.world.setup.classes)), np.ones(len(SCENE_CLASSES))
        return truth, Predictions(
            boxes=boxes,
            scores=rng.random(count),
            captions=tuple(texts.get(row) for row in rows.tolist()),
            class_probabilities=rng.dirichlet(classes, count) if scan else None,
            positions=(low + high) / 2 if scan else None,
            scene_probabilities=None if scan else rng.dirichlet(scenes),
            diagnostics={name: rng.normal(size=(count, 8)) for name in self.metric.diagnostics},
            region_scenes=None if scan else rng.integers(len(scenes), size=count),
        )
