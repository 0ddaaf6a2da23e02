"""Run independent chains, whose length the work budget sets, and return the best solution."""

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.local_search.at_risk import AtRiskItemsets, find_at_risk_itemsets
from ppdm_duck.kernels.local_search.candidates import Candidates, find_candidates
from ppdm_duck.kernels.local_search.chain import Chain, ChainResult
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.threads import create_stop_flag, map_in_threads

CHAIN_WORK_BUDGET = 4 * 10**7
"""The work budget of a chain and its restarts at effort 1, in words of at-risk bitsets read."""
WORK_PER_CANDIDATE = 8
"""The fixed work of visiting a candidate, in the same unit."""
MIN_SWEEPS = 16
"""The minimum number of sweeps in a chain at effort 1, even if they exceed the work budget."""
MAX_SWEEPS = 200
"""The maximum number of sweeps in a chain. A larger budget is better spent on restarts."""
MAX_RESTARTS = 4
"""The maximum number of times that the chains are started at effort 1."""
INITIAL_WIDTHS = (0.04, 0.2)
"""The initial smoothing widths, one chain for each. The best width depends on the data."""


def search_deletion_mask(
    problem: DeletionProblem, *, seed: int, effort: float = 1.0
) -> NDArray[np.bool_]:
    """Search for the deletions that minimize the lost itemsets, and then the total cost.

    Args:
        problem: The quotas and the itemsets to preserve.
        seed: The random seed. The result depends only on the arguments.
        effort: A multiplier on the work budget.

    Returns:
        A deletion mask over `problem.baskets.values`. It satisfies every quota that finite costs
        allow, and contains no redundant deletion.
    """
    is_deleted = np.zeros(len(problem.costs), np.bool_)
    if not problem.required_reductions.any() or not problem.baskets.size:
        return is_deleted
    rng = np.random.default_rng(seed % 2**64)
    candidates = find_candidates(problem, rng)
    at_risk = find_at_risk_itemsets(problem, candidates)
    restart_count, sweep_count = _allocate_sweeps(candidates, at_risk, effort)
    results: list[ChainResult] = []
    for _ in range(restart_count):
        results += run_chains(problem, candidates, at_risk, rng, sweep_count)
        results = [select_best_result(results)]
        if not results[0].lost_count:
            break
    is_deleted[candidates.entries] = results[0].is_deleted
    return is_deleted


def run_chains(
    problem: DeletionProblem,
    candidates: Candidates,
    at_risk: AtRiskItemsets,
    rng: np.random.Generator,
    sweep_count: int,
) -> list[ChainResult]:
    """Run one chain for each of `INITIAL_WIDTHS` in parallel, and return their results."""
    stop_flag = create_stop_flag()

    def run_chain(arguments: tuple[np.random.Generator, float]) -> ChainResult:
        chain_rng, initial_width = arguments
        return Chain(problem, candidates, at_risk, chain_rng, stop_flag).run(
            sweep_count, initial_width
        )

    chain_arguments = list(zip(rng.spawn(len(INITIAL_WIDTHS)), INITIAL_WIDTHS, strict=True))
    return map_in_threads(run_chain, chain_arguments, "Hiding", stop_flag)


def select_best_result(results: list[ChainResult]) -> ChainResult:
    """Return the result with the fewest lost itemsets, breaking ties by cost."""
    return min(results, key=lambda result: (result.lost_count, result.cost))


def _allocate_sweeps(
    candidates: Candidates, at_risk: AtRiskItemsets, effort: float
) -> tuple[int, int]:
    """Return the number of restarts and the number of sweeps in each chain."""
    word_counts = np.diff(at_risk.exposed.offsets)
    sweep_work = 1 + int(np.diff(candidates.offsets) @ (word_counts + WORK_PER_CANDIDATE))
    budgeted_sweeps = np.clip(CHAIN_WORK_BUDGET / sweep_work, MIN_SWEEPS, MAX_SWEEPS * MAX_RESTARTS)
    total_sweeps = max(1, int(effort * budgeted_sweeps))
    return max(1, total_sweeps // MAX_SWEEPS), min(total_sweeps, MAX_SWEEPS)
