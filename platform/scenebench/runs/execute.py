"""The work of one run: train, predict, score."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch import Tensor

from scenebench import engine
from scenebench.api import Annotations, Dataset, Decoder, Detector, Predictions
from scenebench.data.splits import load_split, load_training
from scenebench.errors import RunError
from scenebench.metrics import evaluate, scene_means, write_predictions
from scenebench.records import Progress, ProtocolResult, Report, fingerprint
from scenebench.registry import load_registry

from .plan import Plan, data_fingerprint, open_dataset
from .weights import CHECKPOINTS, assemble


def execute(plan: Plan, folder: Path, report: Report) -> tuple[ProtocolResult, ...]:
    engine.keep_freed_memory()
    spec = plan.spec
    dataset = open_dataset(spec)
    scored = load_split(dataset, plan.split)
    _expect(fingerprint(scored), plan.evaluation_fingerprint)
    dataset.prepare(scored, report)

    pipeline = assemble(spec, dataset, plan.vocabulary)
    if plan.parent:
        checkpoint = engine.latest_checkpoint(plan.parent.folder / CHECKPOINTS)
        for name in plan.inherited:
            checkpoint.load_into(name, pipeline.stages[name])
    save = partial(engine.save_checkpoint, pipeline, dataset.point_channels, folder / CHECKPOINTS)
    device = engine.choose_device(spec.train.device)
    steps = 0
    notes: tuple[str, ...] = ()
    if plan.train_fingerprint is not None:
        scenes = engine.Scenes(dataset, load_training(dataset, plan.split))
        _expect(data_fingerprint(dataset, scenes.annotations, report), plan.train_fingerprint)
        pipeline.freeze(spec.frozen)
        cached = _frozen_regions(plan, pipeline, scenes, report)
        before = _trainable(pipeline)
        engine.train(
            pipeline, scenes, spec.train, seed=spec.seed, report=report, save=save, cached=cached
        )
        steps = spec.train.total_steps(len(scenes.ids))
        notes = _unlearned(pipeline, before) if steps else ()
        engine.fit(pipeline, scenes, device, report)
    save(steps)  # after an evaluation too, so that every run's folder stands alone

    predictions = engine.predict(pipeline, engine.Scenes(dataset, scored), device, report)
    write_predictions(folder / "predictions.json", predictions)
    report(Progress("scoring", 0, 1))
    captioned = pipeline.first(Decoder) is not None
    results = _score(plan, dataset, scored, predictions, captioned=captioned)
    return tuple(replace(result, notes=(*notes, *result.notes)) for result in results)


def _trainable(pipeline: engine.Pipeline) -> dict[str, list[Tensor]]:
    """A copy of each stage's weights that training may change."""
    return {
        name: [w.detach().to("cpu", copy=True) for w in stage.parameters() if w.requires_grad]
        for name, stage in pipeline.stages.items()
    }


def _unlearned(pipeline: engine.Pipeline, before: Mapping[str, list[Tensor]]) -> tuple[str, ...]:
    """Notes on what training never reached, which the scores alone would not tell."""
    notes = [
        f"Training changed none of the weights of {name}: no loss depends on it. Check that the "
        "stage after it reads its output."
        for name, after in _trainable(pipeline).items()
        if after and all(map(Tensor.equal, before[name], after))
    ]
    if any(before.values()) and pipeline.first(Decoder) is not None and not pipeline.matched:
        return (
            "No region ever overlapped a described object enough in training, so no caption was "
            "learned. Train longer, or start from a trained detector with --from.",
        )
    return tuple(notes)


def _expect(found: str, planned: str) -> None:
    if found != planned:
        raise RunError("The data set changed after the run was submitted. Submit it again.")


def _frozen_regions(
    plan: Plan, pipeline: engine.Pipeline, scenes: engine.Scenes, report: Report
) -> engine.FrozenRegions | None:
    detector, choice = pipeline.first(Detector), plan.spec.stages[0]
    if detector is None or choice.name not in plan.spec.frozen:
        return None
    data = replace(plan.spec.dataset.options, root=None)
    sources = [plan.plugins[name] for name in (choice.name, plan.dataset)]
    key = repr((choice, data, sources, plan.train_fingerprint))
    return engine.FrozenRegions.build(
        detector, scenes, plan.vocabulary, plan.spec.train, key, report
    )


def _score(
    plan: Plan,
    dataset: Dataset,
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    *,
    captioned: bool,
) -> tuple[ProtocolResult, ...]:
    results = evaluate(
        plan.task,
        truth,
        predictions,
        dataset.classes,
        name_classes=dataset.name_classes,
        captions=captioned,
    )
    for name in plan.spec.metrics:
        measure = load_registry().find("metric", name).component.measure
        scores = scene_means({i: measure(truth[i], predictions[i]) for i in truth})
        results = tuple(replace(result, scores=result.scores + scores) for result in results)
    return results
