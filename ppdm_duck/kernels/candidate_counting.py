"""Count the support of candidate itemsets, using tid bitsets for one block of baskets at a time."""

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, kernel
from ppdm_duck.kernels.ragged import NO_ITEM, Int32Array, Int64Array, RaggedArray, UInt64Array

_BLOCK_WORDS = 256
_MAX_TOTAL_WORDS = 1 << 23  # across all bitsets of a block


def count_candidates(baskets: RaggedArray, item_count: int, candidates: Int32Array) -> Int64Array:
    """Return the number of baskets that contain each candidate.

    Args:
        baskets: Item codes. Only `NO_ITEM` may repeat within a basket.
        item_count: An exclusive upper bound on the codes.
        candidates: One itemset of codes in each row.
    """
    if candidates.shape[1] == 1:
        return np.bincount(baskets.values - NO_ITEM, minlength=item_count + 1)[candidates[:, 0] + 1]
    is_used = np.zeros(item_count + 1, np.bool_)  # the last entry is for `NO_ITEM`
    is_used[candidates] = True
    row_of_code = np.where(is_used, np.cumsum(is_used) - 1, NO_ITEM).astype(np.int32)
    row_count, candidate_rows = max(int(is_used.sum()), 1), row_of_code[candidates]
    word_count = max(1, min(_BLOCK_WORDS, _MAX_TOTAL_WORDS // row_count))
    counts = np.zeros(len(candidates), np.int64)
    for start in range(0, baskets.size, 64 * word_count):
        block = RaggedArray(baskets.offsets[start : start + 64 * word_count + 1], baskets.values)
        _count_block(build_tid_bitsets(block, row_of_code, row_count), candidate_rows, counts)
    return counts


def build_tid_bitsets(baskets: RaggedArray, row_of_code: Int32Array, row_count: int) -> UInt64Array:
    """Return `row_count` bitsets. Row `row_of_code[code]` marks the baskets that contain `code`.

    Codes whose row is `NO_ITEM` are skipped.
    """
    bitsets = np.zeros((row_count, -(-baskets.size // 64)), np.uint64)
    _set_bits(baskets, row_of_code, bitsets)
    return bitsets


@kernel
def _set_bits(baskets: RaggedArray, row_of_code: Int32Array, bitsets: UInt64Array) -> None:
    for basket in range(len(baskets.offsets) - 1):
        for code in baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]:
            if code != NO_ITEM and row_of_code[code] != NO_ITEM:
                bitsets[row_of_code[code], basket >> 6] |= np.uint64(1) << np.uint64(basket & 63)


@kernel
def _count_block(bitsets: UInt64Array, candidates: Int32Array, counts: Int64Array) -> None:
    """Add each candidate's support in one block to `counts`.

    Consecutive candidates share all items but the last, so the prefix is intersected once and only
    its nonzero words are read.
    """
    prefix_words = np.empty(bitsets.shape[1], np.uint64)
    word_indices = np.empty(bitsets.shape[1], np.uint64)
    last_column, nonzero_count = candidates.shape[1] - 1, 0
    for row in range(len(candidates)):
        is_new_prefix = row == 0
        for column in range(last_column):
            is_new_prefix |= candidates[row, column] != candidates[row - 1, column]
        if is_new_prefix:
            nonzero_count = 0
            for word_index in range(bitsets.shape[1]):
                word = bitsets[candidates[row, 0], word_index]
                for column in range(1, last_column):
                    word &= bitsets[candidates[row, column], word_index]
                prefix_words[nonzero_count], word_indices[nonzero_count] = word, word_index
                nonzero_count += word != 0
        bitset, count = bitsets[candidates[row, last_column]], 0
        for position in range(nonzero_count):
            count += count_bits(prefix_words[position] & bitset[word_indices[position]])
        counts[row] += count
