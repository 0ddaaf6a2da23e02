"""Expand perfect-extension records into itemsets, in parallel, into arrays of their final size."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, kernel, subroutine
from ppdm_duck.kernels.mining.eclat import HEADER_LENGTH, MAX_ITEMSET_LENGTH, CompressedItemsets
from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    LabelArray,
    RaggedArray,
    compute_offsets,
)
from ppdm_duck.kernels.threads import map_in_threads

_MIN_ITEMSETS_FOR_THREADS = 50_000


class Itemsets(NamedTuple):
    """Itemsets, each sorted by item code, and their support counts."""

    items: RaggedArray
    counts: Int64Array


def expand_itemsets(
    parts: list[CompressedItemsets], labels: LabelArray, min_len: int, max_len: int | None
) -> Itemsets:
    """Expand records into the itemsets whose length is between `min_len` and `max_len`.

    Args:
        parts: The result of `mine_compressed_itemsets`.
        labels: The value to output for each item id.
        min_len: The minimum itemset length.
        max_len: The `max_len` with which `parts` was mined.
    """
    counts_by_length = np.array([part.counts_by_length for part in parts], np.int64).reshape(
        -1, MAX_ITEMSET_LENGTH + 1
    )
    counts_by_length[:, :min_len] = 0
    itemset_starts = compute_offsets(counts_by_length.sum(axis=1))
    item_starts = compute_offsets(counts_by_length @ np.arange(MAX_ITEMSET_LENGTH + 1))
    items = RaggedArray(
        np.empty(itemset_starts[-1] + 1, np.int64), np.empty(item_starts[-1], labels.dtype)
    )
    items.offsets[0] = 0
    itemsets = Itemsets(items, np.empty(itemset_starts[-1], np.int64))
    length_bounds = (min_len, min(max_len or MAX_ITEMSET_LENGTH, MAX_ITEMSET_LENGTH))

    def write_parts(part_indices: list[int]) -> None:
        for n in part_indices:
            _expand_records(
                parts[n].records,
                labels,
                *length_bounds,
                itemsets,
                itemset_starts[n],
                item_starts[n],
            )

    largest_first = np.argsort(-np.diff(item_starts)).tolist()
    is_small = itemset_starts[-1] < _MIN_ITEMSETS_FOR_THREADS
    map_in_threads(
        write_parts, [largest_first] if is_small else [[n] for n in largest_first], "Listing"
    )
    return itemsets


@kernel
def _expand_records(
    records: Int32Array,
    labels: LabelArray,
    min_len: int,
    max_len: int,
    out: Itemsets,
    row: int,
    position: int,
) -> None:
    """Write each record's itemsets, enumerated as bit masks over its sorted items."""
    items, sorted_labels = np.empty(64, np.int32), np.empty(64, labels.dtype)
    sorted_positions, is_required = np.empty(64, np.int32), np.empty(64, np.int64)
    values, offsets, counts = out.items.values, out.items.offsets, out.counts
    cursor = size = 0
    while cursor < len(records):
        prefix_length = records[cursor]
        added_count = records[cursor + 1]
        count = records[cursor + 2]
        for dropped in range(prefix_length, size):
            _shift_positions(items, sorted_positions, items[dropped], -1)
        for offset in range(added_count):
            item, sorted_position = records[cursor + HEADER_LENGTH + offset], 0
            _shift_positions(items, sorted_positions, item, 1)
            for other in range(prefix_length + offset):
                sorted_position += items[other] < item
            items[prefix_length + offset] = item
            sorted_positions[prefix_length + offset] = sorted_position
            is_required[prefix_length + offset] = offset == 0
        cursor += HEADER_LENGTH + added_count
        size, required = prefix_length + added_count, 0
        for slot in range(size):
            sorted_labels[np.uint32(sorted_positions[slot])] = labels[np.uint32(items[slot])]
            required |= is_required[slot] << sorted_positions[slot]
        optional, subset = ((1 << size) - 1) & ~required, 0
        while True:
            itemset = required | subset
            length = count_bits(itemset)
            if length >= min_len:
                while itemset:
                    values[np.uint64(position)] = sorted_labels[np.uint64(find_lowest_bit(itemset))]
                    itemset &= itemset - 1
                    position += 1
                counts[np.uint64(row)], offsets[np.uint64(row + 1)] = count, position
                row += 1
            # Enumerate the subsets of `optional`, skipping extensions of a `max_len` itemset.
            subset = (
                (subset | ~optional) + (1 if length < max_len else subset & -subset)
            ) & optional
            if subset == 0:
                break


@subroutine
def _shift_positions(items: Int32Array, sorted_positions: Int32Array, item: int, step: int) -> None:
    """Add `step` to the positions of the items above `item`. Looping over all 64 vectorizes."""
    for slot in range(64):
        sorted_positions[slot] += step * (items[slot] > item)
