"""Three nearest neighbours.

Points are taken along the curve, so the last point's neighbours are nearly this one's. The
farthest of those three bounds the search before it starts.
"""

import numpy as np

from .jit import inline, kernel
from .lanes import WIDTH, at_most, lowest_bit, spread, store
from .tree import (
    LEAF,
    Floats,
    Indices,
    build_tree,
    curve_order,
    find_nodes,
    point_distances,
    position,
)

NOBODY = 0x7F800000 << 32  # the rank of point 0 at an infinite distance


@kernel
def three_nn(points: Floats, known: Floats, distances: Floats, indices: Indices) -> None:
    tree = build_tree(known)
    found = np.empty(tree.nodes + 1, np.int64)
    reach = np.empty(WIDTH, np.float32)
    squared = np.empty(LEAF, np.float32)
    # A rank is a distance's bits above an index. Floats that are not negative sort like their
    # bits, so one integer comparison also settles ties.
    squared_bits = squared.view(np.uint32)
    first = second = third = NOBODY
    for i in curve_order(points):
        bound = np.float32(np.finfo(np.float32).max)
        if third != NOBODY:
            bound = max(
                _squared_distance(points, i, known, np.uint32(first)),
                _squared_distance(points, i, known, np.uint32(second)),
                _squared_distance(points, i, known, np.uint32(third)),
            )
        store(reach, 0, spread(bound))
        point = position(points, i)
        leaves, end = find_nodes(tree, point, reach, 0, found)
        first = second = third = NOBODY
        for j in range(leaves, end):
            start = (found[np.uint64(j)] - tree.first_leaf) * LEAF
            near = 0
            for part in range(0, LEAF, WIDTH):
                lanes = point_distances(tree.points, start + part, point)
                store(squared, part, lanes)
                near |= at_most(lanes, spread(bound)) << part
            while near:
                slot = lowest_bit(near)
                rank = np.int64(squared_bits[slot]) << 32 | tree.order[np.uint64(start + slot)]
                first, rank = min(first, rank), max(first, rank)
                second, rank = min(second, rank), max(second, rank)
                third = min(third, rank)
                near &= near - 1
        for column, rank in enumerate((first, second, third)):
            distances[i, column] = np.sqrt(np.uint32(rank >> 32).view(np.float32))
            indices[i, column] = np.uint32(rank)


@inline
def _squared_distance(points: Floats, i: int, known: Floats, j: np.uint32) -> np.float32:
    x, y, z = known[j, 0] - points[i, 0], known[j, 1] - points[i, 1], known[j, 2] - points[i, 2]
    squared: np.float32 = (x * x + y * y) + z * z
    return squared
