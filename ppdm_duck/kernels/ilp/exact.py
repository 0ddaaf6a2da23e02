"""Minimize the number of lost itemsets, and prove a lower bound on it.

Every bound comes from a relaxation. Omitting an itemset or a quota can only lower the optimum. Some
optimal solution has no redundant deletion, so it suffices to model irredundant subsets and each
itemset's maximum reduction.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.ilp.solver import IntegerProgram, solve_program, solve_relaxation
from ppdm_duck.kernels.ilp.subproblems import select_itemsets, split_singleton_secrets
from ppdm_duck.kernels.ilp.subsets import generate_irredundant_subsets
from ppdm_duck.kernels.ilp.variables import BasketClasses, ProgramSizeError, Variables
from ppdm_duck.kernels.local_search import DeletionProblem, search_deletion_mask
from ppdm_duck.kernels.local_search.at_risk import (
    NOT_AT_RISK,
    compute_reduction_bounds,
    sort_by_priority,
)
from ppdm_duck.kernels.local_search.tracker import DeletionTracker, find_still_frequent_itemsets
from ppdm_duck.kernels.ragged import Float64Array, Int64Array

MAX_COEFFICIENTS = 400_000
"""The size of the largest program that is solved in full, at effort 1."""
WORK_LIMIT = 300_000_000
"""The work limit for solving that program."""
MAX_QUOTA_COEFFICIENTS = 2_000_000
"""The size of the largest single-quota relaxation, at effort 1."""
TOTAL_SIZE_FACTOR = 8
"""All single-quota relaxations together may be this many times as large."""
QUOTA_WORK_LIMIT = 1_000_000_000
"""The work limit for one single-quota relaxation."""
TOLERANCE = 1e-4
"""The relative and absolute error allowed for in a solver's bound before it is rounded up."""


class BoundedSolution(NamedTuple):
    """A deletion mask, and a lower bound on the number of itemsets that any solution loses."""

    is_deleted: NDArray[np.bool_]
    lower_bound: int


def minimize_lost_itemsets(
    problem: DeletionProblem, initial_mask: NDArray[np.bool_], *, seed: int, effort: float
) -> BoundedSolution:
    """Improve a solution by integer programming, and bound the optimum from below.

    Args:
        problem: The quotas and the itemsets to preserve.
        initial_mask: A deletion mask with no redundant deletion, used as a warm start.
        seed: The random seed.
        effort: A multiplier on the size and work limits.

    Returns:
        A solution that loses no more itemsets than `initial_mask`, and the lower bound.
    """
    multi_item, is_singleton = split_singleton_secrets(problem)
    if not multi_item.required_reductions.any() or _has_shortfall(problem, initial_mask):
        return BoundedSolution(initial_mask, 0)
    reduced = select_itemsets(
        multi_item, np.flatnonzero(compute_reduction_bounds(multi_item) > multi_item.slacks)
    )
    if not (lost_count := _count_lost_itemsets(reduced, initial_mask)):
        return BoundedSolution(initial_mask, 0)
    try:
        variables = _enumerate_variables(reduced, seed, MAX_COEFFICIENTS * effort)
    except ProgramSizeError:
        return BoundedSolution(
            initial_mask, _round_bound(_compute_decomposition_bound(reduced, effort))
        )

    at_risk = variables.basket_classes.at_risk
    initial_values = variables.encode_solution(initial_mask)
    reductions = np.repeat(initial_values, np.diff(variables.affected.offsets))
    is_lost = (
        np.bincount(variables.affected.values, reductions, at_risk.slacks.size)
        > at_risk.slacks.ravel()
    )
    values, bound = solve_program(
        _build_loss_program(variables, at_risk.weights.ravel()),
        WORK_LIMIT * effort,
        np.append(initial_values, is_lost),
    )
    is_deleted = initial_mask
    if values is not None:
        solver_mask = _remove_redundant_deletions(reduced, variables.decode_solution(values), seed)
        if (solver_lost_count := _count_lost_itemsets(reduced, solver_mask)) < lost_count:
            is_deleted = solver_mask | (initial_mask & is_singleton)
            lost_count = solver_lost_count
    if _round_bound(bound) < lost_count:
        bound = max(bound, _compute_decomposition_bound(reduced, effort))
    return BoundedSolution(is_deleted, _round_bound(bound))


