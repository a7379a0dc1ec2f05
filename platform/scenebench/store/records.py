"""What goes into the store and what comes out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from scenebench.paths import home
from scenebench.records import Score, Setting, Task

Status = Literal["queued", "running", "finished", "failed", "interrupted", "cancelled"]
Ending = Literal["failed", "interrupted", "cancelled"]  # without results
Origin = Literal["trained", "evaluated", "scored"]  # the last: scored from a file


def run_folder(run_id: str) -> Path:
    """Where a run's log, checkpoint and `predictions.json` lie."""
    return home() / "runs" / run_id


def name_data(dataset: str, split: str, partition: int | None) -> str:
    return f"{dataset} {split}" + ("" if partition is None else f" of partition {partition}")


def listed_scores(scores: Mapping[str, Iterable[Score]]) -> list[dict[str, Any]]:
    """The `metrics` of a run's line of JSON."""
    return [{"protocol": name, **vars(score)} for name, each in scores.items() for score in each]


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What is known of a run before it starts, and small enough to list."""

    method: str
    origin: Origin
    task: Task
    dataset: str
    split: str
    setting: Setting
    synthetic: bool
    official: bool  # the scored samples are exactly the published split
    evaluation_fingerprint: str
    model_labelled: bool = False  # a model gave the scored images their scenes
    self_critical: bool = False  # trained on CIDEr, or started from a run that was
    substitute_input: bool = False  # features computed here stand in for the published ones
    hidden: bool = False  # the split's labels are not published, so the run has no scores
    partition: int | None = None  # of a data set that is published in several
    train_fingerprint: str | None = None
    name: str | None = None
    parent: str | None = None  # the id of the run whose weights this one starts from
    seed: int | None = None
    parameters: int | None = None


@dataclass(frozen=True, kw_only=True)
class Details:
    """The bulky part of a run's record, read for one run at a time."""

    spec: Mapping[str, Any] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    training_ids: frozenset[str] = frozenset()  # inherited ones included


@dataclass(frozen=True, kw_only=True)
class NewRun(Facts, Details):
    """A run that is about to be stored."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One run of a submit: a new one, or under the id of a finished one that stands for it."""

    id: str
    run: NewRun
    group: str | None = None
    terms: Mapping[str, Any] | None = None  # what its owner needs to start it
    reused: bool = False


@dataclass(frozen=True)
class Held:
    """A run under way, as its owner needs it."""

    id: str
    status: Status
    attempt: int
    retries: int
    seed: int | None
    parent: str | None
    waiting: str | None
    wall_seconds: float | None  # of its earlier attempts
    parent_status: Status | None


@dataclass(frozen=True)
class Attempt:
    number: int
    node: str | None
    gpus: list[str]  # their ids on that node
    started: datetime
    ended: datetime | None
    outcome: str | None


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    peak_memory: int  # resident bytes of the run's process


@dataclass(frozen=True, kw_only=True)
class Run(Facts):
    """A stored run. `Reader.details`, `.results` and `.curves` give the rest of it."""

    id: str
    group: str | None  # shared by the runs of one `--seeds`
    status: Status
    attempt: int  # 0 until it first starts
    created: datetime
    heartbeat: datetime
    phase: str | None
    step: int | None
    steps: int | None
    error: str | None
    wall_seconds: float | None
    peak_memory: int | None
    scores: Mapping[str, tuple[Score, ...]]  # by protocol, the task's default first
    durable: bool = False  # in a cluster's queue, which outlives its head
    retries: int = 0  # those spent on lost workers
    node: str | None = None  # of its last attempt
    waiting: str | None = None  # what a queued run waits for
    advanced: datetime | None = None  # when its step last moved

    @property
    def folder(self) -> Path:
        return run_folder(self.id)

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    @property
    def data(self) -> str:
        return name_data(self.dataset, self.split, self.partition)

    @property
    def marks(self) -> tuple[str, ...]:
        """What a reader must know before trusting the run's scores."""
        marks = {
            "synthetic data": self.synthetic,
            "unofficial split": not self.official and not self.synthetic,
            "model-labelled scenes": self.model_labelled,
            "self-critical": self.self_critical,
            "not the paper's input": self.substitute_input,
            "hidden split": self.hidden,
            "scored from a file": self.origin == "scored",
        }
        return tuple(mark for mark, applies in marks.items() if applies)

    @property
    def unscored(self) -> str:
        """Why a finished run on a `hidden` split has no scores, and what to do with it."""
        return (
            f"Run {self.id} has no scores, as the labels of {self.data} are hidden. Write the file "
            f"that the benchmark takes with: platform export {self.id} --predictions FILE"
        )


@dataclass(frozen=True)
class Cohort:
    """Runs that may be ranked together, under one protocol at a time."""

    task: Task
    evaluation_fingerprint: str
    setting: Setting
    dataset: str
    split: str
    partition: int | None = None

    @property
    def data(self) -> str:
        return name_data(self.dataset, self.split, self.partition)
