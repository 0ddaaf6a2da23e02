"""Heuristics that preserve the revised positive border: the maximal non-sensitive itemsets.

If those stay frequent, so do all non-sensitive frequent itemsets. A candidate is a victim item in a
basket, with the index `basket * len(secret) + victim`.
"""

import heapq
from collections.abc import Callable
from functools import partial

import numpy as np

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.compiler import is_cancelled, kernel, subroutine
from ppdm_duck.kernels.greedy.driver import DeletionMask, Subproblem, solve_quota_by_quota
from ppdm_duck.kernels.greedy.itemsets import (
    TrackedItemsets,
    build_item_bitsets,
    count_supports,
    find_non_sensitive_itemsets,
    find_positive_border,
    list_supporting_baskets,
)
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import get_list_indices, invert_lists, take_lists
from ppdm_duck.kernels.threads import StopFlag

# Limits for one secret. Each deletion may re-evaluate every (candidate, affected itemset) pair.
MAX_PAIRS = 10**8
MAX_EVALUATIONS = 2 * 10**11

# Takes the itemsets by victim and by candidate, and writes the selected candidates to the array.
CandidateSelector = Callable[[RaggedArray, RaggedArray, Int64Array, StopFlag], None]


def solve_border(problem: DeletionProblem, seed: int) -> DeletionMask:
    """Hide the longest and rarest secrets first, by least-impact deletions (Sun and Yu)."""
    border = find_positive_border(find_non_sensitive_itemsets(problem))
    initial_slacks = border.slacks.copy()

    def select_candidates(
        itemsets_by_victim: RaggedArray,
        affected: RaggedArray,
        selected: Int64Array,
        stop_flag: StopFlag,
    ) -> None:
        _select_by_impact(
            initial_slacks, border.slacks, itemsets_by_victim.size, affected, selected, stop_flag
        )

    select_deletions = partial(_select_deletions, border, select_candidates)
    return solve_quota_by_quota(
        problem, lambda lengths, counts: (counts, -lengths), select_deletions, seed
    )


def solve_maxmin(problem: DeletionProblem, seed: int) -> DeletionMask:
    """Hide the rarest secrets first, maximizing the minimum slack (Moustakides and Verykios)."""
    border = find_positive_border(find_non_sensitive_itemsets(problem))
    select_deletions = partial(_select_deletions, border, partial(_select_by_maxmin, border.slacks))
    return solve_quota_by_quota(
        problem, lambda lengths, counts: (-lengths, counts), select_deletions, seed
    )


def _select_deletions(
    border: TrackedItemsets, select_candidates: CandidateSelector, subproblem: Subproblem
) -> tuple[Int64Array, Int32Array]:
    """Return the basket and item of each deletion that `select_candidates` makes."""
    secret_length = len(subproblem.secret)
    bitsets = build_item_bitsets(subproblem.baskets, border)
    itemsets_by_victim = take_lists(border.by_item, subproblem.secret.astype(np.int64))
    counts = count_supports(border, itemsets_by_victim.values, bitsets, subproblem.stop_flag)
    pair_count = int(counts.sum()) + len(counts) + secret_length * subproblem.baskets.size
    if pair_count > MAX_PAIRS or pair_count * subproblem.required_reduction > MAX_EVALUATIONS:
        raise TooLargeError(
            "The methods 'border' and 'maxmin' re-evaluate all of a secret's baskets for each "
            f"deletion, and {subproblem.baskets.size:,} baskets exceed their work limit. "
            "Use search, whose work is bounded."
        )
    tid_lists = list_supporting_baskets(
        border, itemsets_by_victim.values, bitsets, counts, subproblem.stop_flag
    )
    candidates = tid_lists.values * secret_length + np.repeat(
        get_list_indices(itemsets_by_victim).astype(np.int32), counts
    )
    entries = invert_lists(
        RaggedArray(tid_lists.offsets, candidates), secret_length * subproblem.baskets.size
    )
    selected = np.zeros(subproblem.required_reduction, np.int64)
    select_candidates(
        itemsets_by_victim,
        RaggedArray(entries.offsets, itemsets_by_victim.values[entries.values]),
        selected,
        subproblem.stop_flag,
    )
    return selected // secret_length, subproblem.secret[selected % secret_length]


@kernel
def _select_by_impact(
    initial_slacks: Int64Array,
    slacks: Int64Array,
    secret_length: int,
    affected: RaggedArray,
    selected: Int64Array,
    stop_flag: StopFlag,
) -> None:
    """Select candidates by lazy greedy evaluation.

    Weights only increase, so a candidate's cached impact is a lower bound on its current impact.
    """
    candidate_count = len(affected.offsets) - 1
    heap = [(0.0, candidate) for candidate in range(candidate_count)]
    is_edited = np.zeros(candidate_count // secret_length, np.bool_)
    step = 0
    while step < len(selected) and not is_cancelled(stop_flag):
        cached_impact, candidate = heapq.heappop(heap)
        if is_edited[candidate // secret_length]:
            continue
        impact = 0.0
        for position in range(affected.offsets[candidate], affected.offsets[candidate + 1]):
            itemset = affected.values[position]
            impact += _compute_weight(initial_slacks[itemset], slacks[itemset], len(slacks))
        if impact > cached_impact:
            heapq.heappush(heap, (impact, candidate))
            continue
        _decrement_slacks(slacks, affected, candidate)
        is_edited[candidate // secret_length] = True
        selected[step] = candidate
        step += 1


@subroutine
def _compute_weight(initial_slack: int, slack: int, border_size: int) -> float:
    """Return the fraction of slack used after one more deletion. With none left, outweigh all."""
    return (initial_slack - slack + 1) / initial_slack if slack > 0 else border_size + 1.0 - slack


@kernel
def _select_by_maxmin(
    slacks: Int64Array,
    itemsets_by_victim: RaggedArray,
    affected: RaggedArray,
    selected: Int64Array,
    stop_flag: StopFlag,
) -> None:
    """Select the victim with the largest minimum slack, in the basket with fewest such itemsets."""
    secret_length = len(itemsets_by_victim.offsets) - 1
    candidate_count = len(affected.offsets) - 1
    is_edited = np.zeros(candidate_count // secret_length, np.bool_)
    min_slacks = np.empty(secret_length, np.int64)
    for step in range(len(selected)):
        if is_cancelled(stop_flag):
            return
        min_slacks[:] = np.iinfo(np.int64).max
        for victim in range(secret_length):
            for position in range(
                itemsets_by_victim.offsets[victim], itemsets_by_victim.offsets[victim + 1]
            ):
                min_slacks[victim] = min(
                    min_slacks[victim], slacks[itemsets_by_victim.values[position]]
                )
        maxmin, best_count = min_slacks.max(), len(slacks) + 1
        for candidate in range(candidate_count):
            if (
                is_edited[candidate // secret_length]
                or min_slacks[candidate % secret_length] < maxmin
            ):
                continue
            critical_count = 0
            for position in range(affected.offsets[candidate], affected.offsets[candidate + 1]):
                critical_count += slacks[affected.values[position]] == maxmin
            if critical_count < best_count:
                selected[step], best_count = candidate, critical_count
            if not best_count:
                break
        _decrement_slacks(slacks, affected, selected[step])
        is_edited[selected[step] // secret_length] = True


@subroutine
def _decrement_slacks(slacks: Int64Array, affected: RaggedArray, candidate: int) -> None:
    for position in range(affected.offsets[candidate], affected.offsets[candidate + 1]):
        slacks[affected.values[position]] -= 1
