"""The order in which a pipeline learns: the captioner, then each later stage from its output."""

from collections.abc import Callable, Collection
from dataclasses import replace

from scenebench.api import Decoder, Detector, Selector, Stage
from scenebench.records import Report, silent

from .frozen import FrozenCaptions, FrozenRegions
from .loading import Scenes
from .options import TrainOptions, choose_device
from .pipeline import Pipeline
from .prediction import fit, is_fitted
from .training import train


def learns(stage: Stage) -> bool:
    return is_fitted(stage) or _has_gradients(stage)


def learn(
    pipeline: Pipeline,
    scenes: Scenes,
    options: TrainOptions,
    key: Callable[[Collection[str]], str],
    *,
    seed: int = 0,
    report: Report = silent,
    save: Callable[[int], object] | None = None,
) -> None:
    """Train and fit all that is not frozen, and leave it frozen.

    `key` identifies the data together with the source and options of the named stages.
    """
    device = choose_device(options.device)
    captioner, regions = pipeline.part(pipeline.captioner), None
    detector, first = captioner.first(Detector), pipeline.captioner[:1]
    if detector and pipeline.frozen.issuperset(first) and _has_gradients(captioner):
        vocabulary = pipeline.vocabulary
        regions = FrozenRegions.build(detector, scenes, vocabulary, options, key(first), report)
    train(captioner, scenes, options, seed=seed, report=report, save=save, cached=regions)
    fit(captioner, scenes, device, report, seed=seed)
    pipeline.freeze(pipeline.captioner)

    later = [n for n, s in pipeline.stages.items() if n not in pipeline.frozen and learns(s)]
    captions = None
    if later and detector:
        captions = FrozenCaptions.build(pipeline, scenes, device, key(pipeline.captioner), report)
    if pipeline.first(Decoder):  # the pixels must stay where the cached boxes are
        options = replace(options, augment=False)

    def settle(names: Collection[str]) -> None:
        """Train together those of these stages that take gradients."""
        part = pipeline.part([n for n in names if not isinstance(pipeline.stages[n], Selector)])
        trained = [name for name, stage in part.stages.items() if _has_gradients(stage)]
        phase = f"training {', '.join(trained)}"
        train(
            part, scenes, options, seed=seed, report=report, save=save, cached=captions, phase=phase
        )
        pipeline.freeze(names)

    for name in later:
        if is_fitted(pipeline.stages[name]):
            needed = pipeline.leading_to(name)
            settle(needed[:-1])
            fit(pipeline.part(needed), scenes, device, report, captions, seed)
    settle(pipeline.stages)


def _has_gradients(stages: Stage | Pipeline) -> bool:
    return any(weight.requires_grad for weight in stages.parameters())
