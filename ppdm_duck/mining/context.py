"""Baskets prepared for one query, which can then be mined at any thresholds.

All groups are mined in one search. An item has a different code in each group, so no itemset spans
two groups.
"""

from contextlib import suppress

import numpy as np
import polars as pl

from ppdm_duck.kernels import mining
from ppdm_duck.kernels.encoder import EncodedBaskets, encode_items_by_group
from ppdm_duck.kernels.mining.condensed import mine_condensed_itemsets
from ppdm_duck.kernels.mining.filtering import filter_lists
from ppdm_duck.kernels.mining.hash_table import ItemsetHashTable, build_hash_table
from ppdm_duck.kernels.mining.index import BasketIndex, count_items, index_codes
from ppdm_duck.kernels.mining.support_counter import SupportCounter, build_support_counter
from ppdm_duck.kernels.mining.taxonomy import AncestorMap, remove_ancestors
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.mining.item_constraints import build_item_constraints, check_named_items
from ppdm_duck.mining.queries import RESULT_LIMIT, ItemsetQuery, RuleQuery
from ppdm_duck.mining.result_rows import build_result_rows

UNREACHABLE_COUNT = 2**62  # a threshold that excludes an item or a group

# To count the subsets of many itemsets, enumerating all frequent itemsets is faster than counting
# in the baskets, unless the frequent itemsets are many times more numerous.
_MIN_ITEMSETS_TO_ENUMERATE = 10_000
_MAX_ENUMERATED_PER_ITEMSET = 16


class MiningContext:
    """Encoded baskets, each in one of the `groups`, which are numbered from 0 without gaps."""

    def __init__(
        self,
        encoded: EncodedBaskets,
        query: ItemsetQuery,
        groups: Int32Array | None,
        item_values: pl.Series | None,
        ancestors: RaggedArray | None,
    ) -> None:
        baskets, items = encoded
        item_constraints = build_item_constraints(items, baskets.size, query, item_values)
        self.basket_counts = np.array([baskets.size]) if groups is None else np.bincount(groups)
        codes = np.arange(len(items))
        if groups is not None:
            baskets, codes, code_groups = encode_items_by_group(baskets, groups)
            item_constraints = item_constraints.select_codes(codes)._replace(
                groups=code_groups, basket_counts=self.basket_counts[code_groups]
            )
        self.item_counts = count_items(baskets, len(item_constraints.items))
        if query.named_items:
            present_codes = np.flatnonzero(self.item_counts)
            known_items = items if item_values is None else item_values
            check_named_items(known_items[codes[present_codes]], query)
        self.item_constraints, self._query, self._baskets = item_constraints, query, baskets
        self._ungrouped_codes, self._ancestors = codes.astype(np.int32), ancestors
        # A result itemset and its supersets occur only in baskets that have the required items.
        # Its subsets occur in other baskets too, and determine whether it is a generator.
        self._searched_baskets = (
            baskets
            if query.kind == "generators"
            else filter_lists(baskets, item_constraints.has_required_items(baskets, query))
        )
        # An item that no rule may contain still determines whether an itemset is closed or maximal.
        needs_supersets = query.kind in ("closed", "maximal")
        self._is_searched = (
            ~item_constraints.is_excluded if needs_supersets else item_constraints.is_usable
        )

    def compute_max_counts(self) -> Int64Array:
        """Return an upper bound on the count of a result pattern in each group."""
        max_counts = np.zeros(len(self.basket_counts), np.int64)
        counts = count_items(self._searched_baskets, len(self.item_counts)) * self._is_searched
        np.maximum.at(max_counts, self.item_constraints.groups, counts)
        if isinstance(self._query, RuleQuery) and (lift := float(self._query.min_lift or 0)) > 1:
            # No side is rarer than its rule, so lift <= basket count / rule count.
            return np.minimum(max_counts, np.ceil(self.basket_counts / lift).astype(np.int64))
        return max_counts

    def mine(
        self, min_counts: Int64Array, length_range: tuple[int, int], limit: int
    ) -> pl.DataFrame:
        """Return the result rows in `length_range`, given a threshold for each group."""
        min_counts_by_code = np.where(
            self._is_searched, min_counts[self.item_constraints.groups], UNREACHABLE_COUNT
        )
        index, codes = index_codes(
            self._searched_baskets, self.item_constraints.items, min_counts_by_code
        )
        kind, max_len, ancestor_map = (
            self._query.kind,
            length_range[1],
            self._build_ancestor_map(codes),
        )
        if kind == "all":
            itemsets = _mine_all_itemsets(
                index, min_counts_by_code[codes], max_len, limit, ancestor_map
            )
        elif (
            kind == "generators" or ancestor_map is None
        ):  # No generator has an item and its ancestor.
            itemsets = mine_condensed_itemsets(
                index, min_counts_by_code[codes], kind, max_len, limit
            )
        else:  # These include all ancestors, so max_len applies only after their removal.
            items, counts = mine_condensed_itemsets(
                index, min_counts_by_code[codes], kind, None, limit
            )
            itemsets = mining.Itemsets(remove_ancestors(items, ancestor_map), counts)

        def create_counter(selected_itemsets: mining.Itemsets) -> ItemsetHashTable | SupportCounter:
            has_all_subsets = self._searched_baskets is self._baskets and kind in (
                "all",
                "generators",
            )
            if has_all_subsets:
                return build_hash_table(itemsets, len(codes))
            return self._build_subset_counter(
                index, codes, min_counts_by_code[codes], selected_itemsets
            )

        return build_result_rows(
            itemsets,
            self.item_constraints.select_codes(codes),
            self._query,
            length_range,
            create_counter,
            limit,
        )

    def _build_ancestor_map(self, codes: Int64Array) -> AncestorMap | None:
        return (
            None
            if self._ancestors is None
            else AncestorMap(self._ungrouped_codes[codes], self._ancestors)
        )

    def _build_subset_counter(
        self,
        index: BasketIndex,
        codes: Int64Array,
        min_counts: Int64Array,
        itemsets: mining.Itemsets,
    ) -> ItemsetHashTable | SupportCounter:
        """Return a counter over all baskets for subsets of `itemsets` that the search skipped."""
        if self._searched_baskets is not self._baskets:
            min_counts_by_code = np.full(len(self.item_counts), UNREACHABLE_COUNT)
            min_counts_by_code[codes] = min_counts
            index, _ = index_codes(self._baskets, self.item_constraints.items, min_counts_by_code)
        if itemsets.items.size >= _MIN_ITEMSETS_TO_ENUMERATE:
            max_len = int(np.diff(itemsets.items.offsets).max())
            limit = min(_MAX_ENUMERATED_PER_ITEMSET * itemsets.items.size, RESULT_LIMIT)
            with suppress(mining.ResultLimitError):
                subsets = _mine_all_itemsets(
                    index, min_counts, max_len, limit, self._build_ancestor_map(codes)
                )
                return build_hash_table(subsets, len(codes))
        return build_support_counter(index)


def _mine_all_itemsets(
    index: BasketIndex,
    min_counts: Int64Array,
    max_len: int,
    limit: int,
    ancestor_map: AncestorMap | None,
) -> mining.Itemsets:
    compressed = mining.mine_compressed_itemsets(
        index, min_counts, max_len, limit, ancestor_map=ancestor_map
    )
    return mining.expand_itemsets(
        compressed, np.arange(len(min_counts), dtype=np.int32), 1, max_len
    )
