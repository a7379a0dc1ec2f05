"""Exact farthest-point sampling that visits only the leaves a new sample can change.

Each node knows the largest distance from a point below it to the samples so far. A new sample
that is farther than that from the node's box changes nothing in it.
"""

import numpy as np

from .jit import inline, kernel
from .lanes import WIDTH, at_most, largest, load, lowest_bit, maximum, minimum, spread, store
from .tree import (
    LEAF,
    Floats,
    Indices,
    Slots,
    Tree,
    build_tree,
    find_nodes,
    first_child,
    point_distances,
    position,
)

FAR = np.finfo(np.float32).max


@kernel
def farthest_point_sample(points: Floats, chosen: Indices) -> None:
    tree = build_tree(points)
    nearest = np.full(len(tree.points) // 3, FAR, np.float32)  # squared, for each slot
    nearest[len(points) :] = -1
    reach = np.full(tree.nodes, FAR, np.float32)  # the largest of `nearest` below each node
    farthest = np.empty(tree.nodes, np.uint32)  # and the point that has it
    found = np.empty(tree.nodes + 1, np.int64)

    # The first sample reaches every node that holds a point. The others must never win.
    _, end = find_nodes(tree, position(points, 0), reach, 1, found)
    reach[:] = -1
    for i in range(1, end):
        reach[found[i]] = FAR
    chosen[:] = 0
    _sample(points, tree, nearest, reach, farthest, found, chosen)


@kernel
def _sample(
    points: Floats,
    tree: Tree,
    nearest: Floats,
    reach: Floats,
    farthest: Slots,
    found: Indices,
    chosen: Indices,
) -> None:
    for step in range(1, len(chosen)):
        sample = position(points, chosen[step - 1])
        leaves, end = find_nodes(tree, sample, reach, 1, found)
        for i in range(leaves, end):
            node = np.uint64(found[i])
            start = (found[i] - tree.first_leaf) * LEAF
            top = spread(np.float32(-1))
            for part in range(0, LEAF, WIDTH):
                slot = start + part
                lowered = minimum(point_distances(tree.points, slot, sample), load(nearest, slot))
                store(nearest, slot, lowered)
                top = maximum(top, lowered)
            reach[node] = largest(top)
            farthest[node] = _first_with(reach[node], nearest, tree.order, start, LEAF)
        for i in range(leaves - 1, 0, -1):
            node, start = np.uint64(found[i]), first_child(found[i])
            reach[node] = largest(load(reach, start))
            farthest[node] = _first_with(reach[node], reach, farthest, start, WIDTH)
        distance = largest(load(reach, 0))
        if distance == 0:  # every point ties from here on, and point 0 wins
            break
        chosen[step] = _first_with(distance, reach, farthest, 0, WIDTH)


@inline
def _first_with(top: np.float32, values: Floats, indices: Slots, start: int, size: int) -> int:
    """The lowest index among the entries that have the top value."""
    ties = 0
    for part in range(0, size, WIDTH):
        ties |= at_most(spread(top), load(values, start + part)) << part
    first = 1 << 32
    while ties:
        first = min(first, indices[np.uint64(start + lowest_bit(ties))])
        ties &= ties - 1
    return first
