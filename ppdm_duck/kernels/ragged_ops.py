"""Vectorized operations on ragged arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.kernels.ragged import (
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)


def get_list(lists: RaggedArray, index: int) -> Int32Array:
    """Return the list at `index`, as a view."""
    return lists.values[lists.offsets[index] : lists.offsets[index + 1]]


def take_lists(lists: RaggedArray, indices: Int64Array) -> RaggedArray:
    """Return the lists at `indices`."""
    lengths = np.diff(lists.offsets)[indices]
    offsets = compute_offsets(lengths)
    shifts = np.repeat(lists.offsets[indices] - offsets[:-1], lengths)
    return RaggedArray(offsets, lists.values[shifts + np.arange(offsets[-1])])


def filter_values(lists: RaggedArray, is_kept: NDArray[np.bool_]) -> RaggedArray:
    """Keep the values for which `is_kept` is true. The number of lists is unchanged."""
    return RaggedArray(
        np.searchsorted(np.flatnonzero(is_kept), lists.offsets), lists.values[is_kept]
    )


def append_lists(lists: RaggedArray, new_lists: Sequence[Int32Array]) -> RaggedArray:
    """Return `lists` followed by `new_lists`."""
    lengths = np.concatenate([np.diff(lists.offsets), np.fromiter(map(len, new_lists), np.int64)])
    return RaggedArray(compute_offsets(lengths), np.concatenate([lists.values, *new_lists]))


def get_list_indices(lists: RaggedArray) -> Int64Array:
    """Return, for each value, the index of its list."""
    return np.repeat(np.arange(lists.size), np.diff(lists.offsets))


def invert_lists(lists: RaggedArray, value_bound: int) -> RaggedArray:
    """Return, for each value below `value_bound`, the sorted indices of its lists."""
    list_indices = np.repeat(np.arange(lists.size, dtype=np.int32), np.diff(lists.offsets))
    offsets = compute_offsets(np.bincount(lists.values, minlength=value_bound))
    return RaggedArray(offsets, list_indices[np.argsort(lists.values, kind="stable")])


def count_marked(lists: RaggedArray, is_marked: NDArray[np.bool_]) -> Int64Array:
    """Count the marked values of each list. `is_marked` is aligned with `lists.values`."""
    return np.diff(np.searchsorted(np.flatnonzero(is_marked), lists.offsets))


def create_item_hashes(item_count: int) -> UInt64Array:
    """Return a fixed random 64-bit hash for each item, for use with `hash_lists`."""
    return np.random.default_rng(0).integers(2**64, size=item_count, dtype=np.uint64)


def hash_lists(lists: RaggedArray, item_hashes: UInt64Array) -> UInt64Array:
    """Return the sum modulo 2**64 of each list's item hashes. No list may be empty."""
    return np.add.reduceat(item_hashes[lists.values], lists.offsets[:-1])
