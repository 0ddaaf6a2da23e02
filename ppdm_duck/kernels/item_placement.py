"""Choose the baskets that get one item, so that given sets of baskets reach target counts.

A basket gets the item if its score is positive. Each target has a weight that is added to the
scores of its baskets, and the weights are fitted one at a time. With logistic noise as the initial
scores, this is iterative proportional fitting on a sample: it changes the odds only as far as the
targets require, and so adds few spurious associations.
"""

from typing import NamedTuple

import numpy as np

from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, kernel, subroutine
from ppdm_duck.kernels.ragged import (
    BoolArray,
    Float64Array,
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
)

_MAX_SWEEPS, _MAX_STEP, _BISECTION_COUNT = 60, 2.0, 50
_MIN_HEADROOM = 3
"""Baskets under an upper bound may still gain the item if its count is more than this below it."""
_ONE = np.uint64(1)


class CountTargets(NamedTuple):
    """Constraints on how many baskets of a set contain the item."""

    tid_lists: RaggedArray
    """For each target, the indices of its baskets."""
    counts: Int64Array
    """For each target, how many of its baskets must get the item."""
    is_upper_bound: BoolArray
    """For each target, whether a lower count also satisfies it."""
    max_weights: Float64Array
    """For each target, the bound on its absolute weight. In a conflict, the lowest is violated."""


@kernel
def find_tid_lists(
    tid_bitsets: UInt64Array, basket_count: int, itemsets: RaggedArray
) -> RaggedArray:
    """Return the baskets that contain each itemset, given a tid bitset for each item."""
    offsets = np.zeros(len(itemsets.offsets), np.int64)
    for itemset in range(len(offsets) - 1):
        offsets[itemset + 1] = offsets[itemset]
        for word in range(tid_bitsets.shape[1]):
            offsets[itemset + 1] += count_bits(
                _intersect_word(tid_bitsets, basket_count, itemsets, itemset, word)
            )
    baskets, end = np.empty(offsets[-1], np.int32), 0
    for itemset in range(len(offsets) - 1):
        for word in range(tid_bitsets.shape[1]):
            bits = _intersect_word(tid_bitsets, basket_count, itemsets, itemset, word)
            while bits:
                baskets[end] = 64 * word + find_lowest_bit(bits)
                bits &= bits - _ONE
                end += 1
    return RaggedArray(offsets, baskets)


@kernel
def count_supports_with_item(
    tid_bitsets: UInt64Array, basket_count: int, itemsets: RaggedArray, item: int
) -> Int64Array:
    """Return the number of baskets that contain both each itemset and `item`."""
    counts = np.zeros(len(itemsets.offsets) - 1, np.int64)
    for itemset in range(len(counts)):
        for word in range(tid_bitsets.shape[1]):
            if tid_bitsets[item, word]:
                bits = _intersect_word(tid_bitsets, basket_count, itemsets, itemset, word)
                counts[itemset] += count_bits(bits & tid_bitsets[item, word])
    return counts


@kernel
def fit_scores(targets: CountTargets, scores: Float64Array) -> None:
    """Adjust `scores` in place until every target is within one basket, or for `_MAX_SWEEPS`."""
    weights, scratch = np.zeros(len(targets.counts)), np.empty(len(scores))
    offsets, baskets = targets.tid_lists
    for _ in range(_MAX_SWEEPS):
        max_error = 0
        for target in range(len(weights)):
            tids, weight = baskets[offsets[target] : offsets[target + 1]], weights[target]
            excess = _count_positive_scores(tids, scores) - targets.counts[target]
            is_upper_bound = targets.is_upper_bound[target]
            if excess == 0 or (is_upper_bound and excess < 0 and weight == 0):
                continue
            max_error = max(max_error, abs(excess))
            new_weight = weight + _find_score_shift(tids, scores, excess, _MAX_STEP, scratch)
            max_weight = targets.max_weights[target]
            weights[target] = min(
                max(new_weight, -max_weight), 0.0 if is_upper_bound else max_weight
            )
            for basket in tids:
                scores[basket] += weights[target] - weight
        if max_error <= 1:
            return


@kernel
def enforce_targets(targets: CountTargets, order: Int64Array, scores: Float64Array) -> None:
    """Adjust `scores` in place to meet the targets in `order`, without violating earlier ones."""
    can_change = np.ones((2, len(scores)), np.bool_)  # row 0: can gain the item; row 1: can lose it
    scratch, free_tids = np.empty(len(scores)), np.empty(len(scores), np.int32)
    offsets, baskets = targets.tid_lists
    for target in order:
        tids = baskets[offsets[target] : offsets[target + 1]]
        is_upper_bound = targets.is_upper_bound[target]
        excess, end = _count_positive_scores(tids, scores) - targets.counts[target], 0
        if excess > 0 or (excess < 0 and not is_upper_bound):
            for basket in tids:
                free_tids[end] = basket
                end += can_change[int(excess > 0), basket]
            step = _find_score_shift(
                free_tids[:end], scores, excess, 4 * targets.max_weights[target], scratch
            )
            for basket in free_tids[:end]:
                scores[basket] += step
        for basket in tids:
            can_change[0, basket] &= is_upper_bound and excess < -_MIN_HEADROOM
            can_change[1, basket] &= is_upper_bound


@subroutine
def _intersect_word(
    tid_bitsets: UInt64Array, basket_count: int, itemsets: RaggedArray, itemset: int, word: int
) -> np.uint64:
    """Return one word of the tid bitset of `itemset`."""
    bits = ~np.uint64(0) >> np.uint64(max(64 * word + 64 - basket_count, 0))
    for position in range(itemsets.offsets[itemset], itemsets.offsets[itemset + 1]):
        bits &= tid_bitsets[itemsets.values[position], word]
    return bits


@subroutine
def _count_positive_scores(tids: Int32Array, scores: Float64Array) -> int:
    count = 0
    for basket in tids:
        count += scores[np.uint32(basket)] > 0
    return count


@subroutine
def _find_score_shift(
    tids: Int32Array, scores: Float64Array, excess: int, max_step: float, scratch: Float64Array
) -> float:
    """Bisect for the score shift that removes `excess`, limited to `max_step` in magnitude."""
    sign, end = 1.0 if excess > 0 else -1.0, 0
    for basket in tids:
        scratch[end] = sign * scores[np.uint32(basket)]
        end += (scratch[end] > 0) & (scratch[end] < max_step)
    low, high = 0.0, max_step
    for _ in range(_BISECTION_COUNT if end > abs(excess) else 0):
        middle, crossing_count = (low + high) / 2, 0
        for index in range(end):
            crossing_count += scratch[index] < middle
        if crossing_count == abs(excess):
            return -sign * middle
        low, high = (middle, high) if crossing_count < abs(excess) else (low, middle)
    return -sign * high
