"""Ball query and three nearest neighbours: a block of queries against the points, tile by tile."""

# mypy: allow-untyped-decorators

import triton
import triton.language as tl

from .geometry import load_points, locate, rank, ranked_distance, squared_length


@triton.jit(do_not_specialize=["size", "queries", "count"])
def ball_query(
    points: tl.tensor,
    centers: tl.tensor,
    balls: tl.tensor,
    squared_radius: tl.float32,
    size: tl.int32,
    queries: tl.int32,
    count: tl.int32,
    block: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    sample, rows = locate(queries, block)
    points += sample * size * 3
    to_x, to_y, to_z = load_points(centers + sample * queries * 3, rows[:, None], queries)
    balls += (sample * queries + rows[:, None]) * count
    filled = tl.where(rows < queries, 0, count)  # a row past the end is full, and stores nothing
    first = tl.zeros_like(rows) + size
    columns = tl.arange(0, tile)[None, :]
    start = tl.full([], 0, tl.int32)
    while (start < size) & (tl.min(filled) < count):
        index = start + columns
        x, y, z = load_points(points, index, size)
        inside = (squared_length(x - to_x, y - to_y, z - to_z) < squared_radius) & (index < size)
        slots = filled[:, None] + tl.cumsum(inside.to(tl.int32), axis=1) - 1
        tl.store(balls + slots, index, mask=inside & (slots < count))
        filled += tl.sum(inside.to(tl.int32), axis=1)
        first = tl.minimum(first, tl.min(tl.where(inside, index, size), axis=1))
        start += tile
    padding = tl.where(first < size, first, 0)[:, None]
    for offset in range(0, count, tile):
        spare = offset + columns
        tl.store(balls + spare, padding, mask=(spare >= filled[:, None]) & (spare < count))


@triton.jit(do_not_specialize=["queries", "size"])
def three_nn(
    points: tl.tensor,
    known: tl.tensor,
    distances: tl.tensor,
    indices: tl.tensor,
    queries: tl.int32,
    size: tl.int32,
    block: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    """Each column of the tile keeps its own best three, so only the end needs reductions."""
    sample, rows = locate(queries, block)
    known += sample * size * 3
    to_x, to_y, to_z = load_points(points + sample * queries * 3, rows[:, None], queries)
    nobody = rank(
        tl.full([block, tile], float("inf"), tl.float32), tl.zeros([block, tile], tl.int32)
    )
    first, second, third = nobody, nobody, nobody
    for start in range(0, size, tile):
        index = start + tl.arange(0, tile)[None, :]
        x, y, z = load_points(known, index, size)
        new = rank(squared_length(x - to_x, y - to_y, z - to_z), index)
        new = tl.where(index < size, new, nobody)
        third = tl.minimum(third, tl.maximum(second, new))
        second = tl.minimum(second, tl.maximum(first, new))
        first = tl.minimum(first, new)
    for column in tl.static_range(3):
        best = tl.min(first, axis=1)
        place = (sample * queries + rows) * 3 + column
        tl.store(distances + place, tl.sqrt_rn(ranked_distance(best)), mask=rows < queries)
        tl.store(indices + place, best.to(tl.int32), mask=rows < queries)
        taken = first == best[:, None]
        first, second = tl.where(taken, second, first), tl.where(taken, third, second)
