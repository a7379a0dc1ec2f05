"""A config's `export`: the table that its runs make."""

from dataclasses import dataclass

from scenebench.errors import InputError

from .layers import Setting, config_layers
from .validation import build_options


@dataclass(frozen=True, kw_only=True)
class Table:
    """As the options of `platform export`."""

    protocol: str | None = None
    metrics: tuple[str, ...] = ()
    against: str | None = None  # the variant that the others are compared with


def table_of(config: str) -> Table | None:
    """The last file's that has one."""
    document = next((d for d in reversed(config_layers(config)) if "export" in d.values), None)
    if document is None or (keys := document.values["export"]) is None:
        return None
    if not isinstance(keys, dict):
        raise InputError(f"{document.source}: `export` takes protocol, metrics and against.")
    settings = {f"export.{key}": Setting(value, document) for key, value in keys.items()}
    return build_options(Table, "export", settings)
