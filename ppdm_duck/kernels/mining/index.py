"""Index the frequent items of the baskets, both by basket and by item.

Items are ranked by descending count. The first 64 ranks, the head, are stored as one bit mask per
basket. The remaining ranks, the tail, are stored as lists. An item's id is its position among the
frequent items in sorted order.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.kernels.compiler import kernel
from ppdm_duck.kernels.ragged import (
    NO_ITEM,
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt32Array,
    UInt64Array,
    as_read_only,
    compute_offsets,
)
from ppdm_duck.kernels.threads import map_in_threads, split_range

HEAD_SIZE = 64
_INFREQUENT = -1
_MIN_SPAN_LENGTH = 100_000


class BasketIndex(NamedTuple):
    """The horizontal (by basket) and vertical (by rank) layouts that the miner reads."""

    item_ids: Int32Array
    """For each rank, the id of its item."""
    counts: Int64Array
    """For each rank, the number of baskets that contain it."""
    head_masks: UInt64Array
    """For each basket, a bit mask of its head ranks."""
    tail_offsets: Int64Array
    """For each basket, its start in `tail_ranks`."""
    tail_ranks: UInt32Array
    """The tail ranks of each basket, ascending."""
    tid_offsets: Int64Array
    """For each rank, its start in `tids`. Head ranks have empty lists."""
    tids: UInt32Array
    """The baskets that contain each tail rank."""


def index_baskets(
    baskets: RaggedArray, dictionary: pl.Series, min_count: int
) -> tuple[BasketIndex, pl.Series]:
    """Index the items that occur in at least `min_count` baskets.

    Args:
        baskets: Item codes, which may repeat and may be `NO_ITEM`.
        dictionary: The item of each code.
        min_count: The support threshold.

    Returns:
        The index, and the frequent items in sorted order.
    """
    index, frequent_codes = index_codes(baskets, dictionary, min_count)
    return index, dictionary[frequent_codes]


def index_codes(
    baskets: RaggedArray, dictionary: pl.Series, min_count: int | Int64Array
) -> tuple[BasketIndex, Int64Array]:
    """Index like `index_baskets`, but return the codes of the frequent items.

    `min_count` is one threshold, or an array with one for each code.
    """
    baskets, chunks, chunk_counts = _count_items_by_chunk(baskets, len(dictionary))
    frequent_codes = np.flatnonzero(reduce(np.add, chunk_counts) >= min_count)
    items = dictionary[frequent_codes]
    if not items.is_sorted():
        frequent_codes = frequent_codes[items.arg_sort().to_numpy()]
    counts_by_chunk = np.array([chunk[frequent_codes] for chunk in chunk_counts], np.int64)
    item_ids = np.argsort(-counts_by_chunk.sum(axis=0), kind="stable").astype(np.int32)
    rank_of_code = np.full(len(dictionary) + 1, _INFREQUENT, np.int32)
    rank_of_code[frequent_codes[item_ids] + 1] = np.arange(len(item_ids))
    return build_index(
        baskets, chunks, rank_of_code, item_ids, np.take(counts_by_chunk, item_ids, axis=1)
    ), frequent_codes


def count_items(baskets: RaggedArray, code_count: int) -> Int32Array:
    """Return the number of baskets that contain each code below `code_count`."""
    return reduce(np.add, _count_items_by_chunk(baskets, code_count)[2])


def _count_items_by_chunk(
    baskets: RaggedArray, code_count: int
) -> tuple[RaggedArray, list[tuple[int, int]], list[Int32Array]]:
    """Return read-only baskets, one (start, end) chunk per thread, and each chunk's item counts."""
    baskets = as_read_only(baskets)
    row_spans = split_range(len(baskets.values), min_length=_MIN_SPAN_LENGTH, spans_per_thread=1)
    chunk_starts = np.searchsorted(baskets.offsets, [start for start, _ in row_spans]).tolist()
    chunks = list(pairwise([*chunk_starts, baskets.size]))

    # Arrays indexed by code reserve entry 0 for `NO_ITEM`.
    def count_chunk(chunk: tuple[int, int]) -> Int32Array:
        counters = np.zeros((code_count + 1, 2), np.int32)
        _count_items(baskets, *chunk, counters)
        return counters[1:, 0]

    return baskets, chunks, map_in_threads(count_chunk, chunks, "Counting items")


