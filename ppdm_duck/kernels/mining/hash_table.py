"""A hash table from itemsets to their support counts.

An itemset's key is the sum of a random hash of each item, so the key of a subset takes one
subtraction. The stored keys are verified to be distinct, so looking up a stored itemset is exact.
"""

from itertools import count as count_from
from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import kernel, subroutine
from ppdm_duck.kernels.mining.itemsets import Itemsets
from ppdm_duck.kernels.ragged import Int64Array, RaggedArray

# Computing keys in batches lets the CPU overlap the cache misses of their slots.
BATCH_SIZE = 512


class ItemsetHashTable(NamedTuple):
    """An open-addressing hash table of itemsets, with linear probing."""

    item_hashes: Int64Array
    """For each item code, a random 64-bit integer."""
    slots: Int64Array
    """Rows of (key, count). A count of zero marks an empty slot."""


def build_hash_table(itemsets: Itemsets, code_count: int) -> ItemsetHashTable:
    """Build the table of distinct `itemsets`, whose codes are below `code_count`.

    If two keys collide, the table is rebuilt with new item hashes.
    """
    slot_count = 1 << (3 * itemsets.items.size // 2).bit_length()
    attempts = (
        ItemsetHashTable(
            np.random.default_rng(seed).integers(-(2**63), 2**63, code_count),
            np.zeros((slot_count, 2), np.int64),
        )
        for seed in count_from()
    )
    return next(table for table in attempts if _try_insert_all(itemsets, table))


@kernel
def _try_insert_all(itemsets: Itemsets, table: ItemsetHashTable) -> bool:
    """Insert the count of every itemset. Return False if two keys are equal."""
    size, keys = len(itemsets.counts), np.empty(BATCH_SIZE, np.int64)
    for start in range(0, size, BATCH_SIZE):
        end = min(start + BATCH_SIZE, size)
        compute_keys(itemsets.items, start, end, table.item_hashes, keys)
        for itemset in range(start, end):
            key = keys[itemset - start]
            slot = find_slot(table.slots, key)
            if table.slots[slot, 1]:
                return False
            table.slots[slot, 0], table.slots[slot, 1] = key, itemsets.counts[itemset]
    return True


@subroutine
def compute_keys(
    lists: RaggedArray, start: int, end: int, item_hashes: Int64Array, keys: Int64Array
) -> None:
    """Write the keys of the itemsets in `range(start, end)` to the start of `keys`."""
    for itemset in range(start, end):
        key = 0
        for position in range(
            np.uint64(lists.offsets[itemset]), np.uint64(lists.offsets[itemset + 1])
        ):
            key += item_hashes[np.uint32(lists.values[position])]
        keys[itemset - start] = key


@subroutine
def find_slot(slots: Int64Array, key: int) -> int:
    """Return the slot that contains `key`, or the empty slot where it would be inserted."""
    slot = key & (len(slots) - 1)
    while slots[slot, 0] != key and slots[slot, 1]:
        slot = (slot + 1) & (len(slots) - 1)
    return slot
