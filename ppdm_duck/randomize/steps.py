"""The query plans that randomize baskets and estimate itemsets, for Python and the macros."""

import json
from dataclasses import asdict
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.packing import PACKED_TYPE, pack_chunks, unpack_chunks
from ppdm_duck.engine.steps import Step, add_assertions, load_materialized, load_view, sort_rows
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io.columns import ITEM, ColumnOptions, check_no_derived_items
from ppdm_duck.kernels.list_columns import to_list_column, to_ragged_array
from ppdm_duck.kernels.ragged import RaggedArray
from ppdm_duck.randomize.basket_noise import apply_noise
from ppdm_duck.randomize.options import EstimateQuery
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.randomize.secure_random import SecureRandom
from ppdm_duck.validation import check_choice

UnlistedPolicy = Literal["error", "drop"]


def reject_derived_items(columns: ColumnOptions) -> ColumnOptions:
    """Return `columns`, or raise if they derive items: only listed items get noise."""
    check_no_derived_items(columns, "Randomization", "Pass the items themselves.")
    return columns


def get_public_item_column(columns: ColumnOptions) -> str:
    """Return the public item table's column name: the data's item column, if it has only one."""
    return ITEM if columns.is_wide else columns.item_columns[0]


def build_randomization_plan(
    baskets: Baskets,
    public_items: Baskets,
    response: RandomizedResponse,
    seed: int | str | None,
    unlisted: str,
) -> Step:
    """Build the plan that yields noisy rows of `basket` and `item` over `public_items`."""
    check_choice("unlisted", unlisted, get_args(UnlistedPolicy))
    dictionaries = {"items": baskets.items, "public_items": public_items.items}
    unlisted_items = load_view("randomize/unlisted_items", **dictionaries, unlisted=unlisted)
    encoded = load_view("randomize/encoded_baskets.duckdb", lines=baskets.lines, **dictionaries)
    noisy_lines = load_materialized(
        "randomize/noisy_lines.duckdb",
        randomize_baskets=randomize_baskets_udf,
        packed=pack_chunks(encoded),
        public_items=add_assertions(public_items.items, DataError, unlisted_items),
        response_json=_serialize_options(response),
        seed=None if seed is None else str(seed),
    )
    return sort_rows(noisy_lines, by="basket asc, item asc")


def build_estimation_plan(
    noisy_baskets: Baskets, response: RandomizedResponse, query: EstimateQuery
) -> Step:
    """Build the plan that yields the itemsets estimated to be frequent in the true baskets."""
    if response.cutoff and (query.max_len or 0) > response.cutoff:
        raise OptionError(
            "max_len must be at most cutoff, because no longer itemset survives the noise; "
            f"got max_len={query.max_len}, cutoff={response.cutoff}."
        )
    return load_view(
        "randomize/estimated_itemsets.duckdb",
        estimate_itemsets=estimate_itemsets_udf,
        packed=noisy_baskets.packed,
        dictionary=noisy_baskets.items,
        response_json=_serialize_options(response),
        query_json=_serialize_options(query),
    )


@declare_table_udf(
    "ppdm_kernel_randomize",
    [PACKED_TYPE, "bigint", "varchar", "varchar"],
    "basket bigint, code integer",
)
def randomize_baskets_udf(
    chunks: pl.Series, item_count: int, response_json: str, seed: str | None
) -> pl.DataFrame:
    """Return the noisy lines. An empty basket gets one with a null code, so that it is counted."""
    response, baskets = RandomizedResponse(**json.loads(response_json)), unpack_chunks(chunks)
    if seed is not None:  # SQL aggregates the baskets in any order, so sort for reproducibility.
        baskets = to_ragged_array(to_list_column(baskets.offsets, pl.Series(baskets.values)).sort())
    _check_basket_sizes(baskets, response)
    basket_indices, codes = apply_noise(baskets, item_count, response, SecureRandom(seed))
    empty_baskets = np.flatnonzero(np.bincount(basket_indices, minlength=baskets.size) == 0)
    return pl.DataFrame(
        {
            "basket": np.concatenate([basket_indices, empty_baskets]) + 1,
            "code": pl.Series(codes.astype(np.int32)).extend_constant(None, len(empty_baskets)),
        }
    )


@declare_table_udf(
    "ppdm_kernel_estimate",
    [PACKED_TYPE, "varchar", "varchar"],
    "itemset integer[], count double, support double, standard_error double, "
    "support_low double, support_high double",
)
def estimate_itemsets_udf(chunks: pl.Series, response_json: str, query_json: str) -> pl.DataFrame:
    """Return itemsets of codes with their estimates."""
    from ppdm_duck.randomize.estimation import estimate_itemsets

    response = RandomizedResponse(**json.loads(response_json))
    return estimate_itemsets(
        unpack_chunks(chunks), response, EstimateQuery(**json.loads(query_json))
    )


def _check_basket_sizes(baskets: RaggedArray, response: RandomizedResponse) -> None:
    max_size = np.diff(baskets.offsets).max(initial=0)
    if response.max_items is not None and max_size > response.max_items:
        raise DataError(
            f"A basket has {max_size:,} listed items, which exceeds max_items={response.max_items}."
            " Truncate the baskets, or raise max_items to a round number, because it is public."
        )


def _serialize_options(options: RandomizedResponse | EstimateQuery) -> str:
    def convert_number(value: Any) -> float:
        return int(value) if isinstance(value, Integral) else float(value)

    return json.dumps(asdict(options), default=convert_number)
