"""What the installed plugins offer, by kind and name."""

import hashlib
import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenebench import api
from scenebench.errors import InputError
from scenebench.suggestions import suggest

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


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    package: str
    version: str
    component: Any  # a `Method` or a `Metric` for those kinds, else a `Component`

    def source_hash(self) -> str:
        """Of all Python files in the top-level package, or the module, that defines it."""
        code = self.component.measure if self.kind == "metric" else self.component.build
        source = Path(inspect.getfile(__import__(code.__module__.partition(".")[0])))
        files = sorted(source.parent.rglob("*.py")) if source.stem == "__init__" else [source]
        return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]


@dataclass(frozen=True)
class Problem:
    source: str
    error: str


@dataclass(frozen=True)
class Registry:
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...]

    def find(self, kind: str, name: str) -> Entry:
        return self.find_among([kind], name, kind.replace("-", " "))

    def find_among(self, kinds: Collection[str], name: str, noun: str) -> Entry:
        offered = [entry for entry in self.entries if entry.kind in kinds]
        found = [entry for entry in offered if entry.name == name]
        if len(found) > 1:
            raise InputError(clash(found))
        if not found:
            broken = "".join(f" {p.source} did not load ({p.error})." for p in self.problems)
            hint = suggest(name, {entry.name for entry in offered})
            raise InputError(f"No {noun} is named {name!r}. {hint}{broken}")
        return found[0]


def clash(entries: Collection[Entry]) -> str:
    claims = " and ".join(f"{e.package} (a {e.kind})" for e in entries)
    return f"{next(iter(entries)).name!r} is offered by {claims}. Rename or uninstall one."
