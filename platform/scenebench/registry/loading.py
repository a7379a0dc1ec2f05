"""Loading entry points one by one.

pluggy's own loader stops at the first plugin that fails, and skips a repeated name in silence.
"""

import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache
from importlib.metadata import entry_points, version
from itertools import groupby

import pluggy

from scenebench.api import Component, Dataset, DatasetOptions, Method, Metric
from scenebench.api.hooks import Hooks
from scenebench.data.catalog import BUILT_IN

from .entries import STAGE_KINDS, Entry, Problem, Registry, clash

KINDS = (*STAGE_KINDS, "method", "dataset", "metric")


@cache
def load_registry() -> Registry:
    entries = [
        Entry("dataset", name, "scenebench", version("scenebench"), Component(name, *classes))
        for name, classes in BUILT_IN.items()
    ]
    problems = []
    for point in entry_points(group="scenebench"):
        package, release = (point.dist.name, point.dist.version) if point.dist else ("", "")
        try:
            offers = list(_offers(point.load()))
        except (Exception, SystemExit) as error:  # a plugin may fail in any way
            problems.append(
                Problem(f"{package} ({point.value})", f"{type(error).__name__}: {error}")
            )
        else:
            entries += [Entry(kind, item.name, package, release, item) for kind, item in offers]

    entries.sort(key=lambda entry: (KINDS.index(entry.kind), entry.name))
    for (kind, name), group in groupby(entries, key=lambda entry: (entry.kind, entry.name)):
        if len(claims := list(group)) > 1:
            problems.append(Problem(f"The {kind} {name}", clash(claims)))
    return Registry(tuple(entries), tuple(problems))


def _offers(plugin: object) -> Iterator[tuple[str, Component | Method | Metric]]:
    manager = pluggy.PluginManager("scenebench")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()  # refuses a misspelt hook
    for kind in KINDS:
        for items in getattr(manager.hook, f"scenebench_{kind.replace('-', '_')}s")():
            for item in items:
                _check(kind, item)
                yield kind, item


def _check(kind: str, item: object) -> None:
    expected = {"method": Method, "metric": Metric}.get(kind, Component)
    if not isinstance(item, Component | Method | Metric) or not isinstance(item, expected):
        raise TypeError(f"a {kind} must be offered as a {expected.__name__}, not as {item!r}")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", item.name):
        raise ValueError(f"the name {item.name!r} must be lower-case letters, digits, - and _")
    if isinstance(item, Component):
        base = STAGE_KINDS.get(kind, Dataset)
        if not issubclass(item.build, base):
            raise TypeError(f"{item.name}: {item.build.__name__} must extend {base.__name__}")
        if not is_dataclass(item.options):
            raise TypeError(f"{item.name}: its options must be a dataclass")
        if kind == "dataset" and not issubclass(item.options, DatasetOptions):
            raise TypeError(f"{item.name}: its options must extend DatasetOptions")
