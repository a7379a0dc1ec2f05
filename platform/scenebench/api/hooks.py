"""The hooks that a plugin implements, and what they return."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pluggy

from scenebench.records import Annotations, Predictions, Task

hookspec = pluggy.HookspecMarker("scenebench")
hookimpl = pluggy.HookimplMarker("scenebench")  # decorates a function named as one of `Hooks`


@dataclass(frozen=True)
class Component:
    """A stage or a data set, under the name that configs use."""

    name: str
    options: type[Any]  # a frozen dataclass whose fields all have defaults
    build: type[Any]  # a `Stage`, built from (options, setup), or a `Dataset`, from (options)


@dataclass(frozen=True)
class Method:
    """A named recipe: stages, their options and training defaults, with the keys of a config."""

    name: str
    config: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Metric:
    """Figures beside a task's own, computed for the runs whose config lists it in `metrics`."""

    name: str
    task: Task
    # Figures for one scene, as fractions. A run's are their means over scenes, times 100.
    measure: Callable[[Annotations, Predictions], Mapping[str, float]]
    by_scene_class: bool = False  # the figures' names are class numbers, for the run to spell out
    diagnostics: tuple[str, ...] = ()  # those of `Predictions` that it reads; a run saves no others


class Hooks:
    """A plugin's module implements any of these as a plain function, marked with `@hookimpl`.

    They are called once per process, so load no weights here. A name is unique among all
    plugins, and an offer under a built-in name is ignored.
    """

    @hookspec
    def scenebench_detectors(self) -> Iterable[Component]:
        """Offer `Detector`s, which find `Regions` in a `Batch`."""
        return ()

    @hookspec
    def scenebench_relation_encoders(self) -> Iterable[Component]:
        """Offer `RelationEncoder`s, which give targets a `Context` and ignore padding."""
        return ()

    @hookspec
    def scenebench_decoders(self) -> Iterable[Component]:
        """Offer `Decoder`s, which turn a `Context` into `Captions`."""
        return ()

    @hookspec
    def scenebench_selectors(self) -> Iterable[Component]:
        """Offer `Selector`s, which choose and rank captioned regions."""
        return ()

    @hookspec
    def scenebench_region_classifiers(self) -> Iterable[Component]:
        """Offer `RegionClassifier`s, which guess the scene from each caption."""
        return ()

    @hookspec
    def scenebench_poolings(self) -> Iterable[Component]:
        """Offer `Pooling`s, which merge a scene's regions into one vector."""
        return ()

    @hookspec
    def scenebench_scene_classifiers(self) -> Iterable[Component]:
        """Offer `SceneClassifier`s, which name the scene."""
        return ()

    @hookspec
    def scenebench_methods(self) -> Iterable[Method]:
        """Offer methods. They name their stages as strings, so they may use any plugin's."""
        return ()

    @hookspec
    def scenebench_datasets(self) -> Iterable[Component]:
        """Offer `Dataset`s, with options that extend `DatasetOptions`."""
        return ()

    @hookspec
    def scenebench_metrics(self) -> Iterable[Metric]:
        """Offer metrics."""
        return ()
