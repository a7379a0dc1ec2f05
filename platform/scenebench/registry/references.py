"""What a user means by PLUGIN: a name, a path, or PATH:NAME."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from scenebench.errors import InputError
from scenebench.suggestions import suggest

from .entries import CORE, KINDS, STAGE_KINDS, Entry
from .loading import load_registry, use_snapshots
from .snapshots import Snapshot, layout_of, take_snapshot, top_level


def split_reference(reference: str) -> tuple[Path | None, str | None]:
    """A bare word is a name, even where a folder has it too: `./` makes it a path."""
    head, colon, name = reference.rpartition(":")
    if not colon or os.sep in name:
        head, name = reference, ""
    if os.sep not in head and not head.endswith(".py") and head not in (".", ".."):
        return None, reference
    return Path(os.path.expanduser(head)).resolve(), name or None  # noqa: PTH111 (it never raises)


def load_paths(paths: Sequence[Path]) -> tuple[Snapshot, ...]:
    """Copy the plugins at these paths, and use them in this process."""
    use_snapshots(())
    paths = [path.parent if path.name == "__init__.py" else path for path in paths]
    snapshots = {path: take_snapshot(path) for path in paths}
    taken: dict[str, Path] = {}
    for path, snapshot in snapshots.items():
        for module in snapshot.modules:
            if taken.setdefault(module, path) != path or _hides(module, path):
                raise InputError(
                    f"{path}: its module {module} would hide another of that name. Rename it."
                )
        _refuse_left_behind(path)
    registry = use_snapshots(tuple(snapshots.values()))
    for path, snapshot in snapshots.items():
        for problem in registry.problems:
            if problem.snapshot == snapshot:
                raise InputError(f"{path} did not load. {problem.error}")
        for entry in registry.ignored:
            if entry.snapshot == snapshot:
                raise InputError(
                    f"{path}: the name {entry.name!r} is built into scenebench. Give its "
                    f"{entry.kind} another, such as my-{entry.name}."
                )
        for entry in registry.offered_by(snapshot):
            registry.find_among([entry.kind], entry.name, entry.kind)  # refuses a name in use
        if not registry.offered_by(snapshot):
            raise InputError(
                f"{path} offers nothing. Add a hook, as in `@hookimpl def "
                "scenebench_relation_encoders()`; `platform plugins new` writes an example."
            )
    return tuple(snapshots.values())


def select(reference: str) -> tuple[Entry, ...]:
    """All that a path or an installed package offers, or what has that name."""
    path, name = split_reference(reference)
    if path is not None:
        (snapshot,) = load_paths([path])
        return _named(load_registry().offered_by(snapshot), name, path)
    registry = use_snapshots(())
    named = tuple(entry for entry in registry.entries if entry.name == name)
    packaged = tuple(entry for entry in registry.entries if entry.package == name)
    return named or packaged or (registry.find_among(KINDS, reference, "installed plugin"),)


def submitted(reference: str, snapshot: Snapshot | None) -> Entry:
    """The one thing that a submit is about. `snapshot` is that of the reference's path."""
    registry, (path, name) = load_registry(), split_reference(reference)
    if path is None or snapshot is None:
        found = [entry for entry in registry.entries if entry.name == name]
        # One package may use a name twice: the method `votenet` trains the detector `votenet`.
        own = len({entry.package for entry in found}) == 1
        kinds = [entry.kind for entry in _foremost(found)] if own else KINDS
        return registry.find_among(kinds, reference, "installed method or stage")
    first, *others = _foremost(_named(registry.offered_by(snapshot), name, path))
    if others:
        names = ", ".join(entry.name for entry in (first, *others))
        raise InputError(f"{path} offers {names}. Choose one, as in {reference}:{first.name}")
    return first


def _foremost(entries: Sequence[Entry]) -> Sequence[Entry]:
    methods = [entry for entry in entries if entry.kind == "method"]
    return methods or [entry for entry in entries if entry.kind in STAGE_KINDS] or entries


def _named(entries: tuple[Entry, ...], name: str | None, path: Path) -> tuple[Entry, ...]:
    if name is None:
        return entries
    if found := tuple(entry for entry in entries if entry.name == name):
        return found
    raise InputError(f"{path} offers no {name!r}. {suggest(name, {e.name for e in entries})}")


def _refuse_left_behind(path: Path) -> None:
    """Under a script or a notebook such an import works, and an edit of its file goes unseen."""
    _, sources, files = layout_of(path)
    for file in (file for file in files.values() if file.suffix == ".py"):
        folders = sorted({file.parent, *(source.parent for source in sources.values())})
        for module in sorted({*_imports(file)} - {*sources, file.stem, CORE, "scenebench_kernels"}):
            for near in (folder / name for folder in folders for name in (f"{module}.py", module)):
                is_code = near.is_file() if near.suffix else any(near.glob("*.py"))
                if is_code and not module_in_use(module, near):
                    remedy = f"Import it relatively, as in `from . import {module}`."
                    if not any(map(near.is_relative_to, sources.values())):
                        remedy = (
                            "A run would get no copy of it. Put both in one package (a folder with "
                            f"an __init__.py), name that, and write `from . import {module}`."
                        )
                    raise InputError(f"{file} imports {near}. {remedy}")


def _imports(file: Path) -> Iterator[str]:
    """The top-level modules of its absolute imports."""
    with suppress(SyntaxError):  # importing it says where
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (top_level(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield top_level(node.module)


def _hides(module: str, source: Path) -> bool:
    """A snapshot may stand in for an installed copy of itself, and for nothing else."""
    points = entry_points(group="scenebench")
    copy = any(top_level(p.value) == module and p.dist and p.dist.name != CORE for p in points)
    return not copy and module_in_use(module, source)


def module_in_use(module: str, source: Path) -> bool:
    """Whether importing it finds other code than that under `source`."""
    if module in sys.stdlib_module_names or module == "__main__":
        return True
    found = find_spec(module)
    return bool(found and found.origin and not Path(found.origin).resolve().is_relative_to(source))
