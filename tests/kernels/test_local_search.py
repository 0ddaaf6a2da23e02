"""Test the local search against recounts with Python sets and against brute-force optima."""

import math
import os
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product
from random import Random

import numpy as np
import pytest

from ppdm_duck.kernels.local_search import DeletionProblem, at_risk, search_deletion_mask
from ppdm_duck.kernels.local_search.candidates import find_candidates
from ppdm_duck.kernels.local_search.chain import Chain
from ppdm_duck.kernels.ragged import RaggedArray, compute_offsets
from ppdm_duck.kernels.threads import create_stop_flag

Entry = tuple[int, int]


def build_ragged(lists) -> RaggedArray:
    lengths = np.array([len(values) for values in lists], np.int64)
    values = [value for values in lists for value in sorted(values)]
    return RaggedArray(compute_offsets(lengths), np.array(values, np.int32))


@dataclass
class Quota:
    secret: set[int]
    supporting_baskets: list[int]
    required_reduction: int


@dataclass
class Case:
    """A problem in Python sets. A solution is a set of (basket, item) entries to delete."""

    baskets: list[set[int]]
    quotas: list[Quota]
    slacks: dict[tuple[int, ...], int] = field(default_factory=dict)
    costs: dict[Entry, float] = field(default_factory=dict)

    def list_entries(self) -> list[Entry]:
        return [(row, item) for row, basket in enumerate(self.baskets) for item in sorted(basket)]

    def build_problem(self) -> DeletionProblem:
        return DeletionProblem(
            baskets=build_ragged(self.baskets),
            costs=np.array([self.costs.get(entry, 1) for entry in self.list_entries()], np.float32),
            secrets=build_ragged([quota.secret for quota in self.quotas]),
            supporting_baskets=build_ragged([quota.supporting_baskets for quota in self.quotas]),
            required_reductions=np.array(
                [quota.required_reduction for quota in self.quotas], np.int64
            ),
            itemsets=build_ragged(self.slacks),
            slacks=np.array(list(self.slacks.values()), np.int64),
        )

    def solve(self, seed: int = 0, effort: float = 0.25) -> set[Entry]:
        mask = search_deletion_mask(self.build_problem(), seed=seed, effort=effort)
        return {
            entry for entry, is_deleted in zip(self.list_entries(), mask, strict=True) if is_deleted
        }

    def satisfies_quotas(self, deletions: set[Entry]) -> bool:
        return all(
            len(
                {row for row, item in deletions if item in quota.secret}
                & set(quota.supporting_baskets)
            )
            >= quota.required_reduction
            for quota in self.quotas
        )

    def count_lost(self, deletions: set[Entry]) -> int:
        return sum(
            len(
                {
                    row
                    for row, item in deletions
                    if item in items and self.baskets[row] >= set(items)
                }
            )
            > slack
            for items, slack in self.slacks.items()
            if not any(quota.secret <= set(items) for quota in self.quotas)
        )

    def compute_objective(self, deletions: set[Entry]) -> tuple[int, float]:
        return self.count_lost(deletions), sum(self.costs.get(entry, 1) for entry in deletions)

    def assert_feasible_and_minimal(self, deletions: set[Entry]) -> None:
        assert self.satisfies_quotas(deletions)
        assert not any(self.satisfies_quotas(deletions - {entry}) for entry in deletions)


def create_case(baskets, secrets, reductions, **options) -> Case:
    quotas = [
        Quota(secret, [row for row, basket in enumerate(baskets) if secret <= basket], reduction)
        for secret, reduction in zip(secrets, reductions, strict=True)
    ]
    return Case(baskets, quotas, **options)


def create_random_case(
    seed, *, basket_count, item_count, secret_count, secret_lengths=(2, 3)
) -> Case:
    """Create baskets that each contain a secret, with slacks that simulate further baskets."""
    rng, items = Random(seed), range(item_count)
    secrets = [set(rng.sample(items, rng.choice(secret_lengths))) for _ in range(secret_count)]
    baskets = [
        rng.choice(secrets) | {item for item in items if rng.random() < 0.4}
        for _ in range(basket_count)
    ]
    reductions = [rng.randint(0, sum(secret <= basket for basket in baskets)) for secret in secrets]
    counts = Counter(
        itemset
        for basket in baskets
        for length in (1, 2, 3)
        for itemset in combinations(sorted(basket), length)
    )
    slacks = {itemset: rng.randint(0, count) for itemset, count in counts.items()}
    return create_case(baskets, secrets, reductions, slacks=slacks)


