"""Algo2b, with the victim item whose deletion loses the fewest itemsets."""

import numpy as np

from ppdm_duck.kernels.greedy.driver import DeletionMask, Subproblem, solve_quota_by_quota
from ppdm_duck.kernels.greedy.itemsets import (
    build_item_bitsets,
    count_supports,
    find_non_sensitive_itemsets,
)
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import Int32Array, Int64Array
from ppdm_duck.kernels.ragged_ops import get_list, take_lists


def solve_algo2b_min(problem: DeletionProblem, seed: int) -> DeletionMask:
    """Hide the longest and most frequent secrets first, each in its shortest baskets."""
    tracked = find_non_sensitive_itemsets(problem)

    def select_deletions(subproblem: Subproblem) -> tuple[Int64Array, Int32Array]:
        shortest_baskets = np.argsort(np.diff(subproblem.baskets.offsets), kind="stable")[
            : subproblem.required_reduction
        ]
        bitsets = build_item_bitsets(take_lists(subproblem.baskets, shortest_baskets), tracked)
        affected = {item: get_list(tracked.by_item, item) for item in subproblem.secret}
        reductions = {
            item: count_supports(tracked, affected[item], bitsets, subproblem.stop_flag)
            for item in affected
        }

        def measure_side_effects(item: np.int32) -> tuple[int, int]:
            slacks = tracked.slacks[affected[item]]
            return int(np.sum((slacks >= 0) & (slacks < reductions[item]))), int(
                reductions[item].sum()
            )

        victim = min(subproblem.secret, key=measure_side_effects)
        tracked.slacks[affected[victim]] -= reductions[victim]
        return shortest_baskets, np.full(subproblem.required_reduction, victim)

    return solve_quota_by_quota(
        problem, lambda lengths, counts: (-counts, -lengths), select_deletions, seed
    )
