"""Mine closed itemsets, maximal itemsets and generators without listing all frequent itemsets.

A root's projection contains only more frequent items, so the search finds candidates that are
closed or maximal among those items. If a rarer item extends a candidate, the first such item is the
root of another candidate with exactly that one extra item. Each candidate therefore eliminates the
itemset obtained by removing its root, and the remaining candidates are the result. Generators are
mined as frequent itemsets without their perfect extensions.
"""

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, is_cancelled, kernel, subroutine
from ppdm_duck.kernels.mining.eclat import get_min_counts_by_rank, search_roots
from ppdm_duck.kernels.mining.index import HEAD_SIZE, BasketIndex
from ppdm_duck.kernels.mining.itemsets import Itemsets
from ppdm_duck.kernels.mining.projection import (
    collect_tail_occurrences,
    fill_tid_bitsets,
    find_extensions,
    find_root_tids,
)
from ppdm_duck.kernels.mining.result_limit import ITEMS_PER_SIZE_UNIT
from ppdm_duck.kernels.mining.stack import (
    double_capacity,
    initialize_stack,
    insert_candidate,
    intersect_bitsets,
    write_candidate,
)
from ppdm_duck.kernels.mining.subsumption import GENERATORS, KIND_CODES, MAXIMAL, filter_condensed
from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)
from ppdm_duck.kernels.threads import StopFlag

_HEADER_LENGTH = 3


def mine_condensed_itemsets(
    index: BasketIndex, min_count: int | Int64Array, kind: str, max_len: int | None, limit: int
) -> Itemsets:
    """Mine the closed itemsets, maximal itemsets or generators.

    Args:
        index: The indexed baskets.
        min_count: One support threshold, or one for each item id.
        kind: "closed", "maximal" or "generators".
        max_len: The result is exact up to this length. The caller must discard longer itemsets,
            which may be false positives.
        limit: The maximum total size of the candidates.

    Raises:
        ResultLimitError: The candidates exceed `limit`.
    """
    min_counts, item_count = get_min_counts_by_rank(index, min_count), len(index.item_ids)
    length_limit = min(max_len or item_count, item_count) + (kind != "generators")

    def search_span(
        roots: tuple[int, int], remaining_limit: int, stop_flag: StopFlag
    ) -> tuple[tuple[Int32Array, Int32Array], int]:
        headers, items, size = _search_depth_first(
            index, *roots, min_counts, KIND_CODES[kind], length_limit, remaining_limit, stop_flag
        )
        return (headers, items), size

    parts = search_roots(index, search_span, limit)
    headers, items = (
        np.concatenate([np.empty(0, np.int32), *(part[n] for part in parts)]) for n in range(2)
    )
    lengths, counts, roots = headers.reshape(-1, _HEADER_LENGTH).T
    candidates = Itemsets(RaggedArray(compute_offsets(lengths), items), counts.astype(np.int64))
    return filter_condensed(
        candidates, item_count, kind, None if kind == "generators" else roots.copy()
    )


