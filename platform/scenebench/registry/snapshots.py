"""A plugin given by its path: a copy of its code that travels with the run."""

import hashlib
import io
import json
import re
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from scenebench.data.files import reading
from scenebench.errors import InputError
from scenebench.paths import home

MAX_BYTES = 1_000_000  # every run's record holds a copy
_MANIFEST, _ARCHIVE = "snapshot.json", "snapshot.zip"


@dataclass(frozen=True)
class Snapshot:
    archive: bytes = field(repr=False)  # a zip file of the modules and a manifest

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()[:16]

    @cached_property
    def _manifest(self) -> Mapping[str, Any]:
        with zipfile.ZipFile(io.BytesIO(self.archive)) as files:
            return dict(json.loads(files.read(_MANIFEST)))

    @property
    def package(self) -> str:
        return str(self._manifest["package"])

    @property
    def version(self) -> str:
        return str(self._manifest["version"])

    @property
    def points(self) -> tuple[str, ...]:
        """The values of its entry points: `module` or `module:object`."""
        return tuple(self._manifest["points"])

    @property
    def modules(self) -> frozenset[str]:
        return frozenset(map(top_level, self.points))

    def unpack(self) -> Path:
        """The folder to import it from. Processes that unpack it at once do not collide."""
        folder = _folder(self.digest)
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                partial = Path(scratch, self.digest)
                with zipfile.ZipFile(io.BytesIO(self.archive)) as files:
                    files.extractall(partial)
                (partial / _ARCHIVE).write_bytes(self.archive)
                try:
                    partial.rename(folder)
                except OSError:
                    if not folder.is_dir():
                        raise
        return folder


def known_snapshot(digest: str) -> Snapshot | None:
    """One that has been used with this store before."""
    if re.fullmatch(r"[0-9a-f]{16}", digest) and (file := _folder(digest) / _ARCHIVE).is_file():
        return Snapshot(file.read_bytes())
    return None


def top_level(point: str) -> str:
    return re.split(r"[.:]", point)[0].strip()


def layout_of(path: Path) -> tuple[dict[str, Any], dict[str, Path], dict[str, Path]]:
    """Its manifest, its top-level modules, and its files by their names in the archive."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a plugin's folder or its .py file.")
    if (project := path / "pyproject.toml").is_file():
        manifest = _read_project(project)
        sources = {name: _find(name, project) for name in map(top_level, manifest["points"])}
    elif (path / "__init__.py").is_file() or (path.is_file() and path.suffix == ".py"):
        module = re.sub(r"\W", "_", path.stem)
        manifest = {"package": module, "version": "0", "points": [module]}
        sources = {module: path}
    else:
        raise InputError(
            f"{path} is no plugin. Name a .py file, or a folder with a pyproject.toml or an "
            "__init__.py. `platform plugins new KIND NAME` writes one."
        )
    files = dict(sorted(each for item in sources.items() for each in _files(*item)))
    return manifest, sources, files


def take_snapshot(path: Path) -> Snapshot:
    """Of a `.py` file, a package's folder, or a project whose entry points name its packages."""
    manifest, _, files = layout_of(path)
    sizes = {file: file.stat().st_size for file in files.values()}
    if sum(sizes.values()) > MAX_BYTES:
        raise InputError(
            f"{path} holds over {MAX_BYTES // 10**6} MB, the limit for a plugin given by its path; "
            f"its largest file is {max(sizes, key=sizes.__getitem__)}. Keep weights and data "
            "outside the package and name them in an option, or install it on every node."
        )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same code has the same digest.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for name, file in files.items():
            with reading(file, "a file of the plugin"):
                archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)
    return Snapshot(buffer.getvalue())


def _folder(digest: str) -> Path:
    return home() / "plugins" / digest


def _read_project(file: Path) -> dict[str, Any]:
    with reading(file, "a project's TOML file", AttributeError):
        project = tomllib.loads(file.read_text(encoding="utf-8")).get("project", {})
        points = project.get("entry-points", {}).get("scenebench", {}).values()
    if not points:
        raise InputError(
            f"{file} names no plugin. Add the table [project.entry-points.scenebench], with a "
            'line such as my_encoder = "my_encoder".'
        )
    return {
        "package": str(project.get("name", file.parent.name)),
        "version": str(project.get("version", "0")),
        "points": [str(point) for point in points],
    }


def _find(module: str, project: Path) -> Path:
    for root in (project.parent, project.parent / "src") if module.isidentifier() else ():
        if (root / module / "__init__.py").is_file():
            return root / module
        if (file := root / f"{module}.py").is_file():
            return file
    raise InputError(
        f"{project}: the entry point's module {module!r} is neither beside this file nor in src/. "
        "Move it there, or install the package and name its stage."
    )


def _files(module: str, source: Path) -> Iterator[tuple[str, Path]]:
    """Hidden files stay behind: they are where credentials and environments lie."""
    if source.is_file():
        yield f"{module}.py", source
        return
    for folder, folders, names in source.walk(follow_symlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        for file in (folder / name for name in names if not name.startswith(".")):
            if file.is_file():
                yield f"{module}/{file.relative_to(source).as_posix()}", file
