"""Build a table that approximates a lattice's counts, in FP-tree order: most frequent item first.

Each basket is a path of the tree so far. The next item extends some of the paths, chosen so that
every itemset that ends in that item gets its count. Later items cannot change those counts, but
earlier choices can make their own infeasible, so items with violated constraints are placed again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppdm_duck import progress
from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels import item_placement
from ppdm_duck.kernels.item_placement import CountTargets
from ppdm_duck.kernels.mining.filtering import filter_lists
from ppdm_duck.kernels.ragged import (
    BoolArray,
    Float64Array,
    Int64Array,
    RaggedArray,
    compute_offsets,
)
from ppdm_duck.reconstruction.lattice import Lattice, Layer, Lines

MAX_ITEMSET_COUNT = 500_000
MAX_PREFIX_COUNT_SUM = 2_000_000_000
TOO_LARGE_MESSAGE = (
    f"Reconstruction supports at most {MAX_ITEMSET_COUNT:,} itemsets. The counts of their prefixes "
    f"(each itemset without its rarest item) may sum to at most {MAX_PREFIX_COUNT_SUM:,}, where an "
    "empty prefix counts every basket. Raise the threshold."
)

_MAX_ACTIVE_SET_ROUNDS = 8
_REPAIR_PASS_COUNT = 2
# A violated upper bound is penalized as if it were exceeded by this many more baskets.
_VIOLATION_PENALTY = 5
# The weight of each type of constraint, which also identifies the type.
_GHOST_WEIGHT = 10.0  # the upper bound on an unlisted itemset
_EXACT_WEIGHT = 15.0  # the count of a listed itemset
_SECRET_WEIGHT = 100.0  # the upper bound on a secret
# Real tables have few empty baskets, so a basket that is still empty gets a higher initial score.
_EMPTY_BASKET_BONUS = 3.0


def build_ghost_bounds(lattice: Lattice, min_count: int, max_len: int | None = None) -> list[Layer]:
    """Return the upper bounds that keep every unlisted itemset below `min_count`."""
    return [
        Layer(itemsets, np.full(len(itemsets), min_count - 1))
        for itemsets in lattice.negative_border
        if max_len is None or itemsets.shape[1] <= max_len
    ]


def check_size_limits(lattice: Lattice) -> None:
    """Raise `TooLargeError` if approximating `lattice` would take too long."""
    prefix_count_sum = sum(
        parent_layer.counts[parents[:, -1]].sum()
        for parent_layer, parents in zip(lattice.layers, lattice.parents[1:], strict=False)
    )
    itemset_count = sum(map(len, lattice.parents[1:]))
    if prefix_count_sum > MAX_PREFIX_COUNT_SUM or itemset_count > MAX_ITEMSET_COUNT:
        raise TooLargeError(TOO_LARGE_MESSAGE)


def approximate_table(
    lattice: Lattice,
    ghost_bounds: Sequence[Layer],
    rng: np.random.Generator,
    secret_bounds: Sequence[Layer] = (),
) -> Lines:
    """Build lines that match the lattice's counts and the upper bounds as closely as possible."""
    basket_count, item_count = lattice.basket_count, len(lattice.items)
    weighted_layers = [
        *((layer, _EXACT_WEIGHT) for layer in lattice.layers[1:]),
        *((layer, _GHOST_WEIGHT) for layer in ghost_bounds),
        *((layer, _SECRET_WEIGHT) for layer in secret_bounds),
    ]
    table = _BitsetTable(basket_count, item_count)
    is_empty = np.ones(basket_count, np.bool_)
    with progress.show_stage("Rebuilding", item_count) as stage:
        indexes = [
            _LayerIndex.from_layer(layer, weight, item_count, position=-1)
            for layer, weight in weighted_layers
        ]
        for item in range(item_count):
            constraints = _ItemConstraints.from_indexes(item, indexes)
            odds = (constraints.counts[0] + 0.5) / (basket_count - constraints.counts[0] + 0.5)
            scores = rng.logistic(np.log(odds) + _EMPTY_BASKET_BONUS * is_empty)
            table.place_item(item, constraints, scores)
            is_empty &= ~table.get_column(item)
            stage.completed_count += 1
        if table.has_violation.any():
            _repair_violations(table, weighted_layers, rng)
    tid_lists = [np.flatnonzero(table.get_column(item)) for item in range(item_count)]
    codes = np.repeat(np.arange(item_count), list(map(len, tid_lists)))
    return Lines(np.concatenate([np.empty(0, np.int64), *tid_lists]), codes)


class _LayerIndex(NamedTuple):
    """A layer's itemsets, grouped by their item at one position."""

    remainders: Layer
    """The itemsets without that item, sorted by it."""
    offsets: Int64Array
    """For each item, the index at which its group starts."""
    weight: float

    @staticmethod
    def from_layer(layer: Layer, weight: float, item_count: int, position: int) -> _LayerIndex:
        items = layer.itemsets[:, position]
        order = np.argsort(items, kind="stable")
        remainders = Layer(np.delete(layer.itemsets[order], position, axis=1), layer.counts[order])
        offsets = compute_offsets(np.bincount(items, minlength=item_count))
        return _LayerIndex(remainders, offsets, weight)


