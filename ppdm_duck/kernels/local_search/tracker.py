"""Track the deletions of earlier rounds, and derive the problem that remains."""

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.local_search.candidates import find_candidates
from ppdm_duck.kernels.local_search.exposure import count_exposures
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import count_marked, filter_values, get_list_indices, take_lists


class DeletionTracker:
    """The deletion mask of a problem, accumulated over rounds."""

    def __init__(self, problem: DeletionProblem) -> None:
        self.problem = problem
        self.is_deleted = np.zeros(len(problem.costs), np.bool_)
        self._entry_keys = get_list_indices(problem.baskets) << 32 | problem.baskets.values

    def find_entries(self, baskets: Int32Array, items: Int32Array) -> Int64Array:
        """Return the entry index of each (basket, item) pair. The arguments are broadcast."""
        return np.searchsorted(self._entry_keys, baskets.astype(np.int64) << 32 | items)

    def find_broken_matches(
        self, patterns: RaggedArray, supporting_baskets: RaggedArray
    ) -> NDArray[np.bool_]:
        """Return whether each of `supporting_baskets.values` has lost an item of its pattern."""
        items = take_lists(patterns, get_list_indices(supporting_baskets))
        entries = self.find_entries(
            supporting_baskets.values[get_list_indices(items)], items.values
        )
        return count_marked(items, self.is_deleted[entries]) > 0

    def build_remaining_problem(self) -> DeletionProblem:
        """Return the problem with its remaining reductions and its unbroken matches."""
        problem = self.problem
        is_broken = self.find_broken_matches(problem.secrets, problem.supporting_baskets)
        required_reductions = np.maximum(
            problem.required_reductions - count_marked(problem.supporting_baskets, is_broken), 0
        )
        is_remaining_match = (
            ~is_broken & (required_reductions > 0)[get_list_indices(problem.supporting_baskets)]
        )
        return problem._replace(
            required_reductions=required_reductions,
            supporting_baskets=filter_values(problem.supporting_baskets, is_remaining_match),
        )

    def restrict_problem(self, problem: DeletionProblem) -> tuple[DeletionProblem, Int64Array]:
        """Restrict `problem` to the undeleted entries of its supporting baskets.

        Returns:
            The restricted problem, and the original index of each of its entries.
        """
        basket_indices, renumbered = np.unique(
            problem.supporting_baskets.values, return_inverse=True
        )
        is_supporting = np.bincount(basket_indices, minlength=problem.baskets.size) > 0
        is_remaining = ~self.is_deleted & is_supporting[get_list_indices(problem.baskets)]
        restricted = problem._replace(
            baskets=take_lists(
                filter_values(problem.baskets, is_remaining), basket_indices.astype(np.int64)
            ),
            costs=problem.costs[is_remaining],
            supporting_baskets=RaggedArray(
                problem.supporting_baskets.offsets, renumbered.astype(np.int32)
            ),
        )
        return restricted, np.flatnonzero(is_remaining)


def find_still_frequent_itemsets(
    problem: DeletionProblem, is_deleted: NDArray[np.bool_]
) -> tuple[RaggedArray, Int64Array]:
    """Return the itemsets that are still frequent after the deletions, and their new slacks."""
    itemsets, slacks = problem.itemsets, problem.slacks.copy()
    is_victim = np.isin(itemsets.values, problem.baskets.values[is_deleted])
    affected = np.flatnonzero(count_marked(itemsets, is_victim))
    # If only the deleted entries are candidates, each exposure reduces the support by one.
    costs = np.where(is_deleted, problem.costs, np.float32(np.inf))
    candidates = find_candidates(problem._replace(costs=costs), np.random.default_rng(0))
    slacks[affected] -= count_exposures(
        problem.baskets, candidates, take_lists(itemsets, affected)
    )[0]
    frequent = np.flatnonzero(slacks >= 0)
    return take_lists(itemsets, frequent), slacks[frequent]
