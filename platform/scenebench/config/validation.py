"""Turning settings into the plain dataclasses that plugins declare."""

import reprlib
from collections.abc import Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from types import GenericAlias
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from scenebench.errors import InputError
from scenebench.suggestions import suggest

from .layers import Setting, locate


def convert(key: str, setting: Setting, hint: Any) -> Any:
    # In a tuple, since pydantic takes no config for a type that is a dataclass.
    wrapped: Any = GenericAlias(tuple, (hint,))
    adapter: TypeAdapter[Any] = TypeAdapter(wrapped, config=ConfigDict(allow_inf_nan=False))
    place = f"{setting.layer.source}: {key} cannot be {reprlib.repr(setting.value)}"
    try:
        (value,) = adapter.validate_python((setting.value,))
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("a valid tuple", "a list, as in [a,b]")
        raise InputError(f"{place}. {reason}.") from error
    if isinstance(setting.value, bool) and not isinstance(value, bool):
        raise InputError(f"{place}. Input should be a number.")
    if isinstance(value, Path):
        if not str(setting.value):  # as from an unset shell variable
            raise InputError(f"{place}. Input should be a path.")
        return locate(value, setting.layer.folder)
    return value


def build_options[Options](
    cls: type[Options], section: str, settings: Mapping[str, Setting]
) -> Options:
    """The options of one section, from the settings whose keys start with its name."""
    declared = {f"{section}.{field.name}": field for field in fields(cls)}  # type: ignore[arg-type]
    hints = get_type_hints(cls)
    values = {}
    given = {key: item for key, item in settings.items() if key.startswith(f"{section}.")}
    for key, setting in given.items():
        if key not in declared:
            raise InputError(
                f"{setting.layer.source}: unknown key {key!r}. {suggest(key, declared)}"
            )
        values[declared[key].name] = convert(key, setting, hints[declared[key].name])
    for key, field in declared.items():
        if key not in given and field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"{key} has no default. Give it with --set {key}=VALUE.")
    try:
        return cls(**values)
    except ValueError as error:
        sources = dict.fromkeys(item.layer.source for item in given.values() if item.layer.users)
        raise InputError(
            f"{' and '.join(sources) or 'config'}, under {section}: {error}."
        ) from error
