"""Derive subproblems of a `DeletionProblem`."""

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.local_search import DeletionProblem
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.kernels.ragged_ops import take_lists


def select_itemsets(problem: DeletionProblem, indices: Int64Array) -> DeletionProblem:
    """Return the problem with only the itemsets at `indices` to preserve."""
    return problem._replace(
        itemsets=take_lists(problem.itemsets, indices), slacks=problem.slacks[indices]
    )


def split_singleton_secrets(problem: DeletionProblem) -> tuple[DeletionProblem, NDArray[np.bool_]]:
    """Return the problem without single-item secrets, and the mask of those secrets' entries.

    The two parts are independent. A single-item secret is in no non-sensitive itemset and in no
    other secret with a required reduction, and only such a secret can force a basket to be empty.
    """
    secrets = problem.secrets
    is_singleton = np.diff(secrets.offsets) == 1
    singleton_items = secrets.values[secrets.offsets[:-1][is_singleton]]
    multi_item = problem._replace(required_reductions=problem.required_reductions * ~is_singleton)
    return multi_item, np.isin(problem.baskets.values, singleton_items)
