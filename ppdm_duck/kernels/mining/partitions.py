"""Mine independent partitions of the search space, as in parallel FP-growth (Li et al. 2008).

Each partition owns a span of item ranks and mines the itemsets whose highest rank it owns. It needs
only the baskets that contain one of its ranks, truncated at the end of its span.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ppdm_duck.kernels.mining.eclat import CompressedItemsets, mine_compressed_itemsets
from ppdm_duck.kernels.mining.index import build_index
from ppdm_duck.kernels.ragged import (
    NO_ITEM,
    Int32Array,
    Int64Array,
    RaggedArray,
    compute_offsets,
    drop_duplicates,
)


def partition_ranks(counts: Int64Array, max_partitions: int) -> Int64Array:
    """Return the bounds of at most `max_partitions` spans of ranks with similar total counts."""
    cumulative_counts = compute_offsets(counts)
    starts = np.searchsorted(
        cumulative_counts, np.linspace(0, cumulative_counts[-1], max_partitions, endpoint=False)
    )
    return np.unique(np.append(starts, len(counts)))


def distribute_baskets(
    baskets: RaggedArray, bounds: Int64Array
) -> Iterator[tuple[int, RaggedArray]]:
    """Yield each partition's index with the basket prefixes that it needs.

    Args:
        baskets: Lists of item ranks, in any order and possibly with duplicates.
        bounds: The result of `partition_ranks`.
    """
    basket_indices = np.repeat(np.arange(baskets.size), np.diff(baskets.offsets))
    sorted_ranks = np.sort(basket_indices << 32 | baskets.values).astype(np.int32)
    offsets, ranks = drop_duplicates(RaggedArray(baskets.offsets, sorted_ranks))
    partitions = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))[ranks]
    basket_indices = np.repeat(np.arange(baskets.size), np.diff(offsets))
    last_positions = np.flatnonzero(np.diff(basket_indices << 32 | partitions, append=-1))
    last_positions = last_positions[np.argsort(partitions[last_positions], kind="stable")]
    for partition, (start, end) in enumerate(
        pairwise(compute_offsets(np.bincount(partitions[last_positions])))
    ):
        if start < end:
            starts = offsets[basket_indices[last_positions[start:end]]]
            lengths = last_positions[start:end] + 1 - starts
            prefix_offsets = compute_offsets(lengths)
            yield (
                partition,
                RaggedArray(
                    prefix_offsets,
                    ranks[
                        np.repeat(starts - prefix_offsets[:-1], lengths)
                        + np.arange(prefix_offsets[-1])
                    ],
                ),
            )


def mine_partition(
    baskets: RaggedArray,
    first_rank: int,
    item_ids: Int32Array,
    min_count: int,
    max_len: int | None,
    limit: int,
) -> CompressedItemsets:
    """Mine one partition on one thread.

    Args:
        baskets: The partition's baskets from `distribute_baskets`.
        first_rank: The first rank that the partition owns.
        item_ids: The id to record for each rank. It is the same in all partitions, so that their
            records can be expanded together.
        min_count: The support threshold.
        max_len: The maximum itemset length, or None for no maximum.
        limit: The maximum number of itemsets.

    Raises:
        ResultLimitError: There are more than `limit` itemsets.
    """
    counts = np.bincount(baskets.values, minlength=len(item_ids))
    is_infrequent, is_owned = counts < min_count, np.arange(len(item_ids)) >= first_rank
    # Only the owned items are roots, so they rank after the others regardless of their counts.
    order = np.lexsort((-counts, is_owned, is_infrequent))
    root_span = int(np.sum(~is_infrequent & ~is_owned)), int(np.sum(~is_infrequent))
    local_ranks = np.append(NO_ITEM, np.argsort(order)).astype(np.int32)
    index = build_index(
        baskets, [(0, baskets.size)], local_ranks, item_ids[order], counts[order][np.newaxis]
    )
    return mine_compressed_itemsets(index, min_count, max_len, limit, [root_span])[0]
