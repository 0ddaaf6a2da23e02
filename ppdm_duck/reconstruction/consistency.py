"""Detect support counts that no table can have.

By inclusion-exclusion, the counts of an itemset's subsets determine its contingency table: how many
baskets contain each combination of its items and lack the rest. No cell can be negative (Calders
and Goethals 2002). Finding every contradiction is NP-hard, so one that involves more than the
subsets of one itemset appears only as an error in the reconstructed counts.
"""

from typing import NoReturn

import numpy as np

from ppdm_duck.errors import DataError
from ppdm_duck.formatting import format_itemset
from ppdm_duck.kernels.ragged import Int32Array, Int64Array
from ppdm_duck.reconstruction.lattice import Lattice

_MAX_CELL_COUNT = 30_000_000
_MAX_COUNTS_IN_MESSAGE = 16


def check_downward_closure(lattice: Lattice) -> None:
    """Raise `DataError` if an itemset has two counts, lacks a subset, or exceeds one's count."""
    for length, (itemsets, counts) in enumerate(lattice.layers[1:], 1):
        for index in np.flatnonzero((itemsets[1:] == itemsets[:-1]).all(axis=1)):
            _raise_contradiction(
                [_format_count(lattice, itemsets[index], count) for count in counts[index:][:2]]
            )
        parents, parent_layer = lattice.parents[length], lattice.layers[length - 1]
        for index, position in np.argwhere(parents < 0):
            raise DataError(
                f"{_format_codes(lattice, itemsets[index])} is listed, but its subset "
                f"{_format_codes(lattice, np.delete(itemsets[index], position))} is not. List "
                "every subset: mine without kind, min_len, top_k or contains."
            )
        for index, position in np.argwhere(parent_layer.counts[parents] < counts[:, None]):
            parent = parents[index, position]
            _raise_contradiction(
                [
                    _format_count(
                        lattice, parent_layer.itemsets[parent], parent_layer.counts[parent]
                    ),
                    _format_count(lattice, itemsets[index], counts[index]),
                ]
            )


def check_inclusion_exclusion(lattice: Lattice) -> None:
    """Raise `DataError` for the shortest listed or border itemset with contradictory subsets."""
    subset_counts = lattice.layers[0].counts[:, None]
    for length in range(1, len(lattice.layers) + 1):
        border = (
            lattice.negative_border[length - 2] if length > 2 else np.empty((0, length), np.int32)
        )
        if len(border) << length <= _MAX_CELL_COUNT:
            border_counts = _gather_subset_counts(lattice.find_parents(border), subset_counts)
            cells = _compute_contingency_tables(border_counts)
            # A border itemset's unknown count is added to the cells that lack an even number of
            # items, and subtracted from the others.
            is_even = (length - np.bitwise_count(np.arange(1 << length))) % 2 == 0
            slacks = cells[:, is_even].min(axis=1) + cells[:, ~is_even].min(axis=1)
            for itemset in border[slacks < 0]:
                _raise_subset_contradiction(lattice, itemset)
        if length == len(lattice.layers):
            return
        itemsets, counts = lattice.layers[length]
        if len(itemsets) << length > _MAX_CELL_COUNT:
            return
        subset_counts = _gather_subset_counts(lattice.parents[length], subset_counts)
        subset_counts[:, -1] = counts
        for itemset in itemsets[_compute_contingency_tables(subset_counts).min(axis=1) < 0]:
            _raise_subset_contradiction(lattice, itemset)


def _gather_subset_counts(parents: Int64Array, parent_subset_counts: Int64Array) -> Int64Array:
    """Return each itemset's subset counts, indexed by bitmask, with 0 for the itemset itself."""
    itemset_count, length = parents.shape
    masks = np.arange(1 << length)
    counts = np.zeros((itemset_count, 1 << length), np.int64)
    for position in range(length):
        counts[:, masks >> position & 1 == 0] = parent_subset_counts[parents[:, position]]
    return counts


def _compute_contingency_tables(subset_counts: Int64Array) -> Int64Array:
    """Return, per itemset and bitmask, the number of baskets with exactly those of its items."""
    cells = subset_counts.copy()
    for bit in range(subset_counts.shape[1].bit_length() - 1):
        halves = cells.reshape(-1, 2, 1 << bit)
        halves[:, 0] -= halves[:, 1]
    return cells


def _raise_subset_contradiction(lattice: Lattice, itemset: Int32Array) -> NoReturn:
    descriptions = [
        _format_count(lattice, itemsets[index], counts[index])
        for itemsets, counts in lattice.layers[: len(itemset) + 1]
        for index in np.flatnonzero(np.isin(itemsets, itemset).all(axis=1))
    ]
    if len(descriptions) > _MAX_COUNTS_IN_MESSAGE:
        remainder = f"and the other subsets of {_format_codes(lattice, itemset)}"
        descriptions[_MAX_COUNTS_IN_MESSAGE:] = [remainder]
    _raise_contradiction(descriptions)


def _raise_contradiction(descriptions: list[str]) -> NoReturn:
    raise DataError(
        f"No table has all these counts: {'; '.join(descriptions)}. Correct one of them, or check "
        "that they come from one table."
    )


def _format_count(lattice: Lattice, itemset: Int32Array, count: int) -> str:
    if not len(itemset):
        return f"{count:,} baskets"
    return f"{_format_codes(lattice, itemset)} in {count:,}"


def _format_codes(lattice: Lattice, itemset: Int32Array) -> str:
    return "{" + format_itemset(lattice.items[itemset].sort().to_list()) + "}"
