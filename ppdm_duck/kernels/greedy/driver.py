"""The outer loop of the greedy heuristics, which hide one secret at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import (
    count_marked,
    filter_values,
    get_list,
    get_list_indices,
    invert_lists,
    take_lists,
)
from ppdm_duck.kernels.threads import StopFlag, create_stop_flag, map_in_threads

DeletionMask = NDArray[np.bool_]
"""For each element of `DeletionProblem.baskets.values`, whether it is deleted."""


class Subproblem(NamedTuple):
    """One secret to remove from `required_reduction` of `baskets`, all of which contain it."""

    secret: Int32Array
    """The secret's items, in random order."""
    baskets: RaggedArray
    required_reduction: int
    stop_flag: StopFlag


# Maps each quota's secret length and support count to sort keys for `numpy.lexsort`.
QuotaOrder = Callable[[Int64Array, Int64Array], tuple[Int64Array, ...]]
# Returns, for each deletion, the index of its basket in the subproblem and its item.
DeletionSelector = Callable[[Subproblem], tuple[Int64Array, Int32Array]]


def solve_quota_by_quota(
    problem: DeletionProblem,
    get_sort_keys: QuotaOrder,
    select_deletions: DeletionSelector,
    seed: int,
) -> DeletionMask:
    """Satisfy the first quota in sort order, update the others, and repeat until none is left."""
    stop_flag, rng = create_stop_flag(), np.random.default_rng(seed)

    def solve(state: _GreedyState) -> DeletionMask:
        lengths = np.diff(problem.secrets.offsets)
        while (
            len(unsatisfied := np.flatnonzero(state.required_reductions > 0)) and not stop_flag[0]
        ):
            quota = unsatisfied[
                np.lexsort(get_sort_keys(lengths[unsatisfied], state.counts[unsatisfied]))[0]
            ]
            secret = rng.permutation(get_list(problem.secrets, quota))
            supporting_baskets = state.get_supporting_baskets(quota)
            reduction = min(int(state.required_reductions[quota]), len(supporting_baskets))
            basket_indices, items = select_deletions(
                Subproblem(
                    secret, state.get_remaining_items(supporting_baskets), reduction, stop_flag
                )
            )
            state.delete_items(supporting_baskets[basket_indices], items)
        return state.is_deleted

    return map_in_threads(solve, [_GreedyState(problem)], "Weighing deletions", stop_flag)[0]


class _GreedyState:
    """The deletions so far. A match is a pair of a quota and one of its supporting baskets."""

    def __init__(self, problem: DeletionProblem) -> None:
        baskets = problem.baskets
        secrets = problem.secrets
        supporting_baskets = problem.supporting_baskets
        self._problem, self._quota_of_match = problem, get_list_indices(supporting_baskets)
        self._entry_keys = get_list_indices(baskets) << 32 | baskets.values
        match_items = take_lists(secrets, self._quota_of_match)
        entries = self._find_entries(
            supporting_baskets.values[get_list_indices(match_items)], match_items.values
        )
        self._matches_by_entry = invert_lists(
            RaggedArray(match_items.offsets, entries.astype(np.int32)), len(self._entry_keys)
        )
        self._is_intact = np.ones(len(supporting_baskets.values), np.bool_)
        singleton_items = secrets.values[secrets.offsets[:-1][np.diff(secrets.offsets) == 1]]
        self._can_become_empty = (
            count_marked(baskets, ~np.isin(baskets.values, singleton_items)) == 0
        )
        self.is_deleted = np.zeros(len(self._entry_keys), np.bool_)
        self.required_reductions = problem.required_reductions.copy()
        self.counts = np.diff(supporting_baskets.offsets)

    def get_supporting_baskets(self, quota: int) -> Int32Array:
        """Return a quota's intact baskets. Those that can become empty are used only last."""
        start, end = self._problem.supporting_baskets.offsets[quota : quota + 2]
        baskets = self._problem.supporting_baskets.values[start:end][self._is_intact[start:end]]
        return (
            baskets
            if self._can_become_empty[baskets].all()
            else baskets[~self._can_become_empty[baskets]]
        )

    def get_remaining_items(self, basket_indices: Int32Array) -> RaggedArray:
        """Return the undeleted items of the given baskets."""
        baskets = take_lists(self._problem.baskets, basket_indices.astype(np.int64))
        return filter_values(
            baskets,
            ~self.is_deleted[
                self._find_entries(basket_indices[get_list_indices(baskets)], baskets.values)
            ],
        )

    def delete_items(self, baskets: Int32Array, items: Int32Array) -> None:
        """Delete `items[i]` from `baskets[i]`, and update every quota that this affects."""
        entries = self._find_entries(baskets, items)
        self.is_deleted[entries] = True
        broken = take_lists(self._matches_by_entry, entries).values
        broken = broken[self._is_intact[broken]]
        self._is_intact[broken] = False
        reductions = np.bincount(
            self._quota_of_match[broken], minlength=len(self.required_reductions)
        )
        self.required_reductions -= reductions
        self.counts -= reductions

    def _find_entries(self, baskets: Int32Array, items: Int32Array) -> Int64Array:
        return np.searchsorted(self._entry_keys, baskets.astype(np.int64) << 32 | items)
