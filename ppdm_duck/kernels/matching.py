"""Match given patterns against baskets, to count support or to recommend items.

The patterns are stored in a trie, rarest item first. The trie is traversed for 64 baskets at a
time, with one bit (lane) for each, and a branch is pruned once no basket contains it. Sparse data
therefore visits few nodes, and dense data shares each visit among many baskets.
"""

from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.compiler import count_bits, find_lowest_bit, kernel, subroutine
from ppdm_duck.kernels.ragged import (
    NO_ITEM,
    Int32Array,
    Int64Array,
    RaggedArray,
    UInt64Array,
    compute_offsets,
)
from ppdm_duck.kernels.threads import map_in_threads

_LANE_COUNT = 64
_BASKETS_PER_TASK = 64 * _LANE_COUNT
_OUTPUT_ROWS_PER_TASK = 2**20
_ONE = np.uint64(1)


class Trie(NamedTuple):
    """A prefix tree of patterns in breadth-first order. Node 0 is the root."""

    child_offsets: Int64Array
    """The children of node `n` are `range(child_offsets[n], child_offsets[n + 1])`."""
    items: Int32Array
    """For each node, the item that it adds to its parent's pattern."""
    item_count: int
    """An exclusive upper bound on the item codes."""


class Suggestions(NamedTuple):
    """Items to recommend, best first, each to the baskets that match one trie node."""

    items: Int32Array
    nodes: Int64Array
    by_node: RaggedArray
    """For each node, the indices of its suggestions."""


def build_trie(
    pattern_indices: Int64Array, codes: Int32Array, baskets: RaggedArray, item_count: int
) -> tuple[Trie, Int64Array]:
    """Build a trie of patterns.

    Args:
        pattern_indices: For each element of `codes`, the index of its pattern.
        codes: The item codes of all patterns, in any order.
        baskets: The data, whose item counts determine the order of the items in the trie.
        item_count: An exclusive upper bound on the codes.

    Returns:
        The trie, and the node of each pattern.
    """
    codes_by_rarity = np.argsort(np.bincount(baskets.values + 1, minlength=item_count + 1)[1:])
    sorted_ranks = (
        np.sort(pattern_indices * item_count + np.argsort(codes_by_rarity)[codes]) % item_count
    )
    lengths = np.bincount(pattern_indices)
    starts, nodes = compute_offsets(lengths), np.zeros(len(lengths), np.int64)
    active_patterns, edges, node_count = np.arange(len(lengths)), [np.empty(0, np.int64)], 1
    for depth in range(lengths.max(initial=0)):
        active_patterns = active_patterns[lengths[active_patterns] > depth]
        level: Any = pc.dictionary_encode(
            nodes[active_patterns] * item_count + sorted_ranks[starts[active_patterns] + depth]
        )
        distinct_edges, edge_indices = np.unique(level.dictionary, return_inverse=True)
        nodes[active_patterns] = node_count + edge_indices[level.indices]
        edges.append(distinct_edges)
        node_count += len(distinct_edges)
    parents, added_ranks = np.divmod(np.concatenate(edges), item_count)
    items = np.append(NO_ITEM, codes_by_rarity[added_ranks]).astype(np.int32)
    return Trie(
        1 + compute_offsets(np.bincount(parents, minlength=node_count)), items, item_count
    ), nodes


def count_node_supports(trie: Trie, baskets: RaggedArray) -> Int64Array:
    """Return the number of baskets that contain the pattern of each node."""
    total_counts, lock = np.zeros(len(trie.items), np.int64), Lock()

    def count_chunk(start: int) -> None:
        counts = _count_supports(trie, baskets, start, min(start + _BASKETS_PER_TASK, baskets.size))
        with lock:
            np.add(total_counts, counts, out=total_counts)

    map_in_threads(count_chunk, range(0, baskets.size, _BASKETS_PER_TASK), "Counting")
    return total_counts


