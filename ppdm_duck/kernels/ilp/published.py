"""The integer programs of Menon, Sarkar and Mukherjee, and of Gkoulalas-Divanis and Verykios."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.ilp.solver import IntegerProgram, solve_program, solve_relaxation
from ppdm_duck.kernels.ilp.subproblems import select_itemsets, split_singleton_secrets
from ppdm_duck.kernels.ilp.subsets import (
    QuotaSets,
    Subset,
    SubsetGenerator,
    find_greedy_cover,
    generate_smallest_subsets,
)
from ppdm_duck.kernels.ilp.variables import BasketClasses, ProgramSizeError, Variables
from ppdm_duck.kernels.local_search import DeletionProblem, search_deletion_mask
from ppdm_duck.kernels.local_search.at_risk import NOT_AT_RISK, compute_reduction_bounds
from ppdm_duck.kernels.ragged import Float64Array
from ppdm_duck.kernels.ragged_ops import (
    create_item_hashes,
    get_list_indices,
    hash_lists,
    take_lists,
)

MAX_COEFFICIENTS = 2_500_000
"""The size of the largest program at effort 1."""
MAX_BRANCHING_COEFFICIENTS = 100_000
"""A larger border program keeps only the columns with the best reduced costs for branching."""
WORK_LIMIT = 300_000_000
"""The work limit for one solve at effort 1."""
BORDER_SOLVE_COUNT = 4
"""Relaxing the border takes several solves, so the work limit is divided by this number."""
SUBSET_LIMITS = (512, 32)
"""Limits on the number of subsets per basket. The first whose program fits is used."""


def minimize_edited_baskets(
    problem: DeletionProblem, *, seed: int, effort: float
) -> NDArray[np.bool_]:
    """Edit the fewest baskets, deleting a greedy cover of the secrets from each.

    Returns:
        A deletion mask over `problem.baskets.values`.

    Raises:
        TooLargeError: The program exceeds the size or work limit, which `effort` multiplies.
    """

    def generate_subsets(quota_sets: QuotaSets, can_become_empty: bool) -> Iterator[Subset]:
        if can_become_empty:  # A cover would empty the basket, perhaps unnecessarily.
            return generate_smallest_subsets(quota_sets, SUBSET_LIMITS[-1])
        return iter([find_greedy_cover(quota_sets)])

    if not problem.required_reductions.any():
        return np.zeros(len(problem.costs), np.bool_)
    variables = _enumerate_within_limit(BasketClasses(problem, seed), [generate_subsets], effort)
    program = variables.build_program(1 + variables.empties_basket * problem.baskets.size)
    return _decode_or_raise(variables, solve_program(program, WORK_LIMIT * effort).values)


def preserve_border(problem: DeletionProblem, *, seed: int, effort: float) -> NDArray[np.bool_]:
    """Delete the fewest items such that the revised positive border stays frequent.

    While that is infeasible, the longest border itemsets with the lowest support are dropped.

    Returns:
        A deletion mask over `problem.baskets.values`.

    Raises:
        TooLargeError: The program exceeds the size or work limit, which `effort` multiplies.
    """
    multi_item, is_singleton = split_singleton_secrets(problem)
    singleton_problem = select_itemsets(problem, np.arange(0))._replace(
        required_reductions=problem.required_reductions - multi_item.required_reductions
    )
    is_deleted = search_deletion_mask(singleton_problem, seed=seed) & is_singleton
    if not multi_item.required_reductions.any():
        return is_deleted
    basket_classes = BasketClasses(_restrict_to_border(multi_item), seed)
    variables = _enumerate_within_limit(
        basket_classes, map(_create_subset_generator, SUBSET_LIMITS), effort
    )
    program = variables.build_program(np.diff(variables.subsets.offsets))
    return is_deleted | _decode_or_raise(
        variables, _relax_until_solved(program, _compute_drop_steps(basket_classes), effort)
    )


def _restrict_to_border(problem: DeletionProblem) -> DeletionProblem:
    """Keep only the maximal non-sensitive itemsets that share an item with a secret."""
    affected = np.flatnonzero(compute_reduction_bounds(problem))
    itemsets = take_lists(problem.itemsets, affected)
    item_hashes = create_item_hashes(problem.item_count)
    fingerprints = hash_lists(itemsets, item_hashes)
    subset_fingerprints = fingerprints[get_list_indices(itemsets)] - item_hashes[itemsets.values]
    return select_itemsets(problem, affected[~np.isin(fingerprints, subset_fingerprints)])


def _compute_drop_steps(basket_classes: BasketClasses) -> NDArray[np.int64]:
    """Return, for each at-risk class, the relaxation step at which its constraint is dropped."""
    border, classes = basket_classes.problem, basket_classes.at_risk.class_of_itemset
    priorities = (border.slacks - (np.diff(border.itemsets.offsets) << 32))[classes != NOT_AT_RISK]
    max_priorities = np.full(classes.max(initial=NOT_AT_RISK) + 1, np.iinfo(np.int64).min)
    np.maximum.at(max_priorities, classes[classes != NOT_AT_RISK], priorities)
    return 1 + np.unique(max_priorities, return_inverse=True)[1]


def _relax_until_solved(
    program: IntegerProgram, drop_steps: NDArray[np.int64], effort: float
) -> Float64Array | None:
    """Return the solution of the first feasible step. Steps are nested, so it can bisect."""
    work_limit = WORK_LIMIT * effort / BORDER_SOLVE_COUNT
    last_step = int(drop_steps.max(initial=0))

    def build_step_program(step: int) -> IntegerProgram:
        return program.drop_rows(np.flatnonzero(drop_steps <= step))

    def is_lp_feasible(step: int) -> bool:
        return solve_relaxation(build_step_program(step), WORK_LIMIT * effort) is not None

    first_step = 0 if is_lp_feasible(0) else bisect_left(range(last_step), True, key=is_lp_feasible)
    # The first integer-feasible step is rarely much later, so use exponential search.
    failed_step, solved_step, stride, best_values = first_step - 1, last_step + 1, 1, None
    while solved_step - failed_step > 1:
        step = min(failed_step + stride, (failed_step + solved_step) // 2)
        values = solve_program(_prune_columns(build_step_program(step), effort), work_limit).values
        if values is None:
            failed_step, stride = step, 2 * stride
        else:
            solved_step, best_values = step, values
    return best_values


def _prune_columns(program: IntegerProgram, effort: float) -> IntegerProgram:
    """Fix the columns with the highest reduced costs at 0 until the program is small enough."""
    max_size = MAX_BRANCHING_COEFFICIENTS * effort
    if (
        len(program.rows) <= max_size
        or (relaxation := solve_relaxation(program, WORK_LIMIT * effort)) is None
    ):
        return program
    order = np.argsort(
        np.where(relaxation.values > 0, -np.inf, relaxation.reduced_costs), kind="stable"
    )
    sizes = np.cumsum(np.bincount(program.columns, minlength=len(order))[order])
    return program.drop_columns(order[(sizes > max_size) & (relaxation.values[order] <= 0)])


def _create_subset_generator(count: int) -> SubsetGenerator:
    return lambda quota_sets, _: generate_smallest_subsets(quota_sets, count)


def _enumerate_within_limit(
    basket_classes: BasketClasses, generators: Iterable[SubsetGenerator], effort: float
) -> Variables:
    """Return the variables of the first generator whose program fits the size limit."""
    for generate_subsets in generators:
        with suppress(ProgramSizeError):
            return Variables(basket_classes, generate_subsets, MAX_COEFFICIENTS * effort)
    raise TooLargeError(
        f"The integer program for {basket_classes.members.size:,} classes of baskets and "
        f"{np.count_nonzero(basket_classes.at_risk.weights):,} itemsets at risk has more than "
        f"{int(MAX_COEFFICIENTS * effort):,} coefficients. Raise effort, hide fewer secrets, or "
        "use search."
    )


def _decode_or_raise(variables: Variables, values: Float64Array | None) -> NDArray[np.bool_]:
    if values is None:
        raise TooLargeError(
            f"The solver found no solution for {len(variables.basket_class):,} variables "
            "within its work limit. Raise effort, or use search."
        )
    return variables.decode_solution(values)
