"""Mine encoded baskets into a frame of itemsets or rules. Importing this module imports Numba."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels import mining
from ppdm_duck.kernels.encoder import EncodedBaskets
from ppdm_duck.kernels.list_columns import ItemDecoder
from ppdm_duck.kernels.ragged import Int32Array, RaggedArray
from ppdm_duck.mining.frames import build_itemset_frame, build_rule_frame, round_up_confidence
from ppdm_duck.mining.queries import GROUP_COLUMN, RESULT_LIMIT, ItemsetQuery, RuleQuery


def mine_patterns(
    encoded: EncodedBaskets,
    query: ItemsetQuery,
    *,
    groups: Int32Array | None = None,
    item_values: pl.Series | None = None,
    ancestors: RaggedArray | None = None,
) -> pl.DataFrame:
    """Return the itemsets or rules that `query` requests.

    For `by`, pass each basket's group number in `groups`; each result row then has its number in
    the column `GROUP_COLUMN`. If the dictionary holds surrogate keys, the query's items are looked
    up in `item_values`. No pattern has an item together with one of its `ancestors`, which are
    indexed by code.
    """
    with translate_limit_errors():
        if query.is_plain and ancestors is None:
            return _mine_plain(encoded, query)
        return _mine_with_options(encoded, query, groups, item_values, ancestors)


@contextmanager
def translate_limit_errors() -> Iterator[None]:
    """Convert a kernel's `ResultLimitError` to a `TooLargeError` that lists the remedies."""
    try:
        yield
    except mining.ResultLimitError:
        raise TooLargeError(
            f"The search exceeds the limit of {RESULT_LIMIT:,} itemsets or rules. Raise the "
            "thresholds, or set top_k, max_len or, for rules, max_consequent_len. Dense data is "
            'better summarized by its closed itemsets: set kind to "closed", "maximal" or '
            '"generators".'
        ) from None


def _mine_plain(encoded: EncodedBaskets, query: ItemsetQuery) -> pl.DataFrame:
    """Mine a plain query. The kernels write the result directly, without copying or filtering."""
    basket_count = encoded.baskets.size
    min_count = min(query.compute_min_count(basket_count), basket_count + 1)
    index, items = mining.index_baskets(*encoded, min_count)
    decoder = ItemDecoder(items)
    compressed = mining.mine_compressed_itemsets(index, min_count, query.max_len, RESULT_LIMIT)
    del index
    if not isinstance(query, RuleQuery):
        itemsets = mining.expand_itemsets(compressed, decoder.labels, query.min_len, query.max_len)
        return build_itemset_frame(itemsets, decoder, basket_count)
    rules = mining.generate_rules(
        mining.expand_itemsets(compressed, np.arange(len(items), dtype=np.int32), 1, query.max_len),
        decoder.labels,
        round_up_confidence(query.min_confidence, basket_count),
        query.min_len,
        query.max_consequent_len,
        RESULT_LIMIT,
    )
    return build_rule_frame(rules, decoder, basket_count)


def _mine_with_options(
    encoded: EncodedBaskets,
    query: ItemsetQuery,
    groups: Int32Array | None,
    item_values: pl.Series | None,
    ancestors: RaggedArray | None,
) -> pl.DataFrame:
    # Plain mining starts sooner without these modules.
    from ppdm_duck.mining.context import MiningContext
    from ppdm_duck.mining.multiple_testing import add_query_measures
    from ppdm_duck.mining.top_k import mine_top_rows, select_top_rows

    assert (groups is None) == (query.by is None)
    context = MiningContext(encoded, query, groups, item_values, ancestors)
    basket_counts = context.basket_counts.tolist()
    thresholds = {size: min(query.compute_min_count(size), size + 1) for size in set(basket_counts)}
    min_counts = np.array([thresholds[size] for size in basket_counts], np.int64)
    if query.top_k and query.kind != "maximal":  # maximality depends on the threshold
        rows = mine_top_rows(context, query, min_counts)
    else:
        rows = select_top_rows(context.mine(min_counts, query.length_range, RESULT_LIMIT), query)
    if isinstance(query, RuleQuery) and query.measures:
        frequent_codes = np.flatnonzero(
            context.item_counts >= min_counts[context.item_constraints.groups]
        )
        rows = add_query_measures(
            rows,
            context.item_constraints.select_codes(frequent_codes),
            context.basket_counts,
            query,
        )
    return (
        rows.drop(GROUP_COLUMN) if groups is None else rows.sort(GROUP_COLUMN, maintain_order=True)
    )
