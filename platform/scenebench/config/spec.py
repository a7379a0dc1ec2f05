"""All that defines a run."""

import base64
import json
import pickle
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scenebench.api import Search
from scenebench.engine import TrainOptions
from scenebench.registry import STAGE_KINDS, Snapshot, known_snapshot, use_snapshots

MAX_SEED = 2**31 - 1

# The config key that chooses each kind of stage. Only relation encoders form a list.
STAGE_KEYS = {
    kind: "relation_encoders" if kind == "relation-encoder" else kind.replace("-", "_")
    for kind in STAGE_KINDS
}


@dataclass(frozen=True, kw_only=True)
class WordOptions:
    """The keys under `words`."""

    glove: Path | None = None  # glove.p, or GloVe's text format
    learn: bool = False  # learn the vectors where no GloVe file is named
    width: int = 300  # of learned vectors
    min_count: int = 1  # rarer training words become `unk`

    def __post_init__(self) -> None:
        if self.width < 1 or self.min_count < 1:
            raise ValueError("width and min_count must be at least 1")


@dataclass(frozen=True)
class Choice:
    """A stage or a data set with its options."""

    kind: str
    name: str
    options: Any


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    method: str  # as the board shows it: the base method, and what was swapped into it
    base_method: str
    seed: int
    dataset: Choice
    stages: tuple[Choice, ...]  # in the order of the pipeline
    train: TrainOptions
    words: WordOptions
    search: Search
    metrics: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()  # names of stages
    notes: tuple[str, ...] = ()  # what resolving did that the user may not expect
    snapshots: tuple[Snapshot, ...] = ()  # of the plugins that were given by their paths
    swapped: str | None = None  # the kind of the one stage that the submit put into its method

    def __reduce__(self) -> tuple[Any, ...]:
        """The options are instances of a plugin's classes, so its code must arrive first."""
        use_snapshots(self.snapshots)
        return _unpickle, (self.snapshots, pickle.dumps(vars(self)))

    def plugins(self) -> dict[str, dict[str, str]]:
        """Where its data set, stages and metrics come from, by name."""
        wanted = [(choice.kind, choice.name) for choice in (self.dataset, *self.stages)]
        wanted += [("metric", name) for name in self.metrics]
        registry = use_snapshots(self.snapshots)
        return {name: registry.find(kind, name).provenance() for kind, name in wanted}

    def to_json(self) -> dict[str, Any]:
        """The stored form. Its `config` has every key, in the shape of a config file."""
        config: dict[str, Any] = {
            "method": self.base_method,
            "seed": self.seed,
            "dataset": {"name": self.dataset.name, **asdict(self.dataset.options)},
        }
        for kind, key in STAGE_KEYS.items():
            names = [stage.name for stage in self.stages if stage.kind == kind]
            config[key] = names if kind == "relation-encoder" else next(iter(names), None)
        config |= {stage.name: asdict(stage.options) for stage in self.stages}
        config |= {key: asdict(getattr(self, key)) for key in ("train", "words", "search")}
        config["metrics"] = self.metrics
        stored: dict[str, Any] = {"method": self.method, "frozen": self.frozen, "config": config}
        if self.swapped:
            stored["swapped"] = self.swapped
        if self.snapshots:
            stored["snapshots"] = [snapshot.digest for snapshot in self.snapshots]
            stored["code"] = {
                snapshot.digest: base64.b64encode(snapshot.archive).decode()
                for snapshot in self.snapshots
            }
        return dict(json.loads(json.dumps(stored, default=str)))


def stored_snapshots(stored: Mapping[str, Any]) -> tuple[Snapshot, ...]:
    """A spec from a run's folder has no `code`, and gets only what this store has used before."""
    code = stored.get("code", {})
    found = (
        Snapshot(base64.b64decode(code[digest])) if digest in code else known_snapshot(str(digest))
        for digest in stored.get("snapshots", ())
    )
    return tuple(filter(None, found))


def _unpickle(snapshots: tuple[Snapshot, ...], values: bytes) -> RunSpec:
    use_snapshots(snapshots)
    return RunSpec(**pickle.loads(values))
