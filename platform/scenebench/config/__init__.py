"""YAML files, presets and `--set`, resolved into one frozen `RunSpec`."""

from .resolving import refuse_idle, reopen, resolve
from .spec import MAX_SEED, Choice, RunSpec, WordOptions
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
