"""The plugins that a run takes from paths, and those it inherits from an earlier run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scenebench.registry import (
    Snapshot,
    load_paths,
    load_registry,
    split_reference,
    use_snapshots,
)

from .layers import Setting, locate
from .spec import RunSpec, stored_snapshots
from .validation import convert


def use_plugins(
    settings: Mapping[str, Setting], earlier: Mapping[str, Any] | None, reference: str = ""
) -> tuple[tuple[Snapshot, ...], tuple[Snapshot, ...]]:
    """The snapshots taken now, that of PLUGIN first, and those of the earlier run that still count.

    What the user names now replaces the earlier run's copy of it.
    """
    path, name = split_reference(reference)
    given = load_paths([*filter(None, [path]), *_listed(settings)])
    replaced = {module for snapshot in given for module in snapshot.modules}
    inherited = [s for s in stored_snapshots(earlier or {}) if replaced.isdisjoint(s.modules)]
    if path is None and inherited:
        packages = {entry.package for entry in load_registry().entries if entry.name == name}
        inherited = [snapshot for snapshot in inherited if snapshot.package not in packages]
    use_snapshots([*given, *inherited])
    return given, tuple(inherited)


def still_used(inherited: Sequence[Snapshot], spec: RunSpec) -> tuple[Snapshot, ...]:
    names = {(choice.kind, choice.name) for choice in (spec.dataset, *spec.stages)}
    names |= {("metric", name) for name in spec.metrics}
    used = {e.snapshot for e in load_registry().entries if (e.kind, e.name) in names}
    return tuple(snapshot for snapshot in inherited if snapshot in used)


def _listed(settings: Mapping[str, Setting]) -> list[Path]:
    if (setting := settings.get("plugins")) is None or setting.value is None:
        return []
    paths = convert("plugins", setting, tuple[str, ...])
    return [locate(path, setting.layer.folder) for path in paths]
