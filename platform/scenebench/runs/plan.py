"""All that can be checked or known about a run before it is scheduled."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenebench.api import Annotations, Dataset, Detector, InputError, Vocabulary
from scenebench.api.multiview import paint_points
from scenebench.cluster.files import CHECKPOINTS
from scenebench.config import RunSpec
from scenebench.data.splits import load_split, load_training
from scenebench.engine import (
    Checkpoint,
    Pipeline,
    has_gradients,
    is_fitted,
    latest_checkpoint,
    learns,
)
from scenebench.records import Report, Setting, Task, fingerprint, silent
from scenebench.registry import load_registry, use_snapshots

from .weights import assemble, choose_vocabulary, inheritance
from .widths import check_widths


@dataclass(frozen=True)
class Parent:
    """A finished run whose weights are used."""

    id: str
    folder: Path
    training_ids: frozenset[str]
    spec: Mapping[str, Any]
    untrained: Checkpoint | None = None  # stands in while the run itself is only planned


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    spec: RunSpec
    task: Task
    dataset: str
    split: str
    setting: Setting
    synthetic: bool
    official: bool
    model_labelled: bool
    substitute_input: bool
    hidden: bool  # the split has no labels, so the run only predicts
    train_fingerprint: str | None  # None where nothing is trained
    evaluation_fingerprint: str
    scored_inputs: str  # identifies the scored scenes' points or pixels, which the above does not
    training_ids: frozenset[str]  # with those of every run that it starts from
    parameters: int
    word_vectors: str | None
    plugins: dict[str, dict[str, str]]
    notes: tuple[str, ...]
    vocabulary: Vocabulary
    parent: Parent | None
    inherited: tuple[str, ...]  # the stages that start from the parent's weights


def plan_training(spec: RunSpec, parent: Parent | None = None, report: Report = silent) -> Plan:
    if not spec.stages:
        raise InputError("The run has no stages. Name at least one, as in --set detector=votenet.")
    dataset = open_dataset(spec)
    _check_captions(spec, dataset, parent)
    training = load_training(dataset, spec.dataset.options.split, report)
    scored = _scored(spec, dataset, parent, training, report)
    checkpoint = _checkpoint(parent, dataset) if parent else None
    vocabulary = choose_vocabulary(spec, dataset, training, checkpoint)
    pipeline = assemble(spec, dataset, vocabulary, checkpoint)
    learning = [n for n, stage in pipeline.stages.items() if n not in spec.frozen and learns(stage)]
    refitted = [
        name
        for name in learning
        if is_fitted(stage := pipeline.stages[name])
        and not any(weight.requires_grad for weight in stage.parameters())
    ]
    inherited, notes = inheritance(pipeline, checkpoint, refitted)
    if parent and not inherited:
        raise InputError(
            f"--from {parent.id}: none of its stages fits this run. {' '.join(notes)} "
            "Use the options that it was trained with."
        )
    for name in spec.frozen:
        if name not in inherited and pipeline.stages[name].state_dict():
            raise InputError(
                f"--freeze {name}: it would stay untrained. Add --from RUN, naming a run "
                f"that trained {name} with the same options."
            )
    if not learning and not parent:
        raise InputError("No stage is left to train. To score a trained run: platform evaluate RUN")
    _check_labels(spec, pipeline, learning, training)
    check_widths(pipeline)
    if spec.train.self_critical:
        notes += _check_self_critical(spec, pipeline, training, inherited)
    for name, stage in pipeline.stages.items():
        detects = isinstance(stage, Detector) and not stage.needs and dataset.modality == "scan"
        if detects and name not in inherited and len(pipeline.stages) > 1:
            notes.append(
                f"The detector {name} starts untrained. For the papers' results, train it alone "
                "first and pass that run with --from."
            )
    if not learning:
        notes.append("No stage is left to train, so the run only predicts and scores.")
        training = {}
    # Fetch the pretrained weights now, so that a missing file or hub stops nothing under way.
    assemble(spec, dataset, vocabulary, checkpoint, pipeline.stages.keys() - set(inherited))
    train_fingerprint = data_fingerprint(dataset, training, report) if learning else None
    return _plan(
        spec,
        dataset,
        scored,
        pipeline,
        parent,
        inherited,
        notes,
        training,
        train_fingerprint,
        report,
    )


def plan_evaluation(spec: RunSpec, parent: Parent, report: Report = silent) -> Plan:
    dataset = open_dataset(spec)
    scored = _scored(spec, dataset, parent, (), report)
    checkpoint = _checkpoint(parent, dataset)
    pipeline = assemble(spec, dataset, checkpoint.vocabulary, checkpoint)
    inherited, _ = inheritance(pipeline, checkpoint)
    if unfit := [n for n, s in pipeline.stages.items() if s.state_dict() and n not in inherited]:
        raise InputError(
            f"The weights of run {parent.id} do not fit {' and '.join(unfit)} with these options, "
            "inputs or scene classes. Use those that it was trained with."
        )
    return _plan(spec, dataset, scored, pipeline, parent, inherited, [], (), None, report)


def as_parent(plan: Plan, name: str) -> Parent:
    """A run that is only planned, for planning those that will start from it."""
    dataset = open_dataset(plan.spec)
    earlier = _checkpoint(plan.parent, dataset) if plan.parent else None
    pipeline = assemble(plan.spec, dataset, plan.vocabulary, earlier)
    weights = {name: stage.state_dict() for name, stage in pipeline.stages.items()}
    untrained = Checkpoint(weights, plan.vocabulary, dataset.point_channels, pipeline.setup)
    return Parent(name, Path(), plan.training_ids, plan.spec.to_json(), untrained)


def open_dataset(spec: RunSpec) -> Dataset:
    """Planning and executing start here, so this also brings the run's own plugins into use."""
    registry = use_snapshots(spec.snapshots)
    build: type[Any] = registry.find("dataset", spec.dataset.name).component.build
    dataset: Dataset = build(spec.dataset.options)
    dataset.painter = paint_points  # it needs torch, which the readers do not load
    return dataset


