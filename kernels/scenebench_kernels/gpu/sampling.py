"""Farthest-point sampling: all steps of one sample in one program, so in one launch."""

# mypy: allow-untyped-decorators

import triton
import triton.language as tl

from .geometry import load_points, rank, ranked_distance, squared_length

FLIP = tl.constexpr(2**31 - 1)  # index ^ FLIP reverses the order, so the lowest index wins a tie


@triton.jit(do_not_specialize=["size", "count"])
def sample_in_registers(
    points: tl.tensor, chosen: tl.tensor, size: tl.int32, count: tl.int32, block: tl.constexpr
) -> None:
    """For clouds of at most `block` points, which are read once."""
    sample = tl.program_id(0).to(tl.int64)
    points += sample * size * 3
    chosen += sample * count
    index = tl.arange(0, block)
    x, y, z = load_points(points, index, size)  # the repeats lose every tie
    nearest = tl.full([block], float("inf"), tl.float32)
    last = tl.full([], 0, tl.int32)
    for step in range(count):
        tl.store(chosen + step, last)
        to_x, to_y, to_z = load_points(points, last, size)
        nearest = tl.minimum(nearest, squared_length(x - to_x, y - to_y, z - to_z))
        last = tl.max(rank(nearest, index ^ FLIP)).to(tl.int32) ^ FLIP


@triton.jit(do_not_specialize=["size", "count", "leaves"])
def sample_by_leaves(
    points: tl.tensor,  # (B, size, 3)
    order: tl.tensor,  # (B, leaves, leaf_size) indices of the points in each leaf
    packed: tl.tensor,  # (B, leaves, 3, leaf_size) their coordinates
    nearest: tl.tensor,  # (B, leaves, leaf_size) their squared distances to the samples so far
    lows: tl.tensor,  # (B, leaves, 3)
    highs: tl.tensor,
    chosen: tl.tensor,
    size: tl.int32,
    count: tl.int32,
    leaves: tl.int32,
    leaf_size: tl.constexpr,
    block: tl.constexpr,  # at least `leaves`
) -> None:
    """For larger clouds: a step reads only the leaves whose box the new sample can reach."""
    sample = tl.program_id(0).to(tl.int64)
    points += sample * size * 3
    chosen += sample * count
    ids, slots = tl.arange(0, block), tl.arange(0, leaf_size)
    x0, y0, z0 = load_points(lows + sample * leaves * 3, ids, leaves)
    x1, y1, z1 = load_points(highs + sample * leaves * 3, ids, leaves)
    farthest = rank(tl.where(ids < leaves, float("inf"), 0.0), tl.zeros_like(ids))
    last = tl.full([], 0, tl.int32)
    for step in range(count):
        tl.store(chosen + step, last)
        x, y, z = load_points(points, last, size)
        gaps = squared_length(
            tl.minimum(tl.maximum(x, x0), x1) - x,
            tl.minimum(tl.maximum(y, y0), y1) - y,
            tl.minimum(tl.maximum(z, z0), z1) - z,
        )
        waiting = tl.where(gaps < ranked_distance(farthest), ids, block)
        leaf = tl.min(waiting)
        while leaf < block:
            start = (sample * leaves + leaf) * leaf_size
            row = packed + 3 * start + slots
            squared = squared_length(
                tl.load(row) - x, tl.load(row + leaf_size) - y, tl.load(row + 2 * leaf_size) - z
            )
            squared = tl.minimum(squared, tl.load(nearest + start + slots))
            tl.store(nearest + start + slots, squared)
            best = tl.max(rank(squared, tl.load(order + start + slots) ^ FLIP))
            farthest = tl.where(ids == leaf, best, farthest)
            waiting = tl.where(ids == leaf, block, waiting)
            leaf = tl.min(waiting)
        tl.debug_barrier()  # the next step may read, in another thread, what this one stored
        last = tl.max(farthest).to(tl.int32) ^ FLIP
