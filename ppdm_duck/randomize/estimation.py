"""Estimate true support counts from noisy baskets, as a counter for the level-wise miner.

Give each item of an itemset the factor 1 in a noisy basket that contains it, and otherwise minus
the odds of insertion. Unless the item was in the cut, that factor has mean 0. So the product of the
factors, divided by the probability that the whole itemset is in the cut, has mean 1 if the true
basket contained the itemset and 0 otherwise. Its sum over the baskets is an unbiased count. As 0
and 1 equal their squares, the sum of its squares minus that count is an unbiased variance.
"""

from statistics import NormalDist

import numpy as np
import polars as pl

from ppdm_duck.kernels.list_columns import to_list_column
from ppdm_duck.kernels.matching import build_trie, count_node_supports
from ppdm_duck.kernels.ragged import Float64Array, Int32Array, RaggedArray
from ppdm_duck.mining.levelwise import CandidateResult, convert_to_lists, find_rows, mine_levels
from ppdm_duck.randomize.options import EstimateQuery
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.validation import to_fraction


def estimate_itemsets(
    baskets: RaggedArray, response: RandomizedResponse, query: EstimateQuery
) -> pl.DataFrame:
    """Return the itemsets of codes whose estimated counts reach the threshold."""
    item_count = int(baskets.values.max(initial=-1)) + 1
    min_count = float(query.min_count or to_fraction(query.min_support or 0) * baskets.size)
    estimator = SupportEstimator(baskets, item_count, response, min_count)
    levels = list(mine_levels(item_count, estimator, query.max_len or response.cutoff))
    estimates = [level.counts for level in levels if level.counts is not None]
    counts, standard_errors = np.concatenate([np.empty((0, 2)), *estimates]).T
    half_widths = NormalDist().inv_cdf((1 + query.level) / 2) * standard_errors
    offsets, codes = convert_to_lists(levels)
    return pl.DataFrame(
        {
            "itemset": to_list_column(offsets, pl.Series(codes)),
            "count": counts,
            "support": counts / baskets.size,
            "standard_error": standard_errors / baskets.size,
            "support_low": np.clip((counts - half_widths) / baskets.size, 0, 1),
            "support_high": np.clip((counts + half_widths) / baskets.size, 0, 1),
        }
    )


class SupportEstimator:
    """A level-wise counter that returns an estimated count and its standard error per itemset."""

    def __init__(
        self, baskets: RaggedArray, item_count: int, response: RandomizedResponse, min_count: float
    ) -> None:
        self._baskets = baskets
        self._item_count = item_count
        self._response = response
        self._min_count = min_count
        # The frequent itemsets of the previous level, starting with the empty itemset.
        self._previous_itemsets: Int32Array = np.empty((1, 0), np.int32)
        self._previous_subset_sums = np.array([[float(baskets.size)]])

    def __call__(self, candidates: Int32Array) -> CandidateResult:
        """Estimate the counts of one level's candidates, and keep those that are frequent."""
        subset_sums = self._sum_subset_counts(candidates)
        insert = self._response.insert_probability
        absent_factor = -insert / (1 - insert)
        cut_probability = self._response.compute_cut_probability(candidates.shape[1])
        counts = _sum_factor_products(subset_sums, absent_factor) / cut_probability
        variances = (
            _sum_factor_products(subset_sums, absent_factor**2) / cut_probability**2 - counts
        )
        is_frequent = counts >= self._min_count
        self._previous_itemsets = candidates[is_frequent]
        self._previous_subset_sums = subset_sums[is_frequent]
        estimates = np.column_stack([counts, np.sqrt(variances.clip(0))])
        return CandidateResult(is_frequent, estimates[is_frequent])

    def _sum_subset_counts(self, candidates: Int32Array) -> Float64Array:
        """Sum the noisy counts of each candidate's subsets, with one column per subset size."""
        candidate_count, length = candidates.shape
        candidate_indices = np.repeat(np.arange(candidate_count), length)
        trie, nodes = build_trie(
            candidate_indices, candidates.ravel(), self._baskets, self._item_count
        )
        proper_subset_sums = np.zeros((candidate_count, length))
        for position in range(length):
            subsets = np.delete(candidates, position, axis=1)
            subset_indices = find_rows(subsets, self._previous_itemsets)
            proper_subset_sums += self._previous_subset_sums[subset_indices]
        # Each subset was added once for each item that it lacks.
        proper_subset_sums /= np.arange(length, 0, -1)
        noisy_counts = count_node_supports(trie, self._baskets)[nodes]
        return np.column_stack([proper_subset_sums, noisy_counts])


def _sum_factor_products(subset_sums: Float64Array, absent_factor: float) -> Float64Array:
    """Sum over all baskets the product of 1 per present item and `absent_factor` per absent one."""
    sizes = np.arange(subset_sums.shape[1])
    coefficients = (1 - absent_factor) ** sizes * absent_factor ** sizes[::-1]
    return np.asarray((subset_sums * coefficients).sum(axis=1))
