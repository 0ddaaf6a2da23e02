"""Select closed, maximal or generator itemsets by comparing each with its immediate subsets."""

import numpy as np

from ppdm_duck.kernels.compiler import kernel, subroutine
from ppdm_duck.kernels.mining.filtering import filter_itemsets
from ppdm_duck.kernels.mining.hash_table import (
    BATCH_SIZE,
    ItemsetHashTable,
    build_hash_table,
    compute_keys,
    find_slot,
)
from ppdm_duck.kernels.mining.itemsets import Itemsets
from ppdm_duck.kernels.ragged import BoolArray, Int32Array, RaggedArray
from ppdm_duck.kernels.threads import map_in_threads, split_range

CLOSED, MAXIMAL, GENERATORS = range(3)
KIND_CODES = {"closed": CLOSED, "maximal": MAXIMAL, "generators": GENERATORS}

_MIN_SPAN_LENGTH = 20_000


def filter_condensed(
    itemsets: Itemsets, code_count: int, kind: str, roots: Int32Array | None = None
) -> Itemsets:
    """Keep the closed itemsets, maximal itemsets or generators among `itemsets`.

    An itemset is closed or maximal if no listed superset subsumes it, and a generator if all its
    subsets have higher counts. The empty itemset is never listed, so an item that occurs in every
    basket is still a generator.

    Args:
        itemsets: Distinct itemsets, each sorted.
        code_count: An exclusive upper bound on the item codes.
        kind: "closed", "maximal" or "generators".
        roots: If given, compare each itemset only with the subset that lacks this item.
    """
    size = itemsets.items.size
    index_table = build_hash_table(Itemsets(itemsets.items, np.arange(1, size + 1)), code_count)
    is_kept = np.ones(size, np.bool_)
    removed_items = np.empty(0, np.int32) if roots is None else roots
    map_in_threads(
        lambda span: _mark_subsumed(
            itemsets, *span, index_table, removed_items, KIND_CODES[kind], is_kept
        ),
        split_range(size, min_length=_MIN_SPAN_LENGTH, spans_per_thread=16),
        "Filtering itemsets",
    )
    return filter_itemsets(itemsets, is_kept)


@kernel
def _mark_subsumed(
    itemsets: Itemsets,
    start: int,
    end: int,
    index_table: ItemsetHashTable,
    roots: Int32Array,
    kind: int,
    is_kept: BoolArray,
) -> None:
    """Clear `is_kept` for the itemsets that those in `range(start, end)` show to be redundant."""
    (offsets, codes), counts = itemsets
    keys = np.empty(BATCH_SIZE, np.int64)
    for batch_start in range(start, end, BATCH_SIZE):
        batch_end = min(batch_start + BATCH_SIZE, end)
        compute_keys(itemsets.items, batch_start, batch_end, index_table.item_hashes, keys)
        for itemset in range(batch_start, batch_end):
            item_start, item_end = offsets[itemset], offsets[itemset + 1]
            subset_count = (
                0 if item_end == item_start + 1 else 1 if len(roots) else item_end - item_start
            )
            for position in range(item_start, item_start + subset_count):
                item = roots[itemset] if len(roots) else codes[position]
                key = keys[itemset - batch_start] - index_table.item_hashes[np.uint32(item)]
                subset = index_table.slots[find_slot(index_table.slots, key), 1] - 1
                has_equal_count = subset >= 0 and counts[subset] == counts[itemset]
                if kind == GENERATORS:
                    if has_equal_count or not _equals_without_item(
                        itemsets.items, subset, itemset, item
                    ):
                        is_kept[itemset] = False
                        break
                elif (has_equal_count or kind == MAXIMAL) and _equals_without_item(
                    itemsets.items, subset, itemset, item
                ):
                    is_kept[subset] = False


@subroutine
def _equals_without_item(lists: RaggedArray, subset: int, itemset: int, item: int) -> bool:
    """Return whether `subset` is `itemset` minus `item`. An unlisted subset's key may collide."""
    offsets, codes = lists
    shift = offsets[itemset] - offsets[subset]
    if subset < 0 or offsets[itemset + 1] - offsets[subset + 1] != shift + 1:
        return False
    differences = 0
    for position in range(offsets[subset], offsets[subset + 1]):
        code = codes[np.uint64(position)]
        differences |= code ^ codes[np.uint64(position + shift + (code >= item))]
    return differences == 0
