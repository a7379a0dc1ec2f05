"""Check each kernel, on the device at hand, against its definition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import boxes, points, reference


@dataclass(frozen=True)
class Check:
    kernel: str
    device: str
    backend: str  # numba, triton or torch
    passed: bool
    detail: str


def check_kernels(device: str | None = None) -> list[Check]:
    """Run every kernel on synthetic input. One that fails or cannot run is reported, not raised.

    The default device is the GPU if there is one. The box kernels always run on the CPU.
    """
    where = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    random = np.random.default_rng(0)
    # On a lattice that float32 cannot hold, both ties and rounding decide indices.
    cloud = (random.integers(0, 24, (10_000, 3)) * 0.1).astype(np.float32)
    few = cloud[:200]
    corners = np.hstack([few, few + cloud[200:400]])
    scores, classes = cloud[:200, 0], random.integers(0, 3, 200)

    def batch(array: NDArray[np.float32]) -> torch.Tensor:
        return torch.from_numpy(array)[None].to(where)

    def on_device(
        kernel: str, run: Callable[[], torch.Tensor], expected: NDArray[np.int64]
    ) -> Check:
        return _check(kernel, where, lambda: run()[0].cpu().numpy(), expected)

    sampled = cloud, cloud[:1000]  # a GPU has one kernel for large clouds and one for small

    cpu = torch.device("cpu")
    return [
        on_device(
            "farthest_point_sample",
            lambda: torch.hstack([points.farthest_point_sample(batch(c), 300) for c in sampled]),
            np.hstack([reference.farthest_point_sample(c, 300) for c in sampled]),
        ),
        on_device(
            "ball_query",
            lambda: points.ball_query(batch(cloud), batch(few), 0.2, 16),
            reference.ball_query(cloud, few, 0.2, 16),
        ),
        on_device(
            "three_nn",
            lambda: points.three_nn(batch(cloud), batch(few))[1],
            reference.three_nn(cloud, few)[1],
        ),
        _check(
            "pairwise_iou",
            cpu,
            lambda: boxes.pairwise_iou(corners, corners, dtype=np.float32, epsilon=1e-8),
            reference.pairwise_iou(corners, corners, 1e-8),
        ),
        _check(
            "count_points_in_boxes",
            cpu,
            lambda: boxes.count_points_in_boxes(cloud, corners),
            reference.count_points_in_boxes(cloud, corners),
        ),
        _check(
            "nms_3d",
            cpu,
            lambda: boxes.nms_3d(corners, scores, 0.25, classes),
            reference.nms_3d(corners, scores, 0.25, classes),
        ),
    ]


def _check(
    kernel: str, device: torch.device, run: Callable[[], NDArray[Any]], expected: NDArray[Any]
) -> Check:
    backend = "none"
    try:
        backend = points.backend_name(device)
        found = run()
    except Exception as error:  # a missing driver or compiler can raise anything
        return Check(kernel, str(device), backend, False, f"{type(error).__name__}: {error}")
    if found.shape != expected.shape:
        detail = f"shape {found.shape}, where the reference has {expected.shape}"
    elif wrong := int((found != expected).sum()):
        detail = f"{wrong:,} of {expected.size:,} values differ from the reference"
    else:
        return Check(
            kernel, str(device), backend, True, f"{expected.size:,} values equal the reference"
        )
    return Check(kernel, str(device), backend, False, detail)
