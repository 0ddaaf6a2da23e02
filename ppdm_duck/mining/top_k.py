"""Mine the `top_k` patterns of each group by lowering its threshold until there are enough."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import polars as pl

from ppdm_duck.kernels.mining import ResultLimitError
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.mining.context import UNREACHABLE_COUNT, MiningContext
from ppdm_duck.mining.queries import GROUP_COLUMN, RESULT_LIMIT, ItemsetQuery, RuleQuery

# A threshold decreases by 1/divisor, for the first divisor that keeps the search within budget.
_DECREMENT_DIVISORS = (2, 8, 32)
_MIN_BUDGET = 300_000
_BUDGET_PER_ROW = 20


@dataclass
class _BudgetedMiner:
    """Searches with a budget each. Exceeded budgets accumulate, so an infeasible query ends."""

    context: MiningContext
    exceeded_budget: int = 0

    def mine(
        self, min_counts: Int64Array, length_range: tuple[int, int], budget: int
    ) -> pl.DataFrame | None:
        """Return the result rows, or None if the search exceeds `budget`."""
        try:
            return self.context.mine(min_counts, length_range, budget)
        except ResultLimitError:
            self.exceeded_budget += budget
            if self.exceeded_budget > RESULT_LIMIT:
                raise
            return None


def select_top_rows(rows: pl.DataFrame, query: ItemsetQuery) -> pl.DataFrame:
    """Return the first `top_k` rows of each group, by count, length, confidence and items."""
    if query.top_k is None:
        return rows
    top_k = int(min(query.top_k, rows.height))
    length = pl.sum_horizontal(pl.col(name).list.len() for name in query.itemset_columns)
    confidence_key = ["antecedent_count"] * isinstance(query, RuleQuery)
    # Lists are slow to sort, so filter on the numeric keys first.
    score = pl.col("count") * 2**31 - length
    return (
        rows.filter(score.rank("min", descending=True).over(GROUP_COLUMN) <= top_k)
        .sort(GROUP_COLUMN, -score, *confidence_key, *query.itemset_columns)
        .filter(pl.int_range(pl.len()).over(GROUP_COLUMN) < top_k)
    )


def mine_top_rows(
    context: MiningContext, query: ItemsetQuery, lowest_min_counts: Int64Array
) -> pl.DataFrame:
    """Return the `top_k` rows of each group, among those that reach its `lowest_min_counts`."""
    assert query.top_k is not None
    top_k = int(min(query.top_k, RESULT_LIMIT + 1))
    budget = min(_MIN_BUDGET + _BUDGET_PER_ROW * top_k * len(lowest_min_counts), RESULT_LIMIT)
    previous_min_counts, is_pending, finished_rows = (
        context.compute_max_counts() + 1,
        np.ones(len(lowest_min_counts), np.bool_),
        [],
    )
    miner = _BudgetedMiner(context)
    while True:
        for divisor in _DECREMENT_DIVISORS:
            lowered_min_counts = np.maximum(
                previous_min_counts - np.maximum(previous_min_counts // divisor, 1),
                lowest_min_counts,
            )
            min_counts = np.where(is_pending, lowered_min_counts, UNREACHABLE_COUNT)
            if (rows := miner.mine(min_counts, query.length_range, budget)) is not None:
                break
        else:
            rows = _mine_by_length(miner, query, min_counts, budget)
        is_pending &= (_count_rows_by_group(rows, len(lowest_min_counts)) < top_k) & (
            min_counts > lowest_min_counts
        )
        finished_rows.append(rows.filter(~is_pending[rows[GROUP_COLUMN].to_numpy()]))
        if not is_pending.any():
            return select_top_rows(pl.concat(finished_rows), query)
        previous_min_counts = lowered_min_counts


def _mine_by_length(
    miner: _BudgetedMiner, query: ItemsetQuery, min_counts: Int64Array, budget: int
) -> pl.DataFrame:
    """Return the top rows at thresholds with too many patterns to list, as when many counts tie.

    The shorter pattern wins a tie. So once short patterns fill a group's `top_k`, a longer one must
    have a higher count than the last of them.
    """
    (min_len, max_len), parts, min_counts = query.length_range, [], min_counts.copy()
    for length in count(min_len):
        parts.append(miner.context.mine(min_counts, (length, length), RESULT_LIMIT))
        parts = [select_top_rows(pl.concat(parts), query)]
        if length >= max_len:
            break
        last_rows = parts[0].filter(pl.int_range(1, pl.len() + 1).over(GROUP_COLUMN) == query.top_k)
        min_counts[last_rows[GROUP_COLUMN].to_numpy()] = last_rows["count"].to_numpy() + 1
        if (longer_rows := miner.mine(min_counts, (length + 1, max_len), budget)) is not None:
            parts.append(longer_rows)
            break
        budget = min(2 * budget, RESULT_LIMIT)
    return pl.concat(parts)


def _count_rows_by_group(rows: pl.DataFrame, group_count: int) -> Int64Array:
    return np.bincount(rows[GROUP_COLUMN].to_numpy(), minlength=group_count)