def select_recommendations(
    trie: Trie, nodes: Int64Array, items: Int32Array, baskets: RaggedArray, k: int, limit: int
) -> Int32Array:
    """Select for each basket the first `k` suggested items that it does not contain.

    Args:
        trie: The antecedents.
        nodes: For each suggestion, best first, the node that a basket must match.
        items: For each suggestion, the item to recommend.
        baskets: Item codes.
        k: The maximum number of recommendations for one basket.
        limit: The maximum number of recommendations in total.

    Returns:
        Rows of (basket index, rank from 1, suggestion index).

    Raises:
        TooLargeError: There are more than `limit` recommendations.
    """
    order = np.argsort(nodes).astype(np.int32)
    by_node = RaggedArray(compute_offsets(np.bincount(nodes, minlength=len(trie.items))), order)
    suggestions = Suggestions(items, nodes, by_node)
    k = min(k, trie.item_count)
    row_counts = [0]
    chunk_size = max(_LANE_COUNT, min(_BASKETS_PER_TASK, _OUTPUT_ROWS_PER_TASK // k))

    def select_chunk(start: int) -> Int32Array:
        rows = _select_top_k(
            trie, suggestions, baskets, start, min(start + chunk_size, baskets.size), k
        ).copy()
        row_counts.append(len(rows))
        if sum(row_counts) > limit:
            raise TooLargeError(
                f"There are over {limit:,} recommendations, which is the limit. Lower k, or pass "
                "fewer baskets at a time."
            )
        return rows

    chunks = map_in_threads(
        select_chunk, range(0, max(baskets.size, 1), chunk_size), "Recommending"
    )
    return np.concatenate(chunks)


def contains_any(baskets: RaggedArray, patterns: RaggedArray, item_count: int) -> NDArray[np.bool_]:
    """Return whether each basket contains any of `patterns`. All codes are below `item_count`."""
    pattern_indices = np.repeat(np.arange(patterns.size), np.diff(patterns.offsets))
    trie, nodes = build_trie(pattern_indices, patterns.values, baskets, item_count + 1)
    # Every pattern suggests a sentinel item that is in no basket, so each match yields a row.
    sentinel_items = np.full(len(nodes), item_count, np.int32)
    rows = select_recommendations(trie, nodes, sentinel_items, baskets, 1, baskets.size)
    return np.bincount(rows[:, 0], minlength=baskets.size) > 0


@kernel
def _count_supports(trie: Trie, baskets: RaggedArray, start: int, end: int) -> Int64Array:
    node_count = len(trie.items)
    item_masks = np.empty(trie.item_count, np.uint64)
    node_masks = np.empty(node_count, np.uint64)
    matched_nodes, counts = np.empty(node_count, np.int64), np.zeros(node_count, np.int64)
    for block_start in range(start, end, _LANE_COUNT):
        _load_item_masks(baskets, block_start, min(_LANE_COUNT, end - block_start), item_masks)
        for index in range(_traverse_trie(trie, item_masks, node_masks, matched_nodes)):
            counts[matched_nodes[index]] += count_bits(node_masks[matched_nodes[index]])
    return counts


@kernel
def _select_top_k(
    trie: Trie, suggestions: Suggestions, baskets: RaggedArray, start: int, end: int, k: int
) -> Int32Array:
    """Visit the suggestions best first. A selected item is added to its basket to avoid repeats."""
    node_count = len(trie.items)
    item_masks = np.empty(trie.item_count, np.uint64)
    node_masks = np.empty(node_count, np.uint64)
    matched_nodes = np.empty(node_count, np.int64)
    pending = np.zeros(len(suggestions.items) // 64 + 1, np.uint64)
    rows, row_count = np.empty(((end - start) * k, 3), np.int32), 0
    for block_start in range(start, end, _LANE_COUNT):
        _load_item_masks(baskets, block_start, min(_LANE_COUNT, end - block_start), item_masks)
        for index in range(_traverse_trie(trie, item_masks, node_masks, matched_nodes)):
            node = matched_nodes[index]
            for position in range(
                suggestions.by_node.offsets[node], suggestions.by_node.offsets[node + 1]
            ):
                suggestion = suggestions.by_node.values[position]
                pending[suggestion >> 6] |= _ONE << np.uint64(suggestion & 63)
        selected_counts, full_lanes = np.zeros(_LANE_COUNT, np.int32), np.uint64(0)
        for word in range(len(pending)):
            while pending[word] and ~full_lanes:
                suggestion = 64 * word + find_lowest_bit(pending[word])
                pending[word] &= pending[word] - _ONE
                recipients = node_masks[suggestions.nodes[suggestion]] & ~(
                    item_masks[suggestions.items[suggestion]] | full_lanes
                )
                item_masks[suggestions.items[suggestion]] |= recipients
                while recipients:
                    lane = find_lowest_bit(recipients)
                    recipients &= recipients - _ONE
                    selected_counts[lane] += 1
                    full_lanes |= np.uint64(selected_counts[lane] == k) << np.uint64(lane)
                    rows[row_count, 0] = block_start + lane
                    rows[row_count, 1] = selected_counts[lane]
                    rows[row_count, 2] = suggestion
                    row_count += 1
            pending[word] = 0
    return rows[:row_count]


@subroutine
def _load_item_masks(
    baskets: RaggedArray, start: int, lane_count: int, item_masks: UInt64Array
) -> None:
    """Set each item's mask to those of `lane_count` baskets from `start` that contain it."""
    for item in range(len(item_masks)):
        item_masks[item] = 0
    for lane in range(lane_count):
        for position in range(baskets.offsets[start + lane], baskets.offsets[start + lane + 1]):
            if baskets.values[position] != NO_ITEM:
                item_masks[baskets.values[position]] |= _ONE << np.uint64(lane)


@subroutine
def _traverse_trie(
    trie: Trie, item_masks: UInt64Array, node_masks: UInt64Array, matched_nodes: Int64Array
) -> int:
    """Write `node_masks`, list the nodes that match any basket, and return their number."""
    matched_nodes[0], node_masks[0] = 0, ~np.uint64(0)
    index, end = 0, 1
    while index < end:
        node = matched_nodes[index]
        for child in range(trie.child_offsets[node], trie.child_offsets[node + 1]):
            node_masks[child] = node_masks[node] & item_masks[trie.items[child]]
            matched_nodes[end] = child
            end += node_masks[child] != 0
        index += 1
    return end
