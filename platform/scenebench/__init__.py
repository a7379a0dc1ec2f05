"""A benchmark platform for dense captioning and scene recognition."""

from typing import TYPE_CHECKING

from .exports import on_first_use

__all__ = ["evaluate", "score", "submit"]

if TYPE_CHECKING:
    from .runs.score import score
    from .runs.submit import evaluate, submit
else:  # plugins and `platform --help` do not pay for the store
    __getattr__ = on_first_use(
        __name__, {"runs.score": ["score"], "runs.submit": ["evaluate", "submit"]}
    )
