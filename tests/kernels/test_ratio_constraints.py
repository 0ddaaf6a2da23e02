"""Test the search under ratio constraints against recounts with Python sets."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, compress
from random import Random

import numpy as np
import pytest

from ppdm_duck.kernels.local_search import (
    RatioConstraints,
    ratio_constraints,
    search_deletion_mask,
    search_with_ratio_constraints,
)
from ppdm_duck.kernels.local_search.tracker import find_still_frequent_itemsets
from ppdm_duck.kernels.ragged import compute_offsets
from tests.kernels.test_local_search import Case, Entry, Quota, build_ragged


@dataclass
class Constraint:
    secret: set[int]
    factors: list[set[int]]
    ratio: Fraction
    group: range
    exempt_count: int = 0

    def find_supporting_baskets(self, baskets, items) -> list[int]:
        return [row for row in self.group if items <= baskets[row]]

    def is_satisfied(self, baskets) -> bool:
        group_size = len(self.group)
        supports = (
            Fraction(len(self.find_supporting_baskets(baskets, factor)), group_size)
            for factor in self.factors
        )
        bound = self.ratio * group_size * math.prod(supports)
        return len(self.find_supporting_baskets(baskets, self.secret)) <= max(
            self.exempt_count, bound
        )


def create_constrained_case(baskets, constraints, **options) -> Case:
    quotas = [
        Quota(constraint.secret, constraint.find_supporting_baskets(baskets, constraint.secret), 0)
        for constraint in constraints
    ]
    return Case(baskets, quotas, **options)


def encode_constraints(case: Case, constraints: list[Constraint]) -> RatioConstraints:
    supporting_baskets = [
        constraint.find_supporting_baskets(case.baskets, factor)
        for constraint in constraints
        for factor in constraint.factors
    ]
    return RatioConstraints(
        quotas=np.arange(len(constraints)),
        ratios=np.array([constraint.ratio for constraint in constraints], np.float64),
        group_sizes=np.array([len(constraint.group) for constraint in constraints], np.int64),
        counts=np.array(
            [len(quota.supporting_baskets) for quota in case.quotas[: len(constraints)]], np.int64
        ),
        exempt_counts=np.array([constraint.exempt_count for constraint in constraints], np.int64),
        factor_offsets=compute_offsets(
            np.array([len(constraint.factors) for constraint in constraints], np.int64)
        ),
        factors=build_ragged(
            [factor for constraint in constraints for factor in constraint.factors]
        ),
        factor_counts=np.array([len(rows) for rows in supporting_baskets], np.int64),
        factor_baskets=build_ragged(supporting_baskets),
    )


def solve_case(case: Case, constraints: list[Constraint], seed: int = 0) -> set[Entry]:
    mask = search_with_ratio_constraints(
        case.build_problem(), encode_constraints(case, constraints), seed=seed, effort=0.05
    )
    return set(compress(case.list_entries(), mask))


def apply_deletions(case: Case, deletions: set[Entry]) -> list[set[int]]:
    return [
        {item for item in basket if (row, item) not in deletions}
        for row, basket in enumerate(case.baskets)
    ]


def create_overlapping_case(
    seed: int, locked_fraction: float = 0.0
) -> tuple[Case, list[Constraint]]:
    """Create overlapping secrets and groups, with a quota, locked entries and other itemsets."""
    rng = Random(seed)
    baskets = [set(rng.sample(range(7), rng.randint(2, 6))) for _ in range(120)]
    constraints = []
    for _ in range(rng.randint(1, 6)):
        items = rng.sample(range(7), rng.randint(2, 3))
        factors = rng.choice([[{item} for item in items], [set(items[1:])]])
        ratio = Fraction(rng.randint(1, 9), 10)
        groups = [range(120), range(50), range(50, 120), range(0, 120, 2)]
        constraints += [Constraint(set(items), factors, ratio, rows, seed % 3) for rows in groups]
    slacks = {pair: rng.randrange(25) for pair in combinations(range(7), 2)}
    case = create_constrained_case(baskets, constraints, slacks=slacks)
    case.costs = {
        entry: math.inf for entry in case.list_entries() if rng.random() < locked_fraction
    }
    case.quotas[0].required_reduction = len(case.quotas[0].supporting_baskets) // 3
    return case, constraints


def test_search_without_constraints_matches_plain_search():
    case, _ = create_overlapping_case(0)
    expected = search_deletion_mask(case.build_problem(), seed=5, effort=0.05)
    assert solve_case(case, [], seed=5) == set(compress(case.list_entries(), expected)) != set()


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("round_count", [ratio_constraints.ROUNDS_BEFORE_DOUBLING, 0])
def test_search_satisfies_all_constraints_and_quotas(seed, round_count, monkeypatch):
    monkeypatch.setattr(ratio_constraints, "ROUNDS_BEFORE_DOUBLING", round_count)
    case, constraints = create_overlapping_case(seed)
    deletions = solve_case(case, constraints)
    baskets = apply_deletions(case, deletions)
    assert all(constraint.is_satisfied(baskets) for constraint in constraints)
    assert case.satisfies_quotas(deletions)
    assert all(baskets)


@pytest.mark.parametrize("seed", range(25))
def test_constraint_stays_violated_only_if_all_its_entries_are_locked(seed):
    case, constraints = create_overlapping_case(seed, locked_fraction=0.6)
    deletions = solve_case(case, constraints)
    baskets = apply_deletions(case, deletions)
    assert not deletions & set(case.costs)
    for constraint in constraints:
        supporting_baskets = constraint.find_supporting_baskets(baskets, constraint.secret)
        entries = {(row, item) for row in supporting_baskets for item in constraint.secret}
        assert constraint.is_satisfied(baskets) or entries <= set(case.costs)


def test_solution_depends_only_on_seed():
    case, constraints = create_overlapping_case(1)
    assert (
        solve_case(case, constraints, 1)
        == solve_case(case, constraints, 1)
        != solve_case(case, constraints, 2)
    )


def test_thousands_of_constraints_are_satisfied_with_minimal_deletions():
    groups = [range(start, start + 4) for start in range(0, 8000, 4)]
    constraints = [Constraint({0, 1}, [{0}], Fraction(1, 2), group) for group in groups]
    deletions = solve_case(create_constrained_case([{0, 1}] * 8000, constraints), constraints)
    assert sorted((row // 4, item) for row, item in deletions) == [(n // 2, 1) for n in range(4000)]


def test_later_round_preserves_itemsets_with_exhausted_slack():
    baskets = [{0, 1, 2}, {0, 1, 3}] * 40
    overall = Constraint({0, 1}, [{0}], Fraction(3, 4), range(80))
    constraints = [overall, replace(overall, group=range(0, 40, 2), ratio=Fraction(1, 2))]
    case = create_constrained_case(baskets, constraints, slacks={(1, 2): 10})
    deletions = solve_case(case, constraints)
    assert (len(deletions), case.count_lost(deletions)) == (20, 0)


@pytest.mark.parametrize("seed", range(5))
def test_remaining_slacks_decrease_by_lost_support(seed):
    case, _ = create_overlapping_case(seed)
    problem = case.build_problem()
    mask = search_deletion_mask(problem, seed=0, effort=0.05)
    baskets = apply_deletions(case, set(compress(case.list_entries(), mask)))
    expected = {
        pair: slack
        - sum(
            old >= {*pair} > {*pair} & new for old, new in zip(case.baskets, baskets, strict=True)
        )
        for pair, slack in case.slacks.items()
    }
    itemsets, slacks = find_still_frequent_itemsets(problem, mask)
    actual = dict(zip(map(tuple, itemsets.values.reshape(-1, 2).tolist()), slacks, strict=True))
    assert actual == {pair: slack for pair, slack in expected.items() if slack >= 0}
