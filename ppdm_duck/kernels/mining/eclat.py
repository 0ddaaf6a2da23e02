"""Eclat (Zaki 2000) on the tid bitsets of each root's projection, with perfect extension pruning.

A perfect extension of an itemset is an item that occurs in all of its baskets. Adding any subset of
the perfect extensions leaves the support unchanged, so they are not searched, and one record
represents all of those itemsets.

Records are written in depth-first order. Each is the header `prefix_length, added_count, count`
followed by the added items. A record inherits the first `prefix_length` items of the previous one.
Its first added item is required, and the other added items are perfect extensions.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import is_cancelled, kernel
from ppdm_duck.kernels.mining.index import HEAD_SIZE, BasketIndex
from ppdm_duck.kernels.mining.projection import (
    collect_tail_occurrences,
    fill_tid_bitsets,
    find_extensions,
    find_root_tids,
)
from ppdm_duck.kernels.mining.result_limit import SpanSearch, search_within_limit
from ppdm_duck.kernels.mining.stack import (
    double_capacity,
    initialize_stack,
    insert_candidate,
    intersect_bitsets,
)
from ppdm_duck.kernels.mining.taxonomy import AncestorMap, is_descendant
from ppdm_duck.kernels.ragged import Int32Array, Int64Array
from ppdm_duck.kernels.threads import StopFlag, get_thread_count

# An itemset of this length has more subsets than any result limit allows. Perfect extensions are
# capped at the same number (the rest are searched normally), so a record fits in a 64-bit mask.
MAX_ITEMSET_LENGTH = 31
HEADER_LENGTH = 3

_BINOMIALS = np.array(
    [[comb(n, k) for k in range(MAX_ITEMSET_LENGTH + 1)] for n in range(MAX_ITEMSET_LENGTH + 1)]
)
_TASKS_PER_THREAD = 12
_MIN_TIDS_PER_TASK = 2**14  # A smaller task may take longer to start than to run.


class CompressedItemsets(NamedTuple):
    """The frequent itemsets of a span of roots, as perfect-extension records."""

    records: Int32Array
    counts_by_length: Int64Array
    """For each length, the number of itemsets that the records represent."""


def mine_compressed_itemsets(
    index: BasketIndex,
    min_count: int | Int64Array,
    max_len: int | None,
    limit: int,
    spans: Sequence[tuple[int, int]] | None = None,
    ancestor_map: AncestorMap | None = None,
) -> list[CompressedItemsets]:
    """Mine all frequent itemsets, in an order that depends only on the support counts.

    Args:
        index: The indexed baskets.
        min_count: One support threshold, or one for each item id.
        max_len: The maximum itemset length, or None for no maximum.
        limit: The maximum number of itemsets.
        spans: If given, mine only the itemsets whose highest rank is in one of these spans.
        ancestor_map: If given, skip itemsets that contain an item and its ancestor. This disables
            perfect extensions, because one record could include both.

    Returns:
        One element for each span of roots, to pass to `expand_itemsets`.

    Raises:
        ResultLimitError: There are more than `limit` itemsets.
    """
    length_limit = min(max_len or MAX_ITEMSET_LENGTH, MAX_ITEMSET_LENGTH)
    min_counts = get_min_counts_by_rank(index, min_count)

    def search_span(
        root_span: tuple[int, int], remaining_limit: int, stop_flag: StopFlag
    ) -> tuple[CompressedItemsets, int]:
        counts_by_length = np.zeros(MAX_ITEMSET_LENGTH + 1, np.int64)
        records = _search_depth_first(
            index,
            *root_span,
            min_counts,
            ancestor_map,
            length_limit,
            remaining_limit,
            counts_by_length,
            stop_flag,
        )
        return CompressedItemsets(records, counts_by_length), int(counts_by_length.sum())

    return search_roots(index, search_span, limit, spans)


def get_min_counts_by_rank(index: BasketIndex, min_count: int | Int64Array) -> Int64Array:
    """Return each rank's threshold, given one threshold or one for each item id."""
    return np.full(len(index.item_ids), min_count, np.int64)[index.item_ids]


def search_roots[Result](
    index: BasketIndex,
    search: SpanSearch[Result],
    limit: int,
    spans: Sequence[tuple[int, int]] | None = None,
) -> list[Result]:
    """Run `search` on spans of roots in threads, and return the results in span order."""
    # High ranks have the most extensions, so starting with them balances the threads.
    spans = _split_roots(index.counts) if spans is None else spans
    return search_within_limit(search, spans[::-1], limit, "Mining")[::-1]


