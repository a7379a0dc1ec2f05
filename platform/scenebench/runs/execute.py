"""The work of one run: train, predict, score."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from scenebench import engine
from scenebench.api import Annotations, Dataset, Decoder, Metric, Predictions, SceneClassifier
from scenebench.cluster.files import CHECKPOINTS
from scenebench.data.splits import load_split, load_training
from scenebench.errors import RunError
from scenebench.metrics import evaluate, scene_means, task_of, write_predictions
from scenebench.records import (
    UNSUPERVISED,
    Progress,
    ProtocolResult,
    Report,
    Supervisor,
    fingerprint,
)
from scenebench.registry import load_registry

from .plan import Plan, data_fingerprint, open_dataset
from .provenance import versions
from .reward import CiderReward
from .weights import assemble


def execute(
    plan: Plan, folder: Path, report: Report, supervisor: Supervisor = UNSUPERVISED
) -> tuple[ProtocolResult, ...]:
    """Go on from the newest checkpoint in `folder`, if there is one.

    Under torch.distributed every worker calls this. Only the first uses `folder` and the parent's,
    and only it returns results.
    """
    engine.keep_freed_memory()
    spec, watchful = plan.spec, engine.stoppable(report, supervisor.stopping)
    dataset = open_dataset(spec)
    scored = load_split(dataset, plan.split)
    _expect(fingerprint(scored), plan.evaluation_fingerprint)
    _expect(dataset.prepare(scored, watchful), plan.scored_inputs)
    scored_fingerprint = plan.evaluation_fingerprint + plan.scored_inputs

    pipeline = _start(plan, dataset)
    keeper = engine.Keeper(pipeline, dataset.point_channels, folder / CHECKPOINTS, supervisor)
    with _in_memory("train.batch_size"):
        notes = _learn(plan, dataset, pipeline, keeper, report)

    metrics = [load_registry().find("metric", name).component for name in spec.metrics]
    pipeline.diagnostics = frozenset(name for metric in metrics for name in metric.diagnostics)
    scenes = engine.Scenes(dataset, scored)
    with _in_memory("search.beams"):
        predictions = _predict(plan, pipeline, scenes, scored_fingerprint, watchful)
    if engine.workers.rank():
        return ()
    write_predictions(folder / "predictions.json", predictions)
    if plan.hidden:
        return ()
    report(Progress("scoring", 0, 1))
    results = _score(plan, dataset, scored, predictions, pipeline)
    for metric in metrics:
        results = _with_metric(results, metric, scored, predictions, pipeline.setup.scene_classes)
    return tuple(replace(result, notes=(*notes, *result.notes)) for result in results)


def _learn(
    plan: Plan, dataset: Dataset, pipeline: engine.Pipeline, keeper: engine.Keeper, report: Report
) -> tuple[str, ...]:
    """Leave the run's final weights in the pipeline and on disk, and return notes on them."""
    if (place := keeper.place) and place.finished:
        keeper.restore(pipeline.stages)
        return place.notes
    spec, steps = plan.spec, 0
    notes: tuple[str, ...] = ()
    if plan.train_fingerprint is not None:
        scenes = engine.Scenes(dataset, load_training(dataset, plan.split))
        watchful = engine.stoppable(report, keeper.stopping)
        _expect(data_fingerprint(dataset, scenes.annotations, watchful), plan.train_fingerprint)
        pipeline.freeze(spec.frozen)
        key = partial(_cache_key, plan, plan.train_fingerprint)
        reward = CiderReward(scenes.annotations) if spec.train.self_critical else None
        notes = engine.learn(
            pipeline,
            scenes,
            spec.train,
            key,
            seed=spec.seed,
            report=report,
            keeper=keeper,
            reward=reward,
        )
        steps = spec.train.total_steps(len(scenes.ids))
    # After an evaluation too, so that every run's folder stands alone.
    keeper.save(engine.Place(notes=notes, finished=True), steps)
    return notes