def data_fingerprint(dataset: Dataset, scenes: Mapping[str, Annotations], report: Report) -> str:
    """Prepare the scenes, and identify their annotations and inputs together."""
    content = fingerprint(scenes) + dataset.prepare(scenes, report)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _check_captions(spec: RunSpec, dataset: Dataset, parent: Parent | None) -> None:
    """A captioner can learn nothing from a data set of scene labels alone."""
    kinds = {stage.kind: stage.name for stage in spec.stages}
    if dataset.task != "scene-recognition" or "decoder" not in kinds:
        return
    lack = f"{spec.dataset.name} has no captions to train {kinds['decoder']} on."
    if parent is None:
        raise InputError(
            f"{lack} Train a captioner first, as with `platform submit much vg-scenes`, and name "
            "that run with --from RUN."
        )
    if {kinds["decoder"], kinds.get("detector")}.difference(spec.frozen):
        raise InputError(f"{lack} Keep it as it is with --freeze captioner.")


def _check_labels(
    spec: RunSpec,
    pipeline: Pipeline,
    learning: Collection[str],
    training: Mapping[str, Annotations],
) -> None:
    later = [name for name in learning if name not in pipeline.captioner]
    if later and pipeline.setup.scene_classes:
        for scene_id, scene in training.items():
            if scene.scene_class is None:
                raise InputError(
                    f"{later[0]} learns from scene labels, and {scene_id} of {spec.dataset.name} "
                    f"has none. Label every training scene, or add --freeze {later[0]}."
                )


def _check_self_critical(
    spec: RunSpec,
    pipeline: Pipeline,
    training: Mapping[str, Annotations],
    inherited: Collection[str],
) -> list[str]:
    """Refuse what cannot learn from a reward, and note what is unlikely to."""
    decoder = next((stage.name for stage in spec.stages if stage.kind == "decoder"), None)
    weighted = [n for n in pipeline.captioner if has_gradients(pipeline.stages[n])]
    regions = ((i, d.region) for i in training for d in training[i].descriptions)
    first = next(regions, None)
    cause = None
    if decoder is None:
        cause = "this run has no decoder"
    elif decoder not in weighted:
        cause = f"{decoder} has no weights that choose words, so it cannot learn from samples"
    elif set(spec.frozen).issuperset(weighted):
        cause = f"{decoder} and all stages before it are frozen"
    elif all(region == first for region in regions):
        cause = "CIDEr needs two or more described regions in train"
    if cause:
        raise InputError(f"train.self_critical: {cause}. Set it to false, or change that.")
    if decoder in inherited:
        return []
    return [
        "Self-critical training improves a decoder that already writes sentences. Train "
        f"{decoder} with cross-entropy first, and pass that run with --from."
    ]


