"""Model item variants, which a secret treats as one item but the miner and the audit do not.

Variants are texts with the same normalized item, such as "Milk" and "milk".
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.kernels.list_columns import to_list_column, to_ragged_array
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import RaggedArray


def add_item_variants(
    problem: DeletionProblem, variant_rows: pl.DataFrame
) -> tuple[DeletionProblem, NDArray[np.bool_]]:
    """Extend `problem` so that only baskets with an itemset's exact variants support it.

    Each variant is added to baskets and itemsets as a new item, next to its normalized item. It is
    in no secret, so it is never deleted.

    Args:
        problem: A problem whose baskets contain normalized items.
        variant_rows: For each item with several variants, a variant's `code`, its
            `canonical_code`, and the `basket_index` of a basket that contains it, or null.

    Returns:
        The extended problem, and a mask of its entries that belong to the original problem.
    """
    if variant_rows.is_empty():
        return problem, np.ones(len(problem.costs), np.bool_)
    code_offset = max(problem.item_count, int(variant_rows["canonical_code"].to_numpy().max()) + 1)
    variants = variant_rows.select("code", "canonical_code").unique()
    variants_by_basket = variant_rows.group_by("basket_index").agg(
        variants=pl.col("code") + code_offset
    )
    baskets = _to_frame(problem.baskets).join(
        variants_by_basket, "basket_index", "left", maintain_order="left"
    )
    new_baskets = to_ragged_array(
        baskets.select(pl.concat_list("codes", pl.col("variants").fill_null([])).list.sort())[
            "codes"
        ]
    )

    codes = pl.col("codes").list
    normalized = codes.eval(pl.element().replace(variants["code"], variants["canonical_code"]))
    variant_codes = codes.filter(pl.element().is_in(variants["code"].implode()))
    combined = (
        pl.concat_list(normalized, variant_codes.list.eval(pl.element() + code_offset))
        .list.unique()
        .list.sort()
    )
    itemsets = to_ragged_array(_to_frame(problem.itemsets).select(combined)["codes"])

    is_original = new_baskets.values < code_offset
    costs = np.full(len(is_original), np.inf, np.float32)
    costs[is_original] = problem.costs
    return problem._replace(baskets=new_baskets, costs=costs, itemsets=itemsets), is_original


def _to_frame(lists: RaggedArray) -> pl.DataFrame:
    codes = to_list_column(lists.offsets, pl.Series(lists.values))
    return pl.DataFrame({"basket_index": np.arange(lists.size, dtype=np.int32), "codes": codes})
