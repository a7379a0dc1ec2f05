"""Opening a data set from a command's flags, without a config."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from scenebench.data.base import Dataset, DatasetOptions
from scenebench.data.catalog import BUILT_IN
from scenebench.errors import InputError
from scenebench.paths import user_path


def open_named(name: str, **flags: Any) -> tuple[Dataset, DatasetOptions]:
    """A flag that is None leaves the data set's default."""
    if name in BUILT_IN:
        options, build = BUILT_IN[name]
    else:
        from scenebench.registry import load_registry  # loads the plugins, and with them torch

        component = load_registry().find("dataset", name).component
        options, build = component.options, component.build
    given: dict[str, Any] = {
        key: user_path(value) if isinstance(value, Path) else value
        for key, value in flags.items()
        if value is not None
    }
    if foreign := sorted(given.keys() - {field.name for field in fields(options)}):
        raise InputError(f"--{foreign[0].replace('_', '-')} does not apply to {name}. Drop it.")
    try:
        chosen = options(**given)
        return build(chosen), chosen  # type: ignore[call-arg]
    except ValueError as error:
        raise InputError(f"Data set {name}: {error}.") from None