def find_optimal_objective(case: Case) -> tuple[int, float]:
    victims = set().union(*(quota.secret for quota in case.quotas))
    entries = [entry for entry in case.list_entries() if entry[1] in victims]
    solutions = (
        {entry for entry, is_deleted in zip(entries, mask, strict=True) if is_deleted}
        for mask in product((False, True), repeat=len(entries))
    )
    return min(
        case.compute_objective(deletions)
        for deletions in solutions
        if case.satisfies_quotas(deletions)
    )


@pytest.mark.parametrize("seed", range(20))
def test_search_satisfies_quotas_without_redundant_deletions(seed):
    case = create_random_case(
        seed, basket_count=40, item_count=8, secret_count=5, secret_lengths=(1, 2, 3)
    )
    case.assert_feasible_and_minimal(case.solve(seed))


def test_search_minimizes_loss_and_usually_cost_on_tiny_problems():
    cases = [
        create_random_case(seed, basket_count=3, item_count=5, secret_count=2) for seed in range(30)
    ]
    objectives = [
        (case.compute_objective(case.solve(effort=1)), find_optimal_objective(case))
        for case in cases
    ]
    assert all(actual[0] == optimal[0] for actual, optimal in objectives)
    assert sum(actual == optimal for actual, optimal in objectives) >= 28


@pytest.mark.parametrize("basket_count", [30, 2100])
def test_chain_lost_count_matches_recount(basket_count):
    case = create_random_case(1, basket_count=basket_count, item_count=10, secret_count=3)
    # An item in every basket doubles the itemsets, and each equivalent pair is merged.
    case.baskets = [basket | {10} for basket in case.baskets]
    case.slacks |= {(*items, 10): slack for items, slack in case.slacks.items()}
    problem, rng = case.build_problem(), np.random.default_rng(0)
    candidates = find_candidates(problem, rng)
    classes = at_risk.find_at_risk_itemsets(problem, candidates)
    result = Chain(problem, candidates, classes, rng, create_stop_flag()).run(10, 0.1)

    deletions = set(map(case.list_entries().__getitem__, candidates.entries[result.is_deleted]))
    assert classes.weights.max() > 1
    assert result.lost_count == case.count_lost(deletions) > 0


def test_search_deletes_more_items_to_preserve_an_itemset():
    secrets = [{0, 1}, {0, 2}]
    assert create_case([{0, 1, 2}], secrets, [1, 1]).solve() == {(0, 0)}
    assert create_case([{0, 1, 2}], secrets, [1, 1], slacks={(0,): 0}).solve() == {(0, 1), (0, 2)}


def test_search_prefers_deletions_shared_by_two_secrets():
    baskets = [{0, 1}] * 20 + [{0, 2}] * 20 + [{0, 1, 2}] * 5
    assert create_case(baskets, [{0, 1}, {0, 2}], [5, 5]).solve() == {
        (row, 0) for row in range(40, 45)
    }


def test_search_ignores_itemsets_that_contain_a_secret():
    slacks = {(0, 1, 2): 0, (0, 1, 3): 0, (0, 1, 2, 3): 0, (0, 4): 0, (1, 4): 0}
    case = create_case([{0, 1, 2, 3}, {0, 1, 4}], [{0, 1}], [1], slacks=slacks)
    assert [row for row, _ in case.solve()] == [0]


def test_search_accepts_quotas_with_the_same_secret():
    quotas = [Quota({0, 1}, list(range(20)), 6), Quota({0, 1}, list(range(5)), 4)]
    case = Case([{0, 1}] * 20, quotas)
    deletions = case.solve()
    case.assert_feasible_and_minimal(deletions)
    assert len(deletions) == 6


def test_search_prefers_low_cost_entries():
    costs = {(row, item): 1 + row + 20 * item for row in range(12) for item in (0, 1)}
    case = create_case([{0, 1}] * 12, [{0, 1}], [4], costs=costs)
    assert case.solve() == {(row, 0) for row in range(4)}


def test_search_cost_is_near_optimal_for_thousands_of_entries():
    case, rng = create_case([{0, 1}] * 5000, [{0, 1}], [1000]), Random(0)
    case.costs = {entry: rng.lognormvariate(0, 1) for entry in case.list_entries()}
    cheapest = sorted(min(case.costs[row, 0], case.costs[row, 1]) for row in range(5000))
    assert case.compute_objective(case.solve(effort=0.1))[1] < 1.01 * sum(cheapest[:1000])


