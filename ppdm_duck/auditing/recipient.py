"""The simulated recipient's miner, which uses the lowest count that a result limit allows."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.kernels.list_columns import to_list_column, to_ragged_array
from ppdm_duck.kernels.ragged import RaggedArray

if TYPE_CHECKING:
    from ppdm_duck.kernels.mining import Itemsets

_RESULT_SCHEMA = pl.Schema(
    {"search": pl.Int32(), "itemset": pl.List(pl.Int32), "count": pl.Int64(), "lift": pl.Float64()}
)


@declare_table_udf(
    "ppdm_kernel_recipient",
    [
        "struct(codes integer[], searches integer[])[]",
        "struct(search integer, length bigint, min_count bigint, max_itemsets bigint)[]",
    ],
    "number bigint, search integer, itemset integer[], count bigint, lift double",
)
def mine_searches(baskets: pl.Series, searches: pl.Series) -> pl.DataFrame:
    """Mine the itemsets of each search's length in its baskets, whose codes are distinct."""
    codes, basket_searches = baskets.struct.unnest()
    results = [pl.DataFrame(schema=_RESULT_SCHEMA)]
    for search, length, min_count, max_itemsets in searches.struct.unnest().rows():
        search_baskets = to_ragged_array(codes.filter(basket_searches.list.contains(search)))
        itemsets = _mine_within_limit(search_baskets, length, min_count, max_itemsets)
        columns = {
            "search": np.full(len(itemsets.counts), search),
            "itemset": to_list_column(itemsets.items.offsets, pl.Series(itemsets.items.values)),
            "count": itemsets.counts,
            "lift": _compute_lifts(search_baskets, itemsets, length),
        }
        results.append(pl.DataFrame(columns, schema=_RESULT_SCHEMA))
    return pl.concat(results).with_row_index("number").cast({"number": pl.Int64})


def _mine_within_limit(
    baskets: RaggedArray, length: int, min_count: int, max_itemsets: int
) -> Itemsets:
    """Mine the itemsets of `length`, raising `min_count` until the result fits `max_itemsets`."""
    from ppdm_duck.kernels import mining

    codes = pl.int_range(baskets.value_bound, dtype=pl.Int32, eager=True)
    while True:
        index, frequent_codes = mining.index_baskets(baskets, codes, min_count)
        try:
            compressed = mining.mine_compressed_itemsets(index, min_count, length, max_itemsets)
        except mining.ResultLimitError:
            min_count += min_count // 4 + 1
        else:
            return mining.expand_itemsets(
                compressed, frequent_codes.to_numpy(writable=True), length, length
            )


def _compute_lifts(baskets: RaggedArray, itemsets: Itemsets, length: int) -> NDArray[np.float64]:
    """Compute each itemset's lift. The integer ratio is scaled last, so that equal lifts tie."""
    item_counts = np.bincount(baskets.values)[itemsets.items.values].reshape(-1, length)
    products = np.sort(item_counts, axis=1).prod(axis=1, dtype=np.float64)
    scales = np.full(len(products), float(baskets.size)) ** (length - 1)
    return np.asarray(itemsets.counts / products * scales)
