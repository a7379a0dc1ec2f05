"""Finding and loading plugins."""

from .entries import STAGE_KINDS, Entry, Problem, Registry
from .loading import load_registry

__all__ = ["STAGE_KINDS", "Entry", "Problem", "Registry", "load_registry"]
