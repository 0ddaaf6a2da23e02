"""Sequences of itemsets in flat arrays: the format of data, secrets and mined patterns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels import ragged_ops
from ppdm_duck.kernels.ragged import BoolArray, Int32Array, Int64Array, RaggedArray


class Sequences(NamedTuple):
    """Sequences of events. An event is one item of one itemset, and events are stored in order."""

    offsets: Int64Array
    """For each sequence, the index of its first event."""
    items: Int32Array
    """For each event, its item."""
    itemset_ends: Int32Array
    """For each event, the end offset of its itemset, which also identifies and orders itemsets."""

    @property
    def size(self) -> int:
        """The number of sequences."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Int64Array:
        """The number of events in each sequence."""
        return np.diff(self.offsets)

    @property
    def item_lists(self) -> RaggedArray:
        """Each sequence's items, without itemset boundaries."""
        return RaggedArray(self.offsets, self.items)

    def map_items(self, codes: Int32Array) -> Sequences:
        """Return a copy in which each item is replaced by `codes[item]`."""
        return self._replace(items=codes[self.items])

    def filter_events(self, is_kept: BoolArray) -> Sequences:
        """Keep the events for which `is_kept` is true. The number of sequences is unchanged."""
        return build_sequences(
            ragged_ops.filter_values(self.item_lists, is_kept),
            mark_run_starts(self.itemset_ends[is_kept]),
        )

    def take(self, indices: Int64Array) -> Sequences:
        """Return the sequences at `indices`, which must be distinct."""
        itemset_ends = ragged_ops.take_lists(
            RaggedArray(self.offsets, self.itemset_ends), indices
        ).values
        return build_sequences(
            ragged_ops.take_lists(self.item_lists, indices), mark_run_starts(itemset_ends)
        )


def build_sequences(item_lists: RaggedArray, is_itemset_start: BoolArray) -> Sequences:
    """Build sequences from their items and a mask of the first event of each itemset."""
    bounds = np.append(np.flatnonzero(is_itemset_start), len(is_itemset_start)).astype(np.int32)
    return Sequences(item_lists.offsets, item_lists.values, np.repeat(bounds[1:], np.diff(bounds)))


def mark_run_starts(values: NDArray[np.integer]) -> BoolArray:
    """Return whether each value differs from the previous one. The first is always marked."""
    is_run_start = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_run_start[1:])
    return is_run_start
