"""Loading entry points one by one.

pluggy's own loader stops at the first plugin that fails, and skips a repeated name in silence.
"""

import ast
import json
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points, version
from importlib.util import find_spec
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import pluggy

from scenebench.api import API_VERSION, Component, Dataset, DatasetOptions, Method, Metric, Stage
from scenebench.api.hooks import Hooks
from scenebench.data.catalog import BUILT_IN
from scenebench.suggestions import suggest

from .entries import CORE, KINDS, STAGE_KINDS, Entry, Problem, Registry, clash, name_taken
from .importing import in_use, mount
from .snapshots import Snapshot, top_level

_HOOKS = {f"scenebench_{kind.replace('-', '_')}s": kind for kind in KINDS}


def use_snapshots(snapshots: Sequence[Snapshot]) -> Registry:
    """From now on `load_registry` has these plugins beside the installed ones, and no others."""
    if mount(snapshots):
        load_registry.cache_clear()
    return load_registry()


@cache
def load_registry() -> Registry:
    entries = [
        Entry("dataset", name, CORE, version(CORE), Component(name, *classes))
        for name, classes in BUILT_IN.items()
    ]
    problems = []
    for point, package, release, snapshot in _points():
        try:
            with redirect_stdout(sys.stderr):  # what it prints is no result of the command
                _check_version(point)
                offers = list(_offers(point.load()))
        except (Exception, SystemExit) as error:  # a plugin may fail in any way
            cause = explain(error, point.value)
            problems.append(Problem(f"{package} ({point.value})", cause, snapshot))
        else:
            origin = snapshot, top_level(point.value)
            entries += [Entry(k, item.name, package, release, item, *origin) for k, item in offers]

    # Built-in names always mean the same, so that no plugin can stop or change a preset's run.
    reserved = {entry.name for entry in entries if entry.built_in}
    ignored = tuple(entry for entry in entries if entry.name in reserved and not entry.built_in)
    entries = [entry for entry in entries if entry.built_in or entry.name not in reserved]
    problems += [Problem(entry.package, name_taken(entry)) for entry in ignored]
    entries.sort(key=lambda entry: (KINDS.index(entry.kind), entry.name))
    for name, group in groupby(sorted(entries, key=attrgetter("name")), key=attrgetter("name")):
        claims = list(group)
        kinds, packages = {e.kind for e in claims}, {e.package for e in claims}
        if len(kinds) < len(claims) or len(packages) > 1:  # one package may name a method so too
            problems.append(Problem(f"The name {name}", clash(claims)))
    return Registry(tuple(entries), tuple(problems), ignored)


def _points() -> Iterator[tuple[EntryPoint, str, str, Snapshot | None]]:
    """Each with its package and version. A snapshot stands in for an installed copy of itself."""
    replaced = {module for snapshot in in_use() for module in snapshot.modules}
    for point in entry_points(group="scenebench"):
        if top_level(point.value) not in replaced:
            package, release = (point.dist.name, point.dist.version) if point.dist else ("", "")
            yield point, package, release, None
    for snapshot in in_use():
        for value in snapshot.points:
            point = EntryPoint(snapshot.package, value, "scenebench")
            yield point, snapshot.package, snapshot.version, snapshot


def _check_version(point: EntryPoint) -> None:
    """Read `SCENEBENCH_API` from the source, since code for another API may not even import."""
    found = find_spec(point.module)
    if found is None or not (found.origin or "").endswith(".py"):
        return
    source = Path(str(found.origin))
    for statement in ast.parse(source.read_bytes(), source).body:
        match statement:
            case ast.Assign([ast.Name("SCENEBENCH_API")], value) | ast.AnnAssign(
                ast.Name("SCENEBENCH_API"), _, ast.expr() as value
            ):
                needed = value.value if isinstance(value, ast.Constant) else None
                if not isinstance(needed, int):
                    raise ImportError(f"SCENEBENCH_API must be a plain number, as in {API_VERSION}")
                if needed != API_VERSION:
                    older = "scenebench" if needed > API_VERSION else "the plugin"
                    raise ImportError(
                        f"it needs version {needed} of the plugin API, and scenebench "
                        f"{version(CORE)} has version {API_VERSION}. Upgrade {older}"
                    )


def explain(error: BaseException, module: str) -> str:
    """With the last line that ran in the top-level package of `module`."""
    places = [
        f", at {Path(frame.f_code.co_filename).name} line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if top_level(frame.f_globals.get("__name__", "")) == top_level(module)
    ]
    return f"{type(error).__name__}: {error}{places[-1] if places else ''}"


def _offers(plugin: object) -> Iterator[tuple[str, Component | Method | Metric]]:
    manager = pluggy.PluginManager("scenebench")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    for hook in sorted(vars(manager.hook).keys() - _HOOKS.keys()):
        raise TypeError(f"unknown hook {hook!r}. {suggest(hook, _HOOKS)}")
    for hook, kind in _HOOKS.items():
        for items in getattr(manager.hook, hook)():
            if not isinstance(items, Iterable):
                raise TypeError(f"{hook} must return a list. Put what it offers in [brackets]")
            for item in items:
                _check(kind, item)
                yield kind, item


def _check(kind: str, item: object) -> None:
    expected = {"method": Method, "metric": Metric}.get(kind, Component)
    if not isinstance(item, Component | Method | Metric) or not isinstance(item, expected):
        raise TypeError(f"a {kind} must be offered as a {expected.__name__}, not as {item!r}")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", item.name):
        raise ValueError(f"the name {item.name!r} must be lower-case letters, digits, - and _")
    # What would else fail later, in a command that only lists or passes over this plugin.
    if isinstance(item, Method):
        json.dumps({**item.config}, default=str)
    if isinstance(item, Component):
        base = STAGE_KINDS.get(kind, Dataset)
        usage = f'Write Component("{item.name}", OptionsClass, {base.__name__}Class)'
        if not (isinstance(item.options, type) and isinstance(item.build, type)):
            raise TypeError(f"{item.name}: give classes, and do not call them. {usage}")
        if not issubclass(item.build, base):
            raise TypeError(
                f"{item.name}: {item.build.__name__} must extend {base.__name__}. {usage}"
            )
        if not is_dataclass(item.options):
            raise TypeError(f"{item.name}: its options must be a dataclass")
        for field in fields(item.options):
            if field.default_factory is not MISSING:
                json.dumps(field.default_factory(), default=str)
        if issubclass(item.build, Stage) and not (
            set() < {*item.build.modalities} <= {*Stage.modalities}
        ):
            raise TypeError(
                f"{item.name}: `modalities` must be a tuple of 'scan' and 'image', as in ('scan',)"
            )
        if kind == "dataset" and not issubclass(item.options, DatasetOptions):
            raise TypeError(f"{item.name}: its options must extend DatasetOptions")
