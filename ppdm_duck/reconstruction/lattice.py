"""A downward-closed collection of itemsets with their support counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, compute_offsets
from ppdm_duck.mining.levelwise import find_rows, generate_candidates


class Layer(NamedTuple):
    """Itemsets of one length, as rows of ascending codes, with a count for each."""

    itemsets: Int32Array
    counts: Int64Array


class Lines(NamedTuple):
    """A table of baskets as parallel arrays, with one element per (basket, item) pair."""

    basket_indices: Int64Array
    codes: Int64Array

    def group_by_basket(self, basket_count: int) -> RaggedArray:
        """Return each basket's codes in ascending order."""
        keys = np.sort(self.basket_indices << 32 | self.codes)
        lengths = np.bincount(self.basket_indices, minlength=basket_count)
        return RaggedArray(compute_offsets(lengths), keys.astype(np.int32))


@dataclass(frozen=True)
class Lattice:
    """Itemsets and their counts, by length."""

    layers: list[Layer]
    """Layer n has the itemsets of n items, sorted. The empty itemset counts all baskets."""
    items: pl.Series
    """The items by descending count. An item's code is its index."""

    @staticmethod
    def from_itemsets(
        itemsets: RaggedArray, counts: Int64Array, items: pl.Series, basket_count: int
    ) -> Lattice:
        """Build a lattice from unsorted itemsets of indices into `items`. Ties keep that order."""
        item_counts = np.full(len(items), -1)
        np.maximum.at(item_counts, itemsets.values, np.repeat(counts, np.diff(itemsets.offsets)))
        item_order = np.argsort(-item_counts, kind="stable")
        codes = np.argsort(item_order).astype(np.int32)[itemsets.values]
        root = Layer(np.empty((1, 0), np.int32), np.array([basket_count]))
        layers = split_into_layers(RaggedArray(itemsets.offsets, codes), counts)
        return Lattice([root, *layers], items[item_order])

    @property
    def basket_count(self) -> int:
        """The number of baskets."""
        return int(self.layers[0].counts[0])

    @cached_property
    def parents(self) -> list[Int64Array]:
        """For each layer, the result of `find_parents` on its itemsets."""
        return [self.find_parents(layer.itemsets) for layer in self.layers]

    def find_parents(self, itemsets: Int32Array) -> Int64Array:
        """Return the index in the previous layer of each itemset without each item, or -1."""
        length = itemsets.shape[1]
        indices = np.empty(itemsets.shape, np.int64)
        for position in range(length):
            subsets = np.delete(itemsets, position, axis=1)
            indices[:, position] = find_rows(subsets, self.layers[length - 1].itemsets)
        return indices

    @cached_property
    def negative_border(self) -> list[Int32Array]:
        """The unlisted itemsets whose proper subsets are all listed, by length from 2."""
        border = [generate_candidates(layer.itemsets) for layer in self.layers[1:]]
        for index, layer in enumerate(self.layers[2:]):
            border[index] = border[index][find_rows(border[index], layer.itemsets) < 0]
        return border

    def solve_exactly(self) -> Lines | None:
        """Return the unique table with these counts and no other itemset, if it exists.

        The number of baskets equal to an itemset is its count minus the baskets that are proper
        supersets (Chen, Orlowska and Li 2004). This Möbius inversion handles one item at a time,
        and so visits each edge of the lattice once.
        """
        layer_offsets = np.cumsum([0, *(len(layer.counts) for layer in self.layers)])
        multiplicities = np.concatenate([layer.counts for layer in self.layers])
        # There is one edge per item of each itemset, to the subset without that item.
        codes = np.concatenate([layer.itemsets.ravel() for layer in self.layers], dtype=np.int64)
        lengths = np.repeat(np.arange(len(self.layers)), np.diff(layer_offsets))
        supersets = np.repeat(np.arange(len(multiplicities)), lengths)
        subsets = np.concatenate(
            [layer_offsets[length - 1] + rows.ravel() for length, rows in enumerate(self.parents)]
        )
        for edges in np.split(np.argsort(codes), np.cumsum(np.bincount(codes))):
            multiplicities[subsets[edges]] -= multiplicities[supersets[edges]]
        if (multiplicities < 0).any():
            return None
        # Each itemset becomes a run of equal baskets, and each of its edges a line in all of them.
        line_counts = multiplicities[supersets]
        first_baskets = (np.cumsum(multiplicities) - multiplicities)[supersets]
        first_lines = np.cumsum(line_counts) - line_counts
        shifts = np.repeat(first_baskets - first_lines, line_counts)
        return Lines(shifts + np.arange(line_counts.sum()), codes.repeat(line_counts))


def split_into_layers(itemsets: RaggedArray, counts: Int64Array) -> list[Layer]:
    """Return one sorted layer per itemset length, from 1 to the longest."""
    lengths, layers = np.diff(itemsets.offsets), []
    for length in range(1, lengths.max(initial=0) + 1):
        indices = np.flatnonzero(lengths == length)
        rows = np.sort(itemsets.values[itemsets.offsets[indices, None] + np.arange(length)])
        order = np.lexsort(rows.T[::-1])
        layers.append(Layer(rows[order], counts[indices[order]]))
    return layers
