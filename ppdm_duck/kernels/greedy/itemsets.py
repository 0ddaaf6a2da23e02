"""The itemsets that a heuristic tries to preserve, and the baskets that support them."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, is_cancelled, kernel
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)
from ppdm_duck.kernels.ragged_ops import get_list, get_list_indices, invert_lists, take_lists
from ppdm_duck.kernels.threads import StopFlag


class TrackedItemsets(NamedTuple):
    """Non-sensitive itemsets, and how far each support can decrease while it stays frequent."""

    itemsets: RaggedArray
    slacks: Int64Array
    by_item: RaggedArray
    """For each item, the itemsets that contain it."""


def find_non_sensitive_itemsets(problem: DeletionProblem) -> TrackedItemsets:
    """Return the frequent itemsets that contain no secret."""
    item_count = problem.item_count
    by_item = invert_lists(problem.itemsets, item_count)
    is_sensitive = np.zeros(problem.itemsets.size, np.bool_)
    for secret in {
        tuple(get_list(problem.secrets, quota)) for quota in range(problem.secrets.size)
    }:
        common, *other_lists = sorted((get_list(by_item, item) for item in secret), key=len)
        for supersets in other_lists:
            positions = np.searchsorted(supersets, common).clip(max=len(supersets) - 1)
            common = common[supersets[positions] == common]
        is_sensitive[common] = True
    all_itemsets = TrackedItemsets(problem.itemsets, problem.slacks, by_item)
    return _take_itemsets(all_itemsets, np.flatnonzero(~is_sensitive))


def find_positive_border(tracked: TrackedItemsets) -> TrackedItemsets:
    """Return the maximal itemsets, in an order that depends only on their items."""
    itemsets = tracked.itemsets
    item_hashes = np.random.default_rng(0).integers(
        2**64, size=tracked.by_item.size, dtype=np.uint64
    )
    hashes = np.zeros(itemsets.size, np.uint64)
    np.add.at(hashes, get_list_indices(itemsets), item_hashes[itemsets.values])
    # The itemsets are downward closed, so a non-maximal one has a superset with one more item.
    subset_hashes = hashes[get_list_indices(itemsets)] - item_hashes[itemsets.values]
    maximal = np.flatnonzero(~np.isin(hashes, subset_hashes))
    return _take_itemsets(tracked, maximal[np.argsort(hashes[maximal])])


def _take_itemsets(tracked: TrackedItemsets, indices: Int64Array) -> TrackedItemsets:
    itemsets = take_lists(tracked.itemsets, indices)
    return TrackedItemsets(
        itemsets, tracked.slacks[indices], invert_lists(itemsets, tracked.by_item.size)
    )


class TidBitsets(NamedTuple):
    """A bitset of baskets for each item."""

    row_of_item: Int32Array
    """For each item, its row of `bits`. Row 0 is empty."""
    bits: UInt64Array


def build_item_bitsets(baskets: RaggedArray, tracked: TrackedItemsets) -> TidBitsets:
    """Build the tid bitsets of the items that occur in any tracked itemset."""
    is_tracked = (
        tracked.by_item.offsets[baskets.values + 1] > tracked.by_item.offsets[baskets.values]
    )
    items, tids = (
        baskets.values[is_tracked],
        get_list_indices(baskets)[is_tracked].astype(np.uint64),
    )
    row_of_item = np.zeros(tracked.by_item.size, np.int32)
    present_items = np.unique(items)
    row_of_item[present_items] = np.arange(1, len(present_items) + 1)
    bits = np.zeros((len(present_items) + 1, -(-baskets.size // 64)), np.uint64)
    np.bitwise_or.at(bits, (row_of_item[items], tids // 64), 1 << (tids % 64))
    return TidBitsets(row_of_item, bits)


def count_supports(
    tracked: TrackedItemsets, indices: Int32Array, bitsets: TidBitsets, stop_flag: StopFlag
) -> Int64Array:
    """Return the number of baskets in `bitsets` that contain each itemset at `indices`."""
    counts = np.zeros(len(indices), np.int64)
    _match_itemsets(tracked.itemsets, indices, bitsets, counts, np.empty(0, np.int32), stop_flag)
    return counts


def list_supporting_baskets(
    tracked: TrackedItemsets,
    indices: Int32Array,
    bitsets: TidBitsets,
    counts: Int64Array,
    stop_flag: StopFlag,
) -> RaggedArray:
    """Return the baskets that contain each itemset, given `counts` from `count_supports`."""
    tids = np.zeros(counts.sum(), np.int32)
    _match_itemsets(tracked.itemsets, indices, bitsets, np.zeros_like(counts), tids, stop_flag)
    return RaggedArray(compute_offsets(counts), tids)


@kernel
def _match_itemsets(
    itemsets: RaggedArray,
    indices: Int32Array,
    bitsets: TidBitsets,
    counts: Int64Array,
    tids: Int32Array,
    stop_flag: StopFlag,
) -> None:
    """Accumulate `counts`, and fill `tids` unless it is empty."""
    tid_end = 0
    for index, itemset in enumerate(indices):
        if is_cancelled(stop_flag):
            return
        start, end = itemsets.offsets[itemset], itemsets.offsets[itemset + 1]
        for word in range(bitsets.bits.shape[1]):
            common = ~np.uint64(0)
            for position in range(start, end):
                common &= bitsets.bits[bitsets.row_of_item[itemsets.values[position]], word]
                if not common:
                    break
            counts[index] += count_bits(common)
            while common and len(tids):
                tids[tid_end] = 64 * word + find_lowest_bit(common)
                tid_end += 1
                common &= common - np.uint64(1)
