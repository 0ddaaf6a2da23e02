"""Project the data onto one item, the root: build a tid bitset for each more frequent item.

Each bitset has one bit per basket that contains the root, so rare roots have short bitsets.
"""

import numpy as np

from ppdm_duck.kernels.compiler import subroutine
from ppdm_duck.kernels.mining.index import HEAD_SIZE, BasketIndex
from ppdm_duck.kernels.ragged import UInt32Array, UInt64Array

# Numba promotes a mix of signed and unsigned 64-bit integers to float.
_ZERO, _ONE = np.uint64(0), np.uint64(1)


@subroutine
def find_root_tids(index: BasketIndex, root: int, tids: UInt32Array) -> None:
    """Write the baskets that contain `root` to `tids`, which needs one extra element."""
    if root >= HEAD_SIZE:
        root_tids = index.tids[index.tid_offsets[root] :]
        for position in range(index.counts[root]):
            tids[position] = root_tids[position]
        return
    end = _ZERO
    for basket in range(len(index.head_masks)):
        tids[end] = basket
        end += index.head_masks[basket] >> np.uint64(root) & _ONE


@subroutine
def collect_tail_occurrences(
    index: BasketIndex, root: int, tids: UInt32Array, occurrences: UInt32Array
) -> int:
    """Write a (rank, position in `tids`) row for each occurrence of a tail rank below `root`.

    Returns:
        The number of rows written to `occurrences`.
    """
    end = _ZERO
    for bit in range(len(tids) if root > HEAD_SIZE else 0):
        position = np.uint64(index.tail_offsets[tids[bit]])
        while index.tail_ranks[position] != root:
            occurrences[end, 0], occurrences[end, 1] = index.tail_ranks[position], bit
            end += _ONE
            position += _ONE
    return int(np.int64(end))


@subroutine
def find_extensions(
    root: int,
    occurrences: UInt32Array,
    min_count: int,
    extensions: UInt32Array,
    row_of_rank: UInt32Array,
) -> int:
    """List the head ranks below `root`, then the tail ranks that are frequent together with it.

    `row_of_rank` must be zero on entry. On return, it maps each listed tail rank to its position in
    `extensions`.

    Returns:
        The number of ranks written to `extensions`.
    """
    extension_count = seen_count = min(root, HEAD_SIZE)
    for head_rank in range(extension_count):
        extensions[head_rank] = head_rank
    for occurrence in range(len(occurrences)):
        rank = occurrences[occurrence, 0]
        extensions[np.uint64(seen_count)] = rank
        seen_count += row_of_rank[rank] == 0
        row_of_rank[rank] += 1
    for rank in extensions[extension_count:seen_count]:
        is_frequent = row_of_rank[rank] >= min_count
        extensions[np.uint64(extension_count)] = rank
        row_of_rank[rank] = 0
        extension_count += is_frequent
    # Sort by rank, so that the result does not depend on the order of the baskets.
    tail = extensions[HEAD_SIZE : max(extension_count, HEAD_SIZE)]
    for rank in tail:
        row = HEAD_SIZE
        for other in range(len(tail)):
            row += tail[other] < rank
        row_of_rank[rank] = row
    for row in range(HEAD_SIZE, extension_count):
        while row_of_rank[extensions[row]] != row:
            rank = extensions[row]
            extensions[row] = extensions[row_of_rank[rank]]
            extensions[row_of_rank[rank]] = rank
    return extension_count


@subroutine
def fill_tid_bitsets(
    head_masks: UInt64Array,
    tids: UInt32Array,
    occurrences: UInt32Array,
    extension_count: int,
    row_of_rank: UInt32Array,
    bitsets: UInt64Array,
    bit_matrix: UInt64Array,
) -> None:
    """Write the tid bitset of each extension, followed by that of the root."""
    for row in range(HEAD_SIZE, extension_count):
        for word in range(bitsets.shape[1]):
            bitsets[row, word] = 0
    # The bits of unlisted ranks go to row 0, which the head then overwrites.
    for occurrence in range(len(occurrences) if extension_count > HEAD_SIZE else 0):
        bit = np.uint64(occurrences[occurrence, 1])
        bitsets[row_of_rank[occurrences[occurrence, 0]], bit >> np.uint64(6)] |= _ONE << (
            bit & np.uint64(63)
        )
    for word in range(bitsets.shape[1]):
        baskets = tids[64 * word : 64 * word + 64]
        for lane in range(64):
            bit_matrix[lane] = head_masks[baskets[lane]] if lane < len(baskets) else _ZERO
        transpose_bits(bit_matrix)
        for row in range(min(extension_count, HEAD_SIZE)):
            bitsets[row, word] = bit_matrix[row]
        bitsets[extension_count, word] = ~_ZERO >> np.uint64(64 - len(baskets))


@subroutine
def transpose_bits(bit_matrix: UInt64Array) -> None:
    """Transpose a 64 x 64 bit matrix in place by recursive block swaps (Hacker's Delight, 7-3)."""
    _swap_blocks(bit_matrix, 32, np.uint64(0x00000000FFFFFFFF))
    _swap_blocks(bit_matrix, 16, np.uint64(0x0000FFFF0000FFFF))
    _swap_blocks(bit_matrix, 8, np.uint64(0x00FF00FF00FF00FF))
    _swap_blocks(bit_matrix, 4, np.uint64(0x0F0F0F0F0F0F0F0F))
    _swap_blocks(bit_matrix, 2, np.uint64(0x3333333333333333))
    _swap_blocks(bit_matrix, 1, np.uint64(0x5555555555555555))


@subroutine
def _swap_blocks(bit_matrix: UInt64Array, block_size: int, low_mask: np.uint64) -> None:
    """Swap the off-diagonal blocks. A constant `block_size` unrolls into vector instructions."""
    for block in range(32 // block_size):
        for row in range(2 * block_size * block, 2 * block_size * block + block_size):
            difference = (
                (bit_matrix[row] >> np.uint64(block_size)) ^ bit_matrix[row + block_size]
            ) & low_mask
            bit_matrix[row] ^= difference << np.uint64(block_size)
            bit_matrix[row + block_size] ^= difference
