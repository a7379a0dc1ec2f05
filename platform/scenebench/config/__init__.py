"""YAML files, presets and `--set`, resolved into one frozen `RunSpec`."""

from .resolving import refuse_idle, reopen, resolve
from .spec import MAX_SEED, Choice, RunSpec, WordOptions
from .variants import MAX_RUNS, Variant, variants

__all__ = [
    "MAX_RUNS",
    "MAX_SEED",
    "Choice",
    "RunSpec",
    "Variant",
    "WordOptions",
    "refuse_idle",
    "reopen",
    "resolve",
    "variants",
]
