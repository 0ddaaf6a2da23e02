"""Find the baskets in which each itemset is exposed.

An itemset is exposed in a basket that contains it if one of its items is a candidate for deletion
there. Only those baskets can reduce its support. This is unrelated to an audit's `exposure`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, kernel, subroutine
from ppdm_duck.kernels.local_search.candidates import Candidates
from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)

BLOCK_WORDS = 32
"""Baskets are processed in blocks of this many 64-bit words, which bounds the memory used."""
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""An odd multiplier that mixes the bits of a fingerprint."""


class SparseBitsets(NamedTuple):
    """Bitsets that store only their nonzero words.

    For `j` in `range(offsets[i], offsets[i + 1])`, word `word_indices[j]` of set `i` is `bits[j]`.
    """

    offsets: Int64Array
    word_indices: Int32Array
    bits: UInt64Array


class _Block(NamedTuple):
    """Tid bitsets over one block of baskets."""

    present: UInt64Array
    """For each item, the baskets that contain it."""
    deletable: UInt64Array
    """For each item, the baskets where it is a candidate for deletion."""
    has_all_items: UInt64Array
    """The baskets that contain the itemset last passed to `_intersect_itemset`."""
    has_deletable_item: UInt64Array
    """The baskets where any item of that itemset is a candidate."""


def count_exposures(
    baskets: RaggedArray, candidates: Candidates, itemsets: RaggedArray
) -> tuple[Int64Array, UInt64Array]:
    """Return the number of baskets that expose each itemset, and a fingerprint of that set."""
    counts = np.zeros(itemsets.size, np.int64)
    fingerprints = np.zeros(itemsets.size, np.uint64)
    itemset_rows, row_of_item = _assign_item_rows(baskets, itemsets)
    with np.errstate(over="ignore"):  # Fingerprints overflow, which warns without the JIT.
        for block in _iterate_blocks(baskets, candidates, row_of_item):
            _count_block_exposures(block, itemset_rows, counts, fingerprints)
    return counts, fingerprints


def build_exposure_bitsets(
    baskets: RaggedArray, candidates: Candidates, itemsets: RaggedArray
) -> SparseBitsets:
    """Return the bitset of exposed itemsets for each basket, in the order of `candidates`."""
    lengths, word_indices, bits = [], [], []
    itemset_rows, row_of_item = _assign_item_rows(baskets, itemsets)
    for block in _iterate_blocks(baskets, candidates, row_of_item):
        dense = np.zeros((-(-itemsets.size // 64), 64 * BLOCK_WORDS), np.uint64)
        _transpose_block(block, itemset_rows, dense)
        is_nonzero = dense.T != 0
        lengths.append(is_nonzero.sum(axis=1))
        word_indices.append(np.nonzero(is_nonzero)[1].astype(np.int32))
        bits.append(dense.T[is_nonzero])
    offsets = compute_offsets(np.concatenate(lengths)[: baskets.size])
    return SparseBitsets(offsets, np.concatenate(word_indices), np.concatenate(bits))


def _assign_item_rows(
    baskets: RaggedArray, itemsets: RaggedArray
) -> tuple[RaggedArray, Int32Array]:
    """Return the itemsets as block rows, and each item's row. Items in no itemset share row 0."""
    is_used = np.bincount(itemsets.values, minlength=baskets.values.max() + 1) > 0
    row_of_item = np.cumsum(is_used, dtype=np.int32) * is_used
    return RaggedArray(itemsets.offsets, row_of_item[itemsets.values]), row_of_item


def _iterate_blocks(
    baskets: RaggedArray, candidates: Candidates, row_of_item: Int32Array
) -> Iterator[_Block]:
    shapes = [(row_of_item.max() + 1, BLOCK_WORDS)] * 2 + [(BLOCK_WORDS,)] * 2
    for block_start in range(0, baskets.size, 64 * BLOCK_WORDS):
        block = _Block(*(np.zeros(shape, np.uint64) for shape in shapes))
        _fill_block(block, baskets, candidates, row_of_item, block_start)
        yield block


@kernel
def _fill_block(
    block: _Block,
    baskets: RaggedArray,
    candidates: Candidates,
    row_of_item: Int32Array,
    block_start: int,
) -> None:
    for basket in range(block_start, min(block_start + 64 * BLOCK_WORDS, len(candidates.baskets))):
        word, bit = (basket - block_start) >> 6, np.uint64(1 << (basket & 63))
        problem_basket = candidates.baskets[basket]
        for entry in range(baskets.offsets[problem_basket], baskets.offsets[problem_basket + 1]):
            block.present[row_of_item[baskets.values[entry]], word] |= bit
        for candidate in range(candidates.offsets[basket], candidates.offsets[basket + 1]):
            block.deletable[row_of_item[candidates.items[candidate]], word] |= bit


@kernel
def _count_block_exposures(
    block: _Block, itemset_rows: RaggedArray, counts: Int64Array, fingerprints: UInt64Array
) -> None:
    for itemset in range(len(counts)):
        _intersect_itemset(block, itemset_rows, itemset)
        count, fingerprint = counts[itemset], fingerprints[itemset]
        for word in range(BLOCK_WORDS):
            exposed_bits = block.has_all_items[word] & block.has_deletable_item[word]
            count += count_bits(exposed_bits)
            fingerprint = (fingerprint ^ exposed_bits) * HASH_MULTIPLIER
            fingerprint ^= fingerprint >> np.uint64(32)
        counts[itemset], fingerprints[itemset] = count, fingerprint


@kernel
def _transpose_block(block: _Block, itemset_rows: RaggedArray, dense: UInt64Array) -> None:
    """Set each itemset's bit in `dense[word, basket]` for the baskets that expose it."""
    for itemset in range(len(itemset_rows.offsets) - 1):
        _intersect_itemset(block, itemset_rows, itemset)
        bit = np.uint64(1 << (itemset & 63))
        for word in range(BLOCK_WORDS):
            exposed_bits = block.has_all_items[word] & block.has_deletable_item[word]
            while exposed_bits:
                dense[itemset >> 6, 64 * word + find_lowest_bit(exposed_bits)] |= bit
                exposed_bits &= exposed_bits - np.uint64(1)


@subroutine
def _intersect_itemset(block: _Block, itemset_rows: RaggedArray, itemset: int) -> None:
    for word in range(BLOCK_WORDS):
        block.has_all_items[word], block.has_deletable_item[word] = ~np.uint64(0), 0
    for entry in range(itemset_rows.offsets[itemset], itemset_rows.offsets[itemset + 1]):
        row = itemset_rows.values[entry]
        for word in range(BLOCK_WORDS):
            block.has_all_items[word] &= block.present[row, word]
            block.has_deletable_item[word] |= block.deletable[row, word]