def test_zero_cost_entries_are_not_deleted_redundantly():
    case = create_case([{0, 1}] * 12, [{0, 1}], [4])
    case.costs = dict.fromkeys(case.list_entries(), 0)
    case.assert_feasible_and_minimal(case.solve())


@pytest.mark.parametrize("allowed", [set(), {(1, 0), (3, 1)}])
def test_infinite_costs_forbid_deletion_even_if_a_quota_is_unsatisfied(allowed):
    case = create_case([{0, 1}] * 4, [{0, 1}], [3], slacks={(0,): 0})
    case.costs = dict.fromkeys(set(case.list_entries()) - allowed, math.inf)
    assert case.solve() == allowed


@pytest.mark.parametrize(("reduction", "rows"), [(1, {2}), (2, {1, 2}), (3, {0, 1, 2})])
def test_search_empties_a_basket_only_if_required(reduction, rows):
    case = create_case([{0}, {0, 1}, {0, 2}], [{0}, {1}], [reduction, 0], costs={(2, 0): 100})
    assert case.solve() == {(row, 0) for row in rows}


def test_search_empties_the_minimum_number_of_baskets():
    deletions = create_case([{0}] * 20 + [{0, 1}] * 20, [{0}], [23], slacks={(1,): 0}).solve()
    assert sum(row < 20 for row, _ in deletions) == 3


def test_search_accepts_a_secret_with_more_than_64_items():
    slacks = {(item,): 0 for item in range(100) if item != 77}
    case = create_case([set(range(100))] * 6, [set(range(100))], [3], slacks=slacks)
    assert [item for _, item in case.solve()] == [77] * 3


def test_search_deletes_nothing_without_required_reductions():
    assert create_case([{0, 1}], [{0, 1}], [0]).solve() == set()
    assert create_case([], [{0, 1}], [0]).solve() == set()
    assert create_case([], [], []).solve() == set()


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_EXPOSURE_CHECKS", 2), ("MAX_AT_RISK_CLASSES", 1), ("MAX_STORED_WORDS", 1)],
)
def test_search_preserves_shortest_itemsets_beyond_a_size_limit(monkeypatch, limit, value):
    slacks = {(1, 2, 3): 0, (1, 2, 4): 0, (0, 2): 0}
    case = Case([{0, 1, 2, 3, 4}, {0, 1}], [Quota({0, 1}, [0], 1)], slacks)
    assert case.solve() == {(0, 0)}
    monkeypatch.setattr(at_risk, limit, value)
    assert case.solve() == {(0, 1)}


def test_search_satisfies_quotas_at_minimal_effort():
    case = create_random_case(2, basket_count=60, item_count=8, secret_count=4)
    case.assert_feasible_and_minimal(case.solve(effort=1e-9))


def test_basket_selection_depends_on_seed_and_not_on_position():
    case = create_case([{0, 1}] * 200, [{0, 1}], [50])
    selections = [sorted(row for row, _ in case.solve(seed)) for seed in (1, -2, 2**70)]
    assert all(first != second for first, second in pairwise(selections))
    assert all(70 < np.mean(rows) < 130 for rows in selections)


@pytest.mark.parametrize("max_classes", [40, at_risk.MAX_AT_RISK_CLASSES])
@pytest.mark.parametrize("seed", range(4))
def test_solution_is_independent_of_itemset_order(monkeypatch, max_classes, seed):
    monkeypatch.setattr(at_risk, "MAX_AT_RISK_CLASSES", max_classes)
    case = create_random_case(seed, basket_count=80, item_count=12, secret_count=4)
    case.slacks = {itemset: slack % 4 for itemset, slack in case.slacks.items()}
    deletions = case.solve()
    case.slacks = dict(Random(seed).sample(sorted(case.slacks.items()), len(case.slacks)))
    assert case.solve() == deletions


def test_solution_is_independent_of_thread_count():
    def solve_in_subprocess(thread_count: int) -> str:
        script = (
            f"import runpy; create = runpy.run_path({__file__!r})['create_random_case'];"
            "print(sorted(create(3, basket_count=80, item_count=9, secret_count=4).solve()))"
        )
        environment = os.environ | {"NUMBA_NUM_THREADS": str(thread_count)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    assert solve_in_subprocess(1) == solve_in_subprocess(3)