def build_index(
    baskets: RaggedArray,
    chunks: list[tuple[int, int]],
    rank_of_code: Int32Array,
    item_ids: Int32Array,
    counts_by_chunk: Int64Array,
) -> BasketIndex:
    """Build the index in parallel. Each chunk writes its own segment of every tid list.

    Args:
        baskets: Item codes.
        chunks: (start, end) ranges of baskets.
        rank_of_code: The rank of each code at index `code + 1`, or -1 to skip it.
        item_ids: The item id of each rank.
        counts_by_chunk: The counts by chunk and rank. Modified in place.
    """
    counts = counts_by_chunk.sum(axis=0)
    counts_by_chunk[:, :HEAD_SIZE] = 0
    tid_offsets = compute_offsets(counts_by_chunk.sum(axis=0))
    cursors = tid_offsets[:-1] + np.cumsum(counts_by_chunk, axis=0) - counts_by_chunk
    tail_starts = compute_offsets(counts_by_chunk.sum(axis=1))
    tail_ranks, tids = (np.empty(tail_starts[-1], np.uint32) for _ in range(2))
    head_masks = np.empty(baskets.size, np.uint64)
    tail_offsets = np.empty(baskets.size, np.int64)
    index = BasketIndex(item_ids, counts, head_masks, tail_offsets, tail_ranks, tid_offsets, tids)
    map_in_threads(
        lambda n: _index_chunk(
            baskets, *chunks[n], rank_of_code, index, cursors[n], tail_starts[n]
        ),
        range(len(chunks)),
        "Indexing baskets",
    )
    return index


@kernel
def _count_items(baskets: RaggedArray, start: int, end: int, counters: Int32Array) -> None:
    """Count each code once per basket. A row of `counters` is (count, last basket seen + 1)."""
    offsets, codes = baskets
    for basket in range(start, end):
        for row in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            entry = np.uint64(codes[row] - NO_ITEM)
            counters[entry, 0] += counters[entry, 1] != basket + 1
            counters[entry, 1] = basket + 1


@kernel
def _index_chunk(
    baskets: RaggedArray,
    start: int,
    end: int,
    rank_of_code: Int32Array,
    index: BasketIndex,
    cursors: Int64Array,
    tail_end: int,
) -> None:
    """Append each basket to the tid lists of its tail, then transpose those into sorted tails."""
    offsets, codes = baskets
    tid_starts, last_basket = cursors.copy(), np.zeros(len(cursors), np.int32)
    max_length = 0
    for basket in range(start, end):
        max_length = max(max_length, offsets[basket + 1] - offsets[basket])
    tail = np.empty(max_length, np.uint32)
    for basket in range(start, end):
        mask, length = np.uint64(0), 0
        for row in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            rank = rank_of_code[np.uint64(codes[row] - NO_ITEM)]
            mask |= np.uint64(np.uint32(rank) < HEAD_SIZE) << np.uint64(rank & 63)
            if len(cursors) > HEAD_SIZE:
                tail[np.uint64(length)] = rank
                length += rank >= HEAD_SIZE
        index.head_masks[basket] = mask
        for entry in range(length):
            rank = tail[entry]
            if last_basket[rank] != basket + 1:
                last_basket[rank] = basket + 1
                index.tids[np.uint64(cursors[rank])] = basket
                cursors[rank] += 1
                tail_end += 1
        index.tail_offsets[basket] = tail_end
    for rank in range(len(cursors) - 1, HEAD_SIZE - 1, -1):
        for tid in index.tids[tid_starts[rank] : cursors[rank]]:
            index.tail_offsets[tid] -= 1
            index.tail_ranks[np.uint64(index.tail_offsets[tid])] = rank
