"""A mutable table in vertical layout: a sorted list of basket indices (tids) for each item."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.kernels.ragged import Int32Array, RaggedArray, compute_offsets
from ppdm_duck.mining.queries import ItemsetQuery

IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.floating]


class TidLists:
    """For each item, the baskets that certainly contain it and those that possibly do.

    The two differ in the blocked (unknown) cells, which `with_unknowns` counts as present. Baskets
    are indexed in random order, so taking the lower index breaks a tie at random.
    """

    def __init__(self, baskets: RaggedArray) -> None:
        self.basket_count = baskets.size
        tids = np.repeat(np.arange(self.basket_count, dtype=np.int32), np.diff(baskets.offsets))
        keys = np.sort(baskets.values.astype(np.int64) << 32 | tids)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        self._original_tids = keys.astype(np.int32)
        self._offsets = compute_offsets(np.bincount((keys >> 32).astype(np.int32)))
        # These hold the edited items only.
        self._certain: dict[int, IntArray] = {}
        self._possible: dict[int, IntArray] = {}
        # A basket's length includes its unknowns.
        self.lengths = np.bincount(self._original_tids, minlength=self.basket_count)

    @cached_property
    def all_baskets(self) -> IntArray:
        """The indices of all baskets."""
        return np.arange(self.basket_count, dtype=np.int32)

    def get_baskets(self, item: int, *, with_unknowns: bool = False) -> IntArray:
        """Return the baskets that contain `item`."""
        edited = self._possible if with_unknowns else self._certain
        return edited.get(item, self._get_original_baskets(item))

    def contains_item(
        self, baskets: IntArray, item: int, *, with_unknowns: bool = False
    ) -> BoolArray:
        """Return whether each of `baskets` contains `item`."""
        return _is_in_sorted(baskets, self.get_baskets(item, with_unknowns=with_unknowns))

    def find_supporting(self, items: Iterable[int], *, with_unknowns: bool = False) -> IntArray:
        """Return the baskets that contain all of `items`."""
        tid_lists = sorted(
            (self.get_baskets(item, with_unknowns=with_unknowns) for item in items), key=len
        )
        baskets = tid_lists[0] if tid_lists else self.all_baskets
        for tids in tid_lists[1:]:
            baskets = baskets[_is_in_sorted(baskets, tids)]
        return baskets

    def count_items(self, items: Iterable[int], *, with_unknowns: bool = False) -> IntArray:
        """Count how many of `items` each basket contains."""
        counts = np.zeros(self.basket_count, np.int32)
        for item in items:
            counts[self.get_baskets(item, with_unknowns=with_unknowns)] += 1
        return counts

    def delete_item(self, baskets: IntArray, item: int) -> None:
        """Delete `item` from `baskets`, which must contain it."""
        self._certain[item] = self._possible[item] = _remove_tids(self.get_baskets(item), baskets)
        self.lengths[baskets] -= 1

    def insert_item(self, baskets: IntArray, item: int) -> None:
        """Insert `item` into `baskets`, which must not contain it."""
        self._certain[item] = self._possible[item] = _add_tids(self.get_baskets(item), baskets)
        self.lengths[baskets] += 1

    def block_item(self, baskets: IntArray, item: int) -> None:
        """Mark `item` as unknown in `baskets`, whether or not they contain it."""
        absent = baskets[~self.contains_item(baskets, item, with_unknowns=True)]
        self._possible[item] = _add_tids(self.get_baskets(item, with_unknowns=True), absent)
        self._certain[item] = _remove_tids(self.get_baskets(item), baskets)
        self.lengths[absent] += 1

    def iter_edits(self) -> Iterator[tuple[int, IntArray, IntArray]]:
        """Yield each edited item, and its edited baskets where it was present and was absent."""
        for item, certain in self._certain.items():
            original = self._get_original_baskets(item)
            yield (
                item,
                _remove_tids(original, certain),
                _remove_tids(self._possible[item], original),
            )

    def mine_patterns(self, query: ItemsetQuery) -> pl.DataFrame:
        """Mine the encoded itemsets or rules of the certain cells."""
        from ppdm_duck.kernels.encoder import EncodedBaskets
        from ppdm_duck.mining.miner import mine_patterns

        counts = np.diff(self._offsets)
        counts[list(self._certain)] = [len(tids) for tids in self._certain.values()]
        min_count = query.compute_min_count(self.basket_count)
        frequent_items = np.flatnonzero(counts >= min_count).tolist()
        item_keys = (
            self.get_baskets(item).astype(np.int64) << 32 | item for item in frequent_items
        )
        keys = np.sort(np.concatenate([np.empty(0, np.int64), *item_keys]))
        codes: Int32Array = keys.astype(np.int32)
        offsets = compute_offsets(np.bincount(keys >> 32, minlength=self.basket_count))
        items = pl.int_range(len(counts), dtype=pl.Int32, eager=True)
        return mine_patterns(EncodedBaskets(RaggedArray(offsets, codes), items), query)

    def _get_original_baskets(self, item: int) -> IntArray:
        return self._original_tids[self._offsets[item] : self._offsets[item + 1]]


def select_smallest(values: IntArray, count: int, *keys: NDArray[Any]) -> IntArray:
    """Select the `count` of `values` with the smallest `keys`. Earlier values win ties."""
    if not keys or not 0 < count < len(values):
        return values[:count]
    primary_key, *other_keys = keys
    cutoff = np.partition(primary_key, count - 1)[count - 1]
    selected, tied = values[primary_key < cutoff], np.flatnonzero(primary_key == cutoff)
    rest = select_smallest(values[tied], count - len(selected), *(key[tied] for key in other_keys))
    return np.concatenate([selected, rest])


def _is_in_sorted(baskets: IntArray, sorted_tids: IntArray) -> BoolArray:
    if not len(sorted_tids):
        return np.zeros(len(baskets), np.bool_)
    is_member: BoolArray = (
        sorted_tids.take(sorted_tids.searchsorted(baskets), mode="clip") == baskets
    )
    return is_member


def _add_tids(tids: IntArray, baskets: IntArray) -> IntArray:
    return np.sort(np.concatenate([tids, baskets]), kind="stable")


def _remove_tids(tids: IntArray, baskets: IntArray) -> IntArray:
    return tids[~_is_in_sorted(tids, np.sort(baskets))]
