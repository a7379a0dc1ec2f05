"""Which runs differ in one stage alone, or in one option, so that a gain can be put down to it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scenebench.store import Cohort, Reader, Run
from scenebench.store.records import Facts
from scenebench.store.surveying import Surveyor

# In the order of the pipeline. The registry has them too, but it loads torch.
STAGE_KEYS = {
    "detector": "detector",
    "relation-encoder": "relation_encoders",
    "decoder": "decoder",
    "selector": "selector",
    "region-classifier": "region_classifier",
    "pooling": "pooling",
    "scene-classifier": "scene_classifier",
}
_SECTIONS = ("dataset", "train", "words", "search")
# Where and how fast a run works. The fingerprints stand for what lies under the root.
_INCIDENTAL = {
    "dataset": {"root", "frames_root"},
    "train": {"device", "loaders", "compile", "checkpoint_minutes"},
}


class Part(NamedTuple):
    """A stage, or one of the config's other sections, whose kind is empty."""

    kind: str
    name: str
    options: str  # JSON
    source: str  # the hash of its plugin: an edited stage is another stage


class Recipe(NamedTuple):
    """All that decides a run's scores, but for its seed."""

    parts: tuple[Part, ...]
    conditions: tuple[object, ...]  # the data, the setting and the frozen stages
    parent: str | None  # the run whose weights it starts from

    @classmethod
    def of(
        cls, run: Facts, spec: Mapping[str, Any], provenance: Mapping[str, Any]
    ) -> Recipe | None:
        """Of a stored or a planned run. None for one that was scored from a file."""
        if not (config := spec.get("config")):
            return None
        plugins = provenance.get("plugins", {})

        def part(kind: str, name: str) -> Part:
            skipped = _INCIDENTAL.get(name, ())
            options = {k: v for k, v in config.get(name, {}).items() if k not in skipped}
            source = plugins.get(name, {}).get("source", "") if kind else ""
            return Part(kind, name, json.dumps(options, sort_keys=True), source)

        parts = [*stages_of(config), *(("", name) for name in _SECTIONS)]
        data = run.task, run.train_fingerprint, run.evaluation_fingerprint, run.setting
        conditions = (*data, run.origin, frozenset(spec.get("frozen", ())))
        return cls(tuple(part(*each) for each in parts), conditions, run.parent)

    def stages(self, kind: str) -> tuple[Part, ...]:
        """One or none, except for a chain of relation encoders."""
        return tuple(part for part in self.parts if part.kind == kind)

    def without(self, kind: str) -> Recipe:
        return self._replace(parts=tuple(part for part in self.parts if part.kind != kind))


@dataclass(frozen=True)
class Arm:
    """The runs of one recipe: the newest of each seed and start."""

    recipe: Recipe
    runs: tuple[Run, ...]


def stages_of(config: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The kind and name of each stage in a stored config."""
    for kind, key in STAGE_KEYS.items():
        chosen = config.get(key) or ()
        for name in [chosen] if isinstance(chosen, str) else chosen:
            yield kind, name


def differing_stage(first: Recipe, second: Recipe) -> str | None:
    """The kind of stage in which alone the two differ. None if in nothing, or in more."""
    if first == second:
        return None
    return next((k for k in STAGE_KEYS if first.without(k) == second.without(k)), None)


def stored_recipes(store: Reader, like: Facts | Cohort) -> list[tuple[Run, Recipe]]:
    """The finished runs on the same scored data and in the same setting, oldest first."""
    found = Surveyor(store).described(like.evaluation_fingerprint, like.setting)
    return [(run, recipe) for run, *record in found if (recipe := Recipe.of(run, *record))]


def arms(runs: Iterable[tuple[Run, Recipe]], groups: Mapping[str, str]) -> list[Arm]:
    """Gather runs, oldest first, by recipe. A seed that was run again counts once.

    `groups` gives the group of a parent. Seeds that each start from their own seed of one group
    have one recipe.
    """
    found: defaultdict[Recipe, dict[object, Run]] = defaultdict(dict)
    for run, recipe in runs:
        start = recipe.parent and groups.get(recipe.parent, recipe.parent)
        found[recipe._replace(parent=start)][run.seed, run.parent] = run
    return [Arm(recipe, tuple(seeds.values())) for recipe, seeds in found.items()]


def ablations(candidates: Iterable[Arm], kind: str) -> list[list[Arm]]:
    """Each set of two or more arms that differ in their stage of this kind alone."""
    sets = defaultdict(list)
    for arm in candidates:
        sets[arm.recipe.without(kind)].append(arm)
    return [each for each in sets.values() if len(each) > 1]


def alike_starts(sides: Sequence[Arm]) -> list[tuple[Run, ...]]:
    """Each arm's runs, less those whose starting weights some other arm never had."""
    shared = set.intersection(*({run.parent for run in arm.runs} for arm in sides))
    return [tuple(run for run in arm.runs if run.parent in shared) for arm in sides]


def sweeps(candidates: Sequence[Arm]) -> dict[str, list[dict[float, Arm]]]:
    """By numeric option, such as `slgc.layers`, each set of arms that differ in it alone."""
    options = {p: json.loads(p.options) for p in {p for a in candidates for p in a.recipe.parts}}
    values = defaultdict(set)
    for part, each in options.items():
        for key, value in each.items():
            if type(value) in (int, float):
                values[part.name, key].add(value)

    found = {}
    for name, key in sorted(option for option, seen in values.items() if len(seen) > 1):
        blanked = {
            part: part._replace(options=json.dumps(each | {key: None}))
            for part, each in options.items()
            if part.name == name and type(each.get(key)) in (int, float)
        }
        curves: defaultdict[Recipe, dict[float, Arm]] = defaultdict(dict)
        for arm in candidates:
            if swept := next((part for part in arm.recipe.parts if part in blanked), None):
                rest = tuple(blanked.get(part, part) for part in arm.recipe.parts)
                curves[arm.recipe._replace(parts=rest)][options[swept][key]] = arm
        if longer := [dict(sorted(curve.items())) for curve in curves.values() if len(curve) > 1]:
            found[f"{name}.{key}"] = longer
    return found
