"""YAML files, presets and `--set`, resolved into one frozen `RunSpec`."""

from typing import TYPE_CHECKING

from scenebench.exports import on_first_use

from .table import Table, table_of
from .variants import MAX_RUNS, Variant, variants

__all__ = [
    "MAX_RUNS",
    "MAX_SEED",
    "Choice",
    "RunSpec",
    "Table",
    "Variant",
    "WordOptions",
    "refuse_idle",
    "reopen",
    "resolve",
    "table_of",
    "variants",
]

if TYPE_CHECKING:
    from .resolving import refuse_idle, reopen, resolve
    from .spec import MAX_SEED, Choice, RunSpec, WordOptions
else:  # these need the plugins and torch, which reading a config does not
    _MODULES = {
        "resolving": ("refuse_idle", "reopen", "resolve"),
        "spec": ("MAX_SEED", "Choice", "RunSpec", "WordOptions"),
    }
    __getattr__ = on_first_use(__name__, _MODULES)
