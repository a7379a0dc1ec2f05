"""Launch the Triton kernels. Nothing here waits for the device."""

import math
from typing import Any

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from . import sampling, search

IN_REGISTERS = 8192  # points: four values each take half of a multiprocessor's registers
LEAF = 1024  # points, at least


def farthest_point_sample(points: Tensor, count: int) -> Tensor:
    batch, size, _ = points.shape
    chosen = points.new_empty((batch, count), dtype=torch.int64)
    if size <= IN_REGISTERS:
        block = max(256, next_power_of_2(size))
        arguments: tuple[Any, ...] = (points, chosen, size, count, block)
        _launch(sampling.sample_in_registers, batch, arguments, warps=min(16, block // 256))
        return chosen

    leaf_size = max(LEAF, next_power_of_2(math.isqrt(size)))
    order, packed = _leaves(points, leaf_size)
    leaves = order.shape[1]
    nearest = torch.full_like(order, torch.inf, dtype=torch.float32)
    arguments = (points, order, packed, nearest, *packed.aminmax(dim=-1), chosen)
    sizes = (size, count, leaves, leaf_size, next_power_of_2(leaves))
    _launch(sampling.sample_by_leaves, batch, arguments + sizes, warps=8)
    return chosen


def ball_query(points: Tensor, centers: Tensor, squared_radius: float, count: int) -> Tensor:
    batch, queries, _ = centers.shape
    balls = points.new_empty((batch, queries, count), dtype=torch.int64)
    block, tile = 8, 256
    arguments = (points, centers, balls, squared_radius, points.shape[1], queries, count)
    _launch(search.ball_query, batch * cdiv(queries, block), (*arguments, block, tile), warps=4)
    return balls


def three_nn(points: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    batch, queries, _ = points.shape
    distances, indices = torch.empty_like(points), torch.empty_like(points, dtype=torch.int64)
    block, tile = 64, 16
    arguments = (points, known, distances, indices, queries, known.shape[1], block, tile)
    _launch(search.three_nn, batch * cdiv(queries, block), arguments, warps=4)
    return distances, indices


def _leaves(points: Tensor, leaf_size: int) -> tuple[Tensor, Tensor]:
    """Cut clouds into slabs along x, those along y, and those along z, all of equal counts.

    Returns indices (B, L, leaf_size) and coordinates (B, L, 3, leaf_size). The padding repeats
    point 0, which is the first sample and so changes nothing.
    """
    batch, size, _ = points.shape
    side = math.ceil(math.cbrt(size / leaf_size))
    leaves = side * side * cdiv(size, side * side * leaf_size)
    order = torch.arange(leaves * leaf_size, device=points.device)
    order = torch.where(order < size, order, 0).repeat(batch, 1)
    for axis in range(3):
        slabs = (batch, side**axis, -1)
        within = points[..., axis].gather(1, order).view(slabs).argsort(dim=-1)
        order = order.view(slabs).gather(-1, within).reshape(batch, -1)
    packed = points.gather(1, order[..., None].expand(-1, -1, 3)).view(batch, leaves, leaf_size, 3)
    return order.view(batch, leaves, leaf_size).int(), packed.mT.contiguous()


def _launch(kernel: Any, programs: int, arguments: tuple[Any, ...], warps: int) -> None:
    # Triton launches on the current device, wherever the tensors are.
    with torch.cuda.device(arguments[0].get_device()):
        # A fused multiply-add rounds once where the other back ends round twice.
        kernel[(programs,)](*arguments, num_warps=warps, enable_fp_fusion=False)
