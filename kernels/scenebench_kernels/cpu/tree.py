"""The spatial index of all three point kernels: boxes in a tree, 16 to a node.

Points are sorted along a space-filling curve and cut into leaves of equal size. Node i has the
children 16(i + 1) to 16(i + 2) − 1, and the root is −1. The order decides only the speed:
rounding is monotonic, so a box's float32 distance never exceeds that of a point inside it, and
skipping a box never changes a result.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .jit import inline, kernel
from .lanes import (
    WIDTH,
    Lanes,
    at_most,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    spread,
)

LEAF = 64  # points in a leaf: one bit each in an int64
MAX_BITS = 18  # of one sorting pass, so that its counters stay in cache

Floats = NDArray[np.float32]
Slots = NDArray[np.uint32]  # unsigned, since Numba tests a signed index for wrapping around
Indices = NDArray[np.int64]
Position = tuple[Lanes, Lanes, Lanes]


class Tree(NamedTuple):
    order: Slots  # the original index of the point in each slot
    points: Floats  # sorted, as `pack` lays them out
    boxes: Floats  # for each 16 nodes: 16 low x, y and z, then 16 high x, y and z
    first_leaf: int
    nodes: int


@kernel
def curve_order(points: Floats) -> Slots:
    """Indices that put near points together, by counting sorts over grid cells.

    A crowded cell gets a grid of its own, so clusters and far outliers cost only another pass.
    """
    order = np.arange(len(points), dtype=np.uint32)
    pending = [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        ends = _sort_by_cell(points, order[start:stop])
        begin = 0
        for end in ends:
            if end - begin > 2 * LEAF:
                pending.append((start + begin, start + end))
            begin = end
    return order


@kernel
def _sort_by_cell(points: Floats, order: Slots) -> Slots:
    """Sort `order` in place. Returns where each cell ends, or nothing if all points coincide."""
    x0 = y0 = z0 = np.float32(np.inf)
    x1 = y1 = z1 = np.float32(-np.inf)
    for i in order:
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        x0, y0, z0 = x if x < x0 else x0, y if y < y0 else y0, z if z < z0 else z0
        x1, y1, z1 = x if x > x1 else x1, y if y > y1 else y1, z if z > z1 else z1
    extent = (np.float64(x1 - x0), np.float64(y1 - y0), np.float64(z1 - z0))
    if max(extent) == 0:
        return np.empty(0, np.uint32)

    bits = min(MAX_BITS, int(np.log2(len(order))))
    codes_x, scale_x = _axis_codes(extent, bits, 0)
    codes_y, scale_y = _axis_codes(extent, bits, 1)
    codes_z, scale_z = _axis_codes(extent, bits, 2)
    cells = np.empty(len(order), np.uint32)
    unsorted = np.empty(len(order), np.uint32)
    for slot in range(len(order)):
        i = unsorted[slot] = order[slot]
        cells[slot] = (
            codes_x[np.uint32((points[i, 0] - x0) * scale_x)]
            ^ codes_y[np.uint32((points[i, 1] - y0) * scale_y)]
            ^ codes_z[np.uint32((points[i, 2] - z0) * scale_z)]
        )

    cursor = np.zeros(1 << bits, np.uint32)
    for cell in cells:
        cursor[cell] += 1
    total = 0
    for code in range(len(cursor)):
        cursor[code], total = total, total + cursor[code]
    for slot in range(len(order)):
        cell = cells[slot]
        order[cursor[cell]] = unsorted[slot]
        cursor[cell] += 1
    return cursor


@kernel
def _axis_codes(extent: tuple[float, float, float], bits: int, axis: int) -> tuple[Slots, float]:
    """One axis's share of the curve position for each of its cells, and its cells per unit.

    Each bit halves the longest side, so flat and thin clouds waste none. The upper half runs
    backwards, as in a Gray code, which shortens the curve's jumps.
    """
    sides = [extent[0], extent[1], extent[2]]
    codes = np.zeros(1, np.uint32)
    for bit in range(bits - 1, -1, -1):
        longest = 0 if sides[0] >= max(sides[1], sides[2]) else 1 if sides[1] >= sides[2] else 2
        sides[longest] /= 2
        if longest == axis:
            coarse, codes = codes, np.empty(2 * len(codes), np.uint32)
            for cell in range(len(coarse)):
                codes[2 * cell] = coarse[cell]
                codes[2 * cell + 1] = coarse[cell] ^ ((2 << bit) - 1)
    # Just short, so that the highest point falls in the last cell.
    return codes, 0.999999 * len(codes) / extent[axis] if extent[axis] else 0.0


@kernel
def pack(points: Floats, order: Slots) -> Floats:
    """Whole leaves, as 16 x, 16 y, 16 z and so on. The padding is NaN, which is near nothing."""
    packed = np.empty(3 * LEAF * -(-len(order) // LEAF), np.float32)
    packed[-3 * LEAF :] = np.nan
    for slot in range(len(order)):
        for axis in range(3):
            packed[np.uint64(_offset(slot, 3) + axis * WIDTH)] = points[order[slot], axis]
    return packed


@kernel
def build_tree(points: Floats) -> Tree:
    order = curve_order(points)
    packed = pack(points, order)
    leaves = len(packed) // (3 * LEAF)
    first_leaf, level = 0, WIDTH
    while level < leaves:
        first_leaf, level = first_leaf + level, level * WIDTH
    nodes = first_leaf + WIDTH * -(-leaves // WIDTH)
    boxes = np.empty(6 * nodes, np.float32)
    for node in range(nodes - 1, -1, -1):
        for axis in range(3):
            low, high = spread(np.float32(np.inf)), spread(np.float32(-np.inf))  # holds nothing
            if first_leaf <= node < first_leaf + leaves:
                for part in range(0, LEAF, WIDTH):
                    values = load(packed, 3 * ((node - first_leaf) * LEAF + part) + axis * WIDTH)
                    low, high = minimum(values, low), maximum(values, high)
            elif first_child(node) < nodes:
                start = 6 * first_child(node) + axis * WIDTH
                low, high = load(boxes, start), load(boxes, start + 3 * WIDTH)
            boxes[_offset(node, 6) + axis * WIDTH] = smallest(low)
            boxes[_offset(node, 6) + (axis + 3) * WIDTH] = largest(high)
    return Tree(order, packed, boxes, first_leaf, nodes)


@inline
def _offset(item: int, fields: int) -> int:
    """Where an item's first field lies, when each field is stored for 16 items at a time."""
    return fields * (item & -WIDTH) + (item & (WIDTH - 1))


