"""Count the support of any itemset of frequent items directly from the basket index."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, kernel, subroutine
from ppdm_duck.kernels.mining.index import HEAD_SIZE, BasketIndex
from ppdm_duck.kernels.mining.projection import fill_tid_bitsets
from ppdm_duck.kernels.ragged import Int32Array, UInt32Array, UInt64Array

_ZERO, _ONE = np.uint64(0), np.uint64(1)


class SupportCounter(NamedTuple):
    """The read-only data that `count_support` needs."""

    baskets: BasketIndex
    ranks: Int32Array
    """For each item id, its rank."""
    head_bitsets: UInt64Array
    """For each head rank, its tid bitset over all baskets."""


class ScratchBuffers(NamedTuple):
    """One thread's working memory for `count_support`."""

    bitset: UInt64Array
    is_in_itemset: Int32Array
    """For each rank, 1 if it is in the itemset being counted. All zero between calls."""


def build_support_counter(index: BasketIndex) -> SupportCounter:
    """Build the head bitsets and the rank lookup for `index`."""
    basket_count = len(index.head_masks)
    bitsets = np.empty((HEAD_SIZE + 1, (basket_count + 63) // 64), np.uint64)
    all_tids = np.arange(basket_count, dtype=np.uint32)
    no_occurrences = np.empty((0, 2), np.uint32)
    _fill_head_bitsets(index.head_masks, all_tids, no_occurrences, bitsets, np.empty(64, np.uint64))
    return SupportCounter(index, np.argsort(index.item_ids).astype(np.int32), bitsets)


def allocate_scratch(counter: SupportCounter) -> ScratchBuffers:
    """Allocate the working memory for one thread."""
    word_count, rank_count = counter.head_bitsets.shape[1], len(counter.ranks)
    return ScratchBuffers(np.empty(word_count, np.uint64), np.zeros(rank_count, np.int32))


@kernel
def _fill_head_bitsets(
    head_masks: UInt64Array,
    all_tids: UInt32Array,
    no_occurrences: UInt32Array,
    bitsets: UInt64Array,
    bit_matrix: UInt64Array,
) -> None:
    fill_tid_bitsets(head_masks, all_tids, no_occurrences, HEAD_SIZE, all_tids, bitsets, bit_matrix)


@subroutine
def count_support(
    counter: SupportCounter, scratch: ScratchBuffers, items: Int32Array, length: int
) -> int:
    """Return the number of baskets that contain `items[:length]`.

    Intersects bitsets if all items are in the head, and otherwise scans the rarest item's baskets.
    """
    index, head_mask, rarest_rank, tail_length = counter.baskets, _ZERO, 0, 0
    for position in range(length):
        rank = counter.ranks[items[position]]
        head_mask |= np.uint64(rank < HEAD_SIZE) << np.uint64(rank & 63)
        rarest_rank, tail_length = max(rarest_rank, rank), tail_length + (rank >= HEAD_SIZE)
    if length == 1:
        return int(index.counts[rarest_rank])
    if rarest_rank < HEAD_SIZE:
        return _count_head_support(counter.head_bitsets, head_mask, scratch.bitset)
    for position in range(length):
        scratch.is_in_itemset[counter.ranks[items[position]]] = 1
    count = 0
    for tid in index.tids[index.tid_offsets[rarest_rank] : index.tid_offsets[rarest_rank + 1]]:
        if index.head_masks[tid] & head_mask == head_mask:
            entry, missing_count = np.uint64(index.tail_offsets[tid]), tail_length - 1
            while missing_count and index.tail_ranks[entry] != rarest_rank:
                missing_count -= scratch.is_in_itemset[index.tail_ranks[entry]]
                entry += _ONE
            count += missing_count == 0
    for position in range(length):
        scratch.is_in_itemset[counter.ranks[items[position]]] = 0
    return count


@subroutine
def _count_head_support(
    bitsets: UInt64Array, head_mask: np.uint64, intersection: UInt64Array
) -> int:
    for word in range(len(intersection)):
        intersection[word] = ~_ZERO
    while head_mask:
        rank = np.uint64(find_lowest_bit(head_mask))
        for word in range(len(intersection)):
            intersection[word] &= bitsets[rank, word]
        head_mask &= head_mask - _ONE
    count = 0
    for word in range(len(intersection)):
        count += count_bits(intersection[word])
    return count
