"""The order in which a pipeline learns: the captioner, then each later stage from its output."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from torch import Tensor

from scenebench.api import Decoder, Detector, Selector, Stage
from scenebench.records import Report, silent

from .frozen import FrozenCaptions, FrozenRegions
from .loading import Scenes
from .options import TrainOptions, choose_device
from .pipeline import Pipeline
from .prediction import fit, is_fitted
from .self_critical import Reward
from .training import train


def learns(stage: Stage) -> bool:
    return is_fitted(stage) or has_gradients(stage)


def learn(
    pipeline: Pipeline,
    scenes: Scenes,
    options: TrainOptions,
    key: Callable[[Collection[str]], str],
    *,
    seed: int = 0,
    report: Report = silent,
    save: Callable[[int], object] | None = None,
    reward: Reward | None = None,
) -> tuple[str, ...]:
    """Train and fit all that is not frozen, and leave it frozen. Notes say what did not learn.

    `key` identifies the data together with the source and options of the named stages.
    """
    device = choose_device(options.device)
    notes: list[str] = []

    def descend(part: Pipeline, cached: FrozenRegions | FrozenCaptions | None, phase: str) -> None:
        before = _trainable(part)
        train(
            part,
            scenes,
            options,
            seed=seed,
            report=report,
            save=save,
            cached=cached,
            phase=phase,
            reward=reward,
        )
        if options.total_steps(len(scenes.ids)):
            notes.extend(_unlearned(part, before))

    captioner, regions = pipeline.part(pipeline.captioner), None
    detector, first = captioner.first(Detector), pipeline.captioner[:1]
    if detector and pipeline.frozen.issuperset(first) and has_gradients(captioner):
        vocabulary = pipeline.vocabulary
        regions = FrozenRegions.build(detector, scenes, vocabulary, options, key(first), report)
    descend(captioner, regions, "training")
    fit(captioner, scenes, device, report, seed=seed)
    pipeline.freeze(pipeline.captioner)
    options = replace(options, self_critical=False)  # the later stages keep their dropout

    later = [n for n, s in pipeline.stages.items() if n not in pipeline.frozen and learns(s)]
    captions = None
    if later and detector:
        captions = FrozenCaptions.build(pipeline, scenes, device, key(pipeline.captioner), report)
    if pipeline.first(Decoder):  # the pixels must stay where the cached boxes are
        options = replace(options, augment=False)

    def settle(names: Collection[str]) -> None:
        """Train together those of these stages that take gradients."""
        part = pipeline.part([n for n in names if not isinstance(pipeline.stages[n], Selector)])
        trained = [name for name, stage in part.stages.items() if has_gradients(stage)]
        descend(part, captions, f"training {', '.join(trained)}")
        pipeline.freeze(names)

    for name in later:
        if is_fitted(pipeline.stages[name]):
            needed = pipeline.leading_to(name)
            settle(needed[:-1])
            fit(pipeline.part(needed), scenes, device, report, captions, seed)
    settle(pipeline.stages)
    return tuple(notes)


def _trainable(pipeline: Pipeline) -> dict[str, list[Tensor]]:
    """A copy of each stage's weights that training may change."""
    return {
        name: [w.detach().to("cpu", copy=True) for w in stage.parameters() if w.requires_grad]
        for name, stage in pipeline.stages.items()
    }


def _unlearned(pipeline: Pipeline, before: Mapping[str, list[Tensor]]) -> tuple[str, ...]:
    """Notes on what training never reached, which the scores alone would not tell."""
    notes = [
        f"Training changed none of the weights of {name}: no loss depends on it. Check that the "
        "stage after it reads its output."
        for name, after in _trainable(pipeline).items()
        if after and all(map(Tensor.equal, before[name], after))
    ]
    if (
        any(before[name] for name in pipeline.captioner)
        and pipeline.first(Decoder) is not None
        and not pipeline.matched
    ):
        return (
            "No region ever overlapped a described object enough in training, so no caption was "
            "learned. Train longer, or start from a trained detector with --from.",
        )
    return tuple(notes)


def has_gradients(stages: Stage | Pipeline) -> bool:
    return any(weight.requires_grad for weight in stages.parameters())
