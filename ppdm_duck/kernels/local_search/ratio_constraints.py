"""Enforce limits on lift and confidence by running the local search in rounds.

A ratio constraint bounds a secret's count by the counts of its factors, which also decrease as
items are deleted. Each round therefore converts the violated constraints to quotas, searches and
recounts. A round divides a constraint's deletions among the sides of its secret and among basket
sizes. A side is a factor, or the set of items that are in no factor.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.local_search.solver import search_deletion_mask
from ppdm_duck.kernels.local_search.tracker import DeletionTracker, find_still_frequent_itemsets
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import append_lists, count_marked, get_list

TIE_TOLERANCE_FACTOR = 1 + 1e-13
"""Allows a count equal to its bound despite rounding. Verification uses a larger factor."""
DEFERRAL_ROUNDS = 6
"""For this many rounds, constraints on one secret that share baskets are handled one at a time."""
ROUNDS_BEFORE_DOUBLING = 12
"""After this many rounds, the requested reductions double each round to force convergence."""
SIZE_STRATUM_COUNT = 4
"""The number of basket size strata. With one, only short baskets would lose the association."""


class RatioConstraints(NamedTuple):
    """Limits on lift or confidence, each for one secret in one group of baskets.

    A constraint requires `support(secret) <= ratio * product(support(factor))`, where the factors
    are disjoint subsets of the secret.
    """

    quotas: Int64Array
    """For each constraint, the quota that gives its secret and its editable supporting baskets."""
    ratios: NDArray[np.float64]
    group_sizes: Int64Array
    """For each constraint, the number of baskets in its group."""
    counts: Int64Array
    """For each constraint, the secret's support count in its group, editable or not."""
    exempt_counts: Int64Array
    """For each constraint, the count up to which it is satisfied regardless of the ratio."""
    factor_offsets: Int64Array
    """For each constraint, the index of its first factor."""
    factors: RaggedArray
    """For each factor, its items."""
    factor_counts: Int64Array
    """For each factor, its support count in the constraint's group."""
    factor_baskets: RaggedArray
    """For each factor, its supporting baskets in that group that are part of the problem."""


class ConstraintStatus(NamedTuple):
    """The counts and bounds of the constraints after some deletions."""

    counts: Int64Array
    factor_counts: Int64Array
    bounds: NDArray[np.float64]
    """For each constraint, the maximum count that its ratio allows."""


def evaluate_constraints(
    constraints: RatioConstraints, tracker: DeletionTracker
) -> ConstraintStatus:
    """Recount each secret and factor, including the deletions made for other secrets."""

    def count_broken_matches(patterns: RaggedArray, supporting_baskets: RaggedArray) -> Int64Array:
        return count_marked(
            supporting_baskets, tracker.find_broken_matches(patterns, supporting_baskets)
        )

    problem, offsets = tracker.problem, constraints.factor_offsets
    counts = (
        constraints.counts
        - count_broken_matches(problem.secrets, problem.supporting_baskets)[constraints.quotas]
    )
    factor_counts = constraints.factor_counts - count_broken_matches(
        constraints.factors, constraints.factor_baskets
    )
    supports = factor_counts / np.repeat(constraints.group_sizes, np.diff(offsets))
    expected_counts = constraints.group_sizes * np.multiply.reduceat(supports, offsets[:-1])
    return ConstraintStatus(
        counts, factor_counts, constraints.ratios * expected_counts * TIE_TOLERANCE_FACTOR
    )


def search_with_ratio_constraints(
    problem: DeletionProblem, constraints: RatioConstraints, *, seed: int, effort: float = 1.0
) -> NDArray[np.bool_]:
    """Search for deletions that satisfy both the quotas and the ratio constraints.

    Args:
        problem: The quotas, which are satisfied as in `search_deletion_mask`.
        constraints: One stays violated only if none of its remaining baskets can be edited.
        seed: The random seed. The result depends only on the arguments.
        effort: A multiplier on the work budget of each round.

    Returns:
        A deletion mask over `problem.baskets.values`.
    """
    if not len(constraints.quotas):
        return search_deletion_mask(problem, seed=seed, effort=effort)
    rng = np.random.default_rng(seed % 2**64)
    tracker = DeletionTracker(problem)
    itemsets, slacks = problem.itemsets, problem.slacks
    for round_index in count():
        round_problem = _build_round_problem(constraints, tracker, round_index, rng)
        restricted, entries = tracker.restrict_problem(
            round_problem._replace(itemsets=itemsets, slacks=slacks)
        )
        is_deleted = search_deletion_mask(restricted, seed=int(rng.integers(2**63)), effort=effort)
        if not is_deleted.any():
            break
        tracker.is_deleted[entries[is_deleted]] = True
        itemsets, slacks = find_still_frequent_itemsets(restricted, is_deleted)
    return tracker.is_deleted


