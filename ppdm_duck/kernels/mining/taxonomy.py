"""Ancestor relations between items, for baskets that include all ancestors of their items."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import subroutine
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, compute_offsets


class AncestorMap(NamedTuple):
    """A taxonomy in the form that the miner reads."""

    codes: Int32Array
    """For each item id of the index, its dictionary code."""
    ancestors: RaggedArray
    """For each dictionary code, the codes of its ancestors."""


@subroutine
def is_descendant(ancestor_map: AncestorMap, item: int, other: int) -> bool:
    """Return whether `other` is an ancestor of `item`."""
    (offsets, ancestors), code = ancestor_map.ancestors, ancestor_map.codes[item]
    is_ancestor = False
    for position in range(offsets[code], offsets[code + 1]):
        is_ancestor |= ancestors[position] == ancestor_map.codes[other]
    return is_ancestor


def remove_ancestors(itemsets: RaggedArray, ancestor_map: AncestorMap) -> RaggedArray:
    """Remove from each itemset of item ids the ancestors of its other items."""
    item_keys, ancestor_keys = _pack_keys(
        RaggedArray(itemsets.offsets, ancestor_map.codes[itemsets.values]), ancestor_map.ancestors
    )
    is_kept = ~np.isin(item_keys, ancestor_keys, kind="sort")
    return RaggedArray(
        compute_offsets(is_kept.view(np.uint8))[itemsets.offsets], itemsets.values[is_kept]
    )


def add_ancestors(itemsets: RaggedArray, ancestors: RaggedArray) -> RaggedArray:
    """Add to each itemset of codes the ancestors of its items, and sort it."""
    keys = np.sort(np.concatenate(_pack_keys(itemsets, ancestors)))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    lengths = np.bincount(keys >> 32, minlength=itemsets.size)
    return RaggedArray(compute_offsets(lengths), keys.astype(np.int32))


def _pack_keys(itemsets: RaggedArray, ancestors: RaggedArray) -> tuple[Int64Array, Int64Array]:
    """Return the keys `itemset_index << 32 | code` of the items, and those of their ancestors."""
    high_bits = np.repeat(np.arange(itemsets.size), np.diff(itemsets.offsets)) << 32
    starts = ancestors.offsets[itemsets.values]
    lengths = np.diff(ancestors.offsets)[itemsets.values]
    offsets = compute_offsets(lengths)
    ancestor_codes = ancestors.values[
        np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    ]
    return high_bits | itemsets.values, np.repeat(high_bits, lengths) | ancestor_codes
