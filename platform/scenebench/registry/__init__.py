"""Finding and loading plugins."""

from .entries import CORE, KINDS, STAGE_KINDS, Entry, Problem, Registry, name_taken
from .loading import explain, load_registry, use_snapshots
from .references import load_paths, module_in_use, select, split_reference, submitted
from .snapshots import Snapshot, known_snapshot

__all__ = [
    "CORE",
    "KINDS",
    "STAGE_KINDS",
    "Entry",
    "Problem",
    "Registry",
    "Snapshot",
    "explain",
    "known_snapshot",
    "load_paths",
    "load_registry",
    "module_in_use",
    "name_taken",
    "select",
    "split_reference",
    "submitted",
    "use_snapshots",
]