def _build_round_problem(
    constraints: RatioConstraints,
    tracker: DeletionTracker,
    round_index: int,
    rng: np.random.Generator,
) -> DeletionProblem:
    """Convert the violated constraints to the quotas of one round.

    Small groups and low bounds are added first, because their deletions count toward the others.
    """
    status = evaluate_constraints(constraints, tracker)
    violated = np.flatnonzero(status.counts > np.maximum(status.bounds, constraints.exempt_counts))
    doubling_count = np.clip(round_index + 1 - ROUNDS_BEFORE_DOUBLING, 0, np.iinfo(np.int32).bits)
    builder = RoundBuilder(constraints, tracker, rng)
    for constraint in violated[
        np.lexsort((status.bounds[violated], constraints.group_sizes[violated]))
    ]:
        builder.add_constraint(
            constraint,
            status,
            can_defer=round_index < DEFERRAL_ROUNDS,
            reduction_scale=2.0**doubling_count,
        )
    return builder.build_problem()


class RoundBuilder:
    """Builds one round's problem: quotas for violated constraints, and costs that select sides."""

    def __init__(
        self, constraints: RatioConstraints, tracker: DeletionTracker, rng: np.random.Generator
    ) -> None:
        self.constraints, self.tracker, self.rng = constraints, tracker, rng
        self.basket_sizes = np.diff(tracker.problem.baskets.offsets)
        # By entry: whether it is an item of a new quota's secret in one of that quota's baskets,
        # and whether it is also on the side that the basket was assigned to.
        self.is_assigned = np.zeros_like(tracker.is_deleted)
        self.is_on_assigned_side = np.zeros_like(tracker.is_deleted)
        self.secrets: list[Int32Array] = []
        self.supporting_baskets: list[Int32Array] = []
        self.required_reductions: list[int] = []

    def add_constraint(
        self, constraint: int, status: ConstraintStatus, *, can_defer: bool, reduction_scale: float
    ) -> None:
        """Add the quotas that would satisfy `constraint`.

        With `can_defer`, skip it if another constraint has a quota on its secret in a shared
        basket: the two could require different sides, and the other's deletions may satisfy both.
        """
        secret, baskets, entries = self._find_intact_baskets(constraint)
        if can_defer and self.is_assigned[entries].all(axis=1).any():
            return
        sides, side_counts = self._get_sides(constraint, secret, status)
        is_deletable = np.isfinite(self.tracker.problem.costs[entries]) @ sides.T
        count, bound = status.counts[constraint], status.bounds[constraint]
        exempt_count = self.constraints.exempt_counts[constraint]
        reductions = compute_side_reductions(
            count, bound, exempt_count, side_counts, is_deletable, reduction_scale
        )
        for side, assigned in assign_baskets_to_sides(reductions, is_deletable):
            self.is_assigned[entries[assigned]] = True
            self.is_on_assigned_side[entries[assigned][:, sides[side]]] = True
            for reduction, stratum in stratify_by_size(
                reductions[side], self.basket_sizes[baskets[assigned]], self.rng
            ):
                self.secrets.append(secret)
                self.supporting_baskets.append(np.sort(baskets[assigned[stratum]]))
                self.required_reductions.append(reduction)

    def build_problem(self) -> DeletionProblem:
        """Return the unsatisfied and the new quotas, with the unassigned sides forbidden."""
        remaining = self.tracker.build_remaining_problem()
        # Never forbid a single-item secret: in a later round it could be its basket's last item.
        is_singleton = (np.diff(remaining.secrets.offsets) == 1) & (
            remaining.required_reductions > 0
        )
        singleton_items = remaining.secrets.values[remaining.secrets.offsets[:-1][is_singleton]]
        is_forbidden = (
            self.is_assigned
            & ~self.is_on_assigned_side
            & ~np.isin(remaining.baskets.values, singleton_items)
        )
        return remaining._replace(
            costs=np.where(is_forbidden, np.float32(np.inf), remaining.costs),
            secrets=append_lists(remaining.secrets, self.secrets),
            supporting_baskets=append_lists(remaining.supporting_baskets, self.supporting_baskets),
            required_reductions=np.concatenate(
                [remaining.required_reductions, np.array(self.required_reductions, np.int64)]
            ),
        )

    def _find_intact_baskets(self, constraint: int) -> tuple[Int32Array, Int32Array, Int64Array]:
        """Return the secret, the shuffled baskets that still contain it, and their entries."""
        problem, quota = self.tracker.problem, self.constraints.quotas[constraint]
        secret = get_list(problem.secrets, quota)
        baskets = self.rng.permutation(get_list(problem.supporting_baskets, quota))
        entries = self.tracker.find_entries(baskets[:, None], secret)
        is_intact = ~self.tracker.is_deleted[entries].any(axis=1)
        return secret, baskets[is_intact], entries[is_intact]

    def _get_sides(
        self, constraint: int, secret: Int32Array, status: ConstraintStatus
    ) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Return each side's mask over the secret, and its count. The last side is in no factor."""
        start, end = self.constraints.factor_offsets[constraint : constraint + 2]
        factors = [
            np.isin(secret, get_list(self.constraints.factors, factor))
            for factor in range(start, end)
        ]
        sides = np.array([*factors, ~np.any(factors, axis=0)])
        return sides, np.append(status.factor_counts[start:end], np.inf)


