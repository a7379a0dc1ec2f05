"""The order in which a pipeline learns: the captioner, then each later stage from its output."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from torch import Tensor

from scenebench.api import Decoder, Detector, Selector, Stage
from scenebench.records import UNSUPERVISED, Report, silent

from . import workers
from .checkpoints import Place, load_weights
from .frozen import FrozenCaptions, FrozenRegions
from .loading import Scenes
from .moments import Moment
from .options import TrainOptions, choose_device
from .pipeline import Pipeline
from .prediction import fit, is_fitted
from .resuming import Keeper, stoppable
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
    keeper: Keeper | None = None,
    reward: Reward | None = None,
) -> tuple[str, ...]:
    """Train and fit all that is not frozen, and leave it frozen. Notes say what did not learn.

    `key` identifies the data together with the source and options of the named stages.
    A run that the `keeper` resumes skips the steps that it has taken, but fits again: a fitted
    stage may know more of the training scenes than its weights hold.
    """
    device = choose_device(options.device)
    phases = _Phases(scenes, seed, report, reward, keeper)
    report = stoppable(report, phases.stopping)
    later = [
        name
        for name, stage in pipeline.stages.items()
        if name not in {*pipeline.frozen, *pipeline.captioner} and learns(stage)
    ]

    captioner, regions = pipeline.part(pipeline.captioner), None
    detector, first = captioner.first(Detector), pipeline.captioner[:1]
    _agree(pipeline)
    frozen = pipeline.frozen.issuperset(first)
    if detector and frozen and has_gradients(captioner) and not phases.is_done():
        vocabulary = pipeline.vocabulary
        regions = FrozenRegions.build(detector, scenes, vocabulary, options, key(first), report)
    fitted = any(is_fitted(s) for n, s in captioner.stages.items() if n not in pipeline.frozen)
    phases.train(captioner, options, regions, "training", last=not (later or fitted))
    fit(captioner, scenes, device, report, seed=seed)
    if fitted:
        phases.fitted(captioner)
    pipeline.freeze(pipeline.captioner)
    options = replace(options, self_critical=False)  # the later stages keep their dropout

    captions = None
    if later and detector:
        captions = FrozenCaptions.build(pipeline, scenes, device, key(pipeline.captioner), report)
    if pipeline.first(Decoder):  # the pixels must stay where the cached boxes are
        options = replace(options, augment=False)

    def settle(names: Collection[str], *, last: bool) -> None:
        """Train together those of these stages that take gradients."""
        part = pipeline.part([n for n in names if not isinstance(pipeline.stages[n], Selector)])
        trained = [name for name, stage in part.stages.items() if has_gradients(stage)]
        phases.train(part, options, captions, f"training {', '.join(trained)}", last=last)
        pipeline.freeze(names)

    for name in later:
        if is_fitted(pipeline.stages[name]):
            needed = pipeline.leading_to(name)
            settle(needed[:-1], last=False)
            fit(pipeline.part(needed), scenes, device, report, captions, seed)
            phases.fitted(pipeline.part([name]))
    settle(pipeline.stages, last=True)
    return tuple(phases.notes)


@dataclass(eq=False)
class _Phases:
    """A run's phases of training, counted so that a checkpoint can name one."""

    scenes: Scenes
    seed: int
    report: Report
    reward: Reward | None
    keeper: Keeper | None
    done: int = 0
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.stopping = (self.keeper or UNSUPERVISED).stopping
        self.notes += self.keeper.place.notes if self.keeper and self.keeper.place else ()

    def is_done(self) -> bool:
        """Whether an earlier attempt has done the next phase."""
        place = self.keeper.place if self.keeper else None
        return place is not None and self.done < place.phase

    def train(
        self,
        part: Pipeline,
        options: TrainOptions,
        cached: FrozenRegions | FrozenCaptions | None,
        name: str,
        *,
        last: bool,
    ) -> None:
        if not has_gradients(part):
            return
        keeper, start, before = self.keeper, None, _trainable(part)
        self._restore(part)
        if self.is_done():
            self.done += 1
            return
        if keeper and keeper.place:
            start = keeper.place.moment
            keeper.catch_up()
        total = options.total_steps(len(self.scenes.ids))

        def save(moment: Moment) -> None:
            if keeper:
                place = Place(self.done, moment, tuple(self.notes))
                keeper.save(place, self.done * total + moment.step)

        train(
            part,
            self.scenes,
            options,
            seed=self.seed,
            report=self.report,
            cached=cached,
            phase=name,
            reward=self.reward,
            start=start,
            save=save,
            stopping=self.stopping,
        )
        _agree(part)
        self.done += 1
        if total:
            self.notes += _unlearned(part, before)
        if not last:  # what follows may take long, and saves nothing
            save(Moment())

    def fitted(self, part: Pipeline) -> None:
        """Of several fits of these stages, keep the one that later training has built on."""
        self._restore(part)
        _agree(part)

    def _restore(self, part: Pipeline) -> None:
        """Take these stages from the earlier attempt, if it got beyond this point."""
        place = self.keeper.place if self.keeper else None
        if self.keeper and place and (place.phase, place.moment.step) > (self.done, 0):
            self.keeper.restore(part.stages.keys() - part.frozen)


def _agree(pipeline: Pipeline) -> None:
    """Give all workers the first one's weights: each has batch statistics and fits of its own."""
    if workers.count() > 1:
        first = workers.from_first(lambda: {k: v.cpu() for k, v in pipeline.state_dict().items()})
        if workers.rank():
            load_weights(pipeline, first)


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
    matched = any(workers.gather(bool(pipeline.matched)))
    if (
        any(before[name] for name in pipeline.captioner)
        and pipeline.first(Decoder) is not None
        and not matched
    ):
        return (
            "No region ever overlapped a described object enough in training, so no caption was "
            "learned. Train longer, or start from a trained detector with --from.",
        )
    return tuple(notes)


def has_gradients(stages: Stage | Pipeline) -> bool:
    return any(weight.requires_grad for weight in stages.parameters())
