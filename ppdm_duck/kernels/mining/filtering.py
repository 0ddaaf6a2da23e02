"""Filter lists of item codes, such as baskets or itemsets."""

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import kernel
from ppdm_duck.kernels.mining.itemsets import Itemsets
from ppdm_duck.kernels.ragged import NO_ITEM, BoolArray, RaggedArray, as_read_only, compute_offsets


def contains_marked(lists: RaggedArray, is_marked: BoolArray, at_least: int = 1) -> BoolArray:
    """Return whether each list has `at_least` codes with `is_marked[code]`, counting duplicates."""
    is_match = np.empty(lists.size, np.bool_)
    _write_matches(as_read_only(lists), np.r_[False, is_marked], at_least, is_match)
    return is_match


def filter_lists(lists: RaggedArray, is_kept: BoolArray) -> RaggedArray:
    """Return the lists for which `is_kept` is true."""
    rows = np.flatnonzero(is_kept)
    if len(rows) == lists.size:
        return lists
    offsets = compute_offsets(lists.offsets[rows + 1] - lists.offsets[rows])
    kept = RaggedArray(offsets, np.empty(offsets[-1], np.int32))
    _copy_lists(as_read_only(lists), rows, kept)
    return kept


def filter_itemsets(itemsets: Itemsets, is_kept: BoolArray) -> Itemsets:
    """Return the itemsets for which `is_kept` is true, with their counts."""
    return Itemsets(filter_lists(itemsets.items, is_kept), itemsets.counts[is_kept])


@kernel
def _write_matches(
    lists: RaggedArray, is_marked: BoolArray, at_least: int, is_match: BoolArray
) -> None:
    """Fill `is_match` from prefix sums, which avoids a mispredicted branch at each list's end."""
    prefix_sums = np.empty(len(lists.values) + 1, np.uint32)
    total = prefix_sums[0] = 0
    for position in range(len(lists.values)):
        total += is_marked[np.uint64(lists.values[position] - NO_ITEM)]
        prefix_sums[position + 1] = total
    for row in range(len(is_match)):
        marked_count = np.uint32(
            prefix_sums[lists.offsets[row + 1]] - prefix_sums[lists.offsets[row]]
        )
        is_match[row] = marked_count >= at_least


@kernel
def _copy_lists(lists: RaggedArray, rows: NDArray[np.int64], kept: RaggedArray) -> None:
    for row in range(len(rows)):
        shift = lists.offsets[rows[row]] - kept.offsets[row]
        for position in range(kept.offsets[row], kept.offsets[row + 1]):
            kept.values[np.uint64(position)] = lists.values[np.uint64(position + shift)]