def compute_side_reductions(
    count: int,
    bound: float,
    exempt_count: int,
    side_counts: NDArray[np.float64],
    is_deletable: NDArray[np.bool_],
    reduction_scale: float,
) -> Int64Array:
    """Return how many baskets must lose each side of the secret to satisfy a constraint.

    Deleting from a factor lowers the bound along with the count. Always deleting from the most
    frequent side lowers it the least.

    Args:
        count: The secret's support count.
        bound: The maximum count that the ratio currently allows.
        exempt_count: The count up to which the constraint is always satisfied.
        side_counts: Each side's support count, or infinity if it is not a factor.
        is_deletable: By basket and side, whether a deletion is allowed.
        reduction_scale: A multiplier on the minimum number of deletions, up to the number possible.
    """
    capacities = is_deletable.sum(axis=0)
    sides = np.repeat(np.arange(len(side_counts)), capacities)
    counts_at_step = side_counts[sides] - np.concatenate(
        [np.arange(capacity) for capacity in capacities]
    )
    order = np.argsort(-counts_at_step, kind="stable")[: is_deletable.any(axis=1).sum()]
    bounds = np.maximum(bound * np.cumprod(1 - 1 / counts_at_step[order]), exempt_count)
    min_deletions = 1 + np.count_nonzero(count - 1 - np.arange(len(order)) > bounds)
    return np.bincount(
        sides[order[: int(min(min_deletions * reduction_scale, len(order)))]],
        minlength=len(side_counts),
    )


def assign_baskets_to_sides(
    reductions: Int64Array, is_deletable: NDArray[np.bool_]
) -> Iterator[tuple[int, Int64Array]]:
    """Yield each side that needs a reduction, with a disjoint and proportional set of baskets.

    The baskets must be in random order. The side with the fewest eligible baskets is assigned
    first, and gets those that the fewest other sides can use.
    """
    is_deletable = is_deletable & (reductions > 0)
    reductions = reductions.copy()
    for side in np.argsort(is_deletable.sum(axis=0), kind="stable"):
        eligible = np.flatnonzero(is_deletable[:, side])
        if len(eligible):
            usable_side_counts = is_deletable[eligible].sum(axis=1)
            proportional_count = (
                is_deletable.any(axis=1).sum() * reductions[side] // reductions.sum()
            )
            assigned = eligible[
                np.argsort(usable_side_counts, kind="stable")[
                    : max(proportional_count, reductions[side])
                ]
            ]
            yield int(side), assigned
            is_deletable[assigned] = is_deletable[:, side] = False
        reductions[side] = 0


def stratify_by_size(
    reduction: int, basket_sizes: Int64Array, rng: np.random.Generator
) -> Iterator[tuple[int, Int64Array]]:
    """Yield an equal part of `reduction` with each size stratum's baskets, rounding at random."""
    order = np.argsort(basket_sizes, kind="stable")
    edges = len(basket_sizes) * np.arange(SIZE_STRATUM_COUNT + 1) // SIZE_STRATUM_COUNT
    reductions = np.diff(
        (min(reduction, len(basket_sizes)) * edges + rng.integers(len(basket_sizes)))
        // len(basket_sizes)
    )
    for stratum in np.flatnonzero(reductions):
        yield int(reductions[stratum]), order[edges[stratum] : edges[stratum + 1]]
