"""List the candidate deletions, and the quotas that each contributes to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.compiler import kernel
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray
from ppdm_duck.kernels.ragged_ops import invert_lists


class Candidates(NamedTuple):
    """The entries that the search may delete, grouped by basket, with the baskets shuffled.

    A match is a pair of a quota and one of its supporting baskets. Deleting any item of the secret
    from that basket breaks the match.
    """

    baskets: Int64Array
    """For each basket, its index in the problem."""
    can_become_empty: NDArray[np.bool_]
    """For each basket, whether all of its items are single-item secrets."""
    offsets: Int64Array
    """For each basket, the index of its first candidate."""
    entries: Int64Array
    """For each candidate, its index in the problem's `baskets.values`."""
    items: Int32Array
    """For each candidate, its item."""
    costs: NDArray[np.float32]
    """For each candidate, its cost as a fraction of the maximum."""
    matches: RaggedArray
    """For each candidate, the matches that it breaks."""
    quota_of_match: Int32Array
    """For each match, its quota."""


def find_candidates(problem: DeletionProblem, rng: np.random.Generator) -> Candidates:
    """Find every entry that has a finite cost and breaks a match."""
    order = rng.permutation(problem.baskets.size)
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    supporting_baskets = RaggedArray(
        problem.supporting_baskets.offsets, position[problem.supporting_baskets.values]
    )
    quotas_by_basket = invert_lists(supporting_baskets, len(order))

    secret_lengths = np.diff(problem.secrets.offsets)
    capacity = int(secret_lengths @ np.diff(supporting_baskets.offsets))
    offsets, entries = np.zeros(len(order) + 1, np.int64), np.empty(capacity, np.int64)
    matches = RaggedArray(np.zeros(capacity + 1, np.int64), np.empty(capacity, np.int32))
    cursors = problem.secrets.offsets[quotas_by_basket.values]
    candidate_count = _list_candidates(
        problem, order, quotas_by_basket, cursors, offsets, entries, matches
    )

    entries = entries[:candidate_count]
    costs = problem.costs[entries]
    return Candidates(
        baskets=order,
        can_become_empty=_find_emptiable_baskets(problem)[order],
        offsets=offsets,
        entries=entries,
        items=problem.baskets.values[entries],
        costs=costs / (costs.max(initial=0) or np.float32(1)),
        matches=RaggedArray(matches.offsets[: candidate_count + 1], matches.values),
        quota_of_match=quotas_by_basket.values,
    )


def _find_emptiable_baskets(problem: DeletionProblem) -> NDArray[np.bool_]:
    """Return whether each basket consists only of single-item secrets."""
    secrets, baskets = problem.secrets, problem.baskets
    is_secret = np.zeros(max(baskets.values.max(), secrets.values.max()) + 1, np.bool_)
    is_secret[secrets.values[secrets.offsets[:-1][np.diff(secrets.offsets) == 1]]] = True
    return np.logical_and.reduceat(is_secret[baskets.values], baskets.offsets[:-1])


@kernel
def _list_candidates(
    problem: DeletionProblem,
    order: Int64Array,
    quotas_by_basket: RaggedArray,
    cursors: Int64Array,
    offsets: Int64Array,
    entries: Int64Array,
    matches: RaggedArray,
) -> int:
    """Fill `offsets`, `entries` and `matches`, and return the number of candidates.

    This is a merge join of each basket with all of its secrets: each match's cursor points to the
    next item of its secret that has not yet been seen in the basket.
    """
    baskets, secrets = problem.baskets, problem.secrets
    candidate_count = match_end = 0
    for basket in range(len(order)):
        for entry in range(baskets.offsets[order[basket]], baskets.offsets[order[basket] + 1]):
            for match in range(
                quotas_by_basket.offsets[basket], quotas_by_basket.offsets[basket + 1]
            ):
                cursor = cursors[match]
                end = secrets.offsets[quotas_by_basket.values[match] + 1]
                if cursor < end and secrets.values[cursor] == baskets.values[entry]:
                    cursors[match] += 1
                    if problem.costs[entry] < np.inf:
                        matches.values[match_end] = match
                        match_end += 1
            if match_end > matches.offsets[candidate_count]:
                entries[candidate_count] = entry
                candidate_count += 1
                matches.offsets[candidate_count] = match_end
        offsets[basket + 1] = candidate_count
    return candidate_count