def _split_roots(counts: Int64Array) -> list[tuple[int, int]]:
    """Split the roots into spans of similar total count: many, as their cost is unpredictable."""
    cumulative_counts = np.cumsum(counts)
    tids_per_task = max(
        int(counts.sum()) // (_TASKS_PER_THREAD * get_thread_count()), _MIN_TIDS_PER_TASK
    )
    starts = np.flatnonzero(np.diff(cumulative_counts // tids_per_task, prepend=-1)).tolist()
    return list(zip(starts, [*starts[1:], len(counts)], strict=False))


@kernel
def _search_depth_first(
    index: BasketIndex,
    first_root: int,
    end_root: int,
    min_counts: Int64Array,
    ancestor_map: AncestorMap | None,
    max_len: int,
    limit: int,
    counts_by_length: Int64Array,
    stop_flag: StopFlag,
) -> Int32Array:
    """Return the records of the itemsets whose rarest item is in `range(first_root, end_root)`.

    Returns an empty array if cancelled or once more than `limit` itemsets are found.
    """
    records, record_end, itemset_count = np.empty(1024, np.int32), 0, 0
    extensions = np.empty(end_root + HEAD_SIZE + 1, np.uint32)
    row_of_rank, bit_matrix = np.zeros(end_root, np.uint32), np.empty(64, np.uint64)
    tid_buffer = np.empty(index.counts[first_root] + 1, np.uint32)
    occurrence_buffer = np.empty((len(index.tail_ranks), 2), np.uint32)
    level_start = np.zeros(MAX_ITEMSET_LENGTH + 2, np.int64)
    level_end = np.zeros(MAX_ITEMSET_LENGTH + 2, np.int64)
    cursor = np.zeros(MAX_ITEMSET_LENGTH + 2, np.int64)
    prefix_lengths = np.zeros(MAX_ITEMSET_LENGTH + 2, np.int64)

    for root in range(first_root, end_root):
        min_count = min_counts[root]
        find_root_tids(index, root, tid_buffer)
        # Single items need only their counts, not bitsets.
        tids = tid_buffer[: index.counts[root] if max_len > 1 else 0]
        occurrences = occurrence_buffer[
            : collect_tail_occurrences(index, root, tids, occurrence_buffer)
        ]
        extension_count = find_extensions(root, occurrences, min_count, extensions, row_of_rank)
        # Each level is smaller than its parent. The memory of unused rows is never touched.
        capacity = (extension_count + 1) * (min(max_len, extension_count) + 1)
        bitsets = np.empty((capacity, (len(tids) + 63) // 64), np.uint64)
        stack = np.empty((capacity, 3), np.int32)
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
            if itemset_count > limit or is_cancelled(stop_flag):
                return records[:0]
            cursor[level] += 1
            if record_end + HEADER_LENGTH + MAX_ITEMSET_LENGTH + 1 > len(records):
                records = double_capacity(records)
            count, length = stack[candidate, 1], level + 1
            records[record_end + HEADER_LENGTH], added_count = stack[candidate, 0], 1
            start = end = level_end[level]
            for other in range(level_start[level], candidate if length < max_len else 0):
                joint_count = intersect_bitsets(bitsets, stack[candidate, 2], stack[other, 2], end)
                if ancestor_map is not None:
                    item, other_item = stack[candidate, 0], stack[other, 0]
                    if joint_count >= min_count and not (
                        is_descendant(ancestor_map, item, other_item)
                        or is_descendant(ancestor_map, other_item, item)
                    ):
                        insert_candidate(stack, start, end, other_item, joint_count)
                        end += 1
                elif (
                    joint_count == count
                    and prefix_lengths[level] + added_count - length < MAX_ITEMSET_LENGTH
                ):
                    records[record_end + HEADER_LENGTH + added_count] = stack[other, 0]
                    added_count += 1
                elif joint_count >= min_count:
                    insert_candidate(stack, start, end, stack[other, 0], joint_count)
                    end += 1
            records[record_end] = prefix_lengths[level]
            records[record_end + 1] = added_count
            records[record_end + 2] = count
            record_end += HEADER_LENGTH + added_count
            perfect_count = prefix_lengths[level] + added_count - length
            for subset_size in range(min(perfect_count, max_len - length) + 1):
                counts_by_length[length + subset_size] += _BINOMIALS[perfect_count, subset_size]
                itemset_count += _BINOMIALS[perfect_count, subset_size]
            level += 1
            level_start[level], cursor[level], level_end[level] = start, start, end
            prefix_lengths[level] = length + perfect_count
    return records[:record_end]