@inline
def first_child(node: int) -> int:
    return WIDTH * (node + 1)


@inline
def position(points: Floats, index: int) -> Position:
    return spread(points[index, 0]), spread(points[index, 1]), spread(points[index, 2])


@inline
def point_distances(packed: Floats, slot: int, to: Position) -> Lanes:
    """Squared, from the 16 points that start at `slot`."""
    x = load(packed, 3 * slot) - to[0]
    y = load(packed, 3 * slot + WIDTH) - to[1]
    z = load(packed, 3 * slot + 2 * WIDTH) - to[2]
    return (x * x + y * y) + z * z


@inline
def _gaps(boxes: Floats, start: int, to: Lanes) -> Lanes:
    return minimum(maximum(to, load(boxes, start)), load(boxes, start + 3 * WIDTH)) - to


@inline
def find_nodes(
    tree: Tree, to: Position, reach: Floats, stride: int, found: Indices
) -> tuple[int, int]:
    """List the nodes within reach of a position, parents first.

    `reach` holds finite squared distances: one for each node if `stride` is 1, or 16 equal ones
    if it is 0. Returns the start and end of the leaves in `found`; inner nodes come before them.
    """
    boxes = tree.boxes
    found[0] = -1
    head, tail = 0, 1
    while head < tail and found[np.uint64(head)] < tree.first_leaf:
        child = first_child(found[np.uint64(head)])
        x = _gaps(boxes, 6 * child, to[0])
        y = _gaps(boxes, 6 * child + WIDTH, to[1])
        z = _gaps(boxes, 6 * child + 2 * WIDTH, to[2])
        near = at_most((x * x + y * y) + z * z, load(reach, child * stride))
        while near:
            found[np.uint64(tail)] = child + lowest_bit(near)
            tail += 1
            near &= near - 1
        head += 1
    return head, tail
