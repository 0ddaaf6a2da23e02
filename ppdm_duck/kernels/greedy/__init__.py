"""Published greedy heuristics that evaluate each deletion's effect on non-sensitive itemsets."""

import numpy as np

from ppdm_duck.kernels.greedy.algo2b_min import solve_algo2b_min
from ppdm_duck.kernels.greedy.border import solve_border, solve_maxmin
from ppdm_duck.kernels.greedy.driver import DeletionMask
from ppdm_duck.kernels.local_search import DeletionProblem

_SOLVERS = {"border": solve_border, "maxmin": solve_maxmin, "algo2b_min": solve_algo2b_min}


def solve_greedily(problem: DeletionProblem, method: str, *, seed: int) -> DeletionMask:
    """Run a greedy heuristic, which ignores `problem.costs`.

    Args:
        problem: The quotas and the itemsets to preserve.
        method: "border", "maxmin" or "algo2b_min".
        seed: The seed that breaks ties between items.

    Returns:
        A deletion mask over `problem.baskets.values`.

    Raises:
        TooLargeError: "border" or "maxmin" would exceed its work limit.
    """
    if not problem.required_reductions.any():
        return np.zeros(len(problem.baskets.values), np.bool_)
    return _SOLVERS[method](problem, seed)
