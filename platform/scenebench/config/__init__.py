"""YAML files, presets and `--set`, resolved into one frozen `RunSpec`."""

from .resolving import refuse_idle, reopen, resolve
from .spec import Choice, RunSpec, WordOptions
from .variants import MAX_RUNS, Variant, variants

__all__ = [
    "MAX_RUNS",
    "Choice",
    "RunSpec",
    "Variant",
    "WordOptions",
    "refuse_idle",
    "reopen",
    "resolve",
    "variants",
]
