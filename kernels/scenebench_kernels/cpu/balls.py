"""Ball query: the first points, in index order, within a radius of each centre."""

import numpy as np

from .jit import inline, kernel
from .lanes import WIDTH, Lanes, below, lowest_bit, spread
from .tree import (
    LEAF,
    Floats,
    Indices,
    Position,
    build_tree,
    find_nodes,
    pack,
    point_distances,
    position,
)

CROWDED = 16  # weighs a scan of the points against reading leaves; either is exact


@kernel
def ball_query(points: Floats, centers: Floats, balls: Indices, squared_radius: np.float32) -> None:
    radius = spread(squared_radius)
    count = balls.shape[1]
    tree = build_tree(points)
    unsorted = np.empty(0, np.float32)  # packed when the first crowded ball needs it
    reach = np.full(WIDTH, squared_radius, np.float32)
    found = np.empty(tree.nodes + 1, np.int64)
    # A bit for each point, and one for each word of those, put a ball in order without sorting.
    marks = np.zeros(len(points) // 64 + 1, np.int64)
    words = np.zeros(len(marks) // 64 + 1, np.int64)
    for i in range(len(centers)):
        center = position(centers, i)
        leaves, end = find_nodes(tree, center, reach, 0, found)
        # A crowded ball fills early in a scan of the points, well before its leaves are read.
        if (end - leaves) ** 2 * LEAF * LEAF > CROWDED * count * len(points):
            if not len(unsorted):
                unsorted = pack(points, np.arange(len(points), dtype=np.uint32))
            _pad(balls[i], _scan(unsorted, center, radius, balls[i]))
            continue
        for j in range(leaves, end):
            start = (found[j] - tree.first_leaf) * LEAF
            inside = _inside(tree.points, start, center, radius)
            while inside:
                index = tree.order[np.uint64(start + lowest_bit(inside))]
                marks[np.uint64(index >> 6)] |= 1 << (index & 63)
                words[np.uint64(index >> 12)] |= 1 << (index >> 6 & 63)
                inside &= inside - 1
        _pad(balls[i], _take_marks(marks, words, balls[i]))


@inline
def _inside(packed: Floats, start: int, center: Position, radius: Lanes) -> int:
    """A bit for each point of a leaf."""
    bits = 0
    for part in range(0, LEAF, WIDTH):
        bits |= below(point_distances(packed, start + part, center), radius) << part
    return bits


@inline
def _append(ball: Indices, size: int, start: int, bits: int) -> int:
    while bits != 0 and size < len(ball):
        ball[np.uint64(size)] = start + lowest_bit(bits)
        size += 1
        bits &= bits - 1
    return size


@inline
def _scan(unsorted: Floats, center: Position, radius: Lanes, ball: Indices) -> int:
    size = start = 0
    while size < len(ball) and 3 * start < len(unsorted):
        size = _append(ball, size, start, _inside(unsorted, start, center, radius))
        start += LEAF
    return size


@inline
def _take_marks(marks: Indices, words: Indices, ball: Indices) -> int:
    """Move the first marked points into the ball, and clear all marks."""
    size = 0
    for group in range(len(words)):
        used, words[group] = words[group], 0
        while used:
            word = 64 * group + lowest_bit(used)
            size = _append(ball, size, 64 * word, marks[np.uint64(word)])
            marks[np.uint64(word)] = 0
            used &= used - 1
    return size


@inline
def _pad(ball: Indices, size: int) -> None:
    first = ball[0] if size else 0
    for slot in range(size, len(ball)):
        ball[np.uint64(slot)] = first
