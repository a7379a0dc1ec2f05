"""YAML files, presets and `--set`, resolved into one frozen `RunSpec`."""

from .resolving import reopen, resolve
from .spec import Choice, RunSpec, WordOptions

__all__ = ["Choice", "RunSpec", "WordOptions", "reopen", "resolve"]
