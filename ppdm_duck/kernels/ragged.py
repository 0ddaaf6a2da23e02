"""Array type aliases and ragged arrays: lists of integers in Arrow's offsets-and-values layout."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
Float64Array = NDArray[np.float64]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
UInt32Array = NDArray[np.uint32]
"""Preferred for indices in hot loops, because Numba omits its negative-index check."""
UInt64Array = NDArray[np.uint64]
LabelArray = NDArray[Any]
"""The 32-bit or 64-bit integer that a kernel outputs for each item code."""

NO_ITEM = -1
"""The code of a null item."""


class RaggedArray(NamedTuple):
    """An array of variable-length lists. List `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Int64Array
    values: Int32Array

    @property
    def size(self) -> int:
        """The number of lists."""
        return len(self.offsets) - 1

    @property
    def value_bound(self) -> int:
        """An exclusive upper bound on the values, at least 1."""
        return int(self.values.max(initial=0)) + 1


def compute_offsets(lengths: NDArray[np.integer]) -> Int64Array:
    """Return the start offset of each list, followed by the total length."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def as_read_only(lists: RaggedArray) -> RaggedArray:
    """Return a read-only view, so one compiled signature accepts NumPy and Arrow buffers."""
    values = lists.values.view()
    values.flags.writeable = False
    return RaggedArray(lists.offsets, values)


def drop_duplicates(lists: RaggedArray) -> RaggedArray:
    """Remove duplicate values within each list. Each list must be sorted."""
    duplicate_indices = np.flatnonzero(lists.values[1:] == lists.values[:-1]) + 1
    duplicate_indices = duplicate_indices[~np.isin(duplicate_indices, lists.offsets)]
    if not len(duplicate_indices):
        return lists
    return RaggedArray(
        lists.offsets - np.searchsorted(duplicate_indices, lists.offsets),
        np.delete(lists.values, duplicate_indices),
    )
