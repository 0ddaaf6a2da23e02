"""Enumerate the subsets of one basket's candidates that a program may delete."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

Subset = tuple[int, ...]
"""Candidates, as ascending indices within their basket."""
QuotaSets = Sequence[frozenset[int]]
"""For each of a basket's candidates, the quotas that deleting it contributes to."""
SubsetGenerator = Callable[[QuotaSets, bool], Iterator[Subset]]
"""Yields a basket's subsets, given its quota sets and whether it can become empty."""


def generate_irredundant_subsets(quota_sets: QuotaSets) -> Iterator[Subset]:
    """Yield, smallest first, each subset in which every candidate covers a quota exclusively.

    Any other subset is dominated: it contains one of these that covers the same quotas.
    """
    queue: deque[tuple[Subset, list[frozenset[int]], frozenset[int]]] = deque(
        [((), [], frozenset())]
    )
    while queue:
        subset, exclusive, covered = queue.popleft()
        for candidate in range(subset[-1] + 1 if subset else 0, len(quota_sets)):
            new_exclusive = [
                *(quotas - quota_sets[candidate] for quotas in exclusive),
                quota_sets[candidate] - covered,
            ]
            if all(new_exclusive):
                yield (*subset, candidate)
                queue.append(((*subset, candidate), new_exclusive, covered | quota_sets[candidate]))


def find_greedy_cover(quota_sets: QuotaSets) -> Subset:
    """Return a subset that covers every quota, by the greedy set cover heuristic."""
    subset, uncovered = [], frozenset[int]().union(*quota_sets)
    while uncovered:
        gains = [len(quotas & uncovered) for quotas in quota_sets]
        subset.append(gains.index(max(gains)))
        uncovered -= quota_sets[subset[-1]]
    return tuple(sorted(subset))


def generate_smallest_subsets(quota_sets: QuotaSets, count: int) -> Iterator[Subset]:
    """Yield the smallest irredundant subsets, and if some are omitted, a cover for feasibility.

    The number of irredundant subsets is the larger of `count` and the number of candidates.
    """
    subsets = generate_irredundant_subsets(quota_sets)
    yield from islice(subsets, max(count, len(quota_sets)))
    if next(subsets, None):
        yield find_greedy_cover(quota_sets)
