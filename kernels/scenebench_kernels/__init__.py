"""Geometry kernels: for point clouds here, on tensors; for boxes in `boxes`, on arrays."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ball_query", "farthest_point_sample", "three_nn"]

if TYPE_CHECKING:
    from .points import ball_query, farthest_point_sample, three_nn
else:

    def __getattr__(name: str) -> object:
        # On first use, so that scoring, which needs only the box kernels, never loads torch.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".points", __name__), name)
