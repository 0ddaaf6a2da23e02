"""Find the non-sensitive itemsets that deletions could make infrequent, as bitsets."""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import is_cancelled, kernel
from ppdm_duck.kernels.local_search.candidates import Candidates
from ppdm_duck.kernels.local_search.exposure import (
    HASH_MULTIPLIER,
    SparseBitsets,
    build_exposure_bitsets,
    count_exposures,
)
from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, UInt64Array
from ppdm_duck.kernels.ragged_ops import create_item_hashes, hash_lists, invert_lists, take_lists
from ppdm_duck.kernels.threads import StopFlag, create_stop_flag, map_in_threads, split_range

# Beyond these limits, the search tracks only the shortest itemsets with the least slack.
MAX_EXPOSURE_CHECKS = 2 * 10**10  # baskets times itemsets
MAX_AT_RISK_CLASSES = 2**19
MAX_STORED_WORDS = 2**24

_MIN_SPAN_LENGTH = 2**14
NOT_AT_RISK = -1


class AtRiskItemsets(NamedTuple):
    """Equivalence classes of at-risk itemsets. Any solution loses all of a class or none of it.

    Class `64 * word + lane` is bit `lane` of that word in every bitset.
    """

    slacks: Int32Array
    """By word and lane, how far the class's support can decrease while it stays frequent."""
    max_reductions: Int32Array
    """By word and lane, an upper bound on the decrease of its support."""
    weights: Int64Array
    """By word and lane, the number of itemsets in the class."""
    exposed: SparseBitsets
    """For each basket, the classes whose support a deletion in that basket can reduce."""
    item_bitsets: UInt64Array
    """For each item that is a candidate in some basket, a bitset of the classes that contain it.

    Each such item has one row, from index 1. Row 0 is all zeros, and stands for no item.
    """
    candidate_rows: Int32Array
    """For each candidate, the row of its item in `item_bitsets`."""
    class_of_itemset: Int64Array = np.zeros(0, np.int64)
    """For each itemset of the `DeletionProblem`, its class or `NOT_AT_RISK`."""


