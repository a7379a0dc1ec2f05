"""Giving a Visual Genome root scene labels from a trained run."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scenebench.api import InputError, SceneClassifier
from scenebench.data.files import check_writable
from scenebench.data.images.balancing import Guess, Subset, balance
from scenebench.data.images.genome import GenomeOptions, VisualGenome
from scenebench.data.images.scene_labels import (
    MODEL_LABELLED,
    read_scene_labels,
    write_scene_labels,
)
from scenebench.data.images.survey import Survey
from scenebench.records import Report, silent

from .card import find_card
from .trained import load_trained


@dataclass(frozen=True)
class Labelling:
    labeller: str
    images: int  # that the run looked at
    copies: int  # left out beforehand, as the same file as an image of a later split
    subset: Subset


def label_scenes(
    root: Path, reference: str, out: Path, *, classes: int | None = None, report: Report = silent
) -> Labelling:
    """Write the balanced subset's labels to `out`, for the option `dataset.scene_labels`."""
    check_writable(out)
    if out.exists() and not _is_model_labelled(out):
        raise InputError(f"{out} holds other than a model's labels, so it is kept. Name another.")
    dataset = VisualGenome(GenomeOptions(root=root))
    scenes = {s: dataset.annotations(s, report) for s, listed in dataset.sides.items() if listed}
    run = find_card(reference)
    run.check_reads(images=True)
    trained = load_trained(run)
    if not any(isinstance(stage, SceneClassifier) for stage in trained.pipeline.stages.values()):
        raise InputError(
            f"Run {run.id} ({run.method}) predicts no scene. Name one that does, as of scene-cnn."
        )
    for split in scenes.values():
        dataset.prepare(split, report)

    # Test first: of a file that two splits hold, the training copy is the one to go.
    owners: dict[str, str] = {}
    sides: dict[str, set[str]] = {side: set() for side in scenes}
    for side in reversed(scenes):
        for image, survey in dataset.surveys(scenes[side]).items():
            if isinstance(survey, Survey) and owners.setdefault(survey.digest, side) == side:
                sides[side].add(image)
    guesses = {
        image: Guess(*scene)
        for side in scenes
        for image, found in trained.predict(dataset, scenes[side], report)
        if image in sides[side] and (scene := trained.scene(found))
    }
    subset = balance(guesses, sides, classes)

    labeller = f"run {run.id} ({run.method}, trained on {run.dataset})"
    rows = [
        {"id": image, "label": guesses[image].label}
        | {"confidence": round(guesses[image].confidence, 4), "split": side}
        | {"origin": MODEL_LABELLED, "labeller": labeller}
        for side, images in subset.images.items()
        for image in images
    ]
    write_scene_labels(out, rows)
    return Labelling(labeller, len(guesses), sum(map(len, scenes.values())) - len(guesses), subset)


def _is_model_labelled(path: Path) -> bool:
    with suppress(InputError):
        return not read_scene_labels(path).given
    return False
