"""What a finished run's folder says of the run, so that its weights can be used with no store."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenebench.data.files import read_json, reading
from scenebench.errors import InputError
from scenebench.paths import replacing
from scenebench.records import Setting, Task

if TYPE_CHECKING:
    from scenebench.store import Run

CARD = "run.json"  # within a run's folder


@dataclass(frozen=True, kw_only=True)
class Card:
    id: str
    method: str
    task: Task
    dataset: str
    setting: Setting
    synthetic: bool
    model_labelled: bool
    marks: tuple[str, ...]
    spec: Mapping[str, Any]
    folder: Path  # not written: the folder may move

    @classmethod
    def of(cls, run: Run, spec: Mapping[str, Any]) -> Card:
        names = cls.__dataclass_fields__.keys() - {"spec"}
        return cls(spec=spec, **{name: getattr(run, name) for name in names})

    def check_reads(self, *, images: bool) -> None:
        """Refuse a run that cannot take plain images, or else plain scans."""
        if images and self.task == "scan-captioning":
            raise InputError(
                f"Run {self.id} was trained on 3D scans ({self.dataset}), and cannot read images. "
                "Name a run that was trained on images; `platform runs` lists them."
            )
        if self.setting != "detected":
            given = "the image" if images else "a scan's points"
            raise InputError(
                f"Run {self.id} is an oracle ({self.setting}): it was trained with annotated boxes "
                f"and cannot find any in {given}. Name a run of the detected setting; "
                "`platform runs` lists them."
            )

    def write(self) -> None:
        facts = {name: value for name, value in asdict(self).items() if name != "folder"}
        facts["spec"] = _without_code(self.spec)
        with replacing(self.folder / CARD) as partial:
            partial.write_text(json.dumps(facts, indent=1), encoding="utf-8")


def _without_code(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Run folders get passed around, and using one must not run a stranger's code."""
    return {key: value for key, value in spec.items() if key != "code"}


def find_card(reference: str) -> Card:
    """Of the finished run in that folder, or else of that id or name in the store."""
    folder = Path(os.path.expanduser(reference))  # noqa: PTH111 (it never raises)
    if os.path.isfile(path := folder / CARD):  # noqa: PTH113 (it never raises)
        with reading(path, "the record of a run", TypeError, KeyError):
            card = Card(folder=folder, **read_json(path))
            if not isinstance(card.spec["config"]["dataset"], dict):
                raise ValueError("it names no data set")
            return replace(card, marks=tuple(card.marks), spec=_without_code(card.spec))
    if os.sep in reference and os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        raise InputError(
            f"{folder} has no {CARD}, so it is not the folder of a finished run. Name one of the "
            "folders under runs/ in SCENEBENCH_HOME, or a run's id."
        )

    from scenebench.store import open_store

    from .finished import with_weights

    with open_store() as store:
        run = with_weights(store.find(reference))
        return Card.of(run, store.details(run.id).spec)