def find_at_risk_itemsets(problem: DeletionProblem, candidates: Candidates) -> AtRiskItemsets:
    """Find the non-sensitive itemsets whose support could decrease by more than their slack."""
    is_candidate_item = np.bincount(candidates.items, minlength=problem.item_count) > 0
    row_of_item = np.cumsum(is_candidate_item, dtype=np.int32) * is_candidate_item

    representatives, max_reductions, class_of_itemset = _select_classes(
        problem, candidates, row_of_item
    )
    itemsets = take_lists(problem.itemsets, representatives)
    classes = np.repeat(np.arange(len(representatives), dtype=np.uint64), np.diff(itemsets.offsets))
    item_bitsets = np.zeros((row_of_item.max() + 1, -(-len(representatives) // 64)), np.uint64)
    np.bitwise_or.at(
        item_bitsets, (row_of_item[itemsets.values], classes // 64), 1 << (classes % 64)
    )
    item_bitsets[0] = 0
    return AtRiskItemsets(
        slacks=_reshape_to_lanes(problem.slacks[representatives]).astype(np.int32),
        max_reductions=_reshape_to_lanes(max_reductions).astype(np.int32),
        weights=_reshape_to_lanes(np.bincount(class_of_itemset[class_of_itemset != NOT_AT_RISK])),
        exposed=build_exposure_bitsets(problem.baskets, candidates, itemsets),
        item_bitsets=item_bitsets,
        candidate_rows=row_of_item[candidates.items],
        class_of_itemset=class_of_itemset,
    )


def _select_classes(
    problem: DeletionProblem, candidates: Candidates, row_of_item: Int32Array
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return each class's representative and maximum reduction, and each itemset's class."""
    reduction_bounds = compute_reduction_bounds(problem)
    tracked_indices = sort_by_priority(problem, np.flatnonzero(reduction_bounds > problem.slacks))
    tracked_indices = tracked_indices[: MAX_EXPOSURE_CHECKS // problem.baskets.size]
    itemsets, slacks = (
        take_lists(problem.itemsets, tracked_indices),
        problem.slacks[tracked_indices],
    )
    exposure_counts, fingerprints = count_exposures(problem.baskets, candidates, itemsets)

    # Itemsets with equal candidate items, exposing baskets and slack are equivalent.
    fingerprints += hash_lists(itemsets, create_item_hashes(len(row_of_item)) * (row_of_item > 0))
    fingerprints += slacks.astype(np.uint64) * HASH_MULTIPLIER
    at_risk = np.flatnonzero(exposure_counts > slacks)
    _, first_members, class_indices = np.unique(
        fingerprints[at_risk], return_index=True, return_inverse=True
    )

    kept = np.sort(at_risk[first_members])
    kept = kept[
        : _count_storable_classes(
            exposure_counts[kept], problem.baskets.size, int(row_of_item.max()) + 1
        )
    ]
    kept = kept[_order_by_rarest_items(take_lists(itemsets, kept))]
    representatives = tracked_indices[kept]
    class_of_itemset = np.full(problem.itemsets.size, NOT_AT_RISK)
    class_of_itemset[representatives] = np.arange(len(representatives))
    class_of_itemset[tracked_indices[at_risk]] = class_of_itemset[
        tracked_indices[at_risk[first_members[class_indices]]]
    ]
    return (
        representatives,
        np.minimum(reduction_bounds[representatives], exposure_counts[kept]),
        class_of_itemset,
    )


def sort_by_priority(problem: DeletionProblem, indices: Int64Array) -> Int64Array:
    """Sort itemset `indices` by length, since losing one loses its supersets, and then by slack.

    Ties are broken by a hash of the items, so the miner's output order does not affect the result.
    """
    itemsets = take_lists(problem.itemsets, indices)
    hash_order = np.argsort(hash_lists(itemsets, create_item_hashes(itemsets.value_bound)))
    sort_keys = np.diff(itemsets.offsets) << 32 | problem.slacks[indices]
    return indices[hash_order[np.argsort(sort_keys[hash_order], kind="stable")]]


def _count_storable_classes(exposure_counts: Int64Array, basket_count: int, row_count: int) -> int:
    """Return how many of the first classes fit in the bitsets of `AtRiskItemsets`."""
    dense_words = basket_count * (np.arange(len(exposure_counts)) // 64 + 1)
    is_within_limit = np.minimum(np.cumsum(exposure_counts), dense_words) <= MAX_STORED_WORDS
    return min(int(is_within_limit.sum()), 64 * MAX_STORED_WORDS // row_count, MAX_AT_RISK_CLASSES)


def compute_reduction_bounds(problem: DeletionProblem) -> Int64Array:
    """Return for each itemset the total required reduction of the quotas that share an item.

    The bound is 0 for an itemset that contains a secret, because it need not be preserved.
    """
    quotas_by_item = invert_lists(problem.secrets, problem.item_count)
    bounds, stop_flag = np.zeros(problem.itemsets.size, np.int64), create_stop_flag()

    def sum_span(span: tuple[int, int]) -> None:
        _sum_required_reductions(
            problem,
            quotas_by_item,
            span,
            np.zeros(problem.secrets.size, np.int64),
            bounds,
            stop_flag,
        )

    map_in_threads(
        sum_span,
        split_range(len(bounds), min_length=_MIN_SPAN_LENGTH),
        "Finding itemsets at risk",
        stop_flag,
    )
    return bounds


@kernel
def _sum_required_reductions(
    problem: DeletionProblem,
    quotas_by_item: RaggedArray,
    span: tuple[int, int],
    overlaps: Int64Array,
    bounds: Int64Array,
    stop_flag: StopFlag,
) -> None:
    """Fill `bounds`. `overlaps` counts each secret's items in the current itemset."""
    itemsets, secrets = problem.itemsets, problem.secrets
    for itemset in range(span[0], span[1]):
        if is_cancelled(stop_flag):
            return
        start, end = itemsets.offsets[itemset], itemsets.offsets[itemset + 1]
        for position in range(start, end):
            item = itemsets.values[position]
            for quota_position in range(
                quotas_by_item.offsets[item], quotas_by_item.offsets[item + 1]
            ):
                overlaps[quotas_by_item.values[quota_position]] += 1
        total, is_non_sensitive = 0, True
        for position in range(start, end):
            item = itemsets.values[position]
            for quota_position in range(
                quotas_by_item.offsets[item], quotas_by_item.offsets[item + 1]
            ):
                quota = quotas_by_item.values[quota_position]
                if overlaps[quota]:
                    secret_length = secrets.offsets[quota + 1] - secrets.offsets[quota]
                    is_non_sensitive &= overlaps[quota] < secret_length
                    total += problem.required_reductions[quota]
                    overlaps[quota] = 0
        bounds[itemset] = total if is_non_sensitive else 0


def _order_by_rarest_items(itemsets: RaggedArray) -> Int64Array:
    """Return an order that clusters co-occurring itemsets, so a basket's bitset has few words."""
    counts = np.bincount(itemsets.values)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))[itemsets.values]
    max_ranks = np.maximum.reduceat(ranks, itemsets.offsets[:-1])
    # An itemset's sum of 2**(rank - max_rank) orders it lexicographically, rarest item first.
    rank_weights = np.ldexp(1.0, ranks - np.repeat(max_ranks, np.diff(itemsets.offsets)))
    return np.lexsort((np.add.reduceat(rank_weights, itemsets.offsets[:-1]), max_ranks))


def _reshape_to_lanes(values: Int64Array) -> Int64Array:
    """Pad `values` with zeros and reshape them to rows of 64."""
    return np.pad(values, (0, -len(values) % 64)).reshape(-1, 64)
