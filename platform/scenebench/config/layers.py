"""The sources of settings: a method, presets, files and `--set`. A later one overrides."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenebench.errors import InputError
from scenebench.suggestions import suggest

from .documents import parse, read_document

PRESETS = {path.stem: path for path in (Path(__file__).parent / "presets").glob("*.yaml")}
# They arrange settings and runs, and are no settings themselves.
FILE_KEYS = ("export", "extends", "methods", "sweep", "variants")


@dataclass(frozen=True, eq=False)
class Layer:
    source: str  # for messages
    values: Mapping[Any, Any]
    folder: Path = field(default_factory=Path.cwd)  # where its relative paths start
    users: bool = True  # False for a method, a preset or a stored run

    def settings(self) -> Iterator[tuple[str, Setting]]:
        """Its values under keys of one or two parts: `seed`, `train.epochs`."""
        seen = set()
        for name, value in self.values.items():
            if name in FILE_KEYS:
                continue
            nested = isinstance(value, Mapping) and "." not in str(name)
            for key, item in value.items() if nested else [(None, value)]:
                path = f"{name}.{key}" if nested else str(name)
                if path in seen:
                    raise InputError(f"{self.source}: {path!r} is given twice. Keep one.")
                seen.add(path)
                yield path, Setting(item, self)

    def by_method(self) -> dict[str, Layer]:
        """The settings under `methods`, each for one method alone."""
        methods = self.values.get("methods") or {}
        if not isinstance(methods, dict) or not all(isinstance(v, dict) for v in methods.values()):
            raise InputError(f"{self.source}: `methods` must map each method's name to its keys.")
        return {
            str(name): Layer(self.source, values, self.folder, self.users)
            for name, values in methods.items()
        }


@dataclass(frozen=True)
class Setting:
    value: Any
    layer: Layer


def locate(path: str | Path, folder: Path) -> Path:
    """Where a path that a user wrote leads, from `folder`."""
    return (folder / os.path.expanduser(path)).resolve()  # noqa: PTH111 (pathlib's raises on ~typo)


def config_layers(
    config: str, folder: Path | None = None, via: tuple[Path, ...] = ()
) -> list[Layer]:
    """A preset or a file, after all that it extends."""
    preset = config in PRESETS
    path = PRESETS[config] if preset else locate(config, folder or Path())
    named_in = f"{via[-1]}, extends: " if via else ""
    if not path.is_file():
        raise InputError(
            f"{named_in}{config!r} is neither a file nor a preset. {suggest(config, PRESETS)}"
        )
    if path in via:
        raise InputError(f"{named_in}{config} extends itself. Remove one `extends`.")
    values = read_document(path)
    layer = Layer(f"preset {config}" if preset else str(path), values, path.parent, not preset)
    if "extends" not in values:
        return [layer]
    return [*config_layers(str(values["extends"]), path.parent, (*via, path)), layer]


def override_layer(overrides: Iterable[str], flag: str = "--set") -> Layer:
    values: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals or not key:
            raise InputError(f"{flag} {override}: expected KEY=VALUE, as in train.epochs=10.")
        if key.partition(".")[0] in FILE_KEYS:
            raise InputError(f"{flag} {override}: `{key}` belongs in a config file.")
        # Other values stay text until their key's type is known: a folder may be named 010.
        structured = text == "null" or (text[:1], text[-1:]) in (("[", "]"), ("{", "}"))
        values[key] = parse(text, f"{flag} {key}") if structured else text
    return Layer(flag, values)


def merge(layers: Iterable[Layer]) -> dict[str, Setting]:
    merged: dict[str, Setting] = {}
    for layer in layers:
        settings = dict(layer.settings())
        # The length of training is one setting in two units.
        for unit, other in (("train.epochs", "train.steps"), ("train.steps", "train.epochs")):
            if unit in settings and settings[unit].value is not None:
                merged.pop(other, None)
        merged |= settings
    return merged
