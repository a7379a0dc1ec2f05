"""Sampling and neighbour search on point clouds. The tensors' device picks the back end.

Every back end computes a squared distance as (dx·dx + dy·dy) + dz·dz, rounding to float32 after
each operation, so that all give the same indices. No gradient flows through any result.
"""

import operator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol, cast

import numpy as np
import torch
from torch import Tensor

LIMIT = 1e18  # on coordinates: past it a squared distance overflows float32
MAX_POINTS = 2**29  # in a cloud: the kernels address coordinates with 32 bits

BACKENDS = {"numba": ".cpu.backend", "triton": ".gpu.backend", "torch": ".plain"}


class Backend(Protocol):
    """Kernels for checked, contiguous and non-empty tensors."""

    def farthest_point_sample(self, points: Tensor, count: int) -> Tensor: ...

    def ball_query(
        self, points: Tensor, centers: Tensor, squared_radius: float, count: int
    ) -> Tensor: ...

    def three_nn(self, points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]: ...


def farthest_point_sample(points: Tensor, count: int) -> Tensor:
    """Indices (B, count) into points (B, N, 3), each the farthest from those before it.

    Starts at point 0 and takes the lowest index on ties, so once every distinct point is chosen,
    the remaining indices are 0.
    """
    _check_clouds(points=points)
    _check_not_empty("points", points)
    indices: Tensor = torch.ops.scenebench.farthest_point_sample(points.detach(), _count(count))
    return indices


def ball_query(points: Tensor, centers: Tensor, radius: float, count: int) -> Tensor:
    """Indices (B, M, count) of the points (B, N, 3) closer than `radius` to centers (B, M, 3).

    These are the first `count` in index order, not the nearest. Spare slots repeat the first,
    and an empty ball is all 0.
    """
    _check_clouds(points=points, centers=centers)
    _check_not_empty("points", points)
    if not 0 <= radius <= LIMIT:
        raise ValueError(f"radius must be between 0 and {LIMIT:g}, got {radius}")
    indices: Tensor = torch.ops.scenebench.ball_query(
        points.detach(), centers.detach(), float(radius), _count(count)
    )
    return indices


def three_nn(points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Distances and indices, both (B, N, 3), of each point's three nearest in known (B, M, 3).

    Nearest first, and the lower index first on ties. With fewer than three known points, the
    spare slots have index 0 and an infinite distance, hence no weight in an interpolation.
    """
    _check_clouds(points=points, known=known)
    _check_not_empty("known", known)
    distances, indices = torch.ops.scenebench.three_nn(points.detach(), known.detach())
    return distances, indices


@cache
def backend_name(device: torch.device) -> str:
    """Which back end serves a device: numba, triton or torch."""
    if device.type == "cpu":
        return "numba"
    # Triton supports compute capability 8.0 and later.
    if device.type == "cuda" and find_spec("triton"):
        return "triton" if torch.cuda.get_device_capability(device) >= (8, 0) else "torch"
    return "torch"


def _backend(cloud: Tensor) -> Backend:
    return cast(Backend, import_module(BACKENDS[backend_name(cloud.device)], __package__))


def _check_clouds(**clouds: Tensor) -> None:
    first_name, first = next(iter(clouds.items()))
    for name, cloud in clouds.items():
        if not isinstance(cloud, Tensor):
            raise ValueError(f"{name} must be a tensor, got {type(cloud).__name__}")
        if cloud.ndim != 3 or cloud.shape[2] != 3:
            raise ValueError(f"{name} must have shape (B, N, 3), got {tuple(cloud.shape)}")
        if cloud.dtype != torch.float32:
            raise ValueError(f"{name} must be float32, got {cloud.dtype}; call .float() on it")
        if cloud.shape[1] > MAX_POINTS:
            raise ValueError(f"{name} has {cloud.shape[1]:,} points; the limit is {MAX_POINTS:,}")
        if cloud.shape[0] != first.shape[0]:
            raise ValueError(
                f"{first_name} and {name} must have one batch size, "
                f"got {first.shape[0]} and {cloud.shape[0]}"
            )
        if cloud.device != first.device:
            raise ValueError(
                f"{first_name} and {name} must be on one device, "
                f"got {first.device} and {cloud.device}"
            )


def _check_not_empty(name: str, cloud: Tensor) -> None:
    if cloud.shape[1] == 0:
        raise ValueError(f"{name} must hold at least one point, got shape {tuple(cloud.shape)}")


def _count(count: int) -> int:
    if not hasattr(count, "__index__") or count < 1:
        raise ValueError(f"count must be a whole number of at least 1, got {count!r}")
    return count if isinstance(count, int) else operator.index(count)


def _finite(name: str, cloud: Tensor) -> Tensor:
    """The cloud, contiguous, once its values are checked."""
    cloud = cloud.contiguous()
    if not cloud.numel():
        return cloud
    message = f"{name} has a coordinate that is NaN, infinite or beyond {LIMIT:g}"
    if cloud.is_cuda:
        # Reading the answer here would make every training step wait for the device.
        torch._assert_async((cloud.abs() <= LIMIT).all(), message)
        return cloud
    values = cloud.cpu().numpy()  # NumPy, as torch would wake its threads to spin beside ours
    if not -LIMIT <= values.min() <= values.max() <= LIMIT:
        sample, point, _ = np.argwhere(~(np.abs(values) <= LIMIT))[0]
        raise ValueError(f"{message}: sample {sample}, point {point} is {values[sample, point]}")
    return cloud


# As operators, the kernels are single opaque nodes to `torch.compile`, which learns the shapes of
# their results from the `_empty` functions. `custom_op` would import the compiler on first call.
_library: Any = torch.library.Library("scenebench", "DEF")  # type: ignore[no-untyped-call]
_library.define("farthest_point_sample(Tensor points, SymInt count) -> Tensor")
_library.define("ball_query(Tensor points, Tensor centers, float radius, SymInt count) -> Tensor")
_library.define("three_nn(Tensor points, Tensor known) -> (Tensor, Tensor)")


def _empty_sample(points: Tensor, count: int) -> Tensor:
    return points.new_empty((points.shape[0], count), dtype=torch.int64)


def _empty_balls(points: Tensor, centers: Tensor, radius: float, count: int) -> Tensor:
    return points.new_empty((*centers.shape[:2], count), dtype=torch.int64)


def _empty_neighbors(points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    return points.new_empty(points.shape), points.new_empty(points.shape, dtype=torch.int64)


def _sample(points: Tensor, count: int) -> Tensor:
    points = _finite("points", points)
    if not points.numel():
        return _empty_sample(points, count)
    return _backend(points).farthest_point_sample(points, count)


def _balls(points: Tensor, centers: Tensor, radius: float, count: int) -> Tensor:
    points, centers = _finite("points", points), _finite("centers", centers)
    if not centers.numel():
        return _empty_balls(points, centers, radius, count)
    return _backend(points).ball_query(points, centers, float(np.float32(radius) ** 2), count)


def _neighbors(points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    points, known = _finite("points", points), _finite("known", known)
    if not points.numel():
        return _empty_neighbors(points, known)
    return _backend(points).three_nn(points, known)


for _name, _kernel, _empty in (
    ("farthest_point_sample", _sample, _empty_sample),
    ("ball_query", _balls, _empty_balls),
    ("three_nn", _neighbors, _empty_neighbors),
):
    _library.impl(_name, _kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"scenebench::{_name}", _empty, lib=_library)
