"""Build Bloom filters, and count the basket filters that contain each candidate filter.

A filter is a row of 64-bit words. A basket's filter may be folded to a power-of-two number of
words, and then represents those words repeated to the full length.

Counting uses a bit-sliced index: one bitset of baskets for each filter bit, so that a count is an
intersection of slices. Consecutive candidates share most of their bits. The baskets that have the
shared bits are found once for each run of candidates and, if they are few, transposed again into
much shorter slices.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, kernel, subroutine
from ppdm_duck.kernels.mining.projection import transpose_bits
from ppdm_duck.kernels.ragged import NO_ITEM, Int64Array, RaggedArray, UInt64Array, compute_offsets
from ppdm_duck.kernels.threads import map_in_threads, split_range

BitPositions = NDArray[np.uint16]
"""By item code and hash function, the filter bit that the item sets."""

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_BLOCK_BITS = 1 << 27  # total size of the bit slices of one block of baskets
_MIN_SPAN_LENGTH = 2048


class FoldedFilters(NamedTuple):
    """Bloom filters of varying length. Filter `i` is `words[offsets[i]:offsets[i + 1]]`."""

    offsets: Int64Array
    words: UInt64Array

    @staticmethod
    def from_matrices(matrices: Sequence[UInt64Array]) -> FoldedFilters:
        """Concatenate matrices whose rows are filters. The matrices may differ in width."""
        lengths = np.repeat(
            [matrix.shape[1] for matrix in matrices], [len(matrix) for matrix in matrices]
        )
        return FoldedFilters(
            compute_offsets(lengths), np.concatenate([matrix.ravel() for matrix in matrices])
        )


def build_filters(lists: RaggedArray, bit_positions: BitPositions, bit_count: int) -> UInt64Array:
    """Return a full-length filter of `bit_count` bits for each list of item codes."""
    filters = np.zeros((lists.size, bit_count // 64), np.uint64)
    _set_bits(lists, bit_positions, filters)
    return filters


def count_containing_filters(
    baskets: FoldedFilters, candidates: UInt64Array, hash_count: int
) -> Int64Array:
    """Count the basket filters that have every bit of each candidate filter.

    Args:
        baskets: One filter for each basket.
        candidates: One full-length filter in each row.
        hash_count: The maximum number of bits that one item sets.
    """
    counts, bit_count = np.zeros(len(candidates), np.int64), 64 * candidates.shape[1]
    block_size = _BLOCK_BITS // bit_count
    for block_start in range(0, len(baskets.offsets) - 1, block_size):
        block = FoldedFilters(
            baskets.offsets[block_start : block_start + block_size + 1], baskets.words
        )
        bit_slices = _build_bit_slices(block, np.arange(len(block.offsets) - 1), bit_count)
        count_span = partial(_count_runs, block, bit_slices, candidates, hash_count, counts)
        map_in_threads(
            count_span,
            split_range(len(candidates), min_length=_MIN_SPAN_LENGTH),
            "Counting filters",
        )
    return counts


@kernel
def _set_bits(lists: RaggedArray, bit_positions: BitPositions, filters: UInt64Array) -> None:
    for row in range(len(filters)):
        for position in range(lists.offsets[row], lists.offsets[row + 1]):
            if lists.values[position] != NO_ITEM:
                for hash_index in range(bit_positions.shape[1]):
                    bit = bit_positions[lists.values[position], hash_index]
                    filters[row, bit >> 6] |= _ONE << np.uint64(bit & 63)


@kernel
def _build_bit_slices(
    baskets: FoldedFilters, basket_indices: Int64Array, bit_count: int
) -> UInt64Array:
    """Return, for each bit of a full-length filter, the bitset of selected baskets that have it."""
    bit_slices = np.empty((bit_count, (len(basket_indices) + 63) // 64), np.uint64)
    bit_matrix = np.empty(64, np.uint64)
    for basket_word in range(bit_slices.shape[1]):
        for word in range(bit_count // 64):
            for row in range(min(64, len(basket_indices) - 64 * basket_word)):
                basket = basket_indices[64 * basket_word + row]
                start, end = baskets.offsets[basket], baskets.offsets[basket + 1]
                bit_matrix[row] = baskets.words[start + (word & (end - start - 1))]
            transpose_bits(
                bit_matrix
            )  # Rows past the last basket are stale, but callers mask them.
            for bit in range(64):
                bit_slices[64 * word + bit, basket_word] = bit_matrix[bit]
    return bit_slices


@kernel
def _count_runs(
    baskets: FoldedFilters,
    bit_slices: UInt64Array,
    candidates: UInt64Array,
    hash_count: int,
    counts: Int64Array,
    span: tuple[int, int],
) -> None:
    """Add to `counts` for the candidates in `span`, one run of similar candidates at a time."""
    basket_count, (bit_count, basket_word_count), word_count = (
        len(baskets.offsets) - 1,
        bit_slices.shape,
        candidates.shape[1],
    )
    shared_bits = np.empty(word_count, np.uint64)
    remaining_bits = np.empty(word_count, np.uint64)
    run_matches = np.empty(basket_word_count, np.uint64)
    candidate_matches = np.empty(basket_word_count, np.uint64)
    start, span_end = span
    while start < span_end:
        end = _find_run_end(candidates, start, span_end, hash_count, shared_bits)
        _set_first_bits(run_matches, basket_count)
        match_count = _intersect_slices(bit_slices, shared_bits, run_matches)
        run_slices = bit_slices
        if (end - start) * (
            basket_word_count - match_count // 64
        ) > 2 * word_count * match_count:  # the cost of transposing
            run_slices = _build_bit_slices(
                baskets, _list_set_bits(run_matches, match_count), bit_count
            )
            _set_first_bits(run_matches, match_count)
        for row in range(start, end):
            for word in range(word_count):
                remaining_bits[word] = candidates[row, word] & ~shared_bits[word]
            for basket_word in range(run_slices.shape[1]):
                candidate_matches[basket_word] = run_matches[basket_word]
            counts[row] += _intersect_slices(run_slices, remaining_bits, candidate_matches)
        start = end


@kernel
def _list_set_bits(bitset: UInt64Array, count: int) -> Int64Array:
    """Return the indices of the `count` set bits in `bitset`."""
    indices, end = np.empty(count, np.int64), 0
    for word_index in range(len(bitset)):
        word = bitset[word_index]
        while word:
            indices[end] = 64 * word_index + find_lowest_bit(word)
            word &= word - _ONE
            end += 1
    return indices


@subroutine
def _find_run_end(
    candidates: UInt64Array, start: int, span_end: int, hash_count: int, shared_bits: UInt64Array
) -> int:
    """Return the end of the run that begins at `start`, and write its `shared_bits`.

    A run continues while its filters share all bits of the first except those of one item.
    """
    min_shared_count = -hash_count
    for word in range(len(shared_bits)):
        shared_bits[word] = candidates[start, word]
        min_shared_count += count_bits(shared_bits[word])
    for row in range(start + 1, span_end):
        shared_count = 0
        for word in range(len(shared_bits)):
            shared_count += count_bits(shared_bits[word] & candidates[row, word])
        if shared_count < max(min_shared_count, hash_count // 2):
            return row
        for word in range(len(shared_bits)):
            shared_bits[word] &= candidates[row, word]
    return span_end


@subroutine
def _set_first_bits(bitset: UInt64Array, count: int) -> None:
    """Set the first `count` bits of `bitset` and clear the others."""
    for word in range(len(bitset)):
        bitset[word] = ~_ZERO if word < count // 64 else _ZERO
    if count % 64:
        bitset[count // 64] = (_ONE << np.uint64(count % 64)) - _ONE


@subroutine
def _intersect_slices(
    bit_slices: UInt64Array, required_bits: UInt64Array, matches: UInt64Array
) -> int:
    """Clear the baskets in `matches` that lack one of `required_bits`, and count the others."""
    for word in range(len(required_bits)):
        remaining = required_bits[word]
        while remaining:
            bit = np.uint64(64 * word + find_lowest_bit(remaining))
            for basket_word in range(bit_slices.shape[1]):
                matches[basket_word] &= bit_slices[bit, basket_word]
            remaining &= remaining - _ONE
    count = 0
    for basket_word in range(bit_slices.shape[1]):
        count += count_bits(matches[basket_word])
    return count
