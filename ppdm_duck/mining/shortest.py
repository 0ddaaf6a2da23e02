"""Mine the frequent itemsets that guide hiding.

Unlike a mining result, this list may be truncated: if there are more than `MAX_ITEMSETS`, only the
shortest are returned.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.packing import PACKED_TYPE, unpack_chunks
from ppdm_duck.counting.taxonomy import GeneralizedBaskets, parse_ancestors
from ppdm_duck.engine.steps import Step, load_materialized
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.list_columns import to_list_column
from ppdm_duck.kernels.ragged import RaggedArray

MAX_ITEMSETS = 500_000
_COLUMNS = "itemset_index bigint, itemset integer[], count bigint"


@dataclass(frozen=True, eq=False)
class ShortestItemsetsStep(Step):
    """A step that exposes its `baskets`, so that a warehouse backend can mine them itself."""

    baskets: Baskets = field(kw_only=True)


def build_shortest_itemsets_step(baskets: Baskets, threshold: Step) -> Step:
    """Return all frequent itemsets, or only the shortest if there are more than `MAX_ITEMSETS`.

    The columns are `itemset_index`, `itemset` (item codes) and `count` (support count).
    """
    inputs = {"packed_baskets": baskets.packed, "threshold": threshold}
    if isinstance(baskets, GeneralizedBaskets):
        inputs["ancestor_codes"] = baskets.ancestor_codes
        return load_materialized(
            "mining/shortest_generalized_itemsets.duckdb",
            mine=mine_shortest_generalized_itemsets,
            **inputs,
        )
    step = load_materialized(
        "mining/shortest_itemsets.duckdb", mine=mine_shortest_itemsets, **inputs
    )
    return ShortestItemsetsStep(**vars(step), baskets=baskets)


def mine_within_limit[Result](
    mine: Callable[[int | None], Result],
) -> tuple[Result | None, int | None]:
    """Return the result at the largest `max_len` that raises no `TooLargeError`, and `max_len`."""
    with suppress(TooLargeError):
        return mine(None), None
    result, max_len = None, 0
    with suppress(TooLargeError):
        while True:
            result = mine(max_len + 1)
            max_len += 1
    return result, max_len


@declare_table_udf("ppdm_kernel_shortest", [PACKED_TYPE, "bigint"], _COLUMNS)
def mine_shortest_itemsets(chunks: pl.Series, min_count: int) -> pl.DataFrame:
    """Return the frequent itemsets, up to the largest length that fits in `MAX_ITEMSETS`."""
    return _mine_shortest_itemsets(unpack_chunks(chunks), min_count, None)


@declare_table_udf("ppdm_kernel_shortest_generalized", [PACKED_TYPE, "bigint", "varchar"], _COLUMNS)
def mine_shortest_generalized_itemsets(
    chunks: pl.Series, min_count: int, ancestors: str
) -> pl.DataFrame:
    """Return the shortest frequent itemsets under a taxonomy, each with its items' ancestors.

    Deleting an ancestor from a basket also removes the itemset from it.
    """
    return _mine_shortest_itemsets(unpack_chunks(chunks), min_count, parse_ancestors(ancestors))


def _mine_shortest_itemsets(
    baskets: RaggedArray, min_count: int, ancestors: RaggedArray | None
) -> pl.DataFrame:
    from ppdm_duck.kernels import mining
    from ppdm_duck.kernels.mining.taxonomy import AncestorMap, add_ancestors
    from ppdm_duck.mining.miner import translate_limit_errors

    codes = pl.int_range(baskets.value_bound, dtype=pl.Int32, eager=True)
    index, frequent_codes = mining.index_baskets(baskets, codes, min_count)
    labels = frequent_codes.to_numpy(writable=True)
    ancestor_map = None if ancestors is None else AncestorMap(labels, ancestors)

    def mine_up_to(max_len: int | None) -> list[mining.CompressedItemsets]:
        with translate_limit_errors():
            return mining.mine_compressed_itemsets(
                index, min_count, max_len, MAX_ITEMSETS, ancestor_map=ancestor_map
            )

    compressed, max_len = mine_within_limit(mine_up_to)
    items, counts = mining.expand_itemsets(compressed or [], labels, 1, max_len)
    if ancestors is not None:
        items = add_ancestors(items, ancestors)
    itemsets = to_list_column(items.offsets, pl.Series(items.values))
    return pl.DataFrame(
        {"itemset_index": np.arange(len(counts)), "itemset": itemsets, "count": counts}
    )
