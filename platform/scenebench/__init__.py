"""A benchmark platform for dense captioning and scene recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .runs.score import score
    from .runs.submit import evaluate, submit

__all__ = ["evaluate", "score", "submit"]

# Loaded on first use, so that plugins and `platform --help` do not pay for the store.
_MODULES = {"evaluate": ".runs.submit", "score": ".runs.score", "submit": ".runs.submit"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
