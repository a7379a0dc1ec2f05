"""All that defines a run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scenebench.api import Search
from scenebench.engine import TrainOptions
from scenebench.registry import STAGE_KINDS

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
        stored = {"method": self.method, "frozen": self.frozen, "config": config}
        return dict(json.loads(json.dumps(stored, default=str)))
