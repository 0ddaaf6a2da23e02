"""The explicit stack of the depth-first search.

Each row is a candidate: (item id, support count, row of its tid bitset). The candidates of one
level are contiguous and sorted by descending count, and each is extended by those before it.
"""

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, kernel, subroutine
from ppdm_duck.kernels.mining.index import BasketIndex
from ppdm_duck.kernels.ragged import Int32Array, UInt32Array, UInt64Array


@subroutine
def intersect_bitsets(bitsets: UInt64Array, left: int, right: int, target: int) -> int:
    """Write the intersection of rows `left` and `right` to row `target`, and count its bits."""
    count = 0
    for word in range(bitsets.shape[1]):
        intersection = bitsets[np.uint64(left), word] & bitsets[np.uint64(right), word]
        bitsets[np.uint64(target), word] = intersection
        count += count_bits(intersection)
    return count


@subroutine
def insert_candidate(stack: Int32Array, start: int, end: int, item: int, count: int) -> None:
    """Insert the candidate whose bitset is row `end` into the sorted level `stack[start:end]`."""
    position = end
    while position > start and stack[position - 1, 1] < count:
        write_candidate(
            stack, position, stack[position - 1, 0], stack[position - 1, 1], stack[position - 1, 2]
        )
        position -= 1
    write_candidate(stack, position, item, count, end)


@subroutine
def write_candidate(stack: Int32Array, position: int, item: int, count: int, row: int) -> None:
    """Write a candidate to `stack[position]`."""
    stack[position, 0], stack[position, 1], stack[position, 2] = item, count, row


@subroutine
def initialize_stack(
    stack: Int32Array,
    index: BasketIndex,
    root: int,
    extensions: UInt32Array,
    row_of_rank: UInt32Array,
) -> None:
    """Write the extensions, with `root` in their last element, and reset their `row_of_rank`."""
    extensions[-1] = root
    for row in range(len(extensions)):
        write_candidate(stack, row, index.item_ids[extensions[row]], index.counts[root], row)
        row_of_rank[extensions[row]] = 0


@kernel
def double_capacity(values: Int32Array) -> Int32Array:
    """Return a copy of `values` with twice the length. The second half is uninitialized."""
    grown = np.empty(2 * len(values), np.int32)
    for position in range(len(values)):
        grown[position] = values[position]
    return grown
