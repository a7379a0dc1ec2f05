"""Scores as tables, and a run's predictions as a file to submit."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scenebench.errors import InputError
from scenebench.metrics import (
    choose_protocol,
    copy_predictions,
    read_predictions,
    task_of,
    write_submission,
)
from scenebench.records import Predictions
from scenebench.store import Group, Run, grouped, headline, open_store

from .compare import compare
from .desk import fetch, reach
from .finished import finished_group
from .partitions import partition_means
from .tables import FORMATS, GAIN, Cell, Row


def export(
    references: Sequence[str] = (),
    *,
    protocol: str | None = None,
    metrics: Sequence[str] = (),
    format: str = "markdown",
    against: str | None = None,
) -> str:
    """A row for each run or group named, or else for every finished one.

    A metric without a threshold, such as `cider`, stands for all of its thresholds. A method that
    was run on all of SUN397's partitions also gets a row of its mean over them. With `against`, a
    last column has each row's paired difference from that run or group in the first metric.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    with open_store() as store:
        named = {group.id: group for group in (finished_group(store, r) for r in references)}
        base = None if against is None else finished_group(store, against)
        groups = list(named.values()) or [g for g in grouped(store.runs()) if g.finished]
        rows = [
            row_of(group, each)
            for group in groups
            for each in ([protocol] if protocol else _defaults(group.finished[0]))
        ]
        rows += list(partition_means(store, rows))
    if not groups:
        raise InputError(
            "No run has finished. Make one with `platform submit` or `platform score`."
        )

    lacking = [row for row in rows if not row.cells]
    if len(lacking) == len(rows) or (references and lacking):
        known = ", ".join(lacking[0].run.scores) or "none"
        raise InputError(
            f"{lacking[0].id} has no scores under {lacking[0].protocol!r}. Choose one of its "
            f"protocols: {known}."
        )
    rows = [row for row in rows if row.cells]
    available = list(dict.fromkeys(name for row in rows for name in row.cells))
    columns = _chosen(metrics, available) or available
    if base is None:
        return FORMATS[format](rows, columns)
    metric = columns[0] if metrics else headline(columns)
    gain = f"{GAIN}{metric} over {base.runs[0].name or base.id}"
    return FORMATS[format](
        [_with_gain(row, base.id, metric, gain) for row in rows], [*columns, gain]
    )


def _with_gain(row: Row, against: str, metric: str, column: str) -> Row:
    if row.over_partitions or row.id == against or metric not in row.cells:
        return row
    paired = compare(against, row.id, protocol=row.protocol)
    gain = next((each for each in paired.differences if each.name == metric), None)
    if gain is None:
        raise InputError(f"--against pairs no {metric}. Put another metric first in --metrics.")
    return replace(
        row, cells={**row.cells, column: Cell(gain.difference, gain.low, gain.high, None)}
    )


def _defaults(run: Run) -> list[str]:
    """The first protocol of each task that the run is scored under."""
    tasks = dict.fromkeys(map(task_of, run.scores)) or [run.task]
    return [choose_protocol(task) for task in tasks]


def row_of(group: Group, protocol: str) -> Row:
    run, seeds = group.finished[0], len(group.finished)
    if seeds == 1:
        cells = {s.name: Cell(s.value, s.low, s.high, None) for s in run.scores.get(protocol, ())}
    else:
        spreads = group.spreads(protocol)
        cells = {name: Cell(s.mean, None, None, s.deviation) for name, s in spreads.items()}
    return Row(group.id, run, protocol, seeds, cells)


def _chosen(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    chosen = []
    for metric in wanted:
        names = [name for name in available if metric.lower() in (name, name.partition("@")[0])]
        if not names:
            raise InputError(
                f"No chosen run has the metric {metric!r}. Choose from {', '.join(available)}."
            )
        chosen += names
    return list(dict.fromkeys(chosen))


def export_predictions(reference: str, target: str | Path, address: str | None = None) -> Path:
    """Write a run's predictions: plain for images, as the Scan2Cap benchmark takes for scans."""
    with reach(address) as desk:
        run = desk.store.find(reference)
        fetch(desk, f"runs/{run.id}/predictions.json")
    saved = run.folder / "predictions.json"
    if run.status != "finished":
        raise InputError(f"{reference!r} is {run.status}. Only a finished run has predictions.")
    if not saved.is_file():
        raise InputError(f"{saved}: no such file. Export on the machine that holds this run.")
    path = Path(os.path.expanduser(target))  # noqa: PTH111 (it never raises)
    # The file is renamed into place, which would replace a device, a pipe or a link.
    if (path.exists() and not path.is_file()) or path.resolve() == saved.resolve():
        raise InputError(f"{path} is no regular file, or is the run's own record. Name another.")
    try:
        if run.task == "scan-captioning":
            write_submission(path.resolve(), _captioned(reference, saved))
        else:
            copy_predictions(path.resolve(), saved)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a file that you can write.") from None
    return path


def _captioned(reference: str, saved: Path) -> dict[str, Predictions]:
    scenes = read_predictions(saved)
    captions = [caption for scene in scenes.values() for caption in scene.captions]
    if captions and all(caption is None for caption in captions):
        raise InputError(f"{reference!r} has no captions to submit. Its boxes are in {saved}.")
    return scenes
