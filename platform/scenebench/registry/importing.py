"""Which snapshots this process imports from.

A plugin keeps its own module names, so that its absolute imports work. One process may meet two
versions of it, as when a notebook submits a file again, so modules are swapped in and out.
"""

import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType

from .snapshots import Snapshot, top_level

type _Modules = dict[str, ModuleType]


@dataclass(frozen=True)
class _Mounted:
    snapshot: Snapshot
    folder: str
    displaced: _Modules  # those of an installed copy


_mounted: list[_Mounted] = []
_imported: dict[str, _Modules] = {}  # by folder, so that classes stay the same when one returns


def in_use() -> tuple[Snapshot, ...]:
    return tuple(each.snapshot for each in _mounted)


def mount(snapshots: Sequence[Snapshot]) -> bool:
    """Import from these and from no others. True if that is a change."""
    folders = [str(snapshot.unpack()) for snapshot in snapshots]
    if folders == [each.folder for each in _mounted]:
        return False
    while _mounted:
        old = _mounted.pop()
        _imported[old.folder] = _take_out(old.snapshot.modules)
        sys.modules.update(old.displaced)
        with suppress(ValueError):  # others may replace the path too
            sys.path.remove(old.folder)
    for snapshot, folder in zip(snapshots, folders, strict=True):
        _mounted.append(_Mounted(snapshot, folder, _take_out(snapshot.modules)))
        sys.modules.update(_imported.get(folder, {}))
        sys.path.insert(0, folder)
    return True


def _take_out(modules: Collection[str]) -> _Modules:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if top_level(name) in modules}
