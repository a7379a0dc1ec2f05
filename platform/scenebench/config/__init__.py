"""YAML files, presets and `--set`, resolved into one frozen `RunSpec`."""

from .resolving import reopen, resolve
from .spec import MAX_SEED, Choice, RunSpec, WordOptions

__all__ = ["MAX_SEED", "Choice", "RunSpec", "WordOptions", "reopen", "resolve"]
