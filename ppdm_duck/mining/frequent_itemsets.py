"""Answer a query from frequent itemsets that were mined elsewhere, such as in a warehouse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.errors import OptionError
from ppdm_duck.kernels.mining import Itemsets
from ppdm_duck.kernels.mining.filtering import contains_marked, filter_itemsets
from ppdm_duck.kernels.mining.hash_table import build_hash_table
from ppdm_duck.kernels.mining.subsumption import filter_condensed
from ppdm_duck.kernels.ragged import RaggedArray
from ppdm_duck.mining.item_constraints import build_item_constraints, check_named_items
from ppdm_duck.mining.levelwise import Level, convert_to_lists
from ppdm_duck.mining.miner import translate_limit_errors
from ppdm_duck.mining.multiple_testing import add_query_measures
from ppdm_duck.mining.queries import GROUP_COLUMN, RESULT_LIMIT, ItemsetQuery, RuleQuery
from ppdm_duck.mining.result_rows import build_result_rows
from ppdm_duck.mining.top_k import select_top_rows


class FrequentItemsets(NamedTuple):
    """Every frequent itemset up to some length, as ascending indices into the sorted `items`."""

    itemsets: Itemsets
    items: pl.Series
    basket_count: int

    @staticmethod
    def from_levels(
        levels: Sequence[Level], items: pl.Series, basket_count: int
    ) -> FrequentItemsets:
        """Collect the output of `mine_levels`, whose counter must have returned counts."""
        counts = (level.counts for level in levels if level.counts is not None)
        all_counts = np.concatenate([np.empty(0, np.int64), *counts])
        return FrequentItemsets(Itemsets(convert_to_lists(levels), all_counts), items, basket_count)


def check_answerable(query: ItemsetQuery) -> None:
    """Reject a query that frequent itemsets up to `max_len` cannot answer, before mining them."""
    if query.by:
        raise OptionError(
            f"by={list(query.by)!r} requires local data. Mine each group in a separate call."
        )
    if not query.has_threshold:
        raise OptionError(
            f"top_k={query.top_k} requires a threshold unless the data is local. "
            "Give min_support or min_count too."
        )
    if query.kind in ("closed", "maximal") and query.max_len is not None:
        raise OptionError(
            f"kind={query.kind!r} with max_len={query.max_len} requires local data, because longer "
            f"itemsets determine which are {query.kind}. Omit max_len, and filter the result."
        )


def answer_query(
    frequent: FrequentItemsets, query: ItemsetQuery, *, all_items: pl.Series | None = None
) -> pl.DataFrame:
    """Return the rows that `mine_patterns` would return for the baskets, in any order.

    Every option is either applied or rejected. Without `all_items`, the items of the data, a
    misspelled item cannot be distinguished from an infrequent one and is accepted.
    """
    check_answerable(query)
    if all_items is not None:
        check_named_items(all_items, query)
    ((offsets, codes), counts), items, basket_count = frequent
    all_itemsets = Itemsets(
        RaggedArray(
            np.require(offsets, np.int64, ["C", "W"]), np.require(codes, np.int32, ["C", "W"])
        ),
        np.require(counts, np.int64, ["C", "W"]),
    )
    item_constraints = build_item_constraints(items, basket_count, query)
    if query.exclude:
        all_itemsets = filter_itemsets(
            all_itemsets, ~contains_marked(all_itemsets.items, item_constraints.is_excluded)
        )
    itemsets = (
        all_itemsets
        if query.kind == "all"
        else filter_condensed(all_itemsets, len(items), query.kind)
    )
    with translate_limit_errors():
        rows = build_result_rows(
            itemsets,
            item_constraints,
            query,
            query.length_range,
            lambda _: build_hash_table(all_itemsets, len(items)),
            RESULT_LIMIT,
        )
    rows = select_top_rows(rows, query)
    if isinstance(query, RuleQuery) and query.measures:
        frequent_codes = np.flatnonzero(np.bincount(all_itemsets.items.values))
        rows = add_query_measures(
            rows, item_constraints.select_codes(frequent_codes), np.array([basket_count]), query
        )
    return rows.drop(GROUP_COLUMN)