def _predict(
    plan: Plan, pipeline: engine.Pipeline, scenes: engine.Scenes, identity: str, report: Report
) -> dict[str, Predictions]:
    """Each worker predicts its share of the scenes, and the first gets all of them."""
    device, own, cached = engine.choose_device(plan.spec.train.device), scenes.share(), None
    frozen = set(plan.spec.frozen).issuperset(pipeline.captioner)
    # Other runs may try other stages on these captions.
    if pipeline.first(Decoder) and (frozen or pipeline.first(SceneClassifier)):
        if own is not scenes:  # workers on one node would else wait for one cache's lock
            identity += fingerprint(own.annotations)
        name = _cache_key(plan, identity, pipeline.captioner)
        cached = engine.FrozenCaptions.build(pipeline, own, device, name, report)
    parts = engine.workers.gather_on_first(engine.predict(pipeline, own, device, report, cached))
    return dict(sorted(item for part in parts for item in part.items()))


def _start(plan: Plan, dataset: Dataset) -> engine.Pipeline:
    checkpoint = None
    if plan.parent:
        folder = plan.parent.folder / CHECKPOINTS
        checkpoint = engine.workers.from_first(partial(engine.latest_checkpoint, folder))
    fresh = [stage.name for stage in plan.spec.stages if stage.name not in plan.inherited]
    pipeline = assemble(plan.spec, dataset, plan.vocabulary, checkpoint, fresh)
    if checkpoint:
        for name, stage in pipeline.stages.items():
            if name in plan.inherited:
                checkpoint.load_into(name, stage)
            elif checkpoint.lends(name, stage, plan.vocabulary):
                checkpoint.lend_to(stage)
    return pipeline


@contextmanager
def _in_memory(key: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not engine.is_out_of_memory(error):
            raise
        raise RunError(
            f"The run needs more memory than this machine has. Lower {key}, or the stages' widths."
        ) from error


def _expect(found: str, planned: str) -> None:
    if found != planned:
        raise RunError("The data set changed after the run was submitted. Submit it again.")


def _cache_key(plan: Plan, scenes: str, names: Collection[str]) -> str:
    """Identify the named stages' source and options, and the scenes of that fingerprint."""
    choices = [choice for choice in plan.spec.stages if choice.name in names]
    data = replace(plan.spec.dataset.options, root=None)
    sources = [plan.plugins[name] for name in (*names, plan.dataset)]
    # The libraries too: a stage's layers may be timm's, or those of `scenebench.api`.
    return repr((choices, data, sources, versions("torchvision", "timm"), scenes))


def _score(
    plan: Plan,
    dataset: Dataset,
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    pipeline: engine.Pipeline,
) -> tuple[ProtocolResult, ...]:
    # Annotated captions would only be scored against themselves.
    copied = "captions" in pipeline.needs and pipeline.first(SceneClassifier)
    return evaluate(
        plan.task,
        truth,
        predictions,
        dataset.classes,
        name_classes=dataset.name_classes,
        scene_classes=dataset.scene_classes,
        common_words=dataset.common_words(),
        protocols=["standard"] if copied else None,
        captions=pipeline.first(Decoder) is not None,
    )


def _with_metric(
    results: Sequence[ProtocolResult],
    metric: Metric,
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    classes: Sequence[str],
) -> tuple[ProtocolResult, ...]:
    scores = scene_means({i: metric.measure(truth[i], predictions[i]) for i in truth})
    if metric.by_scene_class:
        scores = tuple(replace(s, name=f"{metric.name}:{classes[int(s.name)]}") for s in scores)
    notes = tuple(
        f"{metric.name} lacks the diagnostic {name!r}, which this run's stages do not give."
        for name in metric.diagnostics
        if not any(name in scene.diagnostics for scene in predictions.values())
    )
    return tuple(
        replace(r, scores=r.scores + scores, notes=r.notes + notes)
        if task_of(r.protocol) == metric.task
        else r
        for r in results
    )
