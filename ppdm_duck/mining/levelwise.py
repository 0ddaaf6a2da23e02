"""The level-wise miner (Agrawal and Srikant 1994), for baskets that a kernel cannot read.

It only generates candidates. A counter determines which are frequent, using SQL in a warehouse, a
protocol across sites, a server with Bloom filters, or an estimate from randomized data.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, compute_offsets

MAX_CANDIDATES = 50_000_000


class CandidateResult(NamedTuple):
    """Whether each candidate passes and, if the counter has them, the counts of those that do."""

    passes: NDArray[np.bool_]
    counts: NDArray[Any] | None = None


class Level(NamedTuple):
    """The frequent itemsets of one length: sorted rows of ascending codes, and any counts."""

    itemsets: Int32Array
    counts: NDArray[Any] | None


# Receives at least one candidate. All have the same length, and are laid out as `Level.itemsets`.
CandidateCounter = Callable[[Int32Array], CandidateResult]


def mine_levels(
    item_count: int, counter: CandidateCounter, max_len: int | None = None
) -> Iterator[Level]:
    """Yield the frequent itemsets of the codes below `item_count`, shortest first."""
    candidates = np.arange(item_count, dtype=np.int32).reshape(-1, 1)
    while len(candidates):
        passes, counts = counter(candidates)
        if not passes.any():
            return
        frequent = candidates[passes]
        yield Level(frequent, counts)
        if frequent.shape[1] == max_len:
            return
        candidates = generate_candidates(frequent)


def generate_candidates(frequent: Int32Array) -> Int32Array:
    """Return the itemsets that are one item longer and have only frequent subsets."""
    itemset_count, length = frequent.shape
    is_prefix_start = np.r_[True, (frequent[1:, :-1] != frequent[:-1, :-1]).any(axis=1)]
    prefix_ends = np.r_[np.flatnonzero(is_prefix_start)[1:], itemset_count][
        np.cumsum(is_prefix_start) - 1
    ]
    later_sibling_counts = prefix_ends - np.arange(itemset_count) - 1
    if later_sibling_counts.sum() > MAX_CANDIDATES:
        raise TooLargeError(
            f"There are over {MAX_CANDIDATES:,} candidates of {length + 1} items, which is the "
            "limit. Raise the threshold, or set max_len."
        )
    left = np.repeat(np.arange(itemset_count), later_sibling_counts)
    right = np.arange(len(left)) - compute_offsets(later_sibling_counts)[left] + left + 1
    candidates = np.column_stack([frequent[left], frequent[right, -1]])
    for dropped_column in range(length - 1):
        candidates = candidates[
            find_rows(np.delete(candidates, dropped_column, axis=1), frequent) >= 0
        ]
    return candidates


def find_rows(itemsets: Int32Array, level: Int32Array) -> Int64Array:
    """Return the index of each of `itemsets` in the sorted `level`, or -1 if it is absent."""
    if not len(level):
        return np.full(len(itemsets), -1)
    # A prefix is identified by its first row, so it fits in one integer with the next code.
    indices, prefix_starts = np.zeros(len(itemsets), np.int64), np.zeros(len(level), np.int64)
    for column in range(level.shape[1]):
        keys = prefix_starts << 32 | level[:, column]
        indices = np.minimum(
            np.searchsorted(keys, indices << 32 | itemsets[:, column]), len(level) - 1
        )
        prefix_starts = np.searchsorted(keys, keys)
    return np.where((level[indices] == itemsets).all(axis=1), indices, -1)


def convert_to_lists(levels: Sequence[Level]) -> RaggedArray:
    """Concatenate the itemsets of all `levels`."""
    empty = np.empty(0, np.int32)
    lengths = (np.full(len(rows), rows.shape[1]) for rows, _ in levels)
    codes = (rows.ravel() for rows, _ in levels)
    return RaggedArray(
        compute_offsets(np.concatenate([empty, *lengths])), np.concatenate([empty, *codes])
    )
