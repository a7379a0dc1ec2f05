"""What a swapped stage gained over the method that it was put into."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from scenebench.config import RunSpec, resolve, variants
from scenebench.config.resolving import CAPTIONER
from scenebench.config.spec import STAGE_KEYS
from scenebench.data.vocabulary import MARKERS, Vocabulary
from scenebench.errors import InputError
from scenebench.metrics import Difference, differences
from scenebench.records import Setting
from scenebench.registry import split_reference
from scenebench.store import Group, Reader, Run, decimals, grouped, headline

from .ablations import Recipe, arms, differing_stage, stages_of, stored_recipes
from .compare import results_under
from .plan import open_dataset
from .weights import assemble

_RECOGNIZING = ("region-classifier", "pooling", "scene-classifier")


@dataclass(frozen=True)
class Command:
    """The arguments of a submit."""

    plugin: str
    config: str
    overrides: Sequence[str] = ()
    sweeps: Sequence[str] = ()
    freeze: Sequence[str] = ()
    from_run: str | None = None
    flags: Sequence[str] = ()  # that say where it runs, such as --address

    def words(self) -> list[str]:
        flags = {
            "--set": self.overrides,
            "--sweep": self.sweeps,
            "--from": [self.from_run] if self.from_run else [],
            "--freeze": self.freeze,
        }
        given = [word for flag, values in flags.items() for v in values for word in (flag, v)]
        return ["platform", "submit", self.plugin, self.config, *given, *self.flags]


def describe_gain(store: Reader, runs: Sequence[Run], command: Command) -> str:
    """For each group that `command` made by swapping a stage, its difference from the base run.

    Where that run is missing, the command that makes it. Empty if no stage was swapped.
    """
    groups = [g for g in grouped(runs) if g.finished and g.finished[0].scores]
    return "\n\n".join(filter(None, (_describe(store, group, command) for group in groups)))


def _describe(store: Reader, group: Group, command: Command) -> str:
    run = group.finished[0]
    details = store.details(run.id)
    mine = Recipe.of(run, details.spec, details.provenance)
    if mine is None or (kind := details.spec.get("swapped")) is None:
        return ""
    parent = store.details(run.parent).spec if run.parent else None
    method = details.spec["config"]["method"]
    try:
        remake, specs = _base(command, method, kind, [p.name for p in mine.stages(kind)], parent)
        # Only these two kinds are ever oracles.
        setting = _setting(specs[0]) if kind in ("detector", "decoder") else run.setting
    except InputError as error:
        return f"{run.method} has no base run: {method} cannot take these settings. {error}"
    recipes = [recipe for spec in specs if (recipe := _recipe(run, spec))]
    if mine in recipes:
        return ""  # the method has this stage anyway
    base = next((recipe for recipe in recipes if differing_stage(mine, recipe) == kind), None)
    if base is None:
        return f"{run.method} differs from {method} in more than its {kind}, so it has no base run."
    if setting != run.setting:
        return (
            f"{run.method} has no base run: it is in the {run.setting} setting, and {method} in "
            f"the {setting} setting. Scores are not compared across settings."
        )

    matching = arms([each for each in store.apply(stored_recipes, run) if each[1] == base], {})
    found = [each for arm in matching for each in arm.runs]
    seeds = {each.seed for each in group.finished}
    paired = [each for each in found if each.seed in seeds]
    lines = []
    if found:
        others = Group(method, tuple(paired if len(paired) == len(seeds) else found))
        lines += _compare(store, group, others, kind)
    else:
        lines.append(f"No finished run of {method} has the same data, start and training.")
    if len(found) < len(seeds):
        name = f"base-of-{group.id}"
        words = [*remake.words(), *(["--seeds", str(len(seeds))] if len(seeds) > 1 else [])]
        lines += [f"To make the base {'runs' if len(seeds) > 1 else 'run'} and compare:"]
        if len(specs) == 1:
            lines += [f"  {shlex.join([*words, '--name', name])}"]
            lines += [f"  platform compare {name} {group.id}"]
        else:  # its runs get names of their own
            lines += [f"  {shlex.join(words)}", f"  {shlex.join(command.words())}{_seeds(group)}"]
    earlier = {name for _, name in stages_of(parent["config"])} if parent else set()
    if trained := [part.name for part in base.stages(kind) if part.name in earlier]:
        lines.append(
            f"Note: run {run.parent} has trained weights for the base's {' and '.join(trained)}, "
            "which gives the base a head start."
        )
    return "\n".join(lines)


def _seeds(group: Group) -> str:
    return f" --seeds {len(group.runs)}" if len(group.runs) > 1 else ""


def _base(
    command: Command, method: str, kind: str, stages: Sequence[str], parent: Any
) -> tuple[Command, list[RunSpec]]:
    """The same submit of the plain method, and the spec of each of its runs."""

    def without(gone: set[str], more: Sequence[str]) -> tuple[Command, list[RunSpec]]:
        overrides, sweeps = (
            [each for each in given if re.split(r"[.=]", each)[0].strip() not in gone]
            for given in ([*command.overrides, *more], command.sweeps)
        )
        specs = [
            resolve(method, command.config, overrides, command.freeze, variant=each, parent=parent)
            for each in variants(command.config, overrides, sweeps)
        ]
        return replace(command, plugin=method, overrides=overrides, sweeps=sweeps), specs

    def attempt(*more: str) -> tuple[Command, list[RunSpec]]:
        gone = {STAGE_KEYS[kind], *stages}
        base, specs = without(gone, more)
        # A chain may keep some of the method's own encoders, whose options then hold for both.
        kept = gone & {stage.name for spec in specs for stage in spec.stages}
        return without(gone - kept, more) if kept else (base, specs)

    try:
        return attempt()
    except InputError:
        if (path := split_reference(command.plugin)[0]) is None:
            raise
        # The config may name what only that plugin offers: its options, or another of its stages.
        return attempt(f"plugins={json.dumps([str(path)])}")


def _setting(spec: RunSpec) -> Setting:
    """A stage may declare its needs only as it is built."""
    captioner = replace(spec, stages=tuple(s for s in spec.stages if s.kind in CAPTIONER))
    dataset = open_dataset(spec)
    return assemble(captioner, dataset, Vocabulary(MARKERS, scenes=dataset.scene_classes)).setting


def _recipe(like: Run, spec: RunSpec) -> Recipe | None:
    return Recipe.of(like, spec.to_json(), {"plugins": spec.plugins()})


def _compare(store: Reader, group: Group, base: Group, kind: str) -> list[str]:
    run = group.finished[0]
    recognizes = kind in _RECOGNIZING and "standard" in run.scores
    protocol = "standard" if recognizes else next(iter(run.scores))
    base = replace(base, runs=tuple(store.find(each.id) for each in base.runs))  # with scores
    rows = differences(*(results_under(store, side, protocol) for side in (base, group)))
    if not rows:
        return [f"{run.method} and {base.id} have no metric in common under {protocol}."]
    name = headline([row.name for row in rows])
    row, d = next(row for row in rows if row.name == name), decimals(name)
    interval = "" if row.low is None else f", 95% interval [{row.low:+.{d}f}, {row.high:+.{d}f}]"
    ids = {each.group if len(base.runs) > 1 and each.group else each.id for each in base.runs}
    return [
        f"Against {base.id} ({', '.join(each.id for each in base.runs)}), which has the same data, "
        f"start and training{', on synthetic data' if run.synthetic else ''}:",
        f"  {protocol} {name}: {row.second:.{d}f} against {row.first:.{d}f}, "
        f"paired difference {row.difference:+.{d}f}{interval}",
        f"  {verdict(row, min(len(base.runs), len(group.finished)))}",
        *([f"  All metrics: platform compare {ids.pop()} {group.id}"] if len(ids) == 1 else []),
    ]


def verdict(row: Difference, seeds: int) -> str:
    """`seeds` counts those of the side that has fewer."""
    if seeds < 2:
        return (
            "One seed cannot tell a better stage from a luckier run, whatever the interval says. "
            "Submit both with --seeds 3."
        )
    if row.low is None or row.high is None:
        return "There are too few scenes for an interval, so this may be noise."
    if row.low <= 0 <= row.high:
        return "That is within the noise of scenes and seeds."
    return f"That is a {'gain' if row.low > 0 else 'loss'} beyond the noise of scenes and seeds."