def _checkpoint(parent: Parent, dataset: Dataset) -> Checkpoint:
    checkpoint = parent.untrained or latest_checkpoint(parent.folder / CHECKPOINTS)
    if checkpoint.point_channels != dataset.point_channels:  # equal widths would hide this
        then, now = (", ".join(x.point_channels) or "none" for x in (checkpoint, dataset))
        raise InputError(
            f"Run {parent.id} was trained on other point features ({then}) than this run reads "
            f"({now}). Give both the same options under `dataset`."
        )
    return checkpoint


def _departures(spec: RunSpec, parent: Parent, inherited: tuple[str, ...]) -> list[str]:
    """Weights of the right shapes may still have been learned for other radii or other data."""
    then, now = parent.spec["config"], spec.to_json()["config"]
    keys = [("dataset", "name"), *((name, key) for name in inherited for key in now[name])]
    changed = [
        f"{section}.{key} was {then[section][key]}"
        for section, key in keys
        if then[section].get(key, now[section][key]) != now[section][key]
    ]
    if not changed:
        return []
    return [f"The weights come from run {parent.id}, where {' and '.join(changed)}."]


def _scored(
    spec: RunSpec,
    dataset: Dataset,
    parent: Parent | None,
    training: Collection[str],
    report: Report,
) -> Mapping[str, Annotations]:
    split = spec.dataset.options.split
    scenes = load_split(dataset, split, report)
    learners = {"this run trains": training}
    if parent:
        learners[f"run {parent.id} was trained"] = parent.training_ids
    for who, ids in learners.items():
        if seen := sorted(scenes.keys() & ids):
            raise InputError(
                f"Cannot score {split}: {who} on {len(seen)} of its {len(scenes)} scenes, such as "
                f"{seen[0]}. Score a split that holds no training scene."
            )
    return scenes


def _plan(
    spec: RunSpec,
    dataset: Dataset,
    scored: Mapping[str, Annotations],
    pipeline: Pipeline,
    parent: Parent | None,
    inherited: tuple[str, ...],
    notes: list[str],
    training: Collection[str],
    train_fingerprint: str | None,
    report: Report,
) -> Plan:
    scored_inputs = dataset.prepare(scored, report)
    for name in spec.metrics:
        also = "scene-recognition" if dataset.scene_classes else None
        if (task := load_registry().find("metric", name).component.task) not in (
            dataset.task,
            also,
        ):
            raise InputError(f"metrics: {name} is for {task}, and this run is {dataset.task}.")
    split = spec.dataset.options.split
    hidden = split in dataset.hidden_splits
    if hidden and pipeline.needs:
        raise InputError(
            f"This run reads annotations (the {pipeline.setting} setting), and those of "
            f"{spec.dataset.name} {split} are hidden. Use a run that detects its boxes, or another "
            "dataset.split."
        )
    training_ids = frozenset(training) | (parent.training_ids if parent else frozenset())
    places = set(map(dataset.place, training_ids))
    if again := [scene_id for scene_id in scored if dataset.place(scene_id) in places]:
        notes.append(
            f"{len(again)} of the {len(scored)} scored scenes, such as {again[0]}, show a place "
            "that a training scene shows too. The scores may be too high."
        )
    if parent:
        notes += _departures(spec, parent, inherited)
    vectors = "learned" if pipeline.vocabulary.glove is None else "glove"
    return Plan(
        spec=spec,
        task=dataset.task,
        dataset=spec.dataset.name,
        split=split,
        setting=pipeline.setting,
        synthetic=dataset.is_synthetic(),
        official=dataset.is_official(split, scored),
        model_labelled=dataset.is_model_labelled(),
        substitute_input=dataset.has_substitute_input(),
        hidden=hidden,
        train_fingerprint=train_fingerprint,
        evaluation_fingerprint=fingerprint(scored),
        scored_inputs=scored_inputs,
        training_ids=training_ids,
        parameters=sum(weight.numel() for weight in pipeline.parameters()),
        word_vectors=vectors if any(stage.kind == "decoder" for stage in spec.stages) else None,
        plugins=spec.plugins(),
        notes=(
            *spec.notes,
            *notes,
            *dataset.notes(),
            *(n for s in pipeline.stages.values() for n in s.notes),
        ),
        vocabulary=pipeline.vocabulary,
        parent=parent,
        inherited=inherited,
    )