@kernel
def _search_depth_first(
    index: BasketIndex,
    first_root: int,
    end_root: int,
    min_counts: Int64Array,
    kind: int,
    max_len: int,
    limit: int,
    stop_flag: StopFlag,
) -> tuple[Int32Array, Int32Array, int]:
    """Return each candidate's (length, count, root), their sorted items, and their total size.

    A branch is pruned if an item reserved for another branch occurs in all of its baskets, as in
    LCM (Uno et al. 2004). For maximal itemsets, a lookahead adds the first items of a level for as
    long as they stay frequent together, as in Max-Miner (Bayardo 1998).
    """
    headers = np.empty(_HEADER_LENGTH * 256, np.int32)
    items = np.empty(end_root + 1024, np.int32)
    header_end = item_end = size = 0
    extensions = np.empty(end_root + HEAD_SIZE + 1, np.uint32)
    row_of_rank, bit_matrix = np.zeros(end_root, np.uint32), np.empty(64, np.uint64)
    tid_buffer = np.empty(index.counts[first_root] + 1, np.uint32)
    occurrence_buffer = np.empty((len(index.tail_ranks), 2), np.uint32)
    level_start = np.zeros(end_root + 2, np.int64)
    level_end = np.zeros(end_root + 2, np.int64)
    cursor = np.zeros(end_root + 2, np.int64)
    prefix_lengths = np.zeros(end_root + 2, np.int64)
    current_items = np.empty(end_root + 1, np.int32)

    for root in range(first_root, end_root):
        min_count = min_counts[root]
        find_root_tids(index, root, tid_buffer)
        tids = tid_buffer[: index.counts[root]]
        occurrences = occurrence_buffer[
            : collect_tail_occurrences(index, root, tids, occurrence_buffer)
        ]
        extension_count = find_extensions(root, occurrences, min_count, extensions, row_of_rank)
        bitsets = np.empty((4 * extension_count + 4, (len(tids) + 63) // 64), np.uint64)
        stack = np.empty((len(bitsets), 3), np.int32)
        fill_tid_bitsets(
            index.head_masks, tids, occurrences, extension_count, row_of_rank, bitsets, bit_matrix
        )
        initialize_stack(stack, index, root, extensions[: extension_count + 1], row_of_rank)

        level, cursor[0], level_end[0] = 0, extension_count, extension_count + 1
        while level >= 0:
            candidate = cursor[level]
            if candidate == level_end[level]:
                level -= 1
                continue
            if size > limit or is_cancelled(stop_flag):
                return headers[:0], items[:0], size
            cursor[level] += 1
            count, row = int(stack[candidate, 1]), int(stack[candidate, 2])
            if kind != GENERATORS and _has_pending_extension(
                bitsets, stack, cursor, level_end, level, row, count
            ):
                continue
            start = end = level_end[level]
            if start + extension_count + 2 > len(stack):
                bitsets, stack = _grow_stack(bitsets, stack)
            current_items[prefix_lengths[level]] = stack[candidate, 0]
            length = prefix_lengths[level] + 1
            is_leaf = kind == GENERATORS and length == max_len
            for other in range(level_start[level], 0 if is_leaf else candidate):
                joint_count = intersect_bitsets(bitsets, row, stack[other, 2], end)
                if joint_count == count:
                    current_items[length] = stack[other, 0]
                    length += kind != GENERATORS
                elif joint_count >= min_count and (
                    kind != GENERATORS or joint_count < stack[other, 1]
                ):
                    insert_candidate(stack, start, end, stack[other, 0], joint_count)
                    end += 1
            if length > max_len:
                continue
            level += 1
            level_start[level], cursor[level], level_end[level] = start, start, end
            prefix_lengths[level] = length

            if kind == MAXIMAL:
                for other in range(start, end):
                    scratch_row = end + other % 2
                    joint_count = intersect_bitsets(bitsets, row, stack[other, 2], scratch_row)
                    if joint_count < min_count:
                        break
                    current_items[length] = stack[other, 0]
                    row = scratch_row
                    count = joint_count
                    length += 1
                    cursor[level] += 1
                if length > max_len or _has_pending_extension(
                    bitsets, stack, cursor, level_end, level, row, count, count - min_count
                ):
                    continue
            if header_end == len(headers):
                headers = double_capacity(headers)
            if item_end + length > len(items):
                items = double_capacity(items)
            headers[header_end] = length
            headers[header_end + 1] = count
            headers[header_end + 2] = current_items[0]
            _write_sorted(current_items, length, items[item_end:])
            header_end = header_end + _HEADER_LENGTH
            item_end = item_end + length
            size = size + 1 + length // ITEMS_PER_SIZE_UNIT
    return headers[:header_end], items[:item_end], size


@subroutine
def _has_pending_extension(
    bitsets: UInt64Array,
    stack: Int32Array,
    cursor: Int64Array,
    level_end: Int64Array,
    level: int,
    row: int,
    count: int,
    slack: int = 0,
) -> bool:
    """Return whether an unvisited candidate is in all but `slack` of the baskets of `row`."""
    for ancestor_level in range(level, 0, -1):
        for other in range(cursor[ancestor_level], level_end[ancestor_level]):
            if stack[other, 1] < count - slack:
                break
            missing_count, other_row = 0, np.uint64(stack[other, 2])
            for word in range(bitsets.shape[1]):
                missing_count += count_bits(
                    bitsets[np.uint64(row), word] & ~bitsets[other_row, word]
                )
                if missing_count > slack:
                    break
            if missing_count <= slack:
                return True
    return False


@subroutine
def _write_sorted(items: Int32Array, length: int, out: Int32Array) -> None:
    """Sort `items[:length]` into `out` by counting smaller items, which needs no branches."""
    for index in range(length):
        item, position = items[index], 0
        for other in range(length):
            position += items[other] < item
        out[np.uint64(position)] = item


@kernel
def _grow_stack(bitsets: UInt64Array, stack: Int32Array) -> tuple[UInt64Array, Int32Array]:
    """Return copies of `bitsets` and `stack` with twice as many rows."""
    grown_bitsets = np.empty((2 * len(bitsets), bitsets.shape[1]), np.uint64)
    grown_stack = np.empty((2 * len(stack), 3), np.int32)
    for row in range(len(stack)):
        write_candidate(grown_stack, row, stack[row, 0], stack[row, 1], stack[row, 2])
        for word in range(bitsets.shape[1]):
            grown_bitsets[row, word] = bitsets[row, word]
    return grown_bitsets, grown_stack
