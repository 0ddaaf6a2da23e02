"""Estimate the side effects of an edit on non-sensitive patterns.

A pattern's slack is the number of supporting baskets that it can lose and still be mined.
"""

from collections.abc import Collection
from fractions import Fraction

import numpy as np
import polars as pl

from ppdm_duck.hiding.methods.rule_based.tid_lists import (
    BoolArray,
    FloatArray,
    IntArray,
    TidLists,
    select_smallest,
)
from ppdm_duck.kernels.list_columns import view_as_ragged_array

# Patterns times baskets. Above this, only the patterns with the least slack are evaluated.
_MAX_INCIDENCE_SIZE = 4_000_000
_MIN_PATTERN_COUNT = 32
_CANDIDATES_PER_EDIT, _MIN_CANDIDATE_COUNT = 8, 2_000


def select_candidates(baskets: IntArray, edit_count: int, *keys: IntArray) -> IntArray:
    """Select the baskets to evaluate: all of a few thousand, or those with the smallest `keys`."""
    candidate_count = max(_MIN_CANDIDATE_COUNT, _CANDIDATES_PER_EDIT * edit_count)
    return select_smallest(baskets, candidate_count, *keys)


def build_rule_slack(min_count: int, min_confidence: Fraction) -> pl.Expr:
    """Return an expression for a rule's slack under deletions from its consequent."""
    required_count = (pl.col("antecedent_count") * float(min_confidence) - 1e-9).ceil()
    return pl.col("count") - required_count.clip(min_count)


def select_at_risk(
    patterns: pl.DataFrame, items: Collection[int], slack: pl.Expr, basket_count: int
) -> pl.DataFrame:
    """Select the patterns that contain one of `items`, in ascending order of `slack`."""
    has_item = pl.any_horizontal(pl.col("itemset").list.contains(item) for item in items)
    ranked = patterns.filter(has_item).with_columns(slack=slack).sort("slack", "itemset")
    return ranked.head(max(_MIN_PATTERN_COUNT, _MAX_INCIDENCE_SIZE // max(basket_count, 1)))


def compute_incidence(
    table: TidLists, itemsets: pl.Series, baskets: IntArray, assumed_items: Collection[int] = ()
) -> BoolArray:
    """Return whether each basket (column), plus `assumed_items`, supports each itemset (row)."""
    offsets, items = view_as_ragged_array(itemsets)
    if not len(items):
        return np.zeros((0, len(baskets)), np.bool_)
    distinct_items, item_rows = np.unique(items, return_inverse=True)
    has_item = np.zeros((len(distinct_items), len(baskets) + 1), np.bool_)
    columns = np.full(table.basket_count, len(baskets))  # Other baskets share an extra column.
    columns[baskets] = np.arange(len(baskets))
    for row, item in zip(has_item, distinct_items.tolist(), strict=True):
        row[slice(None) if item in assumed_items else columns[table.get_baskets(item)]] = True
    bits = np.bitwise_and.reduceat(np.packbits(has_item, axis=1)[item_rows], offsets[:-1])
    return np.unpackbits(bits, axis=1, count=len(baskets)).view(np.bool_)


def sum_pattern_weights(patterns: pl.DataFrame, incidence: BoolArray) -> FloatArray:
    """Sum 1 / (1 + slack) over the patterns that each basket supports."""
    weights = 1 / (1 + patterns["slack"].clip(0).to_numpy())
    rows, columns = np.divmod(np.flatnonzero(incidence), max(incidence.shape[1], 1))
    return np.bincount(columns, weights[rows], incidence.shape[1]).astype(np.float64)
