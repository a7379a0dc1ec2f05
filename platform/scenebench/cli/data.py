"""`data check` and `data label-scenes`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenebench.errors import InputError
from scenebench.paths import user_path

from .options import AsJson
from .progress import Meter
from .terminal import print_json, print_table, say

if TYPE_CHECKING:
    from scenebench.data.base import Dataset
    from scenebench.data.overview import Overview

_SHOWN = 20  # problems


def check(
    name: Annotated[str, typer.Argument(metavar="DATASET", help="Such as visual-genome.")],
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="Its folder.")] = None,
    scene_labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Visual Genome's scene labels.")
    ] = None,
    partition: Annotated[int | None, typer.Option(metavar="N", help="SUN397's, 1 to 10.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read a whole data set, and say what is missing, damaged, clipped or dropped."""
    from scenebench.data.overview import check_dataset
    from scenebench.runs.datasets import open_named

    dataset, _ = open_named(name, root=root, scene_labels=scene_labels, partition=partition)
    with Meter() as meter:
        overview = check_dataset(dataset, meter.report)
    (_print_overview_json if as_json else _print_overview)(name, dataset, overview)
    if problems := overview.problems:
        raise InputError(f"{problems[0]} (Problem 1 of {len(problems):,}.)")


def _print_overview_json(name: str, dataset: Dataset, overview: Overview) -> None:
    splits = [
        {key: value for key, value in vars(split).items() if key != "audit"}
        | {"counts": split.audit.counts, "examples": split.audit.examples}
        | {"missing": list(split.audit.missing)}
        for split in overview.splits
    ]
    print_json(
        {
            "dataset": name,
            "task": dataset.task,
            "synthetic": dataset.is_synthetic(),
            "model_labelled": dataset.is_model_labelled(),
            "scene_classes": dataset.scene_classes,
            "splits": splits,
            "notes": overview.notes,
            "problems": overview.problems,
            "sources": dict(dataset.sources),
        }
    )


def _print_overview(name: str, dataset: Dataset, overview: Overview) -> None:
    from scenebench.data.overview import where_to_get

    splits = overview.splits
    facts = {
        dataset.task: True,
        f"{len(dataset.scene_classes)} scene classes": bool(dataset.scene_classes),
        "synthetic": dataset.is_synthetic(),
    }
    say(f"{name}: {', '.join(fact for fact, holds in facts.items() if holds)}\n")
    rows = [[f"{dataset.modality}s", *(f"{split.scenes:,}" for split in splits), ""]]
    if any(split.regions for split in splits):
        rows.append(["regions", *(f"{split.regions:,}" for split in splits), ""])
        rows.append(["descriptions", *(f"{split.descriptions:,}" for split in splits), ""])
    rows.append(["official split", *("yes" if split.official else "no" for split in splits), ""])
    unofficial = not dataset.is_synthetic() and not all(
        s.official for s in splits if s.official_size
    )
    for index, what in enumerate((f"{dataset.modality}s", "descriptions")):
        sizes = [split.official_size[index] if split.official_size else None for split in splits]
        if unofficial and any(sizes):
            rows.append(
                [f"{what} in the official split", *(f"{n:,}" if n else "-" for n in sizes), ""]
            )
    rows.append(["missing", *(f"{len(split.audit.missing):,}" for split in splits), ""])
    rows.append(["unusable", *(f"{len(split.audit.problems):,}" for split in splits), ""])
    examples = {what: i for split in reversed(splits) for what, i in split.audit.examples.items()}
    for what, example in sorted(examples.items()):
        counts = (f"{split.audit.counts[what]:,}" for split in splits)
        rows.append([what, *counts, f"as in {example}"])
    print_table(["", *(s.split for s in splits), ""], rows, right=range(1, len(splits) + 1))
    lines = [f"Note: {note}" for note in overview.notes]
    lines += [f"Problem: {problem}" for problem in overview.problems[:_SHOWN]]
    if len(overview.problems) > _SHOWN or any(len(split.audit.missing) > 1 for split in splits):
        lines.append(f"--json lists every problem and every missing {dataset.modality}.")
    if not examples and not overview.problems:
        lines.append("Nothing is clipped, dropped or unreadable.")
    if not dataset.is_synthetic() and (
        overview.problems or not any(s.official for s in splits) or unofficial
    ):
        lines += where_to_get(dataset)
    for line in ["", *lines] if lines else ():
        say(line)


def label_scenes(
    root: Annotated[Path, typer.Option(metavar="DIR", help="A Visual Genome folder.")],
    run: Annotated[str, typer.Option("--with", metavar="RUN", help="A run that predicts scenes.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="JSON if it ends so, else CSV.")],
    classes: Annotated[
        int | None,
        typer.Option(metavar="N", min=2, help="Scenes to keep. Default: what gives most images."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have a trained run label the images' scenes, and write a balanced subset."""
    from scenebench.data.images.balancing import CLASSES, QUOTAS
    from scenebench.runs import label

    with Meter() as meter:
        done = label.label_scenes(root, run, user_path(out), classes=classes, report=meter.report)
    subset = done.subset
    counts = {side: len(images) for side, images in subset.images.items()}
    if as_json:
        print_json(
            {"file": str(out), "origin": "model-labelled", "labeller": done.labeller}
            | {"images": done.images, "copies": done.copies, "doubtful": subset.doubtful}
            | {"classes": subset.classes, "per_class": subset.quotas, "splits": counts}
        )
        return
    say(f"{out}: {sum(counts.values()):,} images, model-labelled by {done.labeller}.")
    say(f"Of {done.images:,} images, the {subset.doubtful:,} least confident were dropped.")
    if done.copies:
        say(f"Left out as the same file as an image of another split: {done.copies:,}.")
    say(f"{len(subset.classes)} scenes (at most {CLASSES}): {', '.join(subset.classes)}\n")
    rows = ([s, f"{n:,}", str(subset.quotas[s]), str(QUOTAS[s])] for s, n in counts.items())
    print_table(["split", "images", "of each scene", "at most"], rows, right=(1, 2, 3))
    say(f"\nTrain on them with --set dataset.scene_labels={out}")
