"""The file that gives Visual Genome's images their scenes: rows of id and label."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenebench.errors import InputError

from ..files import read_json, read_rows, unique_fields, writing
from .ids import image_id

MODEL_LABELLED = "model-labelled"  # in the column `origin`

_BY_MODEL = re.compile(r"model[\W_]labell?ed", re.IGNORECASE)  # no retyping may lose the mark
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA = "[=+@-]"  # a spreadsheet would run a cell that starts so, unless an apostrophe leads


@dataclass(frozen=True)
class SceneLabels:
    labels: Mapping[str, str]  # by image id
    labellers: tuple[str, ...]  # the models that gave them, if any did
    given: int  # rows that no model labelled

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.labels.values())))


def read_scene_labels(path: Path) -> SceneLabels:
    labels: dict[str, str] = {}
    labellers: set[str] = set()
    spellings: dict[str, str] = {}
    given = 0
    for where, row in _rows(path):
        image = image_id(row.get("id"), where)
        if not isinstance(row.get("label"), str | int) or not (label := _text(row["label"])):
            raise InputError(f"{where}: image {image} has no label. Add one, or remove the row.")
        if _CONTROL.search(label):
            raise InputError(f"{where}: the label {label!r} holds a control code. Remove it.")
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(f"{where}: {label!r} is {other!r} above. Spell a scene one way.")
        if (other := labels.setdefault(image, label)) != label:
            raise InputError(f"{where}: image {image} is labelled {other!r} above. Keep one label.")
        if _BY_MODEL.fullmatch(_text(row.get("origin"))):
            labellers.add(_CONTROL.sub("", _text(row.get("labeller") or "")) or "a model")
        else:
            given += 1
    if len(spellings) < 2:
        raise InputError(f"{path}: it names {len(spellings)} scenes. Label two or more.")
    return SceneLabels(labels, tuple(sorted(labellers)), given)


def write_scene_labels(path: Path, rows: list[dict[str, Any]]) -> None:
    """As JSON if the name ends so, else as CSV."""
    with writing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        if _is_json(path):
            json.dump(rows, file, indent=1)
            return
        table = csv.writer(file, lineterminator="\n")
        table.writerow(rows[0])
        for row in rows:
            table.writerow(re.sub(f"^(?={_FORMULA})", "'", str(cell)) for cell in row.values())


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _text(cell: object) -> str:
    composed = unicodedata.normalize("NFC", str(cell))  # macOS writes an accent apart
    return re.sub(f"^'(?={_FORMULA})", "", " ".join(composed.split()))


def _rows(path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not _is_json(path):
        yield from ((f"{path}, row {n}", row) for n, row in read_rows(path, ("id", "label")))
        return
    rows = read_json(path)
    if isinstance(rows, dict):
        rows = [{"id": image, "label": label} for image, label in rows.items()]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(f'{path}: not a list of labels. Write [{{"id": 1, "label": "street"}}].')
    for number, row in enumerate(rows, start=1):
        yield (where := f"{path}, entry {number}"), unique_fields(row, where)
