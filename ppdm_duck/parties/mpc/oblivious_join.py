"""An oblivious sort-merge join: no party learns which keys the sites have in common.

Each site sorts its keys and secret-shares them. A bitonic network (Batcher 1968) merges the lists,
so equal keys become adjacent. The positions that it compares depend only on the list lengths, and
its swap decisions stay secret-shared. Replaying those swaps then moves the rows like their keys.
"""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.parties.mpc.circuits import is_row_equal, is_row_less
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import (
    BoolArray,
    PackedBits,
    RingArray,
    to_byte_rows,
    to_ring,
)

MAX_KEYS_PER_SITE = 2_000_000
# Traffic per comparator of the network: to compare and swap two keys, and to swap one row byte.
KEY_BYTES_PER_COMPARATOR = 128
ROW_BYTES_PER_COMPARATOR = 3

# Returns shares of whether to swap each pair of rows, given those at the lower and higher indices.
_SwapPredicate = Callable[[PackedBits, PackedBits], BoolArray]


class ObliviousJoin:
    """A join of all sites on a key. It opens nothing, but each site's row count is public."""

    def __init__(self, party: Party, local_keys: RingArray, row_counts: Mapping[str, int]) -> None:
        """Merge the sites' keys. `local_keys` must be distinct and ascending."""
        self._party, self._row_counts = party, row_counts
        self._swaps: list[BoolArray] = []

        def compare_keys(low: PackedBits, high: PackedBits) -> BoolArray:
            self._swaps.append(is_row_less(party, high, low))
            return self._swaps[-1]

        key_bytes = to_byte_rows(local_keys)
        key_lists = [
            party.share_input(site, key_bytes, (row_count, 8), np.uint8)
            for site, row_count in row_counts.items()
        ]
        merged = self._merge_lists(key_lists, compare_keys)
        self._equals_next_key = is_row_equal(party, merged[1:], merged[:-1])

    def count_distinct_keys(self) -> RingArray:
        """Return shares of the number of distinct keys across all sites."""
        row_count = self._party.share_constant(to_ring(sum(self._row_counts.values())))
        duplicate_count = self._party.bits_to_ring(self._equals_next_key).sum(keepdims=True)
        return np.asarray(row_count - duplicate_count)

    def outer_join(self, rows_by_site: Mapping[str, PackedBits]) -> PackedBits:
        """Return shares of the full outer join: for each key, the XOR of the sites' rows.

        Each site's rows must be in the order of its keys. All rows must have the same width, in
        which sites use disjoint bits. To hide the number of keys, the result is padded with rows
        of zeros to the total row count of all sites.
        """
        party, merged = self._party, self._replay_merge(rows_by_site)
        joined = merged.copy()
        for _ in range(len(rows_by_site) - 1):
            joined[1:] = merged[1:] ^ party.select_rows(self._equals_next_key, joined[:-1])
        joined[:-1] = party.select_rows(party.bitwise_not(self._equals_next_key), joined[:-1])
        return joined

    def left_join(self, left_site: str, rows_by_site: Mapping[str, PackedBits]) -> PackedBits:
        """Join like `outer_join`, but return only the keys of `left_site`, in that site's order.

        Adjacent rows with equal keys take each other's bits. The network then runs in reverse.
        """
        party, merged = self._party, self._replay_merge(rows_by_site)
        forward, backward = merged.copy(), merged.copy()
        for _ in range(len(rows_by_site) - 1):
            forward[1:] = merged[1:] ^ party.select_rows(self._equals_next_key, forward[:-1])
            backward[:-1] = merged[:-1] ^ party.select_rows(self._equals_next_key, backward[1:])
        merged ^= forward ^ backward
        swaps = reversed(self._swaps)
        for site, row_count in reversed(list(self._row_counts.items())[1:]):
            self._swap_rows(merged, _get_strides(len(merged)), lambda *_: next(swaps))
            earlier_rows, site_rows = np.split(merged, [len(merged) - row_count])
            if site == left_site:
                return site_rows
            merged = earlier_rows[::-1]
        return merged

    def _replay_merge(self, rows_by_site: Mapping[str, PackedBits]) -> PackedBits:
        """Merge the sites' rows with the swaps that merged their keys."""
        swaps = iter(self._swaps)
        row_lists = [rows_by_site[site] for site in self._row_counts]
        return self._merge_lists(row_lists, lambda *_: next(swaps))

    def _merge_lists(self, sorted_lists: list[PackedBits], must_swap: _SwapPredicate) -> PackedBits:
        merged, *other_lists = sorted_lists
        for ascending in other_lists:
            merged = np.concatenate([merged[::-1], ascending])
            self._swap_rows(merged, _get_strides(len(merged))[::-1], must_swap)
        return merged

    def _swap_rows(self, rows: PackedBits, strides: list[int], must_swap: _SwapPredicate) -> None:
        """Run one layer of conditional swaps for each stride, in place."""
        for stride in strides:
            low_indices = np.flatnonzero(np.arange(len(rows) - stride) & stride == 0)
            low, high = rows.take(low_indices, axis=0), rows.take(low_indices + stride, axis=0)
            difference = self._party.select_rows(must_swap(low, high), low ^ high)
            rows[low_indices], rows[low_indices + stride] = low ^ difference, high ^ difference


def is_integer_or_text(dtype: Any) -> bool:
    """Return whether `dtype` is an integer or text type, whose values have one text form."""
    return bool(dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum))


def check_key_type(column_name: str, dtype: Any) -> None:
    """Reject a key type for which equal values could have different text at different sites."""
    if not (is_integer_or_text(dtype) or dtype == pl.Date):
        raise DataError(
            f'The key column "{column_name}" has the type {dtype}, which sites may format '
            "differently. Cast it to integers or text."
        )


def estimate_comparator_count(row_counts: list[int]) -> int:
    """Estimate the number of comparators that merge lists of these lengths."""
    return sum(size * size.bit_length() // 2 for size in list(accumulate(row_counts))[1:])


def _get_strides(row_count: int) -> list[int]:
    """Return a bitonic merge's strides, ascending. Applied descending, they sort a bitonic list."""
    return [1 << power for power in range(max(row_count - 1, 0).bit_length())]