class _ItemConstraints(NamedTuple):
    """The constraints on itemsets that contain one item. The first is on the item alone."""

    remainders: RaggedArray
    """Each itemset without the item."""
    counts: Int64Array
    weights: Float64Array

    @staticmethod
    def from_indexes(item: int, indexes: Sequence[_LayerIndex]) -> _ItemConstraints:
        parts = []
        for (remainders, counts), offsets, weight in indexes:
            group = slice(offsets[item], offsets[item + 1])
            size, length = remainders[group].shape
            codes = remainders[group].ravel()
            parts.append((codes, np.full(size, length), counts[group], np.full(size, weight)))
        codes, lengths, counts, weights = map(np.concatenate, zip(*parts, strict=True))
        return _ItemConstraints(RaggedArray(compute_offsets(lengths), codes), counts, weights)

    def compute_loss(self, residuals: Int64Array) -> float:
        """Return the weighted chi-squared error, with a penalty for each violated upper bound."""
        is_violated_bound = (self.weights != _EXACT_WEIGHT) & (residuals > 0)
        errors = residuals + _VIOLATION_PENALTY * is_violated_bound
        return float(((errors * self.weights) ** 2 / (self.counts + 1)).sum())


class _BitsetTable:
    """The table under construction, as one bitset of baskets per item.

    Attributes:
        has_violation: For each item, whether it is in an itemset whose constraint is violated.
    """

    def __init__(self, basket_count: int, item_count: int) -> None:
        self.basket_count = basket_count
        self.has_violation = np.zeros(item_count, np.bool_)
        self._bitsets = np.zeros((item_count, (basket_count + 63) // 64), np.uint64)

    def get_column(self, item: int) -> BoolArray:
        """Return, for each basket, whether it contains `item`."""
        bits = self._bitsets[item].view(np.uint8)
        return np.unpackbits(bits, count=self.basket_count, bitorder="little").view(np.bool_)

    def place_item(self, item: int, constraints: _ItemConstraints, scores: Float64Array) -> None:
        """Set the column of `item` to the best candidate found.

        Few upper bounds are ever reached, so each becomes active only after it is violated.
        """
        remainders, counts, weights = constraints
        is_active = is_required = weights == _EXACT_WEIGHT
        candidates = []
        if (current_column := self.get_column(item)).any():
            candidates.append((current_column, self._compute_residuals(item, constraints)))
        for _ in range(_MAX_ACTIVE_SET_ROUNDS):
            tid_lists = item_placement.find_tid_lists(
                self._bitsets, self.basket_count, filter_lists(remainders, is_active)
            )
            active_weights = weights[is_active]
            is_upper_bound = active_weights != _EXACT_WEIGHT
            targets = CountTargets(tid_lists, counts[is_active], is_upper_bound, active_weights)
            item_placement.fit_scores(targets, scores)
            enforced_scores = scores.copy()
            target_order = np.argsort(np.diff(tid_lists.offsets), kind="stable")
            item_placement.enforce_targets(targets, target_order, enforced_scores)
            for column in (enforced_scores > 0, scores > 0):
                self._set_column(item, column)
                residuals = self._compute_residuals(item, constraints)
                if not residuals.any():
                    return
                candidates.append((column, residuals))
                is_required = is_required | (residuals != 0)
            if (is_required == is_active).all():
                break
            is_active = is_required
        column, residuals = min(candidates, key=lambda pair: constraints.compute_loss(pair[1]))
        self._set_column(item, column)
        self.has_violation[np.append(filter_lists(remainders, residuals != 0).values, item)] = True

    def _set_column(self, item: int, column: BoolArray) -> None:
        bits = np.packbits(column, bitorder="little")
        self._bitsets[item].view(np.uint8)[: len(bits)] = bits

    def _compute_residuals(self, item: int, constraints: _ItemConstraints) -> Int64Array:
        """Return each actual count minus its target, or 0 for a satisfied upper bound."""
        actual_counts = item_placement.count_supports_with_item(
            self._bitsets, self.basket_count, constraints.remainders, item
        )
        residuals = actual_counts - constraints.counts
        return np.where(constraints.weights == _EXACT_WEIGHT, residuals, residuals.clip(0))


def _repair_violations(
    table: _BitsetTable, weighted_layers: list[tuple[Layer, float]], rng: np.random.Generator
) -> None:
    """Place each item with a violation again, from its current column, under all its itemsets."""
    indexes = [
        _LayerIndex.from_layer(layer, weight, len(table.has_violation), position)
        for layer, weight in weighted_layers
        for position in range(layer.itemsets.shape[1])
    ]
    for _ in range(_REPAIR_PASS_COUNT):
        for item in np.flatnonzero(table.has_violation).tolist():
            table.has_violation[item] = False
            signs = np.where(table.get_column(item), 1, -1)
            scores = rng.exponential(size=table.basket_count) * signs
            table.place_item(item, _ItemConstraints.from_indexes(item, indexes), scores)
