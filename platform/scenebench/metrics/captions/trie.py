"""A trie in a hash table, which numbers sequences: n-grams, phrases and the spellings of words."""

from typing import NamedTuple

import numpy as np

from .native import jitable
from .rows import Ints, Longs

ROOT = 0  # the empty sequence; as a result, "not found"


class Trie(NamedTuple):
    slots: Ints  # open addressing; each holds a node or ROOT
    edges: Longs  # per node, parent << 32 | symbol; the root's entry counts the other nodes
    mask: int

    @classmethod
    def empty(cls, capacity: int) -> Trie:
        """Room for `capacity` nodes, which `insert` does not check."""
        slots = 1 << (capacity + capacity // 3).bit_length()
        return cls(np.zeros(slots, np.int32), np.zeros(capacity + 1, np.int64), slots - 1)

    @property
    def size(self) -> int:
        """The number of nodes, the root included."""
        return int(self.edges[ROOT]) + 1


@jitable
def _slot(trie: Trie, edge: int) -> int:
    mixed = (edge >> 32) * 0x5BD1E995 + (edge & 0xFFFFFFFF) * 0x27D4EB2F
    slot = (mixed ^ mixed >> 23) & trie.mask
    while trie.slots[slot] != ROOT and trie.edges[trie.slots[slot]] != edge:
        slot = (slot + 1) & trie.mask
    return slot


@jitable
def find(trie: Trie, parent: int, symbol: int) -> int:
    return int(trie.slots[_slot(trie, int(parent) << 32 | int(symbol))])


@jitable
def insert(trie: Trie, parent: int, symbol: int) -> int:
    edge = int(parent) << 32 | int(symbol)
    slot = _slot(trie, edge)
    if trie.slots[slot] == ROOT:
        trie.edges[ROOT] += 1
        trie.slots[slot] = trie.edges[ROOT]
        trie.edges[trie.edges[ROOT]] = edge
    return int(trie.slots[slot])
