"""The rows of a ranking, and the filters over them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Any, NamedTuple

from scenebench.runs.ablations import stages_of
from scenebench.store import Cohort, Group, Run, grouped
from scenebench.store.surveying import Surveyor

from .reported import Figure

REPORTED = "reported"
FACETS = ("stage", "input", "training")
_CHANNELS = {"colors": "rgb", "normals": "normals", "height": "height", "multiview": "multiview"}
_ORIGINS = {"scored": "scored from a file", "evaluated": "evaluated again"}


class Tags(NamedTuple):
    """What a row can be filtered by: a field for each of `FACETS`."""

    stage: tuple[str, ...]
    input: tuple[str, ...]
    training: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A run, the finished seeds of a group, or a paper's figure."""

    label: str
    tags: Tags
    group: Group | None = None  # its runs come without their scores
    figure: Figure | None = None

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.group.runs if self.group else ()

    def value(self, metric: str, values: Mapping[str, float]) -> float | None:
        """The mean of `values`, which are by run. None unless every seed has one."""
        if self.figure:
            return self.figure.scores.get(metric)
        try:
            return fsum([values[run.id] for run in self.runs]) / len(self.runs)
        except KeyError:
            return None

    def cost(self, fact: str) -> float | None:
        """The mean over seeds of `parameters`, `wall_seconds` or `peak_memory`."""
        known = [value for run in self.runs if (value := getattr(run, fact)) is not None]
        # What scoring a file took says nothing about the model that wrote it.
        return fsum(known) / len(known) if known and self.runs[0].origin != "scored" else None


class Row(NamedTuple):
    rank: int | None  # None if it lacks the metric, as a detector lacks CIDEr
    value: float | None
    entry: Entry


@dataclass(frozen=True)
class Filter:
    """Keeps the entries that have every tag, and the text in their name, method or id."""

    tags: Mapping[str, Collection[str]] = field(default_factory=dict)  # by facet
    text: str = ""

    def apply(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        for facet, wanted in self.tags.items():
            for tag in wanted:
                entries = [entry for entry in entries if tag in getattr(entry.tags, facet)]
        if text := self.text.strip().casefold():
            entries = [entry for entry in entries if text in _searched(entry).casefold()]
        return entries


def read_entries(store: Surveyor, cohort: Cohort) -> list[Entry]:
    data = cohort.evaluation_fingerprint, cohort.setting
    groups = {group.runs[0].id: group for group in grouped(store.finished(*data))}
    known: dict[Tags, Tags] = {}  # thousands of rows share a few
    entries = []
    for run_id, spec in store.specs(*data):
        if group := groups.get(run_id):
            tags = _tags(group.runs[0], spec)
            entries.append(Entry(title(group.runs[0]), known.setdefault(tags, tags), group))
    return entries


def reported_entry(figure: Figure) -> Entry:
    training = (REPORTED, "self-critical") if figure.self_critical else (REPORTED,)
    return Entry(figure.method, Tags((), figure.inputs, training), figure=figure)


def rank(entries: Iterable[Entry], metric: str, values: Mapping[str, float]) -> list[Row]:
    """Best first. Equal values share a rank."""
    pairs = [(entry.value(metric, values), entry) for entry in entries]
    scored = [(value, entry) for value, entry in pairs if value is not None]
    scored.sort(key=lambda pair: -pair[0])
    ranks: dict[float, int] = {}
    rows = [Row(ranks.setdefault(v, place), v, entry) for place, (v, entry) in enumerate(scored, 1)]
    return rows + [Row(None, None, entry) for value, entry in pairs if value is None]


def title(run: Run) -> str:
    return run.name or run.method


def _searched(entry: Entry) -> str:
    ids = [entry.group.id, entry.runs[0].method] if entry.group else []
    return "\n".join([entry.label, *ids, *(run.id for run in entry.runs)])


def _tags(run: Run, spec: Mapping[str, Any]) -> Tags:
    training = [_ORIGINS[run.origin]] if run.origin in _ORIGINS else []
    if not (config := spec.get("config")):
        return Tags((), (), tuple(training))
    data = config["dataset"]
    inputs = ["pixels"]
    if run.task == "scan-captioning":
        inputs = ["no points"]
        if data.get("points", True):
            inputs = ["xyz", *(name for key, name in _CHANNELS.items() if data.get(key))]
        inputs += ["frames"] if data.get("frames") else []
    training.append("self-critical" if run.self_critical else "not self-critical")
    if run.origin == "trained":
        training.append("from another run" if run.parent else "from no other run")
        training += ["frozen stages"] if spec.get("frozen") else []
    return Tags(tuple(name for _, name in stages_of(config)), tuple(inputs), tuple(training))