def _compute_decomposition_bound(problem: DeletionProblem, effort: float) -> float:
    """Sum one linear relaxation for each quota, dividing each itemset's weight among them.

    A single quota has few subsets per basket, so its program is small. Each relaxation consumes
    only the weight that its dual solution needs and leaves the rest, so no loss is counted twice.
    """
    weights, bound = np.ones(problem.itemsets.size), 0.0
    max_size = MAX_QUOTA_COEFFICIENTS * effort
    remaining_size = TOTAL_SIZE_FACTOR * MAX_QUOTA_COEFFICIENTS * effort
    for quota in np.argsort(-problem.required_reductions, kind="stable")[
        : np.count_nonzero(problem.required_reductions)
    ]:
        subproblem = problem._replace(
            required_reductions=problem.required_reductions
            * (np.arange(len(problem.required_reductions)) == quota)
        )
        is_at_risk = (compute_reduction_bounds(subproblem) > subproblem.slacks) & (
            weights > TOLERANCE
        )
        itemsets = sort_by_priority(subproblem, np.flatnonzero(is_at_risk))
        remaining_size -= len(problem.baskets.values) + len(problem.itemsets.values)
        while len(itemsets) and remaining_size > 0:
            try:
                variables = _enumerate_variables(select_itemsets(subproblem, itemsets), 0, max_size)
            except ProgramSizeError:
                itemsets = itemsets[: len(itemsets) // 4]
                remaining_size = remaining_size - max_size / 2
            else:
                bound += _consume_weights(variables, weights, itemsets, QUOTA_WORK_LIMIT * effort)
                remaining_size -= variables.size
                break
        if remaining_size <= 0:
            break
    return bound


def _consume_weights(
    variables: Variables, weights: Float64Array, itemsets: Int64Array, work_limit: float
) -> float:
    """Return the relaxation's bound, and subtract the weight that it needs from `weights`."""
    at_risk = variables.basket_classes.at_risk
    is_kept = at_risk.class_of_itemset != NOT_AT_RISK
    itemsets, classes = itemsets[is_kept], at_risk.class_of_itemset[is_kept]
    available = np.bincount(classes, weights[itemsets], at_risk.slacks.size)
    if (
        relaxation := solve_relaxation(_build_loss_program(variables, available), work_limit)
    ) is None:
        return 0.0
    needed = (
        relaxation.shadow_prices[: len(available)]
        * (at_risk.max_reductions - at_risk.slacks).ravel()
    )
    weights[itemsets] *= 1 - np.clip(needed[classes] / available[classes], 0, 1)
    return relaxation.cost


def _enumerate_variables(problem: DeletionProblem, seed: int, max_size: float) -> Variables:
    return Variables(
        BasketClasses(problem, seed),
        lambda quota_sets, _: generate_irredundant_subsets(quota_sets),
        max_size,
    )


def _build_loss_program(variables: Variables, weights: NDArray[np.number]) -> IntegerProgram:
    at_risk = variables.basket_classes.at_risk
    program = variables.build_program(np.zeros(len(variables.basket_class)))
    return program.soften_rows(weights, (at_risk.max_reductions - at_risk.slacks).ravel())


def _has_shortfall(problem: DeletionProblem, is_deleted: NDArray[np.bool_]) -> bool:
    tracker = DeletionTracker(problem)
    tracker.is_deleted = is_deleted
    return bool(tracker.build_remaining_problem().required_reductions.any())


def _count_lost_itemsets(problem: DeletionProblem, is_deleted: NDArray[np.bool_]) -> int:
    return problem.itemsets.size - find_still_frequent_itemsets(problem, is_deleted)[0].size


def _remove_redundant_deletions(
    problem: DeletionProblem, is_deleted: NDArray[np.bool_], seed: int
) -> NDArray[np.bool_]:
    """Run the local search on the given deletions only, since the program treats them as free."""
    costs = np.where(is_deleted, problem.costs, np.float32(np.inf))
    return search_deletion_mask(problem._replace(costs=costs), seed=seed)


def _round_bound(bound: float) -> int:
    return ceil(max(bound, 0) * (1 - TOLERANCE) - TOLERANCE)
