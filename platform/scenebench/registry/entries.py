"""What the installed plugins offer, by kind and name."""

import hashlib
import inspect
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenebench import api
from scenebench.errors import InputError
from scenebench.suggestions import suggest

from .snapshots import Snapshot, top_level

CORE = "scenebench"  # the package of the built-in plugins
# In the order of the pipeline.
STAGE_KINDS: Mapping[str, type[api.Stage]] = {
    "detector": api.Detector,
    "relation-encoder": api.RelationEncoder,
    "decoder": api.Decoder,
    "selector": api.Selector,
    "region-classifier": api.RegionClassifier,
    "pooling": api.Pooling,
    "scene-classifier": api.SceneClassifier,
}
KINDS = (*STAGE_KINDS, "method", "dataset", "metric")


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    package: str
    version: str
    component: Any  # a `Method` or a `Metric` for those kinds, else a `Component`
    snapshot: Snapshot | None = None  # of a plugin given by its path
    module: str = CORE  # the top-level one of its entry point

    @property
    def built_in(self) -> bool:
        return self.package == CORE and self.snapshot is None

    def provenance(self) -> dict[str, str]:
        """`path` is where a snapshot lies within SCENEBENCH_HOME."""
        facts = {"package": self.package, "version": self.version, "source": self.source_hash()}
        return facts | ({"path": f"plugins/{self.snapshot.digest}"} if self.snapshot else {})

    def source_hash(self) -> str:
        """Of all Python files in the top-level packages, or modules, that offer and define it."""
        if self.snapshot:
            return self.snapshot.digest
        code = self.component.measure if self.kind == "metric" else self.component.build
        files = []
        for module in sorted({self.module, top_level(code.__module__)}):
            source = Path(inspect.getfile(__import__(module)))
            files += sorted(source.parent.rglob("*.py")) if source.stem == "__init__" else [source]
        return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]


@dataclass(frozen=True)
class Problem:
    source: str
    error: str
    snapshot: Snapshot | None = None


@dataclass(frozen=True)
class Registry:
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...]
    ignored: tuple[Entry, ...] = ()  # other plugins' offers under built-in names

    def find(self, kind: str, name: str) -> Entry:
        return self.find_among([kind], name, kind.replace("-", " "))

    def offered_by(self, snapshot: Snapshot) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.snapshot == snapshot)

    def find_among(self, kinds: Collection[str], name: str, noun: str) -> Entry:
        offered = [entry for entry in self.entries if entry.kind in kinds]
        found = [entry for entry in offered if entry.name == name]
        if len(found) > 1:
            raise InputError(clash(found))
        if not found:
            broken = "".join(f" {p.source} did not load ({p.error})." for p in self.problems)
            hint = suggest(name, {entry.name for entry in offered})
            if os.path.isdir(name):  # noqa: PTH112 (it never raises)
                hint = f"For the folder, write ./{name}"
            raise InputError(f"No {noun} is named {name!r}. {hint}{broken}")
        return found[0]


def name_taken(entry: Entry) -> str:
    return (
        f"The {entry.kind} {entry.name!r} of {entry.package} is ignored, since that name is built "
        f"into scenebench. Rename it, as in my-{entry.name}."
    )


def clash(entries: Collection[Entry]) -> str:
    claims = " and ".join(f"{e.package} (a {e.kind})" for e in entries)
    return f"{next(iter(entries)).name!r} is offered by {claims}. Rename or uninstall one."
